"""Event logs as servers write them and people save them."""

import json

import polars as pl
import pytest
import xlsxwriter

from rummy_env import InputError, Record, Status
from rummy_experiments import tournament, write_log
from rummy_experiments.logs.sources import open_source
from support import SAMPLES
from support.server import EXAMPLE

ROWS = [line.split(",") for line in EXAMPLE.splitlines()]
SOUTH = "2H 4S 6S 8S 10S QS 8H 10H QH 2D 4D 6D 8D"


def read(path, columns=None, **rules):
    with open_source(path, rules or None, None, columns) as log:
        found = [log.check(game) for block in range(log.blocks) for game in log.games(block)]
    return [d for game in found for d in game.deals], [r for game in found for r in game.refusals]


@pytest.fixture
def typed(tmp_path):
    def reading(text, *changes, **options):
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "log.csv").write_text(text, encoding="utf-8")
        return read(tmp_path / "log.csv", **options)

    return reading


def gist(deal):
    return deal.hands, [move[1:] for move in deal.moves], deal.payoffs


def test_the_example(typed):
    (deal,), refusals = typed(EXAMPLE)
    assert not refusals and deal.names == ("north", "south") and deal.first_seat == 1
    assert deal.payoffs == [64, -64] and deal.hand_given == (True, False)


def test_a_json_line_may_have_a_million_characters(tmp_path):
    objects, path = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]], tmp_path / "a.jsonl"
    objects[-1]["state"] = "x" * 900_000
    path.write_text("\n".join(map(json.dumps, objects)))
    (deal,), _ = read(path)
    assert deal.payoffs == [64, -64]
    path.write_text(path.read_text().replace("x", "xx"))
    with pytest.raises(InputError, match="is over 1,000,000 characters"):
        read(path)


def test_every_format_gives_the_same_deal(tmp_path, typed):
    wanted, objects = (
        gist(typed(EXAMPLE)[0][0]),
        [dict(zip(ROWS[0], r, strict=True)) for r in ROWS[1:]],
    )
    pl.DataFrame(objects).write_parquet(tmp_path / "a.parquet")
    sparse = [{k: v.split() if k == "cards" else v for k, v in o.items() if v} for o in objects]
    sparse[-1]["cards"] = 64.0
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, sparse)))
    (tmp_path / "a.json").write_text(json.dumps(sparse, indent=1))
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"strings_to_numbers": True}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported on Monday")
        sheet = book.add_worksheet("Log")
        sheet.write(0, 1, "Table 7")
        for number, row in enumerate(ROWS, 2):
            sheet.write_row(number, 1, row)
    text = "Table 7\n\n" + EXAMPLE.upper().replace(",", ";").replace("\n", "\r\n;;;\r\n")
    (tmp_path / "a.txt").write_text(text, encoding="utf-16")
    for name in ("a.parquet", "a.jsonl", "a.json", "a.xlsx", "a.txt"):
        (deal,), refusals = read(tmp_path / name)
        assert gist(deal) == wanted and not refusals, name
    assert read(tmp_path / "a.xlsx")[0][0].moves[0].row == 8


def test_a_mapping_gives_a_servers_headings_and_words(tmp_path, typed):
    (tmp_path / "server.toml").write_text(
        '[columns]\ngame = "Tbl"\nWhat = "event"\n'
        '[events]\ndraw = ["PICK 0", "auto"]\nPICK_1 = "take"\nignore = "chat"\n'
        '[cards]\n9C = "c09"\n"?" = "XX"\n'
    )
    theirs = "game,", "Tbl,", ",event", ",What", "draw,", "Pick 0,XX", "take", "pick_1", "9C", "C09"
    text = EXAMPLE + ",south,chat,well played\n"
    (deal,), refusals = typed(text, *theirs, columns=tmp_path / "server.toml")
    assert gist(deal) == gist(typed(EXAMPLE)[0][0]) and not refusals
    with pytest.raises(InputError, match="no column 'game'"):
        typed(text, *theirs)
    with pytest.raises(InputError, match=r"Neither 'grab' nor 'x' is an event"):
        typed(EXAMPLE, columns={"events": {"grab": "x"}})


