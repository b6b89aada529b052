"""The results on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rummy_env.files import printable
from rummy_experiments.tournaments import notes, wording
from rummy_experiments.tournaments.sections import Section, main_sections
from rummy_experiments.tournaments.summary import Summary

_MOST_PAIRS_SHOWN = 28


def show(summary: Summary, console: Console, details: bool = False) -> None:
    """Print the standings, the pairs and the verdicts. `details` adds the report's other tables."""
    console.print(Text(printable(wording.describe(summary))))
    # The verdicts say all that there is to say about two agents, and a challenger has its table.
    with_pairs = summary.challenger is None and 1 < len(summary.pairs) <= _MOST_PAIRS_SHOWN
    sections = main_sections(summary, with_pairs or details)
    if details:
        grids = (wording.fates_grid, wording.habits_grid, wording.places_grid)
        sections += [Section(grid(summary)) for grid in grids]
    if summary.failures:
        sections.append(Section(wording.failures_grid(summary)))
    for section in sections:
        console.print()
        console.print(grid_table(section.grid))
        if section.note:
            console.print(Text(printable(section.note), style="dim"))
    console.print()
    for sentence in wording.verdicts(summary):
        console.print(Text(printable(sentence)))
    console.print(Text(notes.INTERVALS, style="dim"))


def grid_table(grid: wording.Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(grid.headings):
        # Folded, never cut short: half a name or a number misleads.
        table.add_column(
            heading, justify="left" if index in grid.names else "right", overflow="fold"
        )
    for row in grid.rows:
        table.add_row(*(Text(printable(text)) for text in row))
    return table
