"""A review as tables and sentences, for the terminal and the page alike."""

import math
from collections.abc import Sequence

from rummy_env.files import quote
from rummy_env.render import counted, listed, move_words, number
from rummy_experiments.reporting.figures import UNKNOWN, house_rules, measured
from rummy_experiments.reporting.tables import Table, tabulate
from rummy_experiments.reviews.house_rules import as_flags
from rummy_experiments.reviews.summary import Row, Summary

_GAPS = {
    "error_per_deal": "The mistakes of {} are not summed up: too many deals could not be judged.",
    "points_per_deal": "No result for {}: the log lacks scores, and the hands to find them from.",
    "luck_adjusted": "No result without luck for {}: that needs every hand and every draw.",
}
AVERAGE = (
    "A cost is in points, and is an average over all the cards that could have come. "
    "The deal itself may have gone better or worse."
)
_FLAWLESS = 0.005  # points a deal
_RANGE = 0, math.inf


def verdict(summary: Summary) -> str:
    """Who loses most, and how."""
    judged = [row for row in summary.players if row["error_per_deal"] is not None]
    if not judged:
        return summary.caution or "No player can be judged: the log lacks their hands or draws."
    worst, *others = judged
    name, lost = worst["player"], worst["error_per_deal"]
    if lost < _FLAWLESS:
        return f"No mistake was found in the moves of {listed(r['player'] for r in judged[:5])}."
    text = f"Player {name} loses the most through mistakes:" if others else f"Mistakes cost {name}"
    text += f" {lost:.1f} points a deal, over {counted(worst['deals_judged'], 'deal')}."
    if habits := worst["habits"][:2]:
        costs = (f"{row['habit']} ({row['cost_per_deal']:.1f} points a deal)" for row in habits)
        text += f" Above all, this player {listed(costs)}."
    widths = [row["error_ci95"] or math.inf for row in judged[:2]]
    if others and lost - others[0]["error_per_deal"] <= math.hypot(*widths):
        text += f" Player {others[0]['player']} may be as bad: there are too few deals to tell."
    return text


def describe(summary: Summary) -> str:
    played = counted(summary.games, "game")
    if summary.deals != summary.games:
        played += f" ({counted(summary.deals, 'deal')})"
    match = f"{summary.rules.match}, " if summary.rules.match else ""
    judged = counted(summary.decisions, "decision")
    text = f"{played} reviewed, {judged} judged; {match}{house_rules(summary.rules)}."
    if any(row["deals"] > summary.deals for row in summary.players):
        text += " A player who held several seats has a deal for each."
    against = f"play as {summary.opponents} does" if summary.opponents else "are strong"
    supposing = f" To judge a drop, we suppose that the opponents {against}."
    return text + supposing if summary.decisions else text


def players(summary: Summary, most: int) -> Table:
    rows = (
        {
            "Player": row["player"],
            "Deals": f"{row['deals']:,}",
            "Lost by mistakes": measured(row["error_per_deal"], row["error_ci95"], ".1f", _RANGE),
            "Result": measured(row["points_per_deal"], row["points_ci95"], "+.1f"),
            "Result without luck": measured(
                row["luck_adjusted"], row["luck_adjusted_ci95"], "+.1f"
            ),
        }
        for row in summary.players[:most]
    )
    caption = (
        "Mistakes and results are in points a deal. Lost by mistakes compares the player's moves "
        "with the best ones, so lower is better. Result is what they really won (+) or lost (-), "
        "and Result without luck takes out how good their cards were."
    )
    if any(None in (row[key] for key in _GAPS) for row in summary.players[:most]):
        caption += " A dash is a figure that we cannot give."
    if summary.rules.match:
        caption += " A mistake lowers the chance of the match, and counts as the points that would."
    caption += _rest(len(summary.players), most, "player")
    return tabulate(rows)._replace(
        title="Players, worst first" if summary.decisions else "Players", caption=caption
    )


def habits(players: Sequence[Row], each: int) -> Table:
    rows = (
        {"Player": player["player"], "Habit": row["habit"]}
        | {"Cost in points a deal": measured(row["cost_per_deal"], row["ci95"], ".1f", _RANGE)}
        for player in players
        for row in player["habits"][:each]
    )
    return tabulate(rows, names=(0, 1))._replace(title="The costliest habits")


def where(summary: Summary, row: Row) -> str:
    has_deals = summary.deals != summary.games
    return f"{row['game']}, deal {row['deal']}" if has_deals else str(row["game"])


def other_costs(player: Row, habits: int) -> float:
    """What the mistakes cost that are not among a player's first few habits."""
    listed = sum(row["cost_per_deal"] for row in player["habits"][:habits])
    return float(player["error_per_deal"] - listed)


def choice(move: Row) -> str:
    return f"Chose to {move_words(move['move'])}. It was better to {move_words(move['best'])}."


def moves(summary: Summary, rows: Sequence[Row]) -> Table:
    table = tabulate(
        (
            {"Player": row["player"], "Game": where(summary, row), "Turn": str(row["turn"])}
            | {"Cost": f"{row['points_lost']:.1f}", "Why": f"{choice(row)} {row['why'] or ''}"}
            for row in rows
        ),
        names=(0, 1, 4),
    )
    return table._replace(title="The costliest moves", caption=AVERAGE)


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
        left = max(better["mismatches"], 0)
        said[-1] += f" With {as_flags(better['settings'])}, {left:,} would be left."
    if summary.repeated_rows:
        said.append(
            f"{counted(summary.repeated_rows, 'row')} repeated others, and count only once."
        )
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
        names = [row["player"] for row in summary.players if row[key] is None]
        if names and (key != "error_per_deal" or summary.decisions):
            said.append(sentence.format(_some(names)))
    judged = (row for row in summary.players if row["error_per_deal"] is not None)
    if flawless := [row["player"] for row in judged if row["error_per_deal"] < _FLAWLESS]:
        said.append(
            f"Player {_some(flawless)} lost nothing by mistakes, because every move was the one "
            "that our judging program would make. That is not proof of perfect play."
        )
    return said + [each for each in [summary.caution] if each and each != verdict(summary)]


def _some(names: Sequence[str]) -> str:
    quoted = list(map(quote, names[:4]))
    return listed(quoted if len(names) <= 4 else [*quoted[:3], f"{len(names) - 3:,} others"])