@pytest.mark.parametrize(
    "changes",
    [
        ("take,9C", "take,"),
        ("discard,9C", "discard,"),
        ("declare,KD", "declare,"),
        ("declare,KD", "discard,KD\ng1,north,declare,"),
        ("declare,KD", "declare,AS 2S 3S | 4H 5H 7C | JD JC JH | 9H 9D 9S 9C"),
        ("south,deal,", "south,deal,? ? ? ? ? ? ? ? ? ? ? ? ?"),
        ("south,draw,", "South,DRAW_CLOSED,?"),
        ("score,64", "score,64\ng1,south,left,\ng1,south,skip,"),
        ("score,64", "score,-64.0\ng1,north,score,+64"),
    ],
)
def test_other_ways_to_log_the_same_deal(typed, changes):
    assert gist(typed(EXAMPLE, *changes)[0][0]) == gist(typed(EXAMPLE)[0][0])


@pytest.mark.parametrize(
    ("changes", "row", "reason"),
    [
        (("cut,7D", "cut,AS"), 4, "AS is elsewhere already.*decks=2"),
        ((" KD\ng1,south", "\ng1,south"), 2, "13 cards, not 12"),
        (("discard,9C", "discard,JD"), 7, "JD is elsewhere"),
        (("take,9C", "take,4C"), 8, "the open card is 9C"),
        (("north,take", "south,take"), 8, "'north' is to draw"),
        (("north,take", "east,take"), 8, "'east' was not dealt in"),
        (("g1,south,draw,\n", ""), 6, "starts with a draw"),
        (("declare,KD", "declare,QC"), 9, "holds no QC"),
        (("declare,KD", "declare,AS"), 9, "as a win, but .* is not valid"),
        (("declare,KD", "discard,9C"), 9, "just taken.*throw_back=true"),
        (("declare,KD", "discard,KD"), 9, "stops here, with 'south' to move"),
        (("score,64", "score,64\ng1,north,show," + ROWS[1][3]), 11, "holds no KD"),
        (("score,64", "draw,"), 10, "already over"),
        (("score,64", "score,lots"), 10, "a score is a number"),
        (("score,64", f"show,{SOUTH[3:]}"), 10, "12 cards of 13"),
        (("south,draw,", "south,pick,"), 6, "'pick' is no event.*--columns"),
        (("g1,north,take", "g1,,reshuffle,\ng1,north,take"), 8, "still holds 24"),
        (("g1,,cut,7D\n", ""), 2, "cut card"),
        (("g1,south,deal,\n", ""), 2, "2 to 6 players"),
        (("open,4C", "open,4C,5C"), 5, "5 cells under 4"),
    ],
)
def test_an_impossible_game_is_refused_at_its_row_and_the_rest_go_on(typed, changes, row, reason):
    other = EXAMPLE.partition("\n")[2].replace("g1", "g2")
    (deal,), (refusal,) = typed(EXAMPLE.replace(*changes) + other)
    assert deal.game == "g2" and refusal.row == row
    with pytest.raises(InputError, match=reason):
        raise refusal


def test_a_declaration_is_wrong_if_its_cards_or_its_score_say_so(typed):
    bad_finish = "declare,KD", "declare,AS", "south,score,64", "north,score,80"
    unseen = ROWS[1][3], "", "south,score,64", "north,score,-80\ng1,south,score,80"
    for changes in (bad_finish, unseen):
        (deal,), _ = typed(EXAMPLE, *changes)
        assert deal.results[0].status == Status.WRONG_DECLARATION and deal.payoffs == [-80, 80]


