"""Prints the tables of docs/drop-study.md from the committed results. To remake it all:

rummy drop-study --out study --score fitted --stronger ppo-v0
cp study/findings.json experiments/results/drop-study.json
cp study/cells.csv experiments/results/drop-study-cells.csv
cp study/first-drop.png docs/images/
python experiments/recipes/drop_study_tables.py
"""

import json
from pathlib import Path

from rummy_experiments.drop_studies import tables as report
from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.wording import distance, estimate, seat
from rummy_experiments.reporting.tables import Table

RESULTS = Path(__file__).parents[1] / "results"
SETTINGS = {
    "prices 10/30": "drops cost 10/30",
    "prices 25/50": "drops cost 25/50",
    "round 0": "opponents never drop",
    "round 1": "opponents drop by the best answer to that",
    "round 2": "opponents drop by the next answer",
    "weaker": "the player is `mindist`",
    "stronger": "the player is `ppo-v0`",
}


def markdown(table: Table) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (table.headings, *table.rows)]
    lines.insert(1, "|---" * len(table.headings) + "|")
    return "\n".join(lines).replace(" -", " −")


def at_seats(table: Table, cases: list[tuple[int, int | None]]) -> Table:
    wanted = [[str(players), seat(place)] for players, place in cases]
    return Table(table.headings, [row for row in table.rows if row[:2] in wanted])


def advice(found: Finding, open_card: bool) -> Table:
    """The report's table of the folklore, with shorter headings."""
    headings = ["Players", "Seat", "No pure sequence", "… and no joker", "… one joker"]
    headings += ["… two or more", "A pure sequence, no joker"]
    headings += ["Turn 3: no pure sequence", "… and no joker"]
    return Table(headings, report.folklore(found, open_card).rows)


def columns(table: Table, *kept: int) -> Table:
    headings, *rows = ([row[at] for at in kept] for row in (table.headings, *table.rows))
    return Table(headings, rows)


def break_even_by_size(found: Finding) -> Table:
    rows = [
        [f"{drop}{note}", *(distance(row[key]) for row in main)]
        for key, drop in (("first", "First drop"), ("middle_no_pure", "Middle, no pure sequence"))
        for objective, note in (("settlement", ""), ("penalty", ", by penalty points alone"))
        for main in [among(found["thresholds"], scenario="main", objective=objective)]
    ]
    return Table(["", *(f"{players} players" for players in found["table_sizes"])], rows)


def break_even_by_setting(found: Finding) -> Table:
    table = Table(["First drop, if", "2 players", "6 players", "Deals at each"], [])
    for scenario, name in SETTINGS.items():
        rows = among(found["thresholds"], scenario=scenario, objective="settlement")
        if rows:
            table.rows.append(
                [name, *(distance(r["first"]) for r in rows), f"{rows[0]['deals']:,}"]
            )
    return table


def tournaments() -> Table:
    results = json.loads((RESULTS / "drop-tournaments.json").read_text())["results"]
    sizes = dict.fromkeys(f"{r['players']} seats, {r['shuffles']:,} shuffles" for r in results)
    rows = [
        [f"`{rival}`"]
        + [estimate(row | {"mean": row["points_per_deal"]}) for row in among(results, rival=rival)]
        for rival in dict.fromkeys(row["rival"] for row in results)
    ]
    return Table(["Against", *sizes], rows)


def tables(found: Finding) -> dict[str, str]:
    sizes = found["table_sizes"]
    seats: list[tuple[int, int | None]] = [(n, place) for n in sizes for place in range(n)]
    ends = [(n, place) for n, place in seats if place in (0, n - 1)]
    pooled = [(2, 0), (2, 1), *((n, None) for n in sizes)]
    built = {
        "held": columns(at_seats(advice(found, False), seats), *range(7)),
        "counted": columns(at_seats(advice(found, True), pooled), *range(7)),
        "turn 3": columns(at_seats(advice(found, False), ends), 0, 1, 7, 8),
        "seats": at_seats(report.seats(found), ends),
        "policies": report.policies(found, "settlement"),
        "tournaments": tournaments(),
        "sizes": break_even_by_size(found),
        "settings": break_even_by_setting(found),
        "pool": report.pool(found),
    }
    return {name: markdown(table) for name, table in built.items()}


if __name__ == "__main__":
    print(*tables(json.loads((RESULTS / "drop-study.json").read_text())).values(), sep="\n\n")
