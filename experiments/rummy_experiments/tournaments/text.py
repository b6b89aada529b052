"""The results as sentences and tables, for the terminal, JSON, Markdown, notebooks and pages."""

import math
from itertools import pairwise

import polars as pl

from rummy_env.render import counted, listed
from rummy_env.render.html import note, tag
from rummy_experiments.reporting.figures import INTERVALS, duration, house_rules, measured
from rummy_experiments.reporting.notebooks import frame_html, table_parts
from rummy_experiments.reporting.tables import Table, markdown_table, markdown_text, tabulate
from rummy_experiments.tournaments.summary import SUMMARY_TABLES, Row, Summary, interval_key
from rummy_experiments.tournaments.tally import FATES

MOST_PAIRS_SHOWN = 28
_JSON_KEYS = (*SUMMARY_TABLES, "failures", "ranked_by", "shuffles", "games")
_PLACES = ("First", "Second", "Third", "Fourth", "Fifth", "Sixth")


class ResultsText:
    """Says what a summary holds, in the units of its game: points, or matches won."""

    def __init__(self, summary: Summary) -> None:
        self.summary, self.rules = summary, summary.rules
        match, precision = self.rules.match, summary.precision or 0
        self.unit = "share of matches won" if match else "points per deal"
        self.gap_style = "+.1%" if match else "+.2f"
        self.precision = f"±{100 * precision:g}%" if match else f"±{precision:g}"
        # Nobody collects points in a pool, so there the figure is not anyone's score.
        self.points_heading = "Net points per deal" if self.rules.pool_limit else "Points per deal"

    def to_json(self) -> Row:
        """All the results. Only `timings` differs between two runs with one seed."""
        summary = self.summary
        result = {name: getattr(summary, name) for name in _JSON_KEYS} | {
            "verdicts": self.verdicts(),
            "deals_played": summary.deals,
            "seed": summary.schedule.seed,
            "rules": summary.rules.to_dict(),
            "schedule": summary.schedule.kind,
        }
        if summary.precision is not None:
            result["precision_reached"] = summary.precision_reached
        return result

    def markdown(self) -> str:
        """The standings and the pairs, ready to paste."""
        blocks = [f"{markdown_text(self.describe())} {INTERVALS}"]
        for table in self._main_tables(with_pairs=True):
            blocks += [markdown_table(table), markdown_text(table.caption)]
        blocks.append("\n".join(f"- {markdown_text(line)}" for line in self.verdicts()))
        return "\n\n".join(filter(None, blocks)) + "\n"

    def notebook_html(self, standings: pl.DataFrame) -> str:
        tables = (part for table in self.terminal_tables() for part in table_parts(table))
        verdicts = (tag("div", "margin:4px 0", sentence) for sentence in self.verdicts())
        return frame_html(standings, [note(f"{self.describe()} {INTERVALS}"), *tables, *verdicts])

    def _main_tables(self, with_pairs: bool) -> list[Table]:
        """A challenger's results come first, since its total depends on who is in the field."""
        tables = [self.challenge(), self.standings(), *([self.pairs()] if with_pairs else [])]
        return [table for table in tables if table.rows]

    def terminal_tables(self, details: bool = False) -> list[Table]:
        """The standings, the pairs and any failures. `details` adds the report's other tables."""
        summary = self.summary
        # The verdicts say all that there is to say about two agents, and a challenger has a table.
        with_pairs = summary.challenger is None and 1 < len(summary.pairs) <= MOST_PAIRS_SHOWN
        tables = self._main_tables(with_pairs or details)
        if details:
            tables += [self.fates(), self.habits(), self.places()]
        return [*tables, self.failures()] if summary.failures else tables

    def describe(self) -> str:
        """One line on what was played."""
        summary, schedule, rules = self.summary, self.summary.schedule, self.rules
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

    def answer(self) -> str:
        """How the challenger, or else the leader, compares with each of the others."""
        name = self.summary.challenger or self.summary.standings[0]["agent"]
        others: dict[str, list[str]] = {}
        for pair in self.summary.pairs_of(name):
            side = "better" if pair[pair["basis"]] > 0 else "worse"
            others.setdefault(side if pair["told_apart"] else "", []).append(pair["opponent"])
        if not others:
            return f"{name} played only against itself."
        said = [] if self.summary.challenger else [f"{name} has the best result."]
        said += [f"{name} is {side} than {listed(others[side])}." for side in others if side]
        if "" in others:
            said.append(f"{name} cannot be told apart from {listed(others[''])} by these deals.")
        return " ".join(said)

    def verdicts(self) -> list[str]:
        """A sentence for each pair that matters most, and for anything that qualifies the table."""
        summary, schedule = self.summary, self.summary.schedule
        ranks = set(pairwise(row["agent"] for row in summary.standings))
        neighbours = [row for row in summary.pairs if (row["agent"], row["opponent"]) in ranks]
        said = [self._verdict(row) + _luck_verdict(row) for row in summary.challenges or neighbours]
        if schedule.kind != "round_robin" and len(schedule.lineups) > 1:
            said.append(
                "The agents met different opponents, so their totals are not like for like."
            )
        said += [
            f"{row['agent']} forfeited {row['forfeits']:,} of its "
            f"{counted(row['deals'], 'deal')}, at {self.rules.largest_penalty} points each."
            for row in summary.standings
            if row["forfeits"]
        ]
        said += [
            f"In {row['unusable']:,} of its {counted(row['decisions'], 'decision')}, the reply of "
            f"{row['agent']} named no legal move, so a random legal move was made."
            for row in summary.timings
            if row["unusable"]
        ]
        if summary.precision is not None and not summary.precision_reached:
            said.append(
                f"The shuffles ran out before every agent's {self.unit} "
                f"had an interval of {self.precision}."
            )
        return said

    def _verdict(self, pair: Row) -> str:
        one, other, basis = pair["agent"], pair["opponent"], pair["basis"]
        gap, width = pair[basis], pair[f"{basis}_ci95"]
        if gap < 0:
            one, other, gap = other, one, -gap
        measure = "in matches won" if self.rules.match else "points per deal"
        figure = f"{measured(gap, width, self.gap_style)} {measure}"
        if basis == "head_to_head":
            figure = f"{figure}, head to head"
        else:
            figure = f"a gap in the standings of {figure}"
        if pair["told_apart"]:
            return f"{one} is better than {other}: {figure}."
        if width is None:
            return f"{one} and {other} cannot be told apart from a single shuffle."
        allowance = f", allowing for {len(self.summary.pairs)} comparisons" if gap > width else ""
        sentence = f"{one} and {other} cannot be told apart{allowance}: {figure}."
        shuffles = pair["deals_needed"]  # named after the flag, which counts shuffles
        if shuffles is None:
            return f"{sentence} They are exactly level."
        return (
            f"{sentence} If that gap is real, about {counted(shuffles, 'shuffle')} of the cards "
            f"would show it, in place of these {self.summary.shuffles:,} (--deals {shuffles})."
        )

    def scoring(self) -> str:
        """What the column of points holds."""
        if self.rules.pool_limit:
            return (
                "In a pool no points change hands: each loser adds them to their own total, and is "
                f"out at {self.rules.pool_limit}. Net points are those that others took in the "
                "deals that an agent won, less its own, so higher is better."
            )
        if self.rules.match:
            return (
                "In each deal the losers pay their points to the winner in chips, so higher is "
                "better. The most chips win the match."
            )
        payers = "The loser pays" if self.rules.players == 2 else "Losers pay"
        return f"{payers} their points to the winner, so higher is better."

    def ranking(self) -> str:
        """How far the rows of the standings compare."""
        if challenger := self.summary.challenger:
            return (
                f"Totals, not a ranking: those of {challenger} are over its whole field, weak "
                f"or strong, and the others' are from tables with {challenger}."
            )
        if len(self.summary.standings) == 1:
            return "The agent held every seat, so its wins and losses cancel."
        return f"Ranked by {self.unit}."

    def head_to_head(self, one: str | None, other: str = "the opponent") -> str:
        """What a head-to-head figure is."""
        shared = "at the tables that they shared"
        if self.rules.match:
            return f"the share of matches won by {one} minus that of {other}, {shared}"
        if self.rules.players == 2:
            return f"the points per deal that {one} won from {other}"
        return f"half the gap in points per deal between {one} and {other}, {shared}"

    def standings(self) -> Table:
        # Beside a challenger, a rank would compare totals that are not like for like.
        ranked = self.summary.challenger is None
        forfeits = any(row["forfeits"] for row in self.summary.standings)
        rows = []
        for row in self.summary.totals:
            *points, wins = self._results(row).items()
            rows.append(
                ({"#": str(row["rank"])} if ranked else {})
                | {"Agent": row["agent"]}
                | dict([wins, *points] if self.rules.match else [*points, wins])
                | {"Drop rate": _cell(row, "drop_rate"), "Rating": _cell(row, "rating", "+.0f")}
                | ({"Forfeits": f"{row['forfeits']:,}"} if forfeits else {})
            )
        remarks = [] if ranked else [self.ranking()]
        remarks += [self.scoring()] if self.rules.pool_limit else []
        return tabulate(rows, names=(int(ranked),))._replace(caption=" ".join(remarks))

    def challenge(self) -> Table:
        """The challenger's result against each opponent."""
        rows = (
            {
                "Against": row["opponent"],
                "Head to head": _cell(row, "head_to_head", self.gap_style),
                **_luck_cell(row),
                "Finished ahead": measured(row["ahead_rate"], style=".0%"),
                "Significant at 95%": "yes" if row["told_apart"] else "no",
            }
            for row in self.summary.challenges
        )
        caption = f"Head to head is {self.head_to_head(self.summary.challenger)}."
        return tabulate(rows)._replace(caption=caption)

    def pairs(self) -> Table:
        """The pairs without a challenger, with the deciding figure and any that adds to it."""
        pairs, titles, meanings = self.summary.other_pairs, {}, []
        by_gap = any(row["basis"] == "difference" for row in pairs)
        met = any(row["head_to_head"] is not None for row in pairs)
        # With one line-up, head to head is the same measurement again, and in points at half scale.
        if not by_gap or (met and len(self.summary.schedule.lineups) > 1):
            titles["head_to_head"] = "Head to head"
            meanings.append(f"Head to head is {self.head_to_head('the agent')}.")
        if by_gap:
            table = "standings" if self.summary.challenger is None else "totals"
            titles["difference"] = f"Gap in {table}"
            meanings.append(f"The gap is the whole difference between their rows in the {table}.")
        if len(titles) > 1:
            meanings.append("The two are not comparable, and significance is tested on the gap.")
        rows = (
            {"Agent": row["agent"], "Opponent": row["opponent"]}
            | {title: _cell(row, name, self.gap_style) for name, title in titles.items()}
            | _luck_cell(row)
            | {"Significant at 95%": "yes" if row["told_apart"] else "no"}
            for row in pairs
        )
        return tabulate(rows, names=(0, 1))._replace(caption=" ".join(meanings))

    def fates(self) -> Table:
        rows, irregular = self.summary.points_by_fate, {"won": "Wins", "lost": "Losses"}
        shown = [fate for fate in FATES if any(row[fate] for row in rows)]
        titles = {f: irregular.get(f, f"{f.replace('_', ' ').capitalize()}s") for f in shown}
        return tabulate(
            {"Agent": row["agent"]}
            | {title: measured(row[fate]) for fate, title in titles.items()}
            | {self.points_heading: measured(total["points_per_deal"])}
            for row, total in zip(rows, self.summary.standings, strict=True)
        )

    def habits(self) -> Table:
        worst = self.rules.largest_penalty
        return tabulate(
            {
                "Agent": row["agent"],
                **({"Deals won": _cell(row, "deal_win_rate")} if self.rules.match else {}),
                "First drops": _cell(row, "first_drop_rate"),
                "Middle drops": _cell(row, "middle_drop_rate"),
                "Points when losing": _cell(row, "points_when_losing", ".1f", (0, worst)),
                "Turns per deal": _cell(row, "turns_per_deal", ".1f", (0, math.inf)),
                "Per decision": duration(timing["seconds_per_decision"]),
            }
            for row, timing in zip(self.summary.standings, self.summary.timings, strict=True)
        )

    def places(self) -> Table:
        rows = self.summary.places
        return tabulate({"To play": _PLACES[row["place"]]} | self._results(row) for row in rows)

    def failures(self) -> Table:
        rows = [
            [row["agent"], row["reason"], f"{row['count']:,}", str(row["first_game"])]
            for row in self.summary.failures
        ]
        return Table(["Agent", "Failure", "Times", "First in game"], rows, names=(0, 1))

    def _results(self, row: Row) -> dict[str, str]:
        return {
            self.points_heading: _cell(row, "points_per_deal", "+.2f"),
            **_luck_cell(row),
            "Matches won" if self.rules.match else "Win rate": _cell(row, "win_rate"),
        }


def _cell(
    row: Row, name: str, style: str = ".1%", bounds: tuple[float, float] | None = None
) -> str:
    """A quantity with its interval. By default it is a rate."""
    return measured(row[name], row[interval_key(name)], style, bounds)


def _luck_cell(row: Row) -> dict[str, str]:
    return {"Without luck": _cell(row, "luck_adjusted", "+.2f")} if "luck_adjusted" in row else {}


def _luck_verdict(pair: Row) -> str:
    if (gap := pair.get("luck_adjusted")) is None:
        return ""
    leader = pair["agent" if gap >= 0 else "opponent"]
    lead = measured(abs(gap), pair["luck_adjusted_ci95"])
    verdict = "tells them apart" if pair["luck_adjusted_told_apart"] else "does not decide"
    return f" Without the luck of the cards, {leader} has {lead}, which {verdict}."
