"""The results in sentences: what was played, the verdicts, and what each table means."""

from itertools import pairwise

from rummy_env.render import counted, listed
from rummy_experiments.reporting.figures import house_rules, measured
from rummy_experiments.tournaments.summary import Row, Summary, reversed_pair


def gap_style(summary: Summary) -> str:
    return "+.1%" if summary.rules.match else "+.2f"


def unit(summary: Summary) -> str:
    return "share of matches won" if summary.rules.match else "points per deal"


def points_heading(summary: Summary) -> str:
    # Nobody collects points in a pool, so there the figure is not anyone's score.
    return "Net points per deal" if summary.rules.pool_limit else "Points per deal"


def precision_text(summary: Summary) -> str:
    """The precision that was asked for, in the unit of the standings."""
    precision = summary.precision or 0
    return f"±{100 * precision:g}%" if summary.rules.match else f"±{precision:g}"


def describe(summary: Summary) -> str:
    """One line on what was played."""
    schedule, rules = summary.schedule, summary.rules
    kind = {
        "round_robin": "Round robin" if len(schedule.labels) > 1 else "Self-play",
        "challenger": f"{schedule.labels[0]} against the field",
        "lineups": "Stated line-ups" if len(schedule.lineups) > 1 else "A stated line-up",
    }[schedule.kind]
    played = counted(summary.deals, "deal")
    if rules.match:
        played = f"{counted(summary.games, 'match')} of {rules.match} ({played})"
    return (
        f"{kind} at {rules.players} seats: {counted(summary.shuffles, 'shuffle')} × "
        f"{counted(len(schedule.lineups), 'line-up')} × {rules.players} seatings = {played}. "
        f"Seed {schedule.seed}, {house_rules(rules)}."
    )


def pair_figures(summary: Summary) -> list[str]:
    """Which figures the table of pairs shows: the deciding one, and any that adds to it."""
    pairs = summary.other_pairs
    if all(row["basis"] == "head_to_head" for row in pairs):
        return ["head_to_head"]
    # With one line-up, head to head is the same measurement again, and in points at half scale.
    if len(summary.schedule.lineups) == 1 or all(row["head_to_head"] is None for row in pairs):
        return ["difference"]
    return ["head_to_head", "difference"]


def table_name(summary: Summary) -> str:
    return "standings" if summary.challenger is None else "totals"


def answer(summary: Summary) -> str:
    """How the challenger, or else the leader, compares with each of the others."""
    name = summary.challenger or summary.standings[0]["agent"]
    others: dict[str, list[str]] = {}
    for pair in summary.pairs:
        if name == pair["opponent"]:
            pair = reversed_pair(pair)
        if name == pair["agent"]:
            side = "better" if pair[pair["basis"]] > 0 else "worse"
            others.setdefault(side if pair["told_apart"] else "", []).append(pair["opponent"])
    if not others:
        return f"{name} played only against itself."
    said = [] if summary.challenger else [f"{name} has the best result."]
    said += [f"{name} is {side} than {listed(others[side])}." for side in others if side]
    if "" in others:
        said.append(f"{name} cannot be told apart from {listed(others[''])} by these deals.")
    return " ".join(said)


def verdicts(summary: Summary) -> list[str]:
    """A sentence for each pair that matters most, and for anything that qualifies the table."""
    schedule = summary.schedule
    ranked = [row["agent"] for row in summary.standings]
    neighbours = set(pairwise(ranked))
    if schedule.kind == "challenger":
        chosen = summary.challenges
    else:
        chosen = [row for row in summary.pairs if (row["agent"], row["opponent"]) in neighbours]
    sentences = [_verdict(summary, row) + _without_luck(row) for row in chosen]
    if schedule.kind != "round_robin" and len(schedule.lineups) > 1:
        sentences.append(
            "The agents met different opponents, so their totals are not like for like."
        )
    for row in summary.standings:
        if row["forfeits"]:
            sentences.append(
                f"{row['agent']} forfeited {row['forfeits']:,} of its "
                f"{counted(row['deals'], 'deal')}, at {schedule.rules.largest_penalty} points each."
            )
    if summary.precision is not None and not summary.precision_reached:
        sentences.append(
            f"The shuffles ran out before every agent's {unit(summary)} "
            f"had an interval of {precision_text(summary)}."
        )
    return sentences


