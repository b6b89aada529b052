"""What happens at a table, in words."""

import math
from collections.abc import Iterable, Sequence

from rummy_env.cards import CARD_NAMES
from rummy_env.engine.events import Event
from rummy_env.engine.state import Ending, Status
from rummy_env.errors import InputError
from rummy_env.files import printable
from rummy_env.observation.snapshot import DealResult
from rummy_env.rules import Rules

LONGEST_NAME = 40

OUT_WORDS = {
    Status.FIRST_DROP: "first drop",
    Status.MIDDLE_DROP: "middle drop",
    Status.WRONG_DECLARATION: "wrong declaration",
    Status.FORFEIT: "forfeit",
    Status.ELIMINATED: "out of the match",
}
_EVENT_WORDS = {
    "draw": "drew {card}from the closed deck",
    "take": "took {card}from the open deck",
    "discard": "discarded {card}",
    "drop": "dropped",
    "declare": "declared",
    "wrong_declaration": "declared wrongly",
    "forfeit": "forfeited",
    "skip": "missed a turn",
}


def seat_names(names: Sequence[str] | None, players: int) -> tuple[str, ...]:
    """A short, printable and distinct name for each seat."""
    if names is None:
        return tuple(f"player_{seat}" for seat in range(players))
    if isinstance(names, str) or len(names) != players:
        raise InputError(f"names must be a list of {players} names, one for each seat.")
    shown = [printable(name) for name in names]
    shown = [
        name if len(name) <= LONGEST_NAME else "…" + name[1 - LONGEST_NAME :] for name in shown
    ]
    return tuple(
        f"{name} ({seat})" if shown.count(name) > 1 else name for seat, name in enumerate(shown)
    )


def number(value: float, signed: bool = False) -> str:
    """Points or chips, with decimals only after a shared win. NaN is a score that a log lacks."""
    if math.isnan(value):
        return "?"
    rounded = round(value, 2)
    return f"{rounded:{'+' if signed else ''}.10g}" if rounded else "0"


def counted(count: float, noun: str) -> str:
    """`1 card`, `2,000 matches`."""
    ending = "" if count == 1 else "es" if noun == "match" else "s"
    return f"{round(count, 2):z,.12g} {noun}{ending}"


def listed(items: Iterable[object]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    names = list(map(str, items))
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def move_words(name: str) -> str:
    """An action's name, so that it can follow "chose to"."""
    spelled = {"draw closed": "draw from the closed deck", "take open": "take the open card"}
    return spelled.get(name, name)


def event_text(event: Event, names: Sequence[str]) -> str:
    """One move as a sentence."""
    if event.kind == "reshuffle":
        return "The open deck was shuffled into a new closed deck."
    card = "" if event.card is None else CARD_NAMES[event.card] + " "
    return f"{names[event.seat]} {_EVENT_WORDS[event.kind].format(card=card).strip()}."


def result_text(result: DealResult, names: Sequence[str], rules: Rules) -> str:
    """Who won a deal, how, and how much; and who won the match, if that ended it."""

    def won(seats: Sequence[int], prize: str) -> str:
        verb = "shared" if len(seats) > 1 else "won"
        return f"{listed([names[seat] for seat in seats])} {verb} {prize}"

    pot = sum(result.points)
    prize = "the deal" if rules.pool_limit or math.isnan(pot) else counted(pot, "point")
    if result.ending == Ending.DECLARED:
        text = f"{names[result.winners[0]]} declared and won {prize}."
    elif result.ending == Ending.LAST_PLAYER:
        text = f"{won(result.winners, prize)} as the last player left."
    else:
        text = f"Showdown: {won(result.winners, prize)}."
    return f"{text} {won(result.match_winners, 'the match')}." if result.match_winners else text


def game_title(rules: Rules, deal_number: int) -> str:
    """The kind of game and, in a match, which deal this is."""
    if rules.pool_limit:
        return f"Pool {rules.pool_limit}, deal {deal_number}"
    if rules.match_deals is None:
        return f"Indian Rummy, {rules.players} players"
    if deal_number > rules.match_deals:
        return f"Deals, tie-break {deal_number - rules.match_deals}"
    return f"Deals, deal {deal_number} of {rules.match_deals}"
