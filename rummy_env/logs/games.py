"""Splits a game's rows into deals, and carries the standing of a match from one to the next."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from rummy_env.engine.standing import Standing, checked_standing
from rummy_env.errors import InputError
from rummy_env.files import quote
from rummy_env.logs.deals import OPENING, PLAYS, Entry, LoggedDeal, Refusal
from rummy_env.logs.opening import SortedRows
from rummy_env.logs.referee import Referee
from rummy_env.rules import MAX_SEATS, Rules

RulesFor = Callable[[int], Rules]  # by the number of players


def check_game(
    game: str,
    entries: Sequence[Entry],
    rules_for: RulesFor,
    is_match: bool = False,
    start: Standing | None = None,
) -> tuple[list[LoggedDeal], list[Refusal]]:
    """The deals that can have happened, and why each of the others cannot.

    Without a match, each deal stands alone. A match stands or falls as a whole, unless all that
    is wrong is that its last deal was cut off.
    """
    deals: list[LoggedDeal] = []
    refusals: list[Refusal] = []
    parts = by_deal(entries)
    for number, part in enumerate(parts, 1):
        try:
            before = deals[-1] if is_match and deals else None
            label = part[0].deal or str(number)
            deals.append(_in_any_seating(game, label, part, rules_for, before, start))
        except Refusal as refusal:
            is_cut_off = refusal.is_unfinished or not any(e.event in PLAYS for e in part)
            if is_match and not (is_cut_off and number == len(parts)):
                return [], [refusal]
            refusals.append(refusal)
    return deals, refusals


def by_deal(entries: Sequence[Entry]) -> list[list[Entry]]:
    """By the `deal` column, and by opening rows that come after moves."""
    deals: list[list[Entry]] = []
    latest: dict[str, list[Entry]] = {}
    label = ""
    for entry in entries:
        label = entry.deal or label
        deal = latest.get(label)
        if deal is None or _begins_another(deal, entry):
            deals.append(deal := [])
            latest[label] = deal
        deal.append(entry)
    return deals


def _begins_another(deal: Sequence[Entry], entry: Entry) -> bool:
    if entry.event not in OPENING or not any(each.event in PLAYS for each in deal):
        return False
    return not entry.deal or any((e.player, e.event) == (entry.player, entry.event) for e in deal)


def _in_any_seating(game: str, label: str, entries: Sequence[Entry], *setting: Any) -> LoggedDeal:
    """The `deal` rows give the seats. If play did not go in that order, the first moves do."""
    try:
        return _checked(game, label, entries, *setting)
    except InputError as error:
        with suppress(InputError):
            return _checked(game, label, seated_by_moves(entries), *setting)
        raise error if isinstance(error, Refusal) else Refusal(entries[0].row, str(error)) from None


def seated_by_moves(entries: Sequence[Entry]) -> list[Entry]:
    """One deal's rows, with the `deal` rows first, in the order of their players' first moves."""
    movers = [entry.player.casefold() for entry in entries if entry.event in PLAYS]
    places = {name: at for at, name in enumerate(dict.fromkeys(movers))}
    hands = [entry for entry in entries if entry.event == "deal"]
    hands.sort(key=lambda entry: places.get(entry.player.casefold(), MAX_SEATS))
    return hands + [entry for entry in entries if entry.event != "deal"]


def _checked(
    game: str,
    label: str,
    entries: Sequence[Entry],
    rules_for: RulesFor,
    before: LoggedDeal | None,
    start: Standing | None,
) -> LoggedDeal:
    names = _players(entries)
    if before is not None:
        rules, seated = before.rules, before.names
    elif start is not None and start.eliminated:  # a record's: it has no names for those out
        dealt_in = iter(names)
        seated = tuple("" if out else next(dealt_in) for out in start.eliminated)
        rules = rules_for(len(seated))
    else:
        rules, seated = rules_for(len(names)), names
    seats = {name.casefold(): seat for seat, name in enumerate(seated)}
    rows = SortedRows(entries, seats)
    order = list(rows.hands)
    if sum(seat > after for seat, after in zip(order, order[1:] + order[:1], strict=True)) > 1:
        raise InputError("the players sit in another order than in the match's first deal.")
    standing = _standing(rules, label, before, start, rows)
    return Referee(rows, rules, standing, seated).check(game, label)


def _players(entries: Sequence[Entry]) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for entry in entries:
        if entry.event == "deal":
            if not entry.player:
                raise Refusal(entry.row, "a 'deal' row needs a player.")
            if entry.player.casefold() in names:
                raise Refusal(entry.row, f"{quote(entry.player)} is dealt a second hand.")
            names[entry.player.casefold()] = entry.player
    if not 2 <= len(names) <= MAX_SEATS:
        reason = (
            f"a deal needs a 'deal' row for each of 2 to 6 players, and this has {len(names)}. "
            "If the rows are not in the order of play, sort them or name a time column."
        )
        raise Refusal(entries[0].row, reason, is_unordered=True)
    return tuple(names.values())


def _standing(
    rules: Rules, label: str, before: LoggedDeal | None, start: Standing | None, rows: SortedRows
) -> Standing | None:
    if rules.match is None:
        return None
    labels = before.label if before else "0", label
    numbers = [int(text) for text in labels if text.isdecimal() and len(text) < 4]  # else ids
    if len(numbers) == 2 and numbers[1] > numbers[0] + 1 and not start:
        raise InputError(
            f"deal {numbers[1] - 1} is missing, so the standing is unknown. "
            "If that column does not count the deals, map deal to no heading."
        )
    if before is None or before.standing is None:
        return start or checked_standing([0] * rules.players, rules)
    if (scores := before.scores_after) is None:
        name = quote(before.names[[end.points for end in before.results].index(None)])
        raise InputError(f"the standing is unknown: {name} has no score in the deal before.")
    played = (before.standing.deals_played or 0) + 1
    out = checked_standing(Standing(scores, played), rules).eliminated or ()
    for seat in (seat for seat in rows.hands if out[seat]):
        raise InputError(
            f"{quote(before.names[seat])} is out of {rules.match}, on {scores[seat]:g}."
        )
    return Standing(scores, played, [seat not in rows.hands for seat in range(rules.players)])
