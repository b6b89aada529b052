"""The card and its findings, as sentences and tables of text."""

from rummy_agents.drop.card import LATE_TURN, NEVER
from rummy_env.render import listed
from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.plan import STRONGER, WEAKER, price_text
from rummy_experiments.drop_studies.wording import estimate, label, seat
from rummy_experiments.reporting.tables import Table, tabulate
from rummy_experiments.reporting.wording import UNKNOWN

HOW = (
    "Count the open card as yours if you may take it, and it is a joker or makes a pure sequence "
    "or a set. A card may count in several rows, but its twin adds only to the jokers or the high "
    "cards. A wild card is a joker, and is also itself only in a pure sequence. An ace is both low "
    "and high. Drop if your count is below the limit."
)
THINGS = {
    "pure_sequences": "pure sequence of three (a run of six is two)",
    "jokers": "joker",
    "sets": "set without a joker",
    "near_pairs": "near pair: next to each other in a sorted suit, as 5-6 or 5-7 (5-6-7 is two)",
    "high_triples": "three high cards (A, K, Q, J, 10)",
    "dropped": "opponent who has dropped",
}
_MIDDLE = (f"Turns 2 to {LATE_TURN - 1}", "Later")


def weights(found: Finding) -> Table:
    worth = found["card"]["weights"]
    rows = [[words, f"{worth[name]:+d}"] for name, words in THINGS.items() if worth[name]]
    return Table(["For each", "Count"], rows, title="The card: count your hand", caption=HOW)


def limits(found: Finding) -> Table:
    seats = max(found["table_sizes"])

    def shown(values: list[int]) -> list[str]:
        return ["never" if value == NEVER else str(value) for value in values]

    rows = [
        [size, *shown(own["first"]), *[""] * (seats - int(size)), *shown(own["middle"])]
        for size, own in found["card"]["limits"].items()
    ]
    headings = ["Players", "1st seat", *map(seat, range(1, seats)), *_MIDDLE]
    return Table(
        headings, rows, title="Drop below these limits: by seat at the first turn, then by turn"
    )


def point(found: Finding, sign: str = "") -> str:
    """A best limit, or with a `sign` its shift, and the interval."""
    if found["best"] is None:
        return UNKNOWN
    ends = {found["least_seen"]: "≤", found["most_seen"]: "≥"}
    best, low, high = (
        f"{ends[value]}{value:{sign}z.0f}" if value in ends else f"{value:{sign}z.1f}"
        for value in (found["best"], found["low"], found["high"])
    )
    return best if low == high else f"{best} ({low} to {high})"


def checked_limits(found: Finding) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            "Turn": str(row["turn"]),
            "Seat": seat(row["place"]),
            "The card": "never" if row["limit"] == NEVER else str(row["limit"]),
            "Best on fresh deals": point(row),
            "Hands": f"{row['hands']:,}",
        }
        for row in found["card_limits"]
    )
    return tabulate(rows, names=(0, 1, 2))


def costs(found: Finding, by_seat: bool) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            **({"Seat": seat(row["place"])} if by_seat else {"Best policy": row["best"]}),
            "Behind the best": estimate(row["behind_best"]),
            "Ahead of the common advice": estimate(row["ahead_of_thumb"]),
            "Ahead of never dropping": estimate(row["ahead_of_never"]),
            "First drops": estimate(row["first_drop_rate"], ".1%"),
            "Middle drops": estimate(row["middle_drop_rate"], ".1%"),
            "Deals": f"{row['deals']:,}",
        }
        for row in found["card_costs"]
        if (row["place"] is not None) == by_seat
    )
    return tabulate(rows, names=(0, 1))._replace(title="The card, in points a deal on fresh deals")


def setting(found: Finding, scenario: str) -> str:
    names = {
        "main": "as studied",
        "round 0": "opponents never drop",
        "weaker opponents": f"opponents are {label(found, WEAKER)}",
        "weaker": f"you play as {label(found, WEAKER)}",
        "stronger": f"you play as {label(found, STRONGER)}",
    }
    kind, _, rest = scenario.partition(" ")
    others = {"prices": f"drops cost {rest}", "against": f"opponents are {rest}"}
    return names.get(scenario) or others[kind]


def sensitivity(found: Finding) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            "If": setting(found, row["scenario"]),
            "First drop": point(row["first"], "+"),
            "Middle drop": point(row["middle"], "+"),
            "Ahead of never dropping": estimate(row["ahead_of_never"]),
            "Once moved": UNKNOWN
            if row["first"]["best"] is row["middle"]["best"] is None
            else estimate(row["moved_ahead_of_never"]),
            "Deals": f"{row['deals']:,}",
        }
        for row in sorted(
            found["card_sensitivity"], key=lambda row: (row["players"], row["scenario"] != "main")
        )
    )
    return tabulate(rows, names=(0, 1))._replace(title="Add this to the limits")


def pools(found: Finding) -> list[Table]:
    tables = []
    for match in dict.fromkeys(row["match"] for row in found["card_pools"]):
        rows: dict[tuple[int, int], dict[str, str]] = {}
        for row in among(found["card_pools"], match=match):
            players, own = row["players"], row["own_score"]
            cells = rows.setdefault(
                (players, own), {"Players": str(players), "You are on": str(own)}
            )
            cells[f"Others on {row['opponent_score']}"] = point(row, "+")
        prices = price_text(among(found["card_pools"], match=match)[0]["prices"])
        title = f"Pool {match[4:]}, with drops at {prices}: add this to the limit for a first drop"
        tables.append(tabulate(rows.values(), names=(0, 1))._replace(title=title))
    return tables


def verdicts(found: Finding) -> list[str]:
    rows = among(found["card_costs"], place=None)
    return [
        f"With {row['players']} players the card is {estimate(row['behind_best'], '.2f')} points a "
        f"deal behind the best policy tried ({row['best']}), and "
        f"{estimate(row['ahead_of_thumb'])} on the common advice ({row['deals']:,} deals)."
        for row in rows
        if row["players"] in (rows[0]["players"], rows[-1]["players"])
    ] + [
        f"The card is for {listed(found['table_sizes'])} players. In a pool, never make a drop "
        "that puts you out. Any agent can use it, as :drop=card.json from the study's folder."
    ]


def terminal_tables(found: Finding) -> list[Table]:
    return [weights(found), limits(found), costs(found, False), sensitivity(found), *pools(found)]