def _without_luck(pair: Row) -> str:
    if pair.get("luck_adjusted") is None:
        return ""
    gap, width = pair["luck_adjusted"], pair["luck_adjusted_ci95"]
    verdict = (
        "which tells them apart" if pair["luck_adjusted_told_apart"] else "which does not decide"
    )
    leader = pair["agent" if gap >= 0 else "opponent"]
    return f" Without the luck of the cards, {leader} has {measured(abs(gap), width)}, {verdict}."


def _verdict(summary: Summary, pair: Row) -> str:
    one, other = pair["agent"], pair["opponent"]
    gap, width = pair[pair["basis"]], pair[f"{pair['basis']}_ci95"]
    if gap < 0:
        one, other, gap = other, one, -gap
    measure = "in matches won" if summary.rules.match else "points per deal"
    figure = f"{measured(gap, width, gap_style(summary))} {measure}"
    if pair["basis"] == "head_to_head":
        figure = f"{figure}, head to head"
    else:
        figure = f"a gap in the standings of {figure}"
    if pair["told_apart"]:
        return f"{one} is better than {other}: {figure}."
    if width is None:
        return f"{one} and {other} cannot be told apart from a single shuffle."
    allowance = f", allowing for {len(summary.pairs)} comparisons" if gap > width else ""
    sentence = f"{one} and {other} cannot be told apart{allowance}: {figure}."
    shuffles = pair["deals_needed"]  # named after the flag, which counts shuffles
    if shuffles is None:
        return f"{sentence} They are exactly level."
    return (
        f"{sentence} If that gap is real, about {counted(shuffles, 'shuffle')} "
        f"of the cards would show it, in place of these {summary.shuffles:,} (--deals {shuffles})."
    )


def scoring_caption(summary: Summary) -> str:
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


def standings_caption(summary: Summary) -> str:
    """How far the rows of the standings compare."""
    if summary.challenger is not None:
        return (
            f"Totals, not a ranking: those of {summary.challenger} are over its whole field, weak "
            f"or strong, and the others' are from tables with {summary.challenger}."
        )
    if len(summary.standings) == 1:
        return "The agent held every seat, so its wins and losses cancel."
    return f"Ranked by {unit(summary)}."


def head_to_head_caption(summary: Summary, one: str, other: str) -> str:
    """What a head-to-head figure is."""
    rules = summary.rules
    shared = "at the tables that they shared"
    if rules.match:
        return f"the share of matches won by {one} minus that of {other}, {shared}"
    if rules.players == 2:
        return f"the points per deal that {one} won from {other}"
    return f"half the gap in points per deal between {one} and {other}, {shared}"


def finishing_ahead_caption(summary: Summary) -> str:
    """How ties count in the rate of finishing ahead."""
    rules = summary.rules
    if rules.match and rules.players > 2:
        return "A tie counts as half, and two agents that both lost a match tied."
    return "A tie counts as half."


def challenge_caption(summary: Summary) -> str:
    return (
        f"Head to head is {head_to_head_caption(summary, str(summary.challenger), 'the opponent')}."
    )


def pairs_caption(summary: Summary) -> str:
    """What the table of pairs holds, and which of its figures decides."""
    head_to_head = head_to_head_caption(summary, "the agent", "the opponent")
    meanings = {
        "head_to_head": f"Head to head is {head_to_head}.",
        "difference": "The gap is the whole difference between their rows in the "
        f"{table_name(summary)}.",
    }
    sentences = [meanings[name] for name in pair_figures(summary)]
    if len(sentences) > 1:
        sentences.append("The two are not comparable, and significance is tested on the gap.")
    return " ".join(sentences)
