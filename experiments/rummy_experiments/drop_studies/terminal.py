"""What `rummy drop-study` prints, and the verdicts that the report also leads with."""

from rich.console import Console
from rich.text import Text

from rummy_env.files import printable
from rummy_experiments.drop_studies import seat_wording, wording
from rummy_experiments.drop_studies.estimates import Finding
from rummy_experiments.tournaments.terminal import grid_table


def verdicts(found: Finding) -> list[str]:
    return [
        seat_wording.short_rule_sentence(found),
        *seat_wording.folklore_sentences(found),
        *([] if "seats" in found else [seat_wording.POOLED_ONLY]),
        wording.rounds_sentence(found),
    ]


def show(found: Finding, console: Console) -> None:
    for sentence in (wording.describe(found), wording.rules_sentence(found)):
        console.print(Text(printable(sentence)))
    policies = wording.policies_grid(found, "settlement")
    grids = {
        f"The break-even distance. {wording.BREAK_EVEN}": wording.thresholds_grid(found),
        "Each way of dropping against the best, with seats pooled": policies,
    }
    if found["rules"]["first_drop"] is not None:
        title = f"Points gained by playing on instead of a first drop, with {seat_wording.NO_JOKER}"
        grids[f"{title} (and the number of hands)"] = seat_wording.no_joker_grid(found)
    for title, grid in grids.items():
        console.print(Text(f"\n{title}"))
        console.print(grid_table(grid))
    console.print()
    for sentence in verdicts(found):
        console.print(Text(printable(sentence)))
    console.print(Text("Each ± and each range is a 95% interval.", style="dim"))
