"""A study's findings as sentences and tables of text, for the terminal and the report."""

from collections.abc import Iterable

import numpy as np

from rummy_agents.drop import LATE_TURN, NEVER, Card
from rummy_env.render import counted, listed
from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS, STRONGER, WEAKER, price_text
from rummy_experiments.reporting.figures import PLACES, measured
from rummy_experiments.reporting.tables import Table, tabulate

HOW = (
    "One card may count in several rows. A wild card is a joker, and makes no set, pair or high "
    "card. But if it fills its natural place in a pure sequence, count that sequence too. Ignore a "
    "duplicate card for sequences, sets and pairs. An ace is both low and high. Count the open "
    "card as yours if it is a joker that your table lets you take, or if it completes a pure "
    "sequence or a set."
)
RULE = (
    "Drop if your count is below the limit. But never drop if your hand's points are no more than "
    "the drop costs."
)
_LOWEST = -20  # no hand counts less
ROUGH_BELOW = 20_000  # deals
TOO_FEW = "too few hands"
THINGS = {
    "pure_sequences": "pure sequence of three (a run of six is two)",
    "jokers": "joker",
    "sets": "set without a joker",
    "near_pairs": "close pair: two cards of one suit, one or two ranks apart, with none of yours "
    "between (5 and 7 are one pair; 5, 6 and 7 are two)",
    "high_triples": "three high cards (any of A, K, Q, J, 10), with any left over ignored",
    "dropped": "opponent who has dropped",
}
_MIDDLE = (f"Turns 2 to {LATE_TURN - 1}", "Later")
_RULES = {
    "never": "never dropping",
    "thumb": "the common advice",
    "card": "the count",
    "fitted": "a program trained to drop",
}
ROUNDS = {
    "settled": "Once the opponents drop well too, adapting to them gains nothing measurable.",
    "cycles": "When the opponents keep adapting their drops, the best answers go in a circle.",
    "unsettled": "If opponents change how they drop, these limits may change: the study could not "
    "rule that out.",
}


def label(found: Finding, role: int) -> str:
    return str(found["agents"][role]["label"])


def decks(found: Finding) -> str:
    sizes: dict[int, list[int]] = {}
    for players, count in zip(found["table_sizes"], found["decks"], strict=True):
        sizes.setdefault(count, []).append(players)
    tables = (f"{listed(each)} players with {counted(n, 'deck')}" for n, each in sizes.items())
    return f"The tables had {'; '.join(tables)}"


def rules_sentence(found: Finding) -> str:
    """Every rule but the two that go with the table size."""
    rules = {name: n for name, n in found["rules"].items() if name not in ("players", "decks")}
    settings = ", ".join(f"{name}={str(value).lower()}" for name, value in rules.items())
    return f"{decks(found)}, in single deals. Rules: {settings}."


def estimate(value: Finding, style: str = "+.2f") -> str:
    return measured(value["mean"], value["ci95"], style)


def rule_name(policy: str) -> str:
    return _RULES.get(policy) or policy.replace("'s own", "'s own drops")


def seat(place: int | None) -> str:
    return "all" if place is None else PLACES[place]


def pivot(cells: Iterable[tuple[dict[str, str], str, str]], title: str = "") -> Table:
    """Each cell gives the first columns of its row, the heading of its own column, and its text."""
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for key, heading, text in cells:
        rows.setdefault(tuple(key.values()), dict(key))[heading] = text
    names = tuple(range(max(map(len, rows), default=1)))
    return tabulate(rows.values(), names)._replace(title=title)


def weights(found: Finding) -> Table:
    worth = found["card"]["weights"]
    rows = [[words, f"{worth[name]:+d}"] for name, words in THINGS.items() if worth[name]]
    return Table(["For each", "Count"], rows, title="Count your hand", caption=HOW)


def limits(found: Finding, by_price: bool = False) -> Table:
    """At the study's prices or, `by_price`, at each of the others that it tried."""
    card, seats, own = Card.from_dict(found["card"]), max(found["table_sizes"]), found["rules"]
    others = [vars(each) for each in card.prices if price_text(vars(each)) != price_text(own)]
    rows = []
    for size in card.limits:
        for prices in others if by_price else [own]:
            shown = list(map(_limit, card.limits_at(prices)[size].row))
            keys = [str(size), price_text(prices)] if by_price else [str(size)]
            rows.append([*keys, *shown[:size], *[""] * (seats - size), *shown[size:]])
    headings = ["Players", "Drops cost"] if by_price else ["Players"]
    headings += ["1st seat", *map(seat, range(1, seats)), *_MIDDLE]
    title = "Drop below these limits: by seat at the first turn, then by turn"
    return Table(
        headings, rows, title="The limits at other prices" if by_price else title, caption=RULE
    )


