"""A verdict in plain text."""

from collections.abc import Sequence

from rummy_env import is_joker
from rummy_env.analysis import Hand
from rummy_env.cards import RANKS
from rummy_env.render import cards_text, counted, fans_of
from rummy_env.text import OwnLayout
from rummy_experiments.hand.verdict import Verdict, why_invalid


def outs_text(hand: Hand) -> str:
    """The outs, with the five jokers as one entry when all of them are outs."""
    plain = [card for card in hand.outs if not is_joker(card, hand.wild_rank)]
    if len(hand.outs) - len(plain) < 5:
        return cards_text(hand.outs, hand.wild_rank) or "none"
    return f"{cards_text(plain, hand.wild_rank)} or any joker" if plain else "any joker"


def discard_lines(discards: Sequence[tuple[int, Hand]]) -> list[str]:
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
        lines += ["", "Discards, best first", *discard_lines(verdict.discards)]
    return "\n".join(lines)
