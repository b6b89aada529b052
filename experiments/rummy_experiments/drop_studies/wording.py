"""The findings in sentences, for the terminal and the report."""

from itertools import groupby

from rummy_env.render import counted, listed
from rummy_experiments.drop_studies.estimates import FARTHEST, FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS, price_text
from rummy_experiments.reporting.plots import side_of
from rummy_experiments.reporting.wording import UNKNOWN, measured

NO_JOKER = "no pure sequence, no joker"
READINGS = {False: "in the 13 cards held", True: "counting the open card"}
POOLED_ONLY = (
    "This folder has no figures by seat, and its intervals can be too narrow where deals are few. "
    "The seat can reverse the advice. Run the study in a new folder to see it."
)
_SEATS = ("1st", "2nd", "3rd", "4th", "5th", "6th")
_ON_ADVICE = {"behind": "Right", "ahead": "Wrong", "level": "Too close to call"}
BREAK_EVEN = (
    "It is where playing on is worth the price for the average hand, counting the open card, with "
    "seats and jokers pooled. It compares settings and is no rule for a hand: with no joker a drop "
    "can pay well short of it. Only distances that enough deals reached are judged."
)
_ROUNDS = {
    "settled": "The policies settle: the answer of round {0} gains nothing measurable.",
    "cycles": "The policies cycle: the answer of round {0} goes back to an earlier one.",
    "unsettled": "By round {0} the policies have not been shown to settle. Add deals or rounds.",
}


def label(found: Finding, role: int) -> str:
    return str(found["agents"][role]["label"])


def end_sizes(found: Finding) -> list[int]:
    """The smallest and the largest table."""
    return sorted({found["table_sizes"][0], found["table_sizes"][-1]})


def describe(found: Finding) -> str:
    prices = price_text(found["rules"])
    return (
        f"{label(found, AGENT)} against {label(found, OPPONENTS)}, with drops at {prices}. "
        f"At each table size, {found['deals']:,} deals to fit and as many fresh ones to measure. "
        f"Seed {found['seed']}."
    )


def rule_list(found: Finding) -> str:
    """Every rule but the two that go with the table size."""
    rules = {name: n for name, n in found["rules"].items() if name not in ("players", "decks")}
    return ", ".join(f"{name}={str(value).lower()}" for name, value in rules.items())


def rules_sentence(found: Finding) -> str:
    sizes: dict[int, list[int]] = {}
    for players, decks in zip(found["table_sizes"], found["decks"], strict=True):
        sizes.setdefault(decks, []).append(players)
    tables = (f"{listed(each)} players with {counted(n, 'deck')}" for n, each in sizes.items())
    return f"Single deals at tables of {'; '.join(tables)}. Rules: {rule_list(found)}."


def pool_rules_sentence(found: Finding) -> str:
    known = found["decks"][0] if found["table_sizes"][0] == 2 else None
    decks = found.get("pool_decks", known)
    pack = counted(decks, "deck") if decks else "decks that this folder does not record"
    return (
        f"2 players with {pack}, drops at {price_text(found['rules'])}, "
        f"match={found['pool_match']}, and the other rules as above."
    )


def estimate(value: Finding, style: str = "+.2f") -> str:
    return measured(value["mean"], value["ci95"], style)


def distance(point: Finding | None) -> str:
    """A break-even distance, with its interval."""
    if point is None:
        return UNKNOWN
    middle, low, high = (_distance(point, name) for name in ("distance", "low", "high"))
    return middle if middle == low == high else f"{middle} ({low} to {high})"


def _distance(point: Finding, name: str) -> str:
    """A few deals reach a few distances, and say nothing of the rest."""
    value, (nearest, farthest) = point[name], point.get("seen", (1, FARTHEST))
    if value == "never" and farthest < FARTHEST:
        return f"over {farthest}"
    if value == "always" and nearest > 1:
        return f"under {nearest}"
    return value if isinstance(value, str) else f"{value:.1f}"


def scenarios(found: Finding, prefix: str) -> list[str]:
    names = (row["scenario"] for row in found["thresholds"])
    return [name for name in dict.fromkeys(names) if name.startswith(prefix)]


def rounds_sentence(found: Finding) -> str:
    verdict = _ROUNDS[found["rounds"]].format(len(scenarios(found, "round")) - 1)
    return f"{verdict} The rounds pool all seats of {listed(end_sizes(found))} players."


def folklore(found: Finding) -> list[Finding]:
    """The rows by seat, or the pooled ones from a folder that has no others."""
    pooled = [row | {"open_card": True, "place": None} for row in found["folklore"]]
    rows: list[Finding] = found.get("folklore_by_seat", pooled)
    return rows


def readings(found: Finding) -> dict[bool, str]:
    return {key: text for key, text in READINGS.items() if among(folklore(found), open_card=key)}


def seat(place: int | None) -> str:
    return "pooled" if place is None else _SEATS[place]


def verdict(row: Finding) -> str:
    """On the advice to drop such hands."""
    if row["decisions"] < FEWEST_IN_CELL:
        return "Too few hands"
    return _ON_ADVICE[side_of(row["margin"]["mean"], row["margin"]["ci95"])]


def _where(rows: list[Finding]) -> str:
    """Such as `in the 2nd seat of 2 players; in every seat of 3 and 4 players`."""
    sizes: dict[str, list[int]] = {}
    for players, group in groupby(rows, lambda row: row["players"]):
        places = [row["place"] for row in group]
        seats = f"in the {listed(map(seat, places))} seat{'s' * (len(places) > 1)} of"
        seats = "in every seat of" if len(places) == players else seats
        sizes.setdefault("with seats pooled at" if None in places else seats, []).append(players)
    return "; ".join(f"{seats} {listed(each)} players" for seats, each in sizes.items())


def folklore_sentences(found: Finding) -> list[str]:
    """For each common form of the advice: where it is right on average, and where wrong."""
    rows = [row for row in folklore(found) if row["place"] is not None] or folklore(found)
    sentences = []
    for hands in ("no pure sequence", NO_JOKER):
        for open_card, reading in readings(found).items():
            chosen = among(rows, hands=hands, open_card=open_card)
            parts = [
                f"{word} {_where([row for row in chosen if verdict(row) == word])}."
                for word in dict.fromkeys(map(verdict, chosen))
            ]
            if any(row["decisions"] for row in chosen):
                advice = f"“Drop at once with {hands}”, {reading}, for the average such hand:"
                sentences.append(" ".join([advice, *parts]))
    return sentences


def short_rule_sentence(found: Finding) -> str:
    words = f"{found['short_rule']['words']} This short rule ignores the seat."
    rows = [row for row in found.get("seats", []) if row["deals"] >= FEWEST_IN_CELL]
    if not rows:
        return words
    worst = max(rows, key=lambda row: row["short_given_up"]["mean"])
    return (
        f"{words} Against the fitted model it gave up most in the {seat(worst['place'])} seat of "
        f"{worst['players']} players: {estimate(worst['short_given_up'])} points per deal "
        f"({worst['deals']:,} deals)."
    )


def verdicts(found: Finding) -> list[str]:
    """What the terminal ends with, and the report begins with."""
    return [
        short_rule_sentence(found),
        *folklore_sentences(found),
        *([] if "seats" in found else [POOLED_ONLY]),
        rounds_sentence(found),
    ]
