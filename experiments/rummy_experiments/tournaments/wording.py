"""The results in sentences, and the words that depend on what was played."""

from itertools import pairwise

from rummy_env.render import counted
from rummy_experiments.reporting.wording import house_rules, measured
from rummy_experiments.tournaments.summary import Row, Summary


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
        f"(--deals {shuffles}) would show it."
    )
