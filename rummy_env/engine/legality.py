"""Which actions are legal. Masks, the check of a user's position and refusals all ask here."""

from rummy_env.cards import CARD_KINDS, CARD_NAMES, DECLARE, DRAW_CLOSED, DROP, NO_CARD, TAKE_OPEN
from rummy_env.engine.state import DISCARD, DRAW, FORBIDDEN, Phase, Public, drop_price, is_joker
from rummy_env.jit import Array, compiled, inlined
from rummy_env.solver.bitboards import bitboard_of, by_card_id
from rummy_env.solver.melds import Solver, load_hand
from rummy_env.solver.points import finish_cards

ANY_DISCARD = (1 << CARD_KINDS) - 1


@compiled
def open_card(public: Public) -> int:
    return int(public.open_deck[public.open_size - 1]) if public.open_size else NO_CARD


@compiled
def can_take_open(public: Public) -> bool:
    card = open_card(public)
    if card == NO_CARD:
        return False
    if public.rules.take_open_joker or not is_joker(card, public.wild_rank):
        return True
    return public.open_size == 1 and public.first_open_remains != 0


@inlined
def kept_card(public: Public) -> int:
    """The card just taken, if it may not be thrown back, and so neither may its twin."""
    return NO_CARD if public.rules.throw_back else int(public.taken_card)


@inlined
def allowed_actions(public: Public) -> int:
    """One bit for each action that the rules allow the seat to move, if its hand does."""
    if public.phase == DRAW:
        may_drop = drop_price(public.rules, public.turns[public.to_move]) != FORBIDDEN
        return 1 << DRAW_CLOSED | int(can_take_open(public)) << TAKE_OPEN | int(may_drop) << DROP
    kept = kept_card(public)
    just_taken = 0 if kept == NO_CARD else 1 << kept
    return ANY_DISCARD & ~just_taken | 1 << DECLARE if public.phase == DISCARD else 0


@inlined
def load_discards(public: Public, hand: Array, solver: Solver) -> int:
    """Load the 14 cards. Returns the bitboard of those that may leave."""
    load_hand(solver, hand, NO_CARD, public.wild_rank)
    return solver.once & bitboard_of(allowed_actions(public))


@compiled
def legal_actions(public: Public, hand: Array, solver: Solver) -> int:
    """One bit for each action open to the seat to move, which holds `hand`."""
    if public.phase != DISCARD:
        return allowed_actions(public)
    discards = load_discards(public, hand, solver)
    may_declare = not public.rules.mask_wrong_declarations or finish_cards(solver, discards) != 0
    return by_card_id(discards) | int(may_declare) << DECLARE


def why_illegal(action: int, phase: int, turns: int, top: int | None, taken: int | None) -> str:
    """The reason, in words, why an action is not among the legal ones."""
    starts_a_turn = action in (DRAW_CLOSED, TAKE_OPEN, DROP)
    if phase == Phase.DRAW and not starts_a_turn:
        return "a turn starts with a draw or a drop"
    if phase == Phase.DISCARD and starts_a_turn:
        return "it has drawn, and must discard or declare"
    if action == DROP:
        return f"the rules forbid a {'middle' if turns else 'first'} drop"
    if action == TAKE_OPEN:
        return "the open deck is empty" if top is None else "a discarded joker cannot be taken"
    if action == DECLARE:
        return "no finish card that it may use leaves a valid hand"
    if action == taken:
        return f"{CARD_NAMES[action]} was just taken from the open deck"
    return f"{CARD_NAMES[action]} is not in its hand"
