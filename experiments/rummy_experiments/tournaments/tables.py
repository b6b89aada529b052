"""The results as tables of text, for the terminal, Markdown and the report alike."""

import math

from rummy_experiments.reporting.figures import duration, measured
from rummy_experiments.reporting.tables import Table, tabulate
from rummy_experiments.tournaments import sentences
from rummy_experiments.tournaments.summary import Row, Summary, interval_key

MOST_PAIRS_SHOWN = 28
_PLACES = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")
_FATES = {
    "won": "Wins",
    "lost": "Losses",
    "first_drop": "First drops",
    "middle_drop": "Middle drops",
    "wrong_declaration": "Wrong declarations",
    "forfeit": "Forfeits",
}


def main_tables(summary: Summary, with_pairs: bool) -> list[Table]:
    """A challenger's results come first, since its total depends on who is in the field."""
    tables, remarks = [], []
    if summary.challenges:
        tables.append(challenge(summary)._replace(caption=sentences.challenge_caption(summary)))
        remarks.append(sentences.standings_caption(summary))
    if summary.rules.pool_limit:
        remarks.append(sentences.scoring_caption(summary))
    tables.append(standings(summary)._replace(caption=" ".join(remarks)))
    if with_pairs and summary.other_pairs:
        tables.append(pairs(summary)._replace(caption=sentences.pairs_caption(summary)))
    return tables


def terminal_tables(summary: Summary, details: bool) -> list[Table]:
    """The standings, the pairs and any failures. `details` adds the report's other tables."""
    # The verdicts say all that there is to say about two agents, and a challenger has its table.
    with_pairs = summary.challenger is None and 1 < len(summary.pairs) <= MOST_PAIRS_SHOWN
    tables = main_tables(summary, with_pairs or details)
    if details:
        tables += [fates(summary), habits(summary), places(summary)]
    return [*tables, failures(summary)] if summary.failures else tables


def _cell(row: Row, name: str, style: str, bounds: tuple[float, float] | None = None) -> str:
    """A quantity with its interval."""
    return measured(row[name], row[interval_key(name)], style, bounds)


def _without_luck(row: Row) -> dict[str, str]:
    return {"Without luck": _cell(row, "luck_adjusted", "+.2f")} if "luck_adjusted" in row else {}


def _results(summary: Summary, row: Row) -> dict[str, str]:
    return {
        sentences.points_heading(summary): _cell(row, "points_per_deal", "+.2f"),
        **_without_luck(row),
        "Matches won" if summary.rules.match else "Win rate": _cell(row, "win_rate", ".1%"),
    }


def standings(summary: Summary) -> Table:
    ranked = summary.challenger is None  # or a rank would compare totals that are not like for like
    forfeits = any(row["forfeits"] for row in summary.standings)
    rows = []
    for row in summary.totals:
        *points, wins = _results(summary, row).items()
        rows.append(
            ({"#": str(row["rank"])} if ranked else {})
            | {"Agent": row["agent"]}
            | dict([wins, *points] if summary.rules.match else [*points, wins])
            | {"Drop rate": _cell(row, "drop_rate", ".1%"), "Rating": _cell(row, "rating", "+.0f")}
            | ({"Forfeits": f"{row['forfeits']:,}"} if forfeits else {})
        )
    return tabulate(rows, names=(int(ranked),))


def habits(summary: Summary) -> Table:
    worst = summary.rules.largest_penalty
    return tabulate(
        {
            "Agent": row["agent"],
            **({"Deals won": _cell(row, "deal_win_rate", ".1%")} if summary.rules.match else {}),
            "First drops": _cell(row, "first_drop_rate", ".1%"),
            "Middle drops": _cell(row, "middle_drop_rate", ".1%"),
            "Points when losing": _cell(row, "points_when_losing", ".1f", (0, worst)),
            "Turns per deal": _cell(row, "turns_per_deal", ".1f", (0, math.inf)),
            "Per decision": duration(timing["seconds_per_decision"]),
        }
        for row, timing in zip(summary.standings, summary.timings, strict=True)
    )


def challenge(summary: Summary) -> Table:
    """The challenger's result against each opponent."""
    return tabulate(
        {
            "Against": row["opponent"],
            "Head to head": _cell(row, "head_to_head", sentences.gap_style(summary)),
            **_without_luck(row),
            "Finished ahead": measured(row["ahead_rate"], style=".0%"),
            "Significant at 95%": "yes" if row["told_apart"] else "no",
        }
        for row in summary.challenges
    )


def pairs(summary: Summary) -> Table:
    """The pairs that a challenger is not in."""
    titles = {
        "head_to_head": "Head to head",
        "difference": f"Gap in {sentences.table_name(summary)}",
    }
    figures, style = sentences.pair_figures(summary), sentences.gap_style(summary)
    rows = (
        {"Agent": row["agent"], "Opponent": row["opponent"]}
        | {titles[name]: _cell(row, name, style) for name in figures}
        | _without_luck(row)
        | {"Significant at 95%": "yes" if row["told_apart"] else "no"}
        for row in summary.other_pairs
    )
    return tabulate(rows, names=(0, 1))


def places(summary: Summary) -> Table:
    return tabulate(
        {"To play": _PLACES[row["place"]]} | _results(summary, row) for row in summary.places
    )


def fates(summary: Summary) -> Table:
    shown = [fate for fate in _FATES if any(row[fate] for row in summary.points_by_fate)]
    return tabulate(
        {"Agent": row["agent"]}
        | {_FATES[fate]: measured(row[fate]) for fate in shown}
        | {sentences.points_heading(summary): measured(total["points_per_deal"])}
        for row, total in zip(summary.points_by_fate, summary.standings, strict=True)
    )


def failures(summary: Summary) -> Table:
    rows = [
        [row["agent"], row["reason"], f"{row['count']:,}", str(row["first_game"])]
        for row in summary.failures
    ]
    return Table(["Agent", "Failure", "Times", "First in game"], rows, names=(0, 1))
