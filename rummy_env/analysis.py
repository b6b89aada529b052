"""`analyze`: the solver's answers about one hand, in readable form."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from rummy_env.cards import CARD_KINDS, HAND_SIZE, PRINTED_JOKER, RANK_OBJECTS, card_points
from rummy_env.checks import one_of, whole_number
from rummy_env.errors import InputError
from rummy_env.jit import lean_kernel
from rummy_env.jit.lists import END, put, put_bits, put_counted, put_list, read_lists
from rummy_env.rules import MAX_HAND_POINTS, MAX_PENALTY, SCORINGS, Rules
from rummy_env.solver.arrangement import arrange, new_arrangement
from rummy_env.solver.bitboards import JOKER, JOKER_BIT, by_card_id, has_pure_sequence
from rummy_env.solver.distance import solve_outs
from rummy_env.solver.melds import load_hand, new_solver
from rummy_env.solver.points import solve_points
from rummy_env.text.typed_cards import as_cards, check_copies, parse_wild

_ROOM = bytes(CARD_KINDS + 16)  # after the cards, for all that `_solve` writes
Cards = str | Iterable[int | str]


@dataclass(frozen=True)
class Hand:
    """Thirteen cards, solved. Cards are ids.

    `points` is what the hand would lose in its cheapest arrangement, after the cap. `groups` are
    the melds that cost nothing in that arrangement, and `ungrouped` are the other cards.
    `distance` is the fewest cards that must be swapped to make the hand `valid`, and `outs` are
    the cards that would lower it. `pure` says whether the hand holds a pure sequence.
    """

    cards: list[int]
    wild_rank: int
    valid: bool
    points: int
    distance: int
    pure: bool
    outs: list[int]
    groups: list[list[int]]  # a pure sequence first
    ungrouped: list[int]


@lean_kernel
def _solve(buffer: bytearray, wild_rank: int, scoring: int) -> int:
    """Replace 13 cards with the answers, as lists. Returns their size, or 0 for too many copies."""
    solver, laid = new_solver(), new_arrangement()
    laid.wild_rank, laid.left[:] = wild_rank, 0
    for index in range(HAND_SIZE):
        card = buffer[index]
        laid.left[card] += 1
        if laid.left[card] > (4 if card == PRINTED_JOKER else 2):
            return 0
    load_hand(solver, laid.left, PRINTED_JOKER, wild_rank)
    solve_outs(solver, JOKER)
    # A valid hand must be shown with its two sequences, though fewer might score 0 as well.
    solve_points(solver, JOKER, max(scoring, int(solver.distance == 0)))
    arrange(solver, laid)
    buffer[0], buffer[1] = solver.distance, solver.points[JOKER_BIT]
    buffer[2] = has_pure_sequence(solver.once)
    at = put_bits(buffer, put(buffer, 3, END), by_card_id(solver.outs[JOKER_BIT]))
    at = put_counted(buffer, at, laid.left)
    for is_set in range(2):
        for index in range(laid.group_count):
            group = laid.groups[index]
            if group.is_set == is_set:
                at = put_list(buffer, at, group.cards, group.size)
    return at


def analyze(
    cards: Cards, wild: str | int, scoring: str = "one_pure", max_points: int | None = 80
) -> Hand:
    """Solve a hand exactly: whether it is valid, its points, its distance and its outs.

    Example:
        >>> hand = rummy_env.analyze("4S 5S 6S 9H 10H JH KS KD KC 2H 2C 2D 8C", wild="7")
        >>> hand.valid, hand.points, hand.distance
        (False, 8, 1)

    Args:
        cards: 13 cards, as text or ids.
        wild: The wild rank ("7") or the cut card ("7D") as text, or a view's `wild_rank`.
        scoring: "one_pure", "two_sequences" or "two_or_nothing", as in `Rules`.
        max_points: The cap on `points`, or None for no cap.
    """
    hand = _counted(cards, HAND_SIZE)
    wild_rank = parse_wild(wild)
    place = SCORINGS.index(one_of("scoring", scoring, SCORINGS))
    cap = MAX_HAND_POINTS if max_points is None else max_points
    cap = whole_number("max_points", cap, 1, MAX_PENALTY)
    buffer = bytearray(hand) + _ROOM
    size = _solve(buffer, int(wild_rank), place)
    if not size:
        check_copies(hand)
    (distance, points, pure), outs, ungrouped, *groups = map(list, read_lists(buffer, size))
    solved = object.__new__(Hand)  # a frozen class's own __init__ takes longer than the solver
    vars(solved).update(
        cards=hand,
        wild_rank=RANK_OBJECTS[wild_rank],
        valid=distance == 0,
        points=points if points < cap else cap,
        distance=distance,
        pure=bool(pure),
        outs=outs,
        groups=groups,
        ungrouped=ungrouped,
    )
    return solved


def analyze_under(rules: Rules, cards: Cards, wild: str | int) -> Hand:
    """`analyze`, with the points counted by all of a table's rules, the flat ones included."""
    hand = analyze(cards, wild, rules.scoring, rules.max_points)
    if not hand.valid and (rules.flat_loss or (rules.flat_without_pure and not hand.pure)):
        return replace(hand, points=rules.max_points)
    return hand


def rank_discards(rules: Rules, cards: Cards, wild: str | int) -> list[tuple[int, Hand]]:
    """Each discard from 14 cards with the hand that it leaves, best first.

    The order is by distance, then keeping jokers, then most outs, then points.
    """
    held = _counted(cards, HAND_SIZE + 1)
    check_copies(held)
    ranked = []
    for card in dict.fromkeys(held):
        rest = held.copy()
        rest.remove(card)
        ranked.append((card, analyze_under(rules, rest, wild)))

    def order(choice: tuple[int, Hand]) -> tuple[int, ...]:
        card, hand = choice
        value = card_points(card, hand.wild_rank)
        return hand.distance, value == 0, -len(hand.outs), hand.points, -value, card

    return sorted(ranked, key=order)


def _counted(cards: Cards, size: int) -> list[int]:
    hand = as_cards(cards)
    if len(hand) != size:
        raise InputError(f"Expected {size} cards, but got {len(hand)}.")
    return hand
