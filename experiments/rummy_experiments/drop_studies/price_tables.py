"""A price curve as sentences and tables of text, for the terminal and the report."""

from rummy_experiments.drop_studies.estimates import Finding, among
from rummy_experiments.drop_studies.plan import AGENT, OPPONENTS, price_text
from rummy_experiments.drop_studies.tables import label, pivot, rules_sentence, seat
from rummy_experiments.reporting.figures import measured
from rummy_experiments.reporting.tables import Table

# By figure: its title, the key of its interval, and its style.
FIGURES = {
    "drop_rate": ("How often to drop, as a share of deals", "drop_rate_ci95", ".1%"),
    "gain": ("Points a deal gained over never dropping", "ci95", "+.2f"),
    "opponents_drop_rate": ("How often each opponent dropped", "opponents_drop_rate_ci95", ".1%"),
    "gain_over_agent": ("Points a deal gained over its own drops", "gain_over_agent_ci95", "+.2f"),
}


def table(found: Finding, name: str, by_seat_at: int | None = None) -> Table:
    """One figure by price and table size or, `by_seat_at` a table size, by price and seat."""
    title, interval, style = FIGURES[name]
    cells = []
    for row in among(found["prices_by_seat"], players=by_seat_at) or found["prices"]:
        heading = f"{seat(row['place'])} seat" if by_seat_at else f"{row['players']} players"
        text = measured(row[name], row[interval], style)
        cells.append(({"Drops cost": price_text(row)}, heading, text))
    return pivot(cells, title)


def answers(found: Finding) -> list[str]:
    """For each table size, the two ends of its curve."""
    sentences = []
    for players in found["table_sizes"]:
        rows = among(found["prices"], players=players)
        ends = " ".join(map(_point, rows[:: max(len(rows) - 1, 1)]))
        sentences.append(f"With {players} players: {ends}")
    return sentences


def _point(row: Finding) -> str:
    at, deals = f"At {price_text(row)}", f"{row['drop_rate']:.0%} of deals"
    gain = f"{measured(row['gain'], row['ci95'], 'z.2f')} points a deal"
    if row["gain"] <= row["ci95"]:
        return f"{at}, dropping in {deals} was not measurably better than never dropping ({gain})."
    return f"{at}, drop in {deals}, which gains {gain}."


def assumptions(found: Finding) -> list[str]:
    rates = sorted(row["opponents_drop_rate"] for row in found["prices"])
    span = " to ".join(dict.fromkeys(f"{rate:.0%}" for rate in (rates[0], rates[-1])))
    return [
        "Gains are over never dropping. 10/20 means that a first drop costs 10 points and a middle "
        "drop 20.",
        f"You play your cards as {label(found, AGENT)} does, and drop by a rule that is fitted to "
        f"each price on {found['deals'] // 2:,} deals and measured on {found['deals']:,} others.",
        f"Every opponent is {label(found, OPPONENTS)}, pays the same prices, and drops as it "
        f"chooses: here in {span} of deals. Other opponents would give another curve.",
    ]


def for_terminal(found: Finding) -> tuple[list[str], list[Table], list[str]]:
    shown = [table(found, "drop_rate"), table(found, "gain")]
    return answers(found), shown, [*assumptions(found), rules_sentence(found)]
