"""The results in words and cells, for the terminal, Markdown and the report alike."""

from dataclasses import dataclass
from itertools import pairwise

from rummy_env.rules import Rules
from rummy_experiments.tournaments.summary import Row, Summary

UNKNOWN = "–"


@dataclass(frozen=True)
class Grid:
    """A table of plain text. The columns in `names` hold agents' names, and the others numbers."""

    headings: list[str]
    rows: list[list[str]]
    names: tuple[int, ...] = (0,)


def measured(value: float | None, half_width: float | None = None, style: str = "+.2f") -> str:
    """`+1.25 ± 0.40`, or with a `%` style, `55.0% ± 1.2`."""
    if value is None:
        return UNKNOWN
    text = format(value, style.replace("+", "+z"))
    if half_width is None:
        return text
    return f"{text} ± {format(half_width, style.lstrip('+')).rstrip('%')}"


def cell(row: Row, name: str, style: str = "+.2f") -> str:
    """A quantity with its interval."""
    return measured(row[name], row["ci95" if name == "points_per_deal" else f"{name}_ci95"], style)


def gap_style(summary: Summary) -> str:
    return "+.1%" if summary.schedule.rules.match else "+.2f"


def unit(summary: Summary) -> str:
    return "share of matches won" if summary.schedule.rules.match else "points per deal"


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
        ("Points per deal", "points_per_deal", "+.2f"),
        ("Win rate", "win_rate", ".1%"),
        ("Drop rate", "drop_rate", ".1%"),
        ("Rating", "rating", "+.0f"),
    ]
    if summary.schedule.rules.match:
        columns[:2] = [("Matches won", "win_rate", ".1%"), columns[0]]
    grid = Grid(
        ["#", "Agent", *(heading for heading, _, _ in columns)],
        [
            [str(row["rank"]), row["agent"], *(cell(row, *column[1:]) for column in columns)]
            for row in summary.standings
        ],
        names=(1,),
    )
    if any(row["forfeits"] for row in summary.standings):
        grid.headings.append("Forfeits")
        for cells, row in zip(grid.rows, summary.standings, strict=True):
            cells.append(f"{row['forfeits']:,}")
    return grid


def habits_grid(summary: Summary) -> Grid:
    columns = [
        ("First drops", "first_drop_rate", ".1%"),
        ("Middle drops", "middle_drop_rate", ".1%"),
        ("Points when losing", "points_when_losing", ".1f"),
        ("Turns per deal", "turns_per_deal", ".1f"),
    ]
    if summary.schedule.rules.match:
        columns.insert(0, ("Deals won", "deal_win_rate", ".1%"))
    return Grid(
        ["Agent", *(heading for heading, _, _ in columns), "Per decision"],
        [
            [
                row["agent"],
                *(cell(row, *column[1:]) for column in columns),
                _duration(timing["seconds_per_decision"]),
            ]
            for row, timing in zip(summary.standings, summary.timings, strict=True)
        ],
    )


def pairs_grid(summary: Summary) -> Grid:
    style = gap_style(summary)
    return Grid(
        ["Agent", "Opponent", "Head to head", "Overall difference", "Told apart"],
        [
            [
                row["agent"],
                row["opponent"],
                cell(row, "head_to_head", style),
                cell(row, "difference", style),
                "yes" if row["told_apart"] else "no",
            ]
            for row in summary.pairs
        ],
        names=(0, 1),
    )


def places_grid(summary: Summary) -> Grid:
    won = "Matches won" if summary.schedule.rules.match else "Win rate"
    ordinals = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")
    return Grid(
        ["To play", "Points per deal", won],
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
        ["Agent", *(headings[fate] for fate in shown), "Points per deal"],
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
        chosen = [row for row in summary.pairs if row["basis"] == "head_to_head"]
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
        sentences.append(f"The deals ran out before every interval was ±{summary.precision:g}.")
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
    where = "head to head" if pair["basis"] == "head_to_head" else "overall"
    figure = f"{measured(gap, width, gap_style(summary))} {measure}, {where}"
    if pair["told_apart"]:
        return f"{one} is better than {other}: {figure}."
    if width is None:
        return f"{one} and {other} cannot be told apart from a single shuffle."
    allowance = f", allowing for {len(summary.pairs)} comparisons" if gap > width else ""
    sentence = f"{one} and {other} cannot be told apart{allowance}: {figure}."
    if pair["deals_needed"] is None:
        return f"{sentence} They are exactly level."
    return f"{sentence} If that gap is real, about {pair['deals_needed']:,} deals would show it."
