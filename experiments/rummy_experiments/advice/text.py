"""One piece of advice in plain text."""

from rummy_env.analysis import Hand
from rummy_env.files import printable
from rummy_env.render import cards_text, fans_of
from rummy_experiments.advice.adviser import Advice
from rummy_experiments.hand.report import outs_text
from rummy_experiments.reporting.wording import measured


def advice_text(advice: Advice, hand: Hand) -> str:
    unit = "points" if advice.objective == "settlement" else "points, counting no winnings"
    lines = [
        _headline(advice),
        "",
        f"Playing on  {measured(advice.play_ev, advice.ci95, '+.1f')} {unit}; "
        f"wins the deal {advice.win_chance:.0%} of the time",
        f"Dropping    {'not allowed' if advice.drop_ev is None else f'{advice.drop_ev:+.0f}'}",
    ]
    if advice.play_match_chance is not None and advice.drop_match_chance is not None:
        lead = advice.play_match_chance - advice.drop_match_chance
        gap = measured(lead, advice.match_ci95, "+.1%")
        lines.append(
            f"The match   won {advice.play_match_chance:.1%} of the time playing on, "
            f"{advice.drop_match_chance:.1%} dropping (difference {gap})"
        )
    lines += [
        "",
        f"Best arrangement: {hand.points} points, distance {hand.distance} (* is a joker)",
    ]
    lines += [
        f"  {fan.kind or 'loose':<16} {cards_text(fan.cards, hand.wild_rank)}"
        for fan in fans_of(hand)
    ]
    lines += [f"  {'outs':<16} {outs_text(hand)}", "", "Assumed"]
    players = f"Your play: {advice.agent}, which may drop later. Opponents: {advice.opponents}."
    lines += [f"  {printable(sentence)}" for sentence in (players, *advice.assumptions)]
    if advice.playouts:
        return "\n".join([*lines, "", f"From {advice.playouts:,} roll-outs; ± is a 95% interval."])
    return "\n".join([*lines, "", "From the fitted model, which gives no interval."])


def _headline(advice: Advice) -> str:
    verdict = "drop" if advice.advice == "drop" else "play on"
    if advice.too_close:
        return f"Too close to call. If you must choose, {verdict}."
    reason = ", for the better chance of the match" if advice.in_match and advice.drop_ev else ""
    return f"{verdict.capitalize()}{reason}."
