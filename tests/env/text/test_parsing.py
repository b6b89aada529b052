import json
import unicodedata
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rummy_env import Rules
from rummy_env.cards import CARD_NAMES, RANKS, format_cards
from rummy_env.text.typed_cards import (
    as_card,
    as_cards,
    check_copies,
    parse_cards,
    parse_groups,
    parse_wild,
)
from support import SAMPLES

TYPED = (SAMPLES / "typed.jsonl").read_text(encoding="utf-8")
CASES = [json.loads(line) for line in TYPED.split("\n") if line]
RANK_WORDS = ["ace", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
RANK_WORDS += ["jack", "queen", "king"]
SUIT_WORDS = ["spades", "hearts", "diamonds", "clubs"]

fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=300)


@pytest.mark.parametrize("case", CASES, ids=lambda case: ascii(case["text"]))
def test_typed_samples(case):
    if case["cards"] is None:
        with pytest.raises(ValueError, match=f"^'{case['names']}'"):
            parse_cards(case["text"])
    else:
        assert format_cards(parse_cards(case["text"])) == case["cards"]


@pytest.mark.parametrize(
    ("text", "cards"),
    [
        ("", ""),
        ("4s5s10sjkqh", "4S 5S 10S JK QH"),
        ("S10HJJK", "10S JH JK"),
        ("７Ｈ，８Ｈ；（９Ｈ）", "7H 8H 9H"),
        ("५H 4️⃣❤️ 🔟♣︎", "5H 4H 10C"),
        ("1\u200b0H\u00a0\u200eJH\u2060", "10H JH"),
        ("AceOfSpades, the queen_of_hearts and red joker.", "AS QH JK"),
        ("spade ace, 3clubs, K of ♦", "AS 3C KD"),
        ("7\n♠7\n♥", "7S 7H"),
        ("A(S) “KH” {QD}", "AS KH QD"),
        ("4&spades; 5 :diamonds:", "4S 5D"),
        ("\x1b[1;31m6♥\x1b[0m 7S", "6H 7S"),
        ("6H 7H* 8H", "6H 7H 8H"),
        ("X1 x2 J1 j2 Jo JOKER1 JK2 JS 2H", "JK JK JK JK JK JK JK JS 2H"),
        ("1S 2S 10S 1♥ D1", "AS 2S 10S AH AD"),
        (json.dumps([["4♠", "🃏"], ["10♥"]]), "4S JK 10H"),
    ],
)
def test_other_ways_of_writing(text, cards):
    assert format_cards(parse_cards(text)) == cards


@pytest.mark.parametrize(
    ("text", "culprit"),
    [
        ("AH 9S 1S JS", "1S"),
        ("1 0S", "1"),
        ("11S", "11S"),
        ("J10", "J10|J"),
        ("X5", "X5"),
        ("1OH JH", "1OH"),
        ("4S 5 H6", "5"),
        ("4S5S6", "6"),
        ("4S55S", "4S55S"),
        ("4S ♥ 5S", "♥"),
        ("4S 6 | H 7H", "6"),
        ("A K Q of spades", "A"),
        ("10H J K", "J"),
        ("2 jokers", "2|jokers"),
        ("kings", "kings"),
        ("cats", "cats"),
        ("4S * 6S", r"\*"),
        ("[1, 2, 3]", "1"),
        ("🂬", "🂬"),
        ("4? 5?", r"4\?"),
        ("4S \x1b5S", r"\\x1b5S"),
    ],
)
def test_what_is_not_certain_is_refused_and_quoted(text, culprit):
    with pytest.raises(ValueError, match=f"^'({culprit})'"):
        parse_cards(text)


def spellings(card):
    if card == 52:
        return ["JK", "Joker", "JKR", "PJ", "🃏", "printed joker"]
    suit, rank = divmod(card, 13)
    words = f"{RANK_WORDS[rank]} of {SUIT_WORDS[suit]}"
    suits = ["SHDC"[suit], "♠♥♦♣"[suit], "♠♥♦♣"[suit] + "\ufe0f", "♤♡♢♧"[suit]]
    return [
        words,
        unicodedata.lookup(f"PLAYING CARD {words}"),
        "".join(chr(ord(char) + 0xFEE0) for char in CARD_NAMES[card]),
        *(RANKS[rank] + gap + mark for mark in suits for gap in ("", " ", "-")),
        *(mark + gap + RANKS[rank] for mark in suits for gap in ("", " ")),
    ]


