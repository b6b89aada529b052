"""The findings as sentences and tables, for the terminal and the report."""

from collections.abc import Iterable
from typing import Any

from rummy_experiments.drop_studies.estimates import FARTHEST, Finding
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS, STRONGER, WEAKER, price_text
from rummy_experiments.tournaments.wording import Grid, measured

UNKNOWN = "–"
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


def describe(found: Finding) -> str:
    return (
        f"{label(found, AGENT)} against {label(found, OPPONENTS)}, with drops at {prices(found)}. "
        f"At each table size, {found['deals']:,} deals to fit and as many fresh ones to measure. "
        f"Seed {found['seed']}."
    )


def listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def _decks(count: int) -> str:
    return "1 deck" if count == 1 else f"{count} decks"


def tables(found: Finding) -> str:
    sizes: dict[int, list[int]] = {}
    for players, decks in zip(found["table_sizes"], found["decks"], strict=True):
        sizes.setdefault(decks, []).append(players)
    return "; ".join(f"{listed(each)} players with {_decks(n)}" for n, each in sizes.items())


def rule_list(found: Finding) -> str:
    """Every rule but the two that go with the table size."""
    rules = {name: n for name, n in found["rules"].items() if name not in ("players", "decks")}
    return ", ".join(f"{name}={str(value).lower()}" for name, value in rules.items())


def rules_sentence(found: Finding) -> str:
    return f"Single deals at tables of {tables(found)}. Rules: {rule_list(found)}."


def pool_rules_sentence(found: Finding) -> str:
    known = found["decks"][0] if found["table_sizes"][0] == 2 else None
    decks = found.get("pool_decks", known)
    return (
        f"2 players with {_decks(decks) if decks else 'decks that this folder does not record'}, "
        f"drops at {prices(found)}, match={found['pool_match']}, and the other rules as above."
    )


def prices(found: Finding) -> str:
    return price_text(found["rules"])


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


def among(rows: Iterable[Finding], **equal: Any) -> list[Finding]:
    return [row for row in rows if all(row[key] == value for key, value in equal.items())]


def _threshold_grid(rows: Iterable[tuple[str, Finding]], heading: str, refit: str = "") -> Grid:
    headings = ["First drop", "No pure sequence", "Pure sequence", "Middle drop, no pure"]
    grid = Grid([heading, "Players", *headings, "First drops", "Points per deal", "Deals"], [])
    grid.headings.extend([refit] if refit else [])
    for name, row in rows:
        points = ("first", "first_no_pure", "first_pure", "middle_no_pure")
        texts = [name, str(row["players"]), *(distance(row[point]) for point in points)]
        texts += [estimate(row["first_drop_rate"], ".1%"), estimate(row["result"], "+.1f")]
        gain = estimate(row["refit"]["gain"]) if row["refit"] else UNKNOWN
        grid.rows.append([*texts, f"{row['deals']:,}", *([gain] if refit else [])])
    return grid


def thresholds_grid(found: Finding) -> Grid:
    rows = sorted(
        among(found["thresholds"], scenario="main"), key=lambda r: r["objective"] != "settlement"
    )
    return _threshold_grid(((row["objective"], row) for row in rows), "Objective")


def _beside_main(found: Finding, main: str, others: dict[str, str]) -> list[tuple[str, Finding]]:
    """Rows of the named scenarios and of the main one, at the table sizes that they share."""
    rows = among(found["thresholds"], objective="settlement")
    sizes = {row["players"] for row in rows if row["scenario"] in others}
    names = {"main": main} | others
    order = list(names)
    rows = [row for row in rows if row["scenario"] in names and row["players"] in sizes]
    rows.sort(key=lambda row: (row["players"], order.index(row["scenario"])))
    return [(names[row["scenario"]], row) for row in rows]


def _scenarios(found: Finding, prefix: str) -> list[str]:
    names = (row["scenario"] for row in found["thresholds"])
    return [name for name in dict.fromkeys(names) if name.startswith(prefix)]


def prices_grid(found: Finding) -> Grid:
    others = {name: name.removeprefix("prices ") for name in _scenarios(found, "prices")}
    rows = _beside_main(found, prices(found), others)
    return _threshold_grid(sorted(rows, key=lambda r: (r[1]["players"], r[0])), "Prices")


def players_grid(found: Finding) -> Grid:
    others = {"weaker": label(found, WEAKER), "stronger": label(found, STRONGER)}
    rows = _beside_main(found, label(found, AGENT), others)
    return _threshold_grid(rows, "Player", "Gain from its own fit")


def rounds_grid(found: Finding) -> Grid:
    names = _scenarios(found, "round")
    others = {name: f"by the answer of round {n - 1}" for n, name in enumerate(names)}
    rows = _beside_main(found, "by their own rule", others | {names[0]: "never (round 0)"})
    return _threshold_grid(rows, "Opponents drop", "Gain from answering anew")


def rounds_sentence(found: Finding) -> str:
    sizes = sorted({found["table_sizes"][0], found["table_sizes"][-1]})
    verdict = _ROUNDS[found["rounds"]].format(len(_scenarios(found, "round")) - 1)
    return f"{verdict} The rounds pool all seats of {listed(sizes)} players."


def _by_size(found: Finding, heading: str, texts: dict[tuple[str, int], str]) -> Grid:
    sizes, names = found["table_sizes"], dict.fromkeys(name for name, _ in texts)
    rows = [[name, *(texts[name, players] for players in sizes)] for name in names]
    return Grid([heading, *(f"{players} players" for players in sizes)], rows)


def policies_grid(found: Finding, objective: str) -> Grid:
    texts = {
        (row["policy"], row["players"]): "best" if row["best"] else estimate(row["given_up"], ".2f")
        for row in among(found["policies"], objective=objective)
    }
    return _by_size(found, "Points per deal given up", texts)


def pool_grid(found: Finding) -> Grid:
    scores = sorted({row["own_score"] for row in found["pool"]})
    rows = [
        [str(own), *(distance(row["break_even"]) for row in among(found["pool"], own_score=own))]
        for own in scores
    ]
    return Grid(["Own score", *(f"Opponent on {score}" for score in scores)], rows)
