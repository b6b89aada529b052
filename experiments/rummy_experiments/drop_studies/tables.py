"""The findings as tables of text, for the terminal and the report."""

from collections.abc import Iterable

from rummy_experiments.drop_studies import wording
from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding, among
from rummy_experiments.drop_studies.plan import AGENT, STRONGER, WEAKER, price_text
from rummy_experiments.drop_studies.wording import distance, estimate, label, seat
from rummy_experiments.reporting.tables import Table, tabulate
from rummy_experiments.reporting.wording import UNKNOWN


def terminal_tables(found: Finding) -> list[Table]:
    tables = {
        f"The break-even distance. {wording.BREAK_EVEN}": thresholds(found),
        "Each way of dropping against the best, with seats pooled": policies(found, "settlement"),
    }
    if found["rules"]["first_drop"] is not None:
        title = f"Points gained by playing on instead of a first drop, with {wording.NO_JOKER}"
        tables[f"{title} (and the number of hands)"] = no_joker(found)
    return [table._replace(title=title) for title, table in tables.items()]


def _break_even(rows: Iterable[tuple[str, Finding]], heading: str, refit: str = "") -> Table:
    """Named rows of `thresholds`. `refit` heads a column for what a new fit gained."""
    return tabulate(
        {
            heading: name,
            "Players": str(row["players"]),
            "First drop": distance(row["first"]),
            "No pure sequence": distance(row["first_no_pure"]),
            "Pure sequence": distance(row["first_pure"]),
            "Middle drop, no pure": distance(row["middle_no_pure"]),
            "First drops": estimate(row["first_drop_rate"], ".1%"),
            "Points per deal": estimate(row["result"], "+.1f"),
            "Deals": f"{row['deals']:,}",
        }
        | ({refit: estimate(row["refit"]["gain"]) if row["refit"] else UNKNOWN} if refit else {})
        for name, row in rows
    )


def thresholds(found: Finding) -> Table:
    rows = among(found["thresholds"], scenario="main")
    rows.sort(key=lambda row: row["objective"] != "settlement")
    return _break_even(((row["objective"], row) for row in rows), "Objective")


def _beside_main(found: Finding, main: str, others: dict[str, str]) -> list[tuple[str, Finding]]:
    """Rows of the named scenarios and of the main one, at the table sizes that they share."""
    rows = among(found["thresholds"], objective="settlement")
    return [
        (name, row)
        for players in sorted({row["players"] for row in rows if row["scenario"] in others})
        for scenario, name in ({"main": main} | others).items()
        for row in among(rows, scenario=scenario, players=players)
    ]


def prices(found: Finding) -> Table:
    others = {name: name.removeprefix("prices ") for name in wording.scenarios(found, "prices")}
    rows = _beside_main(found, price_text(found["rules"]), others)
    return _break_even(sorted(rows, key=lambda r: (r[1]["players"], r[0])), "Prices")


def players(found: Finding) -> Table:
    others = {"weaker": label(found, WEAKER), "stronger": label(found, STRONGER)}
    rows = _beside_main(found, label(found, AGENT), others)
    return _break_even(rows, "Player", "Gain from its own fit")


def rounds(found: Finding) -> Table:
    names = wording.scenarios(found, "round")
    others = {name: f"by the answer of round {n - 1}" for n, name in enumerate(names)}
    rows = _beside_main(found, "by their own rule", others | {names[0]: "never (round 0)"})
    return _break_even(rows, "Opponents drop", "Gain from answering anew")


def policies(found: Finding, objective: str) -> Table:
    rows: dict[str, dict[str, str]] = {}
    for row in among(found["policies"], objective=objective):
        cells = rows.setdefault(row["policy"], {"Points per deal given up": row["policy"]})
        given_up = "best" if row["best"] else estimate(row["given_up"], ".2f")
        cells[f"{row['players']} players"] = given_up
    return tabulate(rows.values())


def pool(found: Finding) -> Table:
    rows: dict[int, dict[str, str]] = {}
    for row in found["pool"]:
        cells = rows.setdefault(row["own_score"], {"Own score": str(row["own_score"])})
        cells[f"Opponent on {row['opponent_score']}"] = distance(row["break_even"])
    return tabulate(rows.values())


def _gain(row: Finding) -> str:
    shown = estimate(row["margin"], "+.1f") if row["decisions"] >= FEWEST_IN_CELL else UNKNOWN
    return f"{shown} ({row['decisions']:,})"


def _by_seat(columns: dict[str, list[Finding]]) -> Table:
    rows = [
        [str(cells[0]["players"]), seat(cells[0]["place"]), *map(_gain, cells)]
        for cells in zip(*columns.values(), strict=True)
    ]
    return Table(["Players", "Seat", *map(str.capitalize, columns)], rows, names=(0, 1))


def folklore(found: Finding, open_card: bool) -> Table:
    rows = among(wording.folklore(found), open_card=open_card)
    return _by_seat({row["hands"]: among(rows, hands=row["hands"]) for row in rows})


def no_joker(found: Finding) -> Table:
    rows, readings = among(wording.folklore(found), hands=wording.NO_JOKER), wording.readings(found)
    return _by_seat({text: among(rows, open_card=key) for key, text in readings.items()})


def seats(found: Finding) -> Table:
    rows = (
        {
            "Players": str(row["players"]),
            "Seat": seat(row["place"]),
            "Break-even distance": distance(row["first"]),
            "First drops": estimate(row["first_drop_rate"], ".1%"),
            "Middle drops": estimate(row["middle_drop_rate"], ".1%"),
            "The short rule gives up": estimate(row["short_given_up"]),
            "Deals": f"{row['deals']:,}",
        }
        for row in found["seats"]
    )
    return tabulate(rows, names=(0, 1))
