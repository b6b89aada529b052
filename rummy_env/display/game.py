"""A solved hand, a seat's view, a match's standing and the values of moves, as HTML."""

from collections.abc import Mapping

from markupsafe import Markup

from rummy_env.actions import ACTION_NAMES
from rummy_env.analysis import Hand
from rummy_env.cards import CARD_KINDS, HAND_SIZE, RANKS
from rummy_env.display.cards import card, card_back, cards, labelled, melds, move_label
from rummy_env.display.markup import displays, heading, note, panel, table, tag
from rummy_env.engine.standing import Standing
from rummy_env.engine.status import Phase, Status
from rummy_env.render import words
from rummy_env.render.hands import fans_of, hold
from rummy_env.render.scene import known_cards
from rummy_env.view import View

MOVES_SHOWN = 4
LONGEST_BAR = 120  # pixels


@displays(Hand)
def hand_html(hand: Hand) -> str:
    return panel(solved_hand("Valid" if hand.valid else "Not valid", hand))


def solved_hand(title: str, hand: Hand) -> Markup:
    """The figures, the melds and the outs."""
    wild = hand.wild_rank
    lacks = "" if hand.pure else ", no pure sequence"
    return Markup().join(
        [
            heading(f"{title}: {_figures(hand.points, hand.distance)}{lacks}"),
            melds(fans_of(hand), wild),
            tag("div", "", "Outs: ", cards(hand.outs, wild, True)) if hand.outs else "",
            note(f"Every {RANKS[wild]} is wild. ★ marks a joker."),
        ]
    )


@displays(View)
def view_html(view: View) -> str:
    """This reads nothing but the view, so it cannot show a hidden card."""
    names = words.seat_names(None, view.rules.players)
    deal = 1 + (view.standing.deals_played or 0) if view.standing else 1
    return panel(
        heading(f"{words.game_title(view.rules, deal)}, as {names[view.seat]} sees it"),
        _piles(view),
        _own_hand(view),
        _choices(view),
        _seats(view, names),
        note(" ".join(words.event_text(each, names) for each in view.events[-MOVES_SHOWN:])),
    )


@displays(Standing)
def standing_html(standing: Standing) -> str:
    played = standing.deals_played
    out = {seat for seat, is_out in enumerate(standing.eliminated or ()) if is_out}
    are_chips = any(score < 0 for score in standing.scores)  # a pool's totals are never negative
    rows = [
        (
            f"player_{seat}",
            words.number(score, are_chips),
            "out of the match" if seat in out else "",
        )
        for seat, score in enumerate(standing.scores)
    ]
    return panel(
        heading("Standing", "" if played is None else f" after {words.counted(played, 'deal')}"),
        table(("Seat", "Chips" if are_chips else "Score", ""), rows, words=(0, 2)),
    )


def _figures(points: int, distance: int) -> str:
    return f"{words.counted(points, 'point')}, distance {distance}"


def _piles(view: View) -> Markup:
    wild, top, under = view.wild_rank, view.open_deck[-1:], view.open_deck[-2::-1]
    earlier = "Under the open card, from the top: ", cards(under, wild, True)
    return tag(
        "div",
        "",
        labelled(card(view.cut_card, wild), f"cut card: every {RANKS[wild]} is wild (★)"),
        labelled(card_back(view.closed_size), "closed deck"),
        labelled(cards(top, wild), "open deck" if top else "the open deck is empty"),
        tag("div", "", *earlier) if under else "",
    )


def _own_hand(view: View) -> Markup:
    if len(view.hand) < HAND_SIZE:  # out of the match
        return Markup()
    rules, wild = view.rules, view.wild_rank
    kept = view.taken_card if view.to_move == view.seat and not rules.throw_back else None
    held = hold(view.hand, wild, rules, kept)
    title = "Hand" if len(view.hand) == HAND_SIZE else "Hand, at best after a discard"
    return heading(f"{title}: {_figures(held.points, held.distance)}") + melds(held.fans, wild)


def _choices(view: View) -> Markup:
    names = dict.fromkeys(
        "discard" if action < CARD_KINDS else ACTION_NAMES[action] for action in view.legal_actions
    )
    listed = ", ".join(f"drop for {view.drop_price}" if n == "drop" else n for n in names)
    if view.phase == Phase.OVER:
        return tag("div", "", "The deal is over.")
    return tag("div", "", f"Legal moves: {listed}.") if names else Markup()


def _seats(view: View, names: tuple[str, ...]) -> Markup:
    is_pool, rows = bool(view.rules.pool_limit), []
    for seat, status in enumerate(view.status):
        state = words.OUT_WORDS.get(status, "")
        if seat == view.to_move:
            state = "to draw" if view.phase == Phase.DRAW else "to discard"
        # Once the deal is over, a known card may lie in the finish slot.
        is_in = status == Status.PLAYING and view.phase != Phase.OVER
        known = known_cards(view.events, seat) if is_in else ()
        total = [words.number(view.standing.scores[seat], not is_pool)] if view.standing else []
        name = tag("b", "", names[seat]) if seat == view.seat else names[seat]
        rows.append(
            [name, state, cards(known, view.wild_rank, True), str(view.turns[seat]), *total]
        )
    totals = ["Total" if is_pool else "Chips"] if view.standing else []
    return table(["Seat", "", "Known to hold", "Turns", *totals], rows, words=(0, 1, 2))


def values_html(
    values: Mapping[int, float], is_match: bool, wild_rank: int | None, open_card: int | None
) -> str:
    best = max(values.values(), default=0.0)
    widest = best - min(values.values(), default=0.0)
    unit, style, gap = ("Match won", ".1%", ".1%") if is_match else ("Points", "+z.2f", ".2f")
    rows = []
    for action, value in values.items():
        width = LONGEST_BAR * (best - value) / (widest or 1)
        bar = tag("div", f"width:{width:.0f}px;height:8px;background:#d9822b")
        behind = format(best - value, gap) if value < best else "best"
        rows.append((move_label(action, wild_rank, open_card), format(value, style), behind, bar))
    return panel(
        table(("Move", unit, "Behind", ""), rows, words=(0, 3)),
        note("These are averages, if everyone then plays as ppo does. Higher is better."),
    )