def casual_limits(found: Finding) -> dict[int, list[int]]:
    """By table size: a limit for each seat, and then the two later ones. Empty if not measured.

    The shifts are measured at the smallest and the largest table, and are in proportion between.
    """
    rows = among(found["card_sensitivity"], scenario="weaker opponents")
    if not rows or any(row["first"]["best"] is None for row in rows):
        return {}
    sizes, moved = [row["players"] for row in rows], {}
    firsts = [row["first"]["best"] for row in rows]
    middles = [NEVER if row["middle"]["best"] is None else row["middle"]["best"] for row in rows]
    for size, usual in usual_limits(found).items():
        first, middle = (round(np.interp(size, sizes, each)) for each in (firsts, middles))
        shifts = [*[first] * size, middle, middle]
        moved[size] = [
            NEVER if n + by < _LOWEST else n + by for n, by in zip(usual, shifts, strict=True)
        ]
    return moved


def casual_gains(found: Finding, gain: str) -> str:
    return _at_the_ends(among(found["card_sensitivity"], scenario="weaker opponents"), gain, "+.2f")


def _at_the_ends(rows: list[Finding], gain: str, style: str = "z.2f") -> str:
    """At the smallest table, and at the largest."""
    ends = rows[:: max(len(rows) - 1, 1)]
    return ", and ".join(
        f"{estimate(row[gain], style)} points a deal with {row['players']} players" for row in ends
    )


def usual_limits(found: Finding) -> dict[int, list[int]]:
    by_size = Card.from_dict(found["card"]).limits_at(found["rules"])
    return {size: list(each.row) for size, each in by_size.items()}


def limits_by_turn(by_size: dict[int, list[int]]) -> Table:
    """With a column for each table size, so that it fits a phone."""
    moments = {f"Turn 1, {seat(place)} to play": place for place in range(max(by_size))}
    rows = [
        [when, *(_limit(own[at]) if at < size else "" for size, own in by_size.items())]
        for when, at in (moments | {_MIDDLE[0]: -2, f"Turn {LATE_TURN} or later": -1}).items()
    ]
    return Table(["Players:", *map(str, by_size)], rows)


def _limit(limit: int) -> str:
    return "never" if limit == NEVER else str(limit)


def point(found: Finding, sign: str = "") -> str:
    """A best limit, or with a `sign` its shift, and the interval."""
    if found["best"] is None:
        return TOO_FEW
    ends = {found["least_seen"]: "or less", found["most_seen"]: "or more"}
    best, low, high = (
        f"{value:{sign}z.0f} {ends[value]}" if value in ends else f"{value:{sign}z.1f}"
        for value in (found["best"], found["low"], found["high"])
    )
    if low == high:
        return best
    # Beyond the counts that enough hands had, only the interval's near end says anything.
    if found["best"] == found["least_seen"]:
        return TOO_FEW if found["high"] in ends else f"{high} or less"
    if found["best"] == found["most_seen"]:
        return TOO_FEW if found["low"] in ends else f"{low} or more"
    return f"{best} ({low} to {high})"


def checked_limits(found: Finding) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            "Turn": str(row["turn"]),
            "Seat": seat(row["place"]),
            "Our limit": _limit(row["limit"]),
            "Best limit on fresh deals": point(row),
            "Hands": f"{row['hands']:,}",
        }
        for row in found["card_limits"]
    )
    return tabulate(rows, names=(0, 1, 2))


def gains(found: Finding) -> Table:
    rows = costs(found, False).rows
    return Table(["Players", "Gain over never dropping"], [[row[0], row[2]] for row in rows])


def costs(found: Finding, by_seat: bool) -> Table:
    heading = "Seat" if by_seat else "Best rule tried"
    rows = (
        {
            "Players": str(row["players"]),
            heading: seat(row["place"]) if by_seat else rule_name(row["best"]),
            "Gain over never dropping": estimate(row["ahead_of_never"]),
            "Gain over the common advice": estimate(row["ahead_of_thumb"]),
            "Loss against the best rule": estimate(row["behind_best"]),
            "First drops": estimate(row["first_drop_rate"], ".1%"),
            "Middle drops": estimate(row["middle_drop_rate"], ".1%"),
            "Deals": f"{row['deals']:,}",
        }
        for row in found["card_costs"]
        if (row["place"] is not None) == by_seat
    )
    return tabulate(rows, names=(0, 1))._replace(title="What the count is worth, in points a deal")


