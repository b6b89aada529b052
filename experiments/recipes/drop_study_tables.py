"""Writes the tables of the published drop study into its two pages, from the committed results.

python experiments/recipes/drop_study_tables.py
"""

import json
import re
from pathlib import Path

import polars as pl

from rummy_experiments.drop_studies import price_tables
from rummy_experiments.drop_studies import tables as card
from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.plan import price_text
from rummy_experiments.reporting.figures import measured
from rummy_experiments.reporting.tables import Table, markdown_table, tabulate

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments/results/drop-study"
PAGES = (ROOT / "docs/drop-study.md", RESULTS / "README.md")


def columns(table: Table, *kept: int) -> Table:
    headings, *rows = ([row[at] for at in kept] for row in (table.headings, *table.rows))
    return Table(headings, rows)


def shifts(found: Finding) -> Table:
    """Whole numbers, for the table. At other prices, the card has limits of its own."""
    rows: dict[str, dict[str, str]] = {}
    for row in found["card_sensitivity"]:
        if not row["scenario"].startswith(("main", "stronger", "round 1", "prices")):
            name = card.setting(found, row["scenario"])
            for drop in ("first", "middle"):
                best, least = row[drop]["best"], row[drop]["least_seen"]
                cell = f"{round(best):+d}{' or less' if best == least else ''}"
                heading = f"{drop.capitalize()} drop, {row['players']} players"
                rows.setdefault(name, {"If": name})[heading] = cell
    return tabulate(rows.values())


def curve_tables(curve: Finding) -> dict[str, Table]:
    """Each figure at every table size, and for the manual, two of them at the ends."""
    whole = {f"curve-{name}": price_tables.table(curve, name) for name in price_tables.FIGURES}
    cells = []
    for row in (row for row in curve["prices"] if row["players"] in (2, 6)):
        key, size = {"Drops cost": price_text(row)}, f"{row['players']} players"
        cells.append((key, f"Deals dropped, {size}", f"{row['drop_rate']:.0%}"))
        cells.append((key, f"Gain, {size}", measured(row["gain"], row["ci95"])))
    return whole | {"curve": card.pivot(cells)}


def pool_shifts(found: Finding, limit: int) -> Table:
    rows: dict[int, dict[str, str]] = {}
    for each in among(found["card"]["pools"], pool_limit=limit):
        cells = rows.setdefault(
            each["own_score"], {f"Pool {limit}: you are on": str(each["own_score"])}
        )
        heading, shift = f"Others on {each['opponent_score']}", f"{each['shift']:+d}"
        cells[heading] = f"{cells[heading]} / {shift}" if heading in cells else shift
    return tabulate(rows.values())


def tournaments() -> Table:
    rows: dict[tuple[str, int], dict[str, str]] = {}
    for row in pl.read_parquet(RESULTS / "tournaments.parquet").to_dicts():
        game = {"Game": row["match"] or "single deals", "Players": str(row["players"])}
        blank = game | {"Shuffles": f"{row['shuffles']:,}", "card": "", "card, unmoved": ""}
        cells = rows.setdefault((row["match"], row["players"]), blank)
        cells[row["rule"]] = measured(row["mean"], row["ci95"], ".1%" if row["match"] else "+.2f")
    return tabulate(rows.values())


def tables(found: Finding) -> dict[str, Table]:
    pools = {
        f"pool{n}-intervals": table for n, table in zip((101, 201), card.pools(found), strict=True)
    }
    curves = curve_tables(json.loads((RESULTS / "prices.json").read_text()))
    return (
        pools
        | curves
        | {
            "weights": card.weights(found),
            "limits": card.limits(found),
            "all-prices": card.limits(found, by_price=True),
            "costs": columns(card.costs(found, False), 0, 2, 3, 4, 5),
            "shifts": shifts(found),
            "pool101": pool_shifts(found, 101),
            "pool201": pool_shifts(found, 201),
            "seats": card.costs(found, True),
            "checked": card.checked_limits(found),
            "sensitivity": card.sensitivity(found),
            "policies": card.policies(found, "settlement"),
            "folklore": card.folklore(found, True),
            "tournaments": tournaments(),
        }
    )


def filled(page: str) -> str:
    """The page, with each table after its `<!-- name -->` line."""
    built = tables(json.loads((RESULTS / "findings.json").read_text()))

    def table(match: re.Match[str]) -> str:
        text = re.sub(r"(?<!\w)-(?=\d)", "−", markdown_table(built[match[1]], trusted=True))
        return f"<!-- {match[1]} -->\n{text}\n"

    return re.sub(r"<!-- ([\w-]+) -->\n(?:\|.*\n)*", table, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(filled(path.read_text(encoding="utf-8")), encoding="utf-8")
