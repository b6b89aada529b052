"""Cards, alone and in melds. They are white in any theme, as on a table."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup

from rummy_env.actions import ACTION_NAMES, TAKE_OPEN
from rummy_env.cards import CARD_KINDS, CARD_NAMES, HAND_SIZE, PRINTED_JOKER, RANKS
from rummy_env.display.markup import FAINT, tag
from rummy_env.render.hands import Fan, hold
from rummy_env.rules import Rules

_SUITS = [sign + "\ufe0e" for sign in "♠♥♦♣"]  # the selector keeps them from becoming emoji
_INKS = ("#1a1a1a", "#c01020", "#c01020", "#1a1a1a", "#5b21b6")
_CARD = (
    "display:inline-block;box-sizing:border-box;margin:1px;border-radius:4px;text-align:center;"
    "font-weight:600;white-space:nowrap;vertical-align:middle;"
)
_LARGE = "width:36px;height:50px;padding-top:4px;font-size:16px;line-height:20px;"
_SMALL = "min-width:24px;padding:0 2px;font-size:12px;line-height:20px;"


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


def card_back(count: int) -> Markup:
    colours = "color:#fff;background:#2b4c8c;border:1px solid #8a8a8a;line-height:40px"
    return tag("span", _CARD + _LARGE + colours, str(count))


def cards(numbers: Iterable[int], wild_rank: int, small: bool = False) -> Markup:
    return Markup().join(card(number, wild_rank, small) for number in numbers)


def labelled(shown: Markup, label: str, rule: str = "solid transparent") -> Markup:
    """Cards above a line and a few words."""
    style = f"border-top:2px {rule};margin-top:2px;font-size:12px;text-align:center"
    words = tag("div", style, tag("span", FAINT, label))
    outer = "display:inline-block;vertical-align:top;text-align:center;margin:0 12px 6px 0"
    return tag("div", outer, shown, words)


def melds(fans: Iterable[Fan], wild_rank: int) -> Markup:
    """A hand in groups: the free melds, those that still count, and the loose cards."""

    def one(fan: Fan) -> Markup:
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
