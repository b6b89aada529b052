"""The common advice and the short rule in words and tables, seat by seat."""

from itertools import groupby

from rummy_experiments.drop_studies.estimates import FEWEST_IN_CELL, Finding
from rummy_experiments.drop_studies.wording import UNKNOWN, among, distance, estimate, listed
from rummy_experiments.tournaments.wording import Grid

NO_JOKER = "no pure sequence, no joker"
READINGS = {False: "in the 13 cards held", True: "counting the open card"}
POOLED_ONLY = (
    "This folder has no figures by seat, and its intervals can be too narrow where deals are few. "
    "The seat can reverse the advice. Run the study in a new folder to see it."
)
_SEATS = ("1st", "2nd", "3rd", "4th", "5th", "6th")


def folklore(found: Finding) -> list[Finding]:
    """The rows by seat, or the pooled ones from a folder that has no others."""
    pooled = [row | {"open_card": True, "place": None} for row in found["folklore"]]
    rows: list[Finding] = found.get("folklore_by_seat", pooled)
    return rows


def readings(found: Finding) -> dict[bool, str]:
    return {key: text for key, text in READINGS.items() if among(folklore(found), open_card=key)}


def seat(place: int | None) -> str:
    return "pooled" if place is None else _SEATS[place]


def _gain(row: Finding) -> str:
    shown = estimate(row["margin"], "+.1f") if row["decisions"] >= FEWEST_IN_CELL else UNKNOWN
    return f"{shown} ({row['decisions']:,})"


def _by_seat(columns: dict[str, list[Finding]]) -> Grid:
    rows = [
        [str(cells[0]["players"]), seat(cells[0]["place"]), *map(_gain, cells)]
        for cells in zip(*columns.values(), strict=True)
    ]
    return Grid(["Players", "Seat", *columns], rows, names=(0, 1))


def folklore_grid(found: Finding, open_card: bool) -> Grid:
    rows = among(folklore(found), open_card=open_card)
    kinds = dict.fromkeys(row["hands"] for row in rows)
    return _by_seat({hands.capitalize(): among(rows, hands=hands) for hands in kinds})


def no_joker_grid(found: Finding) -> Grid:
    rows = among(folklore(found), hands=NO_JOKER)
    named = readings(found).items()
    return _by_seat({text.capitalize(): among(rows, open_card=key) for key, text in named})


def seats_grid(found: Finding) -> Grid:
    headings = ["Players", "Seat", "Break-even distance", "First drops", "Middle drops"]
    rows = [
        [
            *(str(row["players"]), seat(row["place"]), distance(row["first"])),
            *(estimate(row[name], ".1%") for name in ("first_drop_rate", "middle_drop_rate")),
            *(estimate(row["short_given_up"]), f"{row['deals']:,}"),
        ]
        for row in found["seats"]
    ]
    return Grid([*headings, "The short rule gives up", "Deals"], rows, names=(0, 1))


def verdict(row: Finding) -> str:
    """On the advice to drop such hands."""
    if row["decisions"] < FEWEST_IN_CELL:
        return "Too few hands"
    margin, width = row["margin"]["mean"], row["margin"]["ci95"]
    return "Right" if margin < -width else "Wrong" if margin > width else "Too close to call"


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
