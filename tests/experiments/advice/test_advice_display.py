"""Advice in a notebook."""

from dataclasses import replace

from rummy_experiments import Advice, advise
from support.displays import MARKUP, Shown

HAND = "4S 5S 6S 9H 10H 7C KS KD KC 2H 2D JK 8C"


def test_advice_shows_its_verdict_its_intervals_and_the_hand():
    advice = advise(HAND, "7D", "QS", precision=9)
    shown, best = Shown(advice), advice.moves[0]
    assert shown.text.startswith("Play on. Playing on: ")
    assert shown.rows[1] == ["draw closed", f"{best.value:+.1f} ± {best.ci95:.1f}", "", ""]
    assert shown.rows[2][-1] == advice.why
    assert "9♥10♥JK★ sequence" in shown.text


def test_after_the_draw_each_discard_is_a_card_and_the_best_one_leaves_the_hand():
    advice = advise(f"{HAND} QD", "7D", fast=True)
    shown, thrown = Shown(advice), [move.move.split()[1] for move in advice.moves]
    assert shown.cards[:14] == thrown and set(shown.jokers[:2]) == {"7C", "JK"}
    assert sorted(shown.cards[14:27]) == sorted(thrown[1:])


def test_advice_made_from_its_plain_values_is_equal_and_keeps_labels_as_text():
    advice = replace(advise(HAND, "7D", "QS", fast=True), agent=MARKUP)
    assert "_hand" not in advice.to_dict()
    again = Advice(**advice.to_dict() | {"moves": advice.moves})
    assert again == advice and f"You play on as the agent {MARKUP}" in Shown(again).text
