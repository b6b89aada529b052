"""Which tables the terminal and Markdown lead with, and in what order."""

from typing import NamedTuple

from rummy_experiments.tournaments import notes, wording
from rummy_experiments.tournaments.summary import Summary


class Section(NamedTuple):
    """A table, and what must be said so that it is not misread."""

    grid: wording.Grid
    note: str = ""


def main_sections(summary: Summary, with_pairs: bool) -> list[Section]:
    """A challenger's results come first, since its total depends on who is in the field."""
    sections, remarks = [], []
    if summary.challenges:
        sections.append(Section(wording.challenge_grid(summary), notes.challenge(summary)))
        remarks.append(notes.standings(summary))
    if summary.schedule.rules.pool_limit:
        remarks.append(notes.scoring(summary))
    sections.append(Section(wording.standings_grid(summary), " ".join(remarks)))
    if with_pairs and summary.other_pairs:
        sections.append(Section(wording.pairs_grid(summary), notes.pairs(summary)))
    return sections
