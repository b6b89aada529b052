"""Puts a game's rows in the order of play, and leaves out those that two exports both hold."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate, chain
from typing import Any

import dateutil.parser

from rummy_env.logs import OPENING, Entry, by_deal, seated_by_moves

Clock = Mapping[int, tuple[float, ...]]  # by row: its time, its sequence number, or both
_SERIAL_NUMBER = re.compile(r"(.*?)(\d{1,18})")
_MOST_APART = 10**6  # ids that are further apart than this are taken to be random
_LONGEST_GAME = 20 * 3600  # seconds. More is a clock without a date that has passed midnight


def moments(cells: Sequence[str]) -> list[float] | None:
    """One game's times or sequence numbers, as numbers. An empty cell repeats the one above."""
    if not (first := next(filter(None, cells), "")):
        return None
    texts = list(accumulate(cells, lambda above, cell: cell or above, initial=first))[1:]
    with suppress(ValueError):
        numbers = list(map(float, texts))
        return numbers if all(map(math.isfinite, numbers)) else None
    with suppress(ValueError):
        return [_seconds(datetime.fromisoformat(text)) for text in texts]
    with suppress(ValueError, OverflowError):
        # A game is short, so of the two ways to read 01/02/2030 the right one spans less time.
        readings = (
            [_seconds(dateutil.parser.parse(text, dayfirst=way, ignoretz=True)) for text in texts]
            for way in (False, True)
        )
        times = min(readings, key=lambda times: max(times) - min(times))
        return times if max(times) - min(times) < _LONGEST_GAME else None
    return None


def _seconds(time: datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def orders(entries: Sequence[Entry], clock: Clock) -> list[list[Entry]]:
    """By the clock if there is one, and as the file has them. The referee decides between them."""
    if entries[-1].event in OPENING and entries[0].event not in OPENING:  # newest first
        entries = entries[::-1]
    found = [_without_repeats(_deals_in_turn(entries))]
    if clock:
        rows = list(chain.from_iterable(_deals_in_turn(list(_unrepeated(entries, clock)))))
        deals = by_deal(sorted(rows, key=lambda entry: clock[entry.row]))
        if _is_by_player(rows):  # hands that were dealt at one time have lost their order
            deals = [sorted(seated_by_moves(deal), key=lambda e: clock[e.row]) for deal in deals]
        by_clock = _without_repeats(deals)
        found = found if by_clock in found else [by_clock, *found]
    return found


def _is_by_player(entries: Sequence[Entry]) -> bool:
    """Whether the first player's hand is followed by their own rows, and not by another's hand."""
    players = [entry.player for entry in entries if entry.player]
    return len(set(players[:2])) == 1


def _unrepeated(entries: Sequence[Entry], clock: Clock) -> Iterator[Entry]:
    """A coarse clock can show two equal rows, so one is a repeat only if time went back between."""
    earlier: Counter[Any] = Counter()
    since: Counter[Any] = Counter()
    for above, entry in zip([entries[0], *entries], entries, strict=False):
        if clock[entry.row] < clock[above.row]:
            for seen, count in since.items():
                earlier[seen] = max(earlier[seen], count)
            since = Counter()
        since[key := (clock[entry.row], repr(entry[1:]))] += 1
        if since[key] > earlier[key]:
            yield entry


def _deals_in_turn(entries: Sequence[Entry]) -> list[list[Entry]]:
    """Deals whose ids are serial numbers are put in that order."""
    deals = by_deal(entries)
    ids = [found for deal in deals if (found := _SERIAL_NUMBER.fullmatch(deal[0].deal))]
    if len(ids) == len(deals) and len({found[1] for found in ids}) == 1:
        numbers = {found[0]: int(found[2]) for found in ids}
        if max(numbers.values()) - min(numbers.values()) < _MOST_APART:
            deals.sort(key=lambda deal: numbers[deal[0].deal])
    return deals


def _without_repeats(deals: Sequence[list[Entry]]) -> list[Entry]:
    """An export may begin or end in the middle of a deal, so a copy may be only part of one."""
    kept: dict[str, list[Entry]] = {}
    for deal in deals:
        deal = _without_repeated_end(deal)
        opening = repr([entry[1:] for entry in deal if entry.event in OPENING])
        first = kept.setdefault(opening, deal)
        if first is deal:
            continue
        if all(one[1:] == other[1:] for one, other in zip(first, deal, strict=False)):
            kept[opening] = max(first, deal, key=len)
        else:
            kept[f"{opening} {len(kept)}"] = deal
    return [entry for deal in kept.values() for entry in deal]


def _without_repeated_end(deal: list[Entry]) -> list[Entry]:
    if deal[-1].event in ("score", "show", "declare", "drop"):  # which no player does twice
        for size in (n for n in range(1, len(deal) // 2 + 1) if deal[-1 - n][1:] == deal[-1][1:]):
            if all(deal[-at][1:] == deal[-at - size][1:] for at in range(1, size + 1)):
                return deal[:-size]
    return deal
