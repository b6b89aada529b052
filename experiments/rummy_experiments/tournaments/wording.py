"""The results in words and cells, for the terminal, Markdown and the report alike."""

import math
from dataclasses import dataclass
from itertools import pairwise

from rummy_env import Rules
from rummy_experiments.tournaments.summary import Row, Summary

UNKNOWN = "–"


@dataclass(frozen=True)
class Grid:
    """A table of plain text. The columns in `names` hold agents' names, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    names: tuple[int, ...] = (0,)


def measured(value: float | None, half_width: float | None = None, style: str = "+.2f") -> str:
    """`+1.25 ± 0.40`, or with a `%` style, `55.0% ± 1.2`.

    A `%` style is for a rate or, with a sign, the gap between two rates. An interval that reaches
    beyond what those can be is shown as the range that is left: `0.0% (0.0 to 52.2)`.
    """
    bounds = (-1 if "+" in style else 0, 1) if "%" in style else (-math.inf, math.inf)
    return _measured_within(value, half_width, style, bounds)


def _measured_within(
    value: float | None, half_width: float | None, style: str, bounds: tuple[float, float]
) -> str:
    if value is None:
        return UNKNOWN
    style = style.replace("+", "+z")
    text = format(value, style)
    if half_width is None:
        return text
    low, high = value - half_width, value + half_width
    if bounds[0] <= low and high <= bounds[1]:
        return f"{text} ± {format(half_width, style.lstrip('+')).rstrip('%')}"
    ends = (format(end, style).rstrip("%") for end in (max(low, bounds[0]), min(high, bounds[1])))
    return f"{text} ({' to '.join(ends)})"


def cell(row: Row, name: str, style: str = "+.2f") -> str:
    """A quantity with its interval."""
    return measured(row[name], row["ci95" if name == "points_per_deal" else f"{name}_ci95"], style)


def _amount(row: Row, name: str, most: float) -> str:
    """A quantity that lies between 0 and `most`, with its interval."""
    return _measured_within(row[name], row[f"{name}_ci95"], ".1f", (0, most))


def gap_style(summary: Summary) -> str:
    return "+.1%" if summary.schedule.rules.match else "+.2f"


def unit(summary: Summary) -> str:
    return "share of matches won" if summary.schedule.rules.match else "points per deal"


def points_heading(summary: Summary) -> str:
    # Nobody collects points in a pool, so there the figure is not anyone's score.
    return "Net points per deal" if summary.schedule.rules.pool_limit else "Points per deal"


def precision_text(summary: Summary) -> str:
    """The precision that was asked for, in the unit of the standings."""
    precision = summary.precision or 0
    return f"±{100 * precision:g}%" if summary.schedule.rules.match else f"±{precision:g}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun == 'match' else 's'}"


def describe(summary: Summary) -> str:
    """One line on what was played."""
    schedule, rules = summary.schedule, summary.schedule.rules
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


def house_rules(rules: Rules) -> str:
    usual = Rules(players=rules.players, match=rules.match).to_dict()
    changed = [f"{name}={value}" for name, value in rules.to_dict().items() if value != usual[name]]
    return ", ".join(changed) or "default rules"


def standings_grid(summary: Summary) -> Grid:
    columns = [
        (points_heading(summary), "points_per_deal", "+.2f"),
        ("Win rate", "win_rate", ".1%"),
        ("Drop rate", "drop_rate", ".1%"),
        ("Rating", "rating", "+.0f"),
    ]
    if summary.schedule.rules.match:
        columns[:2] = [("Matches won", "win_rate", ".1%"), columns[0]]
    rows = summary.totals
    headings = ["Agent", *(heading for heading, _, _ in columns)]
    cells = [[row["agent"], *(cell(row, *column[1:]) for column in columns)] for row in rows]
    if any(row["forfeits"] for row in rows):
        headings.append("Forfeits")
        for texts, row in zip(cells, rows, strict=True):
            texts.append(f"{row['forfeits']:,}")
    if summary.challenger is not None:  # a rank would compare totals that are not like for like
        return Grid(headings, cells)
    ranked = [[str(row["rank"]), *texts] for texts, row in zip(cells, rows, strict=True)]
    return Grid(["#", *headings], ranked, names=(1,))


def habits_grid(summary: Summary) -> Grid:
    rules = summary.schedule.rules
    rates = {"First drops": "first_drop_rate", "Middle drops": "middle_drop_rate"}
    if rules.match:
        rates = {"Deals won": "deal_win_rate"} | rates
    return Grid(
        ["Agent", *rates, "Points when losing", "Turns per deal", "Per decision"],
        [
            [
                row["agent"],
                *(cell(row, name, ".1%") for name in rates.values()),
                _amount(row, "points_when_losing", rules.largest_penalty),
                _amount(row, "turns_per_deal", math.inf),
                _duration(timing["seconds_per_decision"]),
            ]
            for row, timing in zip(summary.standings, summary.timings, strict=True)
        ],
    )


def challenge_grid(summary: Summary) -> Grid:
    """The challenger's result against each opponent."""
    return Grid(
        ["Against", "Head to head", "Finished ahead", "Told apart"],
        [
            [
                row["opponent"],
                cell(row, "head_to_head", gap_style(summary)),
                measured(row["ahead_rate"], style=".0%"),
                "yes" if row["told_apart"] else "no",
            ]
            for row in summary.challenges
        ],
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


def pairs_grid(summary: Summary) -> Grid:
    """The pairs that a challenger is not in."""
    headings = {"head_to_head": "Head to head", "difference": f"Gap in {table_name(summary)}"}
    figures = pair_figures(summary)
    return Grid(
        ["Agent", "Opponent", *(headings[name] for name in figures), "Told apart"],
        [
            [
                row["agent"],
                row["opponent"],
                *(cell(row, name, gap_style(summary)) for name in figures),
                "yes" if row["told_apart"] else "no",
            ]
            for row in summary.other_pairs
        ],
        names=(0, 1),
    )


def table_name(summary: Summary) -> str:
    return "standings" if summary.challenger is None else "totals"


def places_grid(summary: Summary) -> Grid:
    won = "Matches won" if summary.schedule.rules.match else "Win rate"
    ordinals = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")
    return Grid(
        ["To play", points_heading(summary), won],
        [
            [ordinals[row["place"]], cell(row, "points_per_deal"), cell(row, "win_rate", ".1%")]
            for row in summary.places
        ],
    )


def fates_grid(summary: Summary) -> Grid:
    headings = {
        "won": "Wins",
        "lost": "Losses",
        "first_drop": "First drops",
        "middle_drop": "Middle drops",
        "wrong_declaration": "Wrong declarations",
        "forfeit": "Forfeits",
    }
    shown = [fate for fate in headings if any(row[fate] for row in summary.points_by_fate)]
    return Grid(
        ["Agent", *(headings[fate] for fate in shown), points_heading(summary)],
        [
            [row["agent"], *(measured(row[f]) for f in shown), measured(total["points_per_deal"])]
            for row, total in zip(summary.points_by_fate, summary.standings, strict=True)
        ],
    )


def failures_grid(summary: Summary) -> Grid:
    return Grid(
        ["Agent", "Failure", "Times", "First in game"],
        [
            [row["agent"], row["reason"], f"{row['count']:,}", str(row["first_game"])]
            for row in summary.failures
        ],
        names=(0, 1),
    )


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.1f} s"


def verdicts(summary: Summary) -> list[str]:
    """A sentence for each pair that matters most, and for anything that qualifies the table."""
    schedule = summary.schedule
    ranked = [row["agent"] for row in summary.standings]
    neighbours = set(pairwise(ranked))
    if schedule.kind == "challenger":
        chosen = summary.challenges
    else:
        chosen = [row for row in summary.pairs if (row["agent"], row["opponent"]) in neighbours]
    sentences = [_verdict(summary, row) for row in chosen]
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
    if summary.precision is not None and not precision_reached(summary):
        sentences.append(
            f"The shuffles ran out before every agent's {unit(summary)} "
            f"had an interval of {precision_text(summary)}."
        )
    return sentences


def precision_reached(summary: Summary) -> bool:
    widths = [row[summary.merit[1]] for row in summary.standings]
    return all(width is not None and width <= (summary.precision or 0) for width in widths)


def _verdict(summary: Summary, pair: Row) -> str:
    one, other = pair["agent"], pair["opponent"]
    gap, width = pair[pair["basis"]], pair[f"{pair['basis']}_ci95"]
    if gap < 0:
        one, other, gap = other, one, -gap
    measure = "in matches won" if summary.schedule.rules.match else "points per deal"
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
