"""What each table means, under the rules and the schedule that were played."""

from rummy_experiments.tournaments import wording
from rummy_experiments.tournaments.summary import Summary


def scoring(summary: Summary) -> str:
    """What the column of points holds."""
    rules = summary.rules
    if rules.pool_limit:
        return (
            "In a pool no points change hands: each loser adds them to their own total, and is "
            f"out at {rules.pool_limit}. Net points are those that others took in the deals that "
            "an agent won, less its own, so higher is better."
        )
    if rules.match:
        return (
            "In each deal the losers pay their points to the winner in chips, so higher is "
            "better. The most chips win the match."
        )
    payers = "The loser pays" if rules.players == 2 else "Losers pay"
    return f"{payers} their points to the winner, so higher is better."


def standings(summary: Summary) -> str:
    """How far the rows of the standings compare."""
    if summary.challenger is not None:
        return (
            f"Totals, not a ranking: those of {summary.challenger} are over its whole field, weak "
            f"or strong, and the others' are from tables with {summary.challenger}."
        )
    if len(summary.standings) == 1:
        return "The agent held every seat, so its wins and losses cancel."
    return f"Ranked by {wording.unit(summary)}."


def head_to_head(summary: Summary, one: str, other: str) -> str:
    """What a head-to-head figure is."""
    rules = summary.rules
    shared = "at the tables that they shared"
    if rules.match:
        return f"the share of matches won by {one} minus that of {other}, {shared}"
    if rules.players == 2:
        return f"the points per deal that {one} won from {other}"
    return f"half the gap in points per deal between {one} and {other}, {shared}"


def finishing_ahead(summary: Summary) -> str:
    """How ties count in the rate of finishing ahead."""
    rules = summary.rules
    if rules.match and rules.players > 2:
        return "A tie counts as half, and two agents that both lost a match tied."
    return "A tie counts as half."


def challenge(summary: Summary) -> str:
    return f"Head to head is {head_to_head(summary, str(summary.challenger), 'the opponent')}."


def pairs(summary: Summary) -> str:
    """What the table of pairs holds, and which of its figures decides."""
    meanings = {
        "head_to_head": f"Head to head is {head_to_head(summary, 'the agent', 'the opponent')}.",
        "difference": "The gap is the whole difference between their rows in the "
        f"{wording.table_name(summary)}.",
    }
    sentences = [meanings[name] for name in wording.pair_figures(summary)]
    if len(sentences) > 1:
        sentences.append("The two are not comparable, and the gap decides what is told apart.")
    return " ".join(sentences)
