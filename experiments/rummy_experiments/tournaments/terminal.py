"""The results on a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rummy_env.files import printable
from rummy_experiments.tournaments import wording
from rummy_experiments.tournaments.summary import Summary

_MOST_PAIRS_SHOWN = 28


def show(summary: Summary, console: Console, details: bool = False) -> None:
    """Print the standings, the pairs and the verdicts. `details` adds the report's other tables."""
    console.print(Text(printable(wording.describe(summary))))
    grids = [wording.standings_grid(summary)]
    # With two agents, the verdict says all that there is to say about the pair.
    if 1 < len(summary.pairs) <= _MOST_PAIRS_SHOWN or (details and summary.pairs):
        grids.append(wording.pairs_grid(summary))
    if details:
        grids += [
            f(summary) for f in (wording.fates_grid, wording.habits_grid, wording.places_grid)
        ]
    if summary.failures:
        grids.append(wording.failures_grid(summary))
    for grid in grids:
        console.print()
        console.print(grid_table(grid))
    console.print()
    for sentence in wording.verdicts(summary):
        console.print(Text(printable(sentence)))
    console.print(Text("Each ± is a 95% interval.", style="dim"))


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