def test_unsigned_winnings_of_80_are_told_from_the_penalty(typed):
    def outcome(*changes):
        deals, refusals = typed(EXAMPLE, *changes)
        return deals[0].results[0].won if deals else refusals[0].reason

    alone, unseen = ("south,score,64", "north,score,80"), (ROWS[1][3], "")
    both = "south,score,64", "south,score,80\ng1,north,score,80"
    assert outcome(*alone) is outcome(*both) is outcome(*both, *unseen) is True
    assert outcome(*both, "declare,KD", "declare,AS") is False
    assert outcome("south,score,64", "south,score,0\ng1,north,score,80") is False
    assert "a win or a wrong declaration" in outcome(*alone, *unseen)
    assert "is not valid" in outcome(*unseen, "declare,KD", f"declare,9C {SOUTH[3:]}")


def test_a_loser_who_leaves_after_the_declaration_changes_nothing(typed):
    seats = "g1,south,deal,", "g1,east,deal,\ng1,south,deal,"
    ending = "g1,south,score,64", "g1,south,left,\ng1,south,score,64\ng1,east,score,30"
    (deal,), _ = typed(EXAMPLE, ROWS[1][3], "", *seats, *ending)
    assert deal.payoffs == [94, -30, -64]


def test_a_showdown_of_unknown_hands_goes_by_the_scores(typed):
    for scores in ("-64\ng1,north,score,64", "64\ng1,north,score,0"):
        (deal,), _ = typed(EXAMPLE, "declare", "discard", "64", scores, max_turns=1)
        assert deal.payoffs == [64, -64]


def test_a_score_may_stand_beside_the_last_move(typed):
    text = EXAMPLE.partition("g1,south,draw")[0] + "g1,south,drop,,25"
    assert typed(text, "cards", "cards,points")[0][0].payoffs == [25, -25]


def test_interleaved_games_are_kept_apart(typed):
    lines = [f"{n},{','.join(row[1:])}" for row in ROWS[1:] for n in range(800)]
    deals, refusals = typed("\n".join([",".join(ROWS[0]), *lines]))
    assert [deal.game for deal in deals] == list(map(str, range(800))) and not refusals


def test_a_match_carries_its_standing_and_falls_as_a_whole(typed):
    def match(*numbers):
        rows = [f"{','.join(row)},{n}" for n in numbers for row in ROWS[1:]]
        return "\n".join([",".join(ROWS[0]) + ",deal", *rows])

    deals, _ = typed(match(1, 2, 3), match="pool151")
    assert [deal.standing.scores for deal in deals] == [(0, 0), (0, 64), (0, 128)]
    for text, reason in [(match(1, 2, 3), "already over"), (match(1, 3), "deal 2 is missing")]:
        deals, (refusal,) = typed(text, match="pool101")
        assert not deals and reason in refusal.reason
    assert [deal.standing for deal in typed(match(1, 3))[0]] == [None, None]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_our_games_come_back_from_their_log(tmp_path, suffix):
    rules = {"match": "deals2", "max_turns": 4}
    tournament("mindist", "random", deals=2, players=3, out=tmp_path / "run", **rules)
    write_log(tmp_path / "run", tmp_path / f"log{suffix}")
    logged, refusals = read(tmp_path / f"log{suffix}", **rules)
    assert not refusals and list(map(gist, logged)) == list(map(gist, read(tmp_path / "run")[0]))
    assert len({deal.game for deal in logged}) == 12


def test_a_record_becomes_a_log_but_not_over_itself(tmp_path):
    record = Record.load(SAMPLES / "record-v1-scripted.json")
    write_log(record, tmp_path / "a.csv")
    assert read(tmp_path / "a.csv")[0][0].payoffs == list(record.replay()[-1].result.payoffs)
    with pytest.raises(InputError, match="overwrite an input"):
        write_log(SAMPLES / "record-v1-scripted.json", SAMPLES / "record-v1-scripted.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"PAR1 no", "damaged"), (b"PK\x03\x04 no", "workbook"), (b"a,b\n", "column")],
)
def test_a_file_that_is_no_log_is_refused(tmp_path, content, cause):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "log")
