"""A review as tables and sentences, for the terminal and the page alike."""

import math
from collections.abc import Sequence

from rummy_agents.evaluation import ERROR_KINDS, outside_training
from rummy_env.files import quote
from rummy_env.render import counted, listed, number
from rummy_experiments.reporting.figures import UNKNOWN, house_rules, measured
from rummy_experiments.reporting.tables import Table, tabulate
from rummy_experiments.reviews.summary import Row, Summary

_GAPS = {
    "error_per_deal": "No error rate for {}: the log lacks their hand or their draws.",
    "points_per_deal": "No result for {}: the log lacks scores, and the hands to find them from.",
    "luck_adjusted": "No luck-adjusted result for {}: that needs every hand and every draw.",
}


def describe(summary: Summary) -> str:
    played = counted(summary.games, "game")
    if summary.deals != summary.games:
        played += f" ({counted(summary.deals, 'deal')})"
    match = f"{summary.rules.match}, " if summary.rules.match else ""
    judged = counted(summary.decisions, "decision")
    return f"{played} reviewed, {judged} judged; {match}{house_rules(summary.rules)}."


def players(summary: Summary, most: int) -> Table:
    rows = (
        {
            "Player": row["player"],
            "Deals": f"{row['deals']:,}",
            "Errors a deal": measured(
                row["error_per_deal"], row["error_ci95"], ".2f", (0, math.inf)
            ),
            **{
                kind.title(): measured(row["errors_by_kind"][kind], style=".2f")
                for kind in ERROR_KINDS
            },
            "Points a deal": measured(row["points_per_deal"], row["points_ci95"]),
            "Without luck": measured(row["luck_adjusted"], row["luck_adjusted_ci95"]),
        }
        for row in summary.players[:most]
    )
    caption = "Errors are the points lost beside the best move, by what the player could see."
    if summary.rules.match:
        caption += " Here they are lost chances of the match, in the points that cost as much."
    return tabulate(rows)._replace(caption=caption + _rest(len(summary.players), most, "player"))


def where(summary: Summary, row: Row) -> str:
    has_deals = summary.deals != summary.games
    return f"{row['game']}, deal {row['deal']}" if has_deals else str(row["game"])


def moves(summary: Summary, rows: Sequence[Row]) -> Table:
    table = tabulate(
        (
            {"Player": row["player"], "Game": where(summary, row), "Turn": str(row["turn"])}
            | {"Played": row["move"], "Better": row["best"], "Lost": f"{row['points_lost']:.1f}"}
            for row in rows
        ),
        names=(0, 1, 3, 4),
    )
    return table._replace(title="The costliest moves")


def refused(summary: Summary, most: int) -> Table:
    rows = [[row["game"], str(row["row"]), row["reason"]] for row in summary.refused[:most]]
    caption = _rest(summary.refused_count, most, "refusal").strip()
    return Table(["Game", "Row", "Reason"], rows, (0, 2), "Refused", caption)


def mismatches(summary: Summary, most: int) -> Table:
    rows = (
        {"Game": where(summary, row), "Row": str(row["row"]), "Player": row["player"]}
        | {
            "Logged": number(row["logged"]),
            "Ours": UNKNOWN if row["ours"] is None else number(row["ours"]),
        }
        | {"Explained by": row["explained_by"] or UNKNOWN}
        for row in summary.mismatches[:most]
    )
    caption = "Results use the logged score." + _rest(summary.mismatch_count, most, "difference")
    return tabulate(rows, (0, 2, 5))._replace(title="Scores that differ", caption=caption)


def _rest(count: int, shown: int, noun: str) -> str:
    return f" The first {shown} of {counted(count, noun)}." if count > shown else ""


def doubts(summary: Summary) -> list[str]:
    """What suggests that the log means something else."""
    said = []
    if summary.refused_count:
        said.append(
            f"{counted(summary.refused_count, 'game')} refused and left out. If they have "
            "something in common, such as a house rule, the figures are biased."
        )
    if summary.mismatch_count:
        said.append(f"{counted(summary.mismatch_count, 'logged score')} not as the rules have it.")
    if better := summary.better_rules:
        flags = " ".join(f"--set {setting}" for setting in better["settings"].split())
        said[-1] += f" With {flags}, {better['mismatches']:,} would be left."
    spellings: dict[str, str] = {}
    for name in (row["player"] for row in summary.players):
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            said.append(f"Names such as {quote(other)} and {quote(name)} count as two players.")
            break
    return said


def remarks(summary: Summary) -> list[str]:
    """What must be known before a figure is quoted."""
    said = doubts(summary)
    for key, sentence in _GAPS.items():
        names = [quote(row["player"]) for row in summary.players if row[key] is None]
        if len(names) > 4:
            names[3:] = [f"{len(names) - 3:,} others"]
        if names and not (key == "error_per_deal" and outside_training(summary.rules)):
            said.append(sentence.format(listed(names)))
    return said + list(filter(None, [summary.caution]))
