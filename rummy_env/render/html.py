"""Hands, views, standings and the values of moves, as HTML for notebooks.

It has inline styles only, with no scripts and nothing to load. All text is escaped by `tag`.
Cards are white in any theme, as on a table, and the rest takes its colours from the notebook's.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

from markupsafe import Markup, escape

from rummy_env.analysis import Hand
from rummy_env.cards import (
    ACTION_NAMES,
    CARD_KINDS,
    CARD_NAMES,
    HAND_SIZE,
    PRINTED_JOKER,
    RANKS,
    TAKE_OPEN,
)
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import Phase, Status
from rummy_env.files import printable
from rummy_env.render import words
from rummy_env.render.scene import deal_number, fans_of, hold, known_cards
from rummy_env.rules import Rules
from rummy_env.text.melds import Group
from rummy_env.view import View

MOVES_SHOWN = 4
LONGEST_BAR = 120  # pixels

# A translucent grey, and the theme's own text made fainter, read on light and dark alike.
LINE = "1px solid rgba(128,128,128,0.4)"
FAINT = "opacity:0.8"
_SUITS = [sign + "\ufe0e" for sign in "♠♥♦♣"]  # the selector keeps them from becoming emoji
_INKS = ("#1a1a1a", "#c01020", "#c01020", "#1a1a1a", "#5b21b6")
_CARD = (
    "display:inline-block;box-sizing:border-box;margin:1px;border-radius:4px;text-align:center;"
    "font-weight:600;white-space:nowrap;vertical-align:middle;"
)
_LARGE = "width:36px;height:50px;padding-top:4px;font-size:16px;line-height:20px;"
_BACK = "color:#fff;background:#2b4c8c;border:1px solid #8a8a8a;line-height:40px"
_SMALL = "min-width:24px;padding:0 2px;font-size:12px;line-height:20px;"

Display = Callable[[Any], str]


def tag(name: str, style: str, *parts: str, **attributes: str) -> Markup:
    """An element. Parts that `tag` made stay markup, and any other is text."""
    inside = Markup().join(part if isinstance(part, Markup) else printable(part) for part in parts)
    given = {"style": style} | attributes
    listed = "".join(f' {key}="{escape(value)}"' for key, value in given.items() if value)
    return Markup(f"<{name}{listed}>{inside}</{name}>")


def panel(*parts: str) -> str:
    """A whole display."""
    style = "font-family:system-ui,sans-serif;font-size:14px;line-height:1.4"
    # Without this class, MathJax would typeset what lies between dollar signs in users' names.
    return str(tag("div", style, *parts, **{"class": "tex2jax_ignore mathjax_ignore"}))


def heading(*parts: str) -> Markup:
    return tag("div", "font-weight:600;margin:8px 0 4px", *parts)


def note(text: str) -> Markup:
    """Small print, or nothing for an empty text."""
    return tag("div", f"font-size:12px;margin:4px 0;{FAINT}", text) if text else Markup()


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: Container[int]) -> Markup:
    """The columns in `words` hold words or cards, and the others numbers."""

    def line(name: str, cells: Sequence[str]) -> Markup:
        shared = f"padding:3px 8px;border:0;border-bottom:{LINE};vertical-align:middle;"
        left, right = "text-align:left", "text-align:right;white-space:nowrap"
        made = (
            tag(name, shared + (left if at in words else right), cell)
            for at, cell in enumerate(cells)
        )
        return tag("tr", "background:none", *made)

    style = (
        "border-collapse:collapse;table-layout:auto;width:auto;margin:4px 0;color:inherit;"
        "font-size:13px;font-variant-numeric:tabular-nums"
    )
    head = tag("thead", "", line("th", headings))
    body = tag("tbody", "", *(line("td", row) for row in rows))
    return tag("div", "overflow-x:auto", tag("table", style, head, body))


def displays(kind: type) -> Callable[[Display], Display]:
    """Have notebooks show objects of this class with the decorated function.

    The method is attached from here, so that the class's module need not import its display.
    """

    def attach(display: Display) -> Display:
        kind._repr_html_ = display  # type: ignore[attr-defined]
        return display

    return attach


def card(number: int, wild_rank: int | None, small: bool = False) -> Markup:
    """A joker is gold, and starred for those who do not see the colour."""
    suit, rank = divmod(number, len(RANKS))
    is_printed = number == PRINTED_JOKER
    is_joker = is_printed or rank == wild_rank
    top, bottom = ("JK", "") if is_printed else (RANKS[rank], _SUITS[suit])
    paper, edge = ("#ffe9a3", "#a87800") if is_joker else ("#fff", "#8a8a8a")
    colours = f"color:{_INKS[suit]};background:{paper};border:1px solid {edge}"
    face = top, "" if small else Markup("<br>"), f"{bottom}★" if is_joker else bottom
    title = f"{CARD_NAMES[number]}, a joker" if is_joker else CARD_NAMES[number]
    return tag("span", _CARD + (_SMALL if small else _LARGE) + colours, *face, title=title)


def cards(numbers: Iterable[int], wild_rank: int, small: bool = False) -> Markup:
    return Markup().join(card(number, wild_rank, small) for number in numbers)


def labelled(shown: Markup, label: str, rule: str = "solid transparent") -> Markup:
    """Cards above a line and a few words."""
    style = f"border-top:2px {rule};margin-top:2px;font-size:12px;text-align:center"
    words = tag("div", style, tag("span", FAINT, label))
    outer = "display:inline-block;vertical-align:top;text-align:center;margin:0 12px 6px 0"
    return tag("div", outer, shown, words)


def melds(fans: Iterable[Group], wild_rank: int) -> Markup:
    """A hand in groups: the free melds, those that still count, and the loose cards."""

    def one(fan: Group) -> Markup:
        shown = cards(fan.cards, wild_rank)
        if fan.kind is None:
            return labelled(shown, "loose")
        if fan.free:
            return labelled(shown, fan.kind, "solid #2e9e5b")
        return labelled(shown, f"{fan.kind} (counts)", "dashed #8a8a8a")

    return tag("div", "", *map(one, fans))


def held_cards(hand: Sequence[int], wild_rank: int, rules: Rules) -> Markup:
    """A hand in groups, small enough for a table's cell."""
    groups: Iterable[Sequence[int]] = [hand]
    if len(hand) in (HAND_SIZE, HAND_SIZE + 1):
        held = hold(tuple(hand), wild_rank, rules)
        groups = (fan.cards for fan in held.fans)
    style = "display:inline-block;margin-right:10px"
    return Markup().join(tag("span", style, cards(each, wild_rank, True)) for each in groups)


def move_label(action: int, wild_rank: int | None, open_card: int | None = None) -> Markup:
    """An action in words, with the card that it throws or takes."""
    name = ACTION_NAMES[action]
    if action < CARD_KINDS:
        return tag("span", "white-space:nowrap", "discard ", card(action, wild_rank, True))
    if action == TAKE_OPEN and open_card is not None:
        return tag("span", "white-space:nowrap", "take ", card(open_card, wild_rank, True))
    return tag("span", "white-space:nowrap", name)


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
    title = words.game_title(view.rules, deal_number(view))
    return panel(
        heading(f"{title}, as {names[view.seat]} sees it"),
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
    rows = []
    for seat, score in enumerate(standing.scores):
        state = words.OUT_WORDS[Status.ELIMINATED] if seat in out else ""
        rows.append((f"player_{seat}", words.number(score, are_chips), state))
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
        labelled(tag("span", _CARD + _LARGE + _BACK, str(view.closed_size)), "closed deck"),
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
        note(
            "These are averages, if everyone then plays as the agent value does. Higher is better."
        ),
    )