@fuzz
@given(st.lists(st.integers(0, 52), max_size=14), st.data())
def test_any_mix_of_spellings_reads_back(cards, data):
    text = ""
    for card in cards:
        case = data.draw(st.sampled_from([str.upper, str.lower, str.title]))
        text += case(data.draw(st.sampled_from(spellings(card))))
        text += data.draw(st.sampled_from([" ", ",", "; ", "\t", "\r\n", " | ", "–", "/", '", "']))
    assert parse_cards(text) == cards


@fuzz
@given(st.lists(st.integers(0, 52), max_size=14))
def test_run_together_cards_read_back(cards):
    assert parse_cards("".join(CARD_NAMES[card] for card in cards)) == cards


@fuzz
@given(st.text() | st.text('0123456789ATJQKSHDCPof♠♥🃏*|[]"\\u ,-\ufe0f\x1b'))
def test_any_text_gives_cards_or_a_printable_refusal(text):
    for reader in (parse_cards, lambda t: sum(parse_groups(t), []), lambda t: [parse_wild(t)]):  # noqa: RUF017
        try:
            cards = reader(text)
        except ValueError as error:
            assert str(error).isprintable()
        else:
            assert parse_cards(format_cards(cards)) == cards


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("4S 5S 6S | 8S 8H | KD", [3, 2, 1]),
        ("[4S 5S 6S] [8S 8H 8D] KD", [3, 3, 1]),
        ('[["4S", "5S", "6S"], ["8S", "8H", "8D"]]', [3, 3]),
        ("4S,5S,6S; 8S,8H,8D", [3, 3]),
        ("4S 5S 6S / 8S 8H 8D", [3, 3]),
        ("4S;5S;6S;8S", [4]),
        ("9♦ 10♦ J♦ [joker]", [4]),
    ],
)
def test_groups_are_what_the_player_set_apart(text, sizes):
    assert [len(group) for group in parse_groups(text)] == sizes


@pytest.mark.parametrize(
    ("text", "rank"),
    [
        ("7", "7"),
        ("7.0", "7"),
        ("7♦", "7"),
        ("Sixes", "6"),
        ("t", "10"),
        ("J", "J"),
        ("JK", "A"),
        ("1", "A"),
    ],
)
def test_the_wild_rank_comes_from_a_rank_or_a_cut_card(text, rank):
    assert RANKS[parse_wild(text)] == rank


@pytest.mark.parametrize("text", ["", "0", "11", "7 8", "7D 8D", "7.5", "S", 7, None])
def test_an_unclear_wild_rank_is_refused(text):
    with pytest.raises(ValueError, match="rank"):
        parse_wild(text)


def test_ids_and_names_may_be_mixed():
    assert as_cards([0, "10♥", np.int16(52)]) == [0, 22, 52]


@pytest.mark.parametrize("card", [True, np.True_, 1.0, -1, 53, None, "AS KS", [1]])
def test_what_is_no_id_is_refused(card):
    with pytest.raises(ValueError, match="card"):
        as_card(card)


@pytest.mark.parametrize("card", [-1, 53])
def test_what_is_no_id_has_no_name(card):
    with pytest.raises(ValueError, match="not a card"):
        format_cards([card])


@pytest.mark.parametrize("cards", [b"AS", 5, None, {1: 2}, np.zeros((2, 13), int)])
def test_what_is_no_list_of_cards_is_refused(cards):
    with pytest.raises(ValueError, match=r"[Cc]ard"):
        as_cards(cards)


def test_endless_input_is_refused_at_the_limit():
    with pytest.raises(ValueError, match="10,000"):
        parse_cards("AS " * 4000)
    with pytest.raises(ValueError, match="1,000"):
        as_cards(count())


def test_more_copies_than_the_decks_hold_are_refused():
    check_copies(parse_cards("AS AS JK JK JK JK"))
    with pytest.raises(ValueError, match="AS appears twice, but one deck holds 1"):
        check_copies([0, 0], Rules(decks=1))
    with pytest.raises(ValueError, match="JK appears 3 times"):
        check_copies([52] * 3, Rules(decks=2, jokers_per_deck=1))