def setting(found: Finding, scenario: str) -> str:
    names = {
        "main": "nothing changes (a check, which should be near 0)",
        "round 0": "opponents never drop",
        "weaker opponents": f"opponents are casual ({label(found, WEAKER)})",
        "weaker": f"you are a weaker player ({label(found, WEAKER)})",
        "stronger": f"you are a stronger player ({label(found, STRONGER)})",
    }
    kind, _, rest = scenario.partition(" ")
    others = {
        "prices": f"drops cost {rest}",
        "against": f"opponents are the program “{rest}”",
        "round": f"opponents have learnt your drops, and changed theirs (round {rest})",
    }
    return names.get(scenario) or others[kind]


def sensitivity(found: Finding) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            "If": setting(found, row["scenario"]),
            "First drop": point(row["first"], "+"),
            "Middle drop": point(row["middle"], "+"),
            "Gain with unchanged limits": estimate(row["ahead_of_never"]),
            "Gain with moved limits": TOO_FEW
            if row["first"]["best"] is row["middle"]["best"] is None
            else estimate(row["moved_ahead_of_never"]),
            "Deals": f"{row['deals']:,}",
        }
        for row in sorted(
            found["card_sensitivity"], key=lambda row: (row["players"], row["scenario"] != "main")
        )
    )
    caption = "A higher limit means more drops. Gains are in points a deal, over never dropping."
    return tabulate(rows, names=(0, 1))._replace(title="Add this to the limits", caption=caption)


def pools(found: Finding) -> list[Table]:
    tables = []
    for match, prices in {row["match"]: row["prices"] for row in found["card_pools"]}.items():
        cells = []
        for row in among(found["card_pools"], match=match):
            key = {"Players": str(row["players"]), "You are on": str(row["own_score"])}
            cells.append((key, f"Others on {row['opponent_score']}", point(row, "+")))
        title = f"Pool {match[4:]}, with drops at {price_text(prices)}"
        tables.append(pivot(cells, f"{title}: add this to the first-drop limit"))
    return tables


def policies(found: Finding, objective: str = "settlement") -> Table:
    cells = []
    for row in among(found["policies"], objective=objective):
        given_up = "best" if row["best"] else estimate(row["given_up"], ".2f")
        cells.append(({"Rule": rule_name(row["policy"])}, f"{row['players']} players", given_up))
    return pivot(cells, "Points a deal that each rule loses against the best, over all seats")


def folklore(found: Finding, open_card: bool) -> Table:
    """A study without a card has only pooled seats, and always counts the open card."""
    pooled, cells = [row | {"open_card": True, "place": None} for row in found["folklore"]], []
    for row in among(found.get("folklore_by_seat", pooled), open_card=open_card):
        key, shown = {"Players": str(row["players"]), "Seat": seat(row["place"])}, TOO_FEW
        if row["decisions"] >= FEWEST_IN_CELL:
            shown = f"{estimate(row['margin'], '+.1f')} ({row['decisions']:,} hands)"
        cells.append((key, row["hands"].capitalize(), shown))
    return pivot(cells)


def answer(found: Finding) -> str:
    """What the terminal and the page begin with."""
    if "card" not in found:
        return (
            "This study was made before studies had a count, and has no figures by seat. The seat "
            "can reverse the advice, so run it again in a new folder. findings.json has the rest."
        )
    gains = _at_the_ends(among(found["card_costs"], place=None), "ahead_of_never")
    text = "Give your hand a count for its sequences, jokers and close cards, and drop if that is "
    text += f"below the limit for your seat. Compared with never dropping, that gains {gains}."
    if found["deals"] < ROUGH_BELOW:
        text += f" This study had only {found['deals']:,} deals, so its count and limits are rough."
    return text


def _worth(row: Finding) -> str:
    gap = row["behind_best"]
    rival = "No rule that was tried was measurably better."
    if gap["ci95"] is not None and gap["mean"] > gap["ci95"]:
        rival = f"The best rule tried ({rule_name(row['best'])}) gains {estimate(gap, '.2f')} more."
    return (
        f"With {row['players']} players, dropping by the count gains "
        f"{estimate(row['ahead_of_never'], '.2f')} points a deal over never dropping "
        f"({row['deals']:,} deals). {rival}"
    )


def for_terminal(found: Finding) -> tuple[list[str], list[Table], list[str]]:
    """The opening, the tables and the verdicts."""
    played = (
        f"{label(found, AGENT)} against {label(found, OPPONENTS)}, with drops at "
        f"{price_text(found['rules'])}. At each table size, {found['deals']:,} deals to fit and as "
        f"many fresh ones to measure. Seed {found['seed']}."
    )
    if "card" not in found:
        return [answer(found)], [policies(found)], [played, rules_sentence(found)]
    shown = [weights(found), limits(found), costs(found, False), sensitivity(found), *pools(found)]
    said = [*map(_worth, among(found["card_costs"], place=None)), ROUNDS[found["rounds"]]]
    said += ["In a pool, never make a drop that puts you out.", played, rules_sentence(found)]
    return [answer(found)], shown, said
