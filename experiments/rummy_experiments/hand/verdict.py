"""The verdict on one hand, as data and as text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rummy_env import InputError, Rules, format_cards, is_joker
from rummy_env.analysis import Hand, analyze, analyze_under, rank_discards
from rummy_env.cards import CARD_NAMES, HAND_SIZE, RANKS, SUITS, card_names
from rummy_env.render import cards_text, counted, fans_of
from rummy_env.text import OwnLayout, as_card, check_copies, judge_groups, parse_groups, parse_wild


@dataclass(frozen=True)
class Verdict:
    """For 14 cards, `best` is the hand after the first of `discards`."""

    cards: tuple[int, ...]
    best: Hand
    discards: Sequence[tuple[int, Hand]]
    own: OwnLayout | None


def why_invalid(hand: Hand) -> str | None:
    """The first rule of a valid hand that this one breaks, or None."""
    if hand.valid:
        return None
    if not hand.pure:
        return "it has no pure sequence, so every card counts"
    if not analyze(hand.cards, hand.wild_rank, "two_or_nothing").groups:
        return "it has a pure sequence, but no second sequence"
    loose = [card for fan in fans_of(hand) if not fan.kind for card in fan.cards]
    if not loose:
        return "its cards fall into melds only if it gives up the second sequence"
    return f"its best arrangement leaves {format_cards(loose)} outside the melds"


def _cards_in_sight(cards: Sequence[int], wild: str, rules: Rules) -> list[int]:
    """The hand and the cut card, which must fit the pack."""
    if len(cards) not in (HAND_SIZE, HAND_SIZE + 1):
        read = f": {format_cards(cards[:20])}{' …' * (len(cards) > 20)}" if cards else ""
        raise InputError(f"A hand has 13 cards, or 14 after a draw, not {len(cards)}{read}.")
    check_copies(cards, rules)
    cut = []
    with suppress(InputError):  # A bare rank names no card.
        cut.append(as_card(wild))
    try:
        check_copies([*cards, *cut], rules)
    except InputError as error:
        raise InputError(f"Counting the cut card, {error}") from None
    return [*cards, *cut]


def judge(text: str, wild: str, rules: Rules, taken: str | None = None) -> Verdict:
    """Read and judge 13 or 14 cards. `taken` came from the open deck, and must be kept."""
    typed, wild_rank = parse_groups(text), parse_wild(wild)
    cards = tuple(card for group in typed for card in group)
    in_sight = _cards_in_sight(cards, wild, rules)
    kept = None if taken is None else as_card(taken)
    if kept is not None and (len(cards) == HAND_SIZE or kept not in cards):
        raise InputError(f"The card taken, {CARD_NAMES[kept]}, must be one of 14 cards.")
    kept = None if rules.throw_back else kept
    # Bars between all the cards only separate them.
    grouped = len(typed) > 1 and any(len(group) > 1 for group in typed)
    own = judge_groups(typed, wild_rank, rules) if grouped else None

    def live(hand: Hand) -> Hand:
        return replace(hand, outs=[c for c in hand.outs if in_sight.count(c) < rules.copies(c)])

    if len(cards) == HAND_SIZE:
        return Verdict(cards, live(analyze_under(rules, cards, RANKS[wild_rank])), (), own)
    ranked = rank_discards(rules, cards, RANKS[wild_rank])
    discards = [(card, live(hand)) for card, hand in ranked if card != kept]
    return Verdict(cards, discards[0][1], discards, own)


def _figures(hand: Hand) -> dict[str, Any]:
    return {
        "valid": hand.valid,
        "points": hand.points,
        "distance": hand.distance,
        "outs": card_names(hand.outs),
    }


def verdict_fields(verdict: Verdict) -> dict[str, Any]:
    """The verdict as plain values, with cards by name."""
    best = verdict.best
    melds = [fan for fan in fans_of(best) if fan.free]
    fields = {
        "cards": card_names(verdict.cards),
        "wild_rank": RANKS[best.wild_rank],
        **_figures(best),
        "groups": [card_names(fan.cards) for fan in melds],
        "kinds": [fan.kind for fan in melds],
        "ungrouped": card_names(best.ungrouped),
        "reason": why_invalid(best),
    }
    if verdict.discards:
        fields["discards"] = [
            {"card": CARD_NAMES[card], **_figures(hand)} for card, hand in verdict.discards
        ]
    if own := verdict.own:
        fields["own_groups"] = {
            "valid": own.fault is None,
            "points": own.points,
            "reason": own.fault,
            "groups": [
                {"cards": card_names(group.cards), "kind": group.kind, "fault": group.fault}
                for group in own.groups
            ],
        }
    return fields


def outs_text(hand: Hand, unseen: Sequence[int] | None = None) -> str:
    """The outs, with the five jokers as one entry when all of them are outs.

    `unseen` counts the copies of each card that can still come, and the text then counts them too.
    """
    jokers = [card for card in hand.outs if is_joker(card, hand.wild_rank)]
    jokers = jokers if len(jokers) == len(SUITS) + 1 else []
    copies = {card: 1 if unseen is None else int(unseen[card]) for card in hand.outs}
    named = " ".join(
        cards_text([card], hand.wild_rank) + (f"×{count}" if count > 1 else "")
        for card, count in copies.items()
        if count and card not in jokers
    )
    left = sum(copies[card] for card in jokers)
    any_joker = "any joker" if unseen is None else f"any joker ({left} unseen)"
    return " or ".join(filter(None, [named, any_joker if left else ""])) or "none"


def _discard_lines(discards: Sequence[tuple[int, Hand]]) -> list[str]:
    """Discards in a table, with the distance, points and number of outs that each leaves."""
    return [
        "  discard  distance  points  outs",
        *(
            f"  {cards_text([card], hand.wild_rank):<7}  {hand.distance:>8}  {hand.points:>6}  "
            + ("declare" if hand.valid else f"{len(hand.outs):>4}")
            for card, hand in discards
        ),
    ]


def _own_lines(own: OwnLayout, wild_rank: int) -> list[str]:
    texts = [cards_text(group.cards, wild_rank) for group in own.groups]
    width = max(map(len, texts))
    lines = ["Your groups"]
    for place, (text, group) in enumerate(zip(texts, own.groups, strict=True), 1):
        note = f"no meld: {group.fault}" if group.fault else group.kind or "finish card"
        lines.append(f"  {place}. {text:<{width}}  {note}")
    if own.fault is None:
        return [*lines, "As you grouped them, they are valid."]
    cause = "" if any(group.fault for group in own.groups) else f" ({own.fault})"
    score = counted(own.points, "point")
    return [*lines, f"As you grouped them, they are not valid{cause} and score {score}."]


def verdict_text(verdict: Verdict) -> str:
    """Everything that `rummy hand` says about one hand."""
    best, wild = verdict.best, verdict.best.wild_rank
    reason = why_invalid(best)
    lines = ["Valid." if reason is None else f"Not valid: {reason}."]
    if verdict.discards:
        card = cards_text([verdict.discards[0][0]], wild)
        lines.insert(0, f"Declare, finishing with {card}." if best.valid else f"Discard {card}.")
    lines += ["", f"Best arrangement (every {RANKS[wild]} is wild, * is a joker)"]
    for fan in fans_of(best):
        label = (fan.kind or "loose") + ("" if fan.free or not fan.kind else " (counts)")
        lines.append(f"  {label:<22} {cards_text(fan.cards, wild)}")
    lines += [
        "",
        f"Points    {best.points}",
        f"Distance  {best.distance}",
        f"Outs      {outs_text(best)}",
    ]
    if verdict.own:
        lines += ["", *_own_lines(verdict.own, wild)]
    if verdict.discards:
        lines += ["", "Discards, best first", *_discard_lines(verdict.discards)]
    return "\n".join(lines)
