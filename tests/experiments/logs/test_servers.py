"""Logs in the shapes that servers give them: each must read as the same games in our own layout."""

import datetime
import json
import random
import re
import sqlite3

import polars as pl
import pytest
import xlsxwriter

from rummy_env import InputError, Status
from rummy_experiments import tournament, write_log
from rummy_experiments.logs import by_game
from rummy_experiments.logs.sources import open_source
from support import ROOT
from support.server import EXAMPLE

START = datetime.datetime(2030, 1, 12, 23, 55)
POOL = {"match": "pool101"}
SUITS = dict(zip("SHDC", ("spades", "hearts", "diamonds", "clubs"), strict=True))


def read(path, columns=None, **rules):
    with open_source(path, rules or None, None, columns) as log:
        found = [log.check(game) for block in range(log.blocks) for game in log.games(block)]
    assert not (refusals := [each for game in found for each in game.refusals]), refusals[0]
    return [deal for game in found for deal in game.deals]


def gist(deals):
    """By name, since the rows' order may number the seats otherwise."""
    return sorted(
        (
            [(deal.names[move.seat], *move[2:]) for move in deal.moves],
            sorted(zip(deal.names, deal.hands, deal.payoffs, strict=True)),
            deal.standing and sorted(zip(deal.names, deal.standing.scores, strict=True)),
        )
        for deal in deals
    )


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """By kind of game: its rules, its rows, and their gist."""
    found = {}
    for kind, rules in {"single": {}, "pool": POOL}.items():
        folder = tmp_path_factory.mktemp(kind)
        agents = "mindist:label=c", "minscore:label=b", "expert:label=a"
        tournament(
            *agents, lineups=[["c", "b", "a"]], deals=1, players=3, out=folder / "run", **rules
        )
        write_log(folder / "run", folder / "log.csv")
        rows = pl.read_csv(folder / "log.csv", infer_schema=False).fill_null("").to_dicts()
        found[kind] = rules, rows, gist(read(folder / "log.csv", **rules))
    return found


def timed(rows, style=lambda time: time.isoformat()):
    step = datetime.timedelta(seconds=3)
    return [row | {"created_at": style(START + at * step)} for at, row in enumerate(rows)]


def deals_newest_first(rows):
    return sorted(rows, key=lambda row: -int(row.get("deal", 0)))


def with_both_ids(rows, name):
    def ids(row):
        return {"match_id": row["game"], "game_id": name(row["game"], row.get("deal", "1"))}

    return [ids(row) | {k: v for k, v in row.items() if k not in ("game", "deal")} for row in rows]


def id_once(rows):
    pairs = zip([{"game": None}, *rows], rows, strict=False)
    return [row | {"game": row["game"] * (row["game"] != above["game"])} for above, row in pairs]


def shuffled(rows):
    return random.Random(0).sample(rows, len(rows))


ORDERS = {
    "newest first": lambda rows: rows[::-1],
    "newest first, timed": lambda rows: timed(rows)[::-1],
    "by player": lambda rows: sorted(timed(rows), key=lambda row: row["player"]),
    "by player, dealt at one time": lambda rows: sorted(
        (
            row | {"created_at": above["created_at"]} if row["event"] == "deal" else row
            for at, row in enumerate(timed(rows))
            for above in [next(r for r in timed(rows)[at:] if r["event"] != "deal")]
        ),
        key=lambda row: row["player"] or "z",
    ),
    "by sequence": lambda rows: shuffled([r | {"seq": at} for at, r in enumerate(rows)]),
    "by day and month": lambda rows: shuffled(timed(rows, lambda t: f"{t:%d/%m/%Y %I:%M:%S %p}")),
    "a coarse clock": lambda rows: timed(rows, lambda time: f"{time:%Y-%m-%d %H:%M}"),
    "thinking time": lambda rows: [row | {"time": at * 7 % 5} for at, row in enumerate(rows)],
    "deals newest first": deals_newest_first,
    "serial ids": lambda rows: with_both_ids(
        deals_newest_first(rows), lambda g, d: f"G{g}{int(d) + 95:03}"
    ),
    "random ids": lambda rows: with_both_ids(
        deals_newest_first(timed(rows)), lambda *ids: f"{random.Random(str(ids)).random()}x"
    ),
    "id on the first row": id_once,
    "joined exports": lambda rows: rows + rows,
    "a cut export, then a whole one": lambda rows: rows[:20] + rows,
    "a whole export, then its end": lambda rows: rows + rows[-9:],
    "overlapping exports, timed": lambda rows: timed(rows)[:30] + timed(rows)[12:],
}


@pytest.mark.parametrize("kind", ["single", "pool"])
@pytest.mark.parametrize("order", ORDERS)
def test_rows_in_another_order_are_the_same_games(logs, tmp_path, kind, order):
    rules, rows, wanted = logs[kind]
    pl.DataFrame(ORDERS[order](rows)).write_csv(tmp_path / "log.csv")
    assert gist(read(tmp_path / "log.csv", **rules)) == wanted


def test_rows_out_of_order_without_a_time_are_refused_for_that(logs, tmp_path):
    pl.DataFrame(logs["single"][1]).sort("player", maintain_order=True).write_csv(
        tmp_path / "log.csv"
    )
    with pytest.raises(AssertionError, match="order of play"):
        read(tmp_path / "log.csv")


def as_objects(row, card):
    if row["event"] == "score":
        return row | {"cards": None, "points": int(row["cards"])}
    return row | {
        "cards": [card(name[:-1], name[-1]) for name in row["cards"].split()],
        "points": None,
    }


def number(rank):
    return ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"].index(rank)


CARDS = {
    "letters": (
        lambda r, s: {"rank": r, "suit": s} if s != "K" else {"rank": "JOKER", "suit": None},
        None,
    ),
    "words": (
        lambda r, s: (
            {"Value": number(r) + 1, "Suit": SUITS.get(s), "isJoker": False}
            if s != "K"
            else {"Value": None, "Suit": None, "isJoker": True}
        ),
        None,
    ),
    "own keys": (
        lambda r, s: {"v": number(r), "s": "CDHS".index(s)} if s != "K" else {"v": 99, "s": 9},
        {
            "cards": {
                "rank": "v",
                "suit": "s",
                "ranks": [*range(13)],
                "suits": [3, 2, 1, 0],
                "JK": 99,
            }
        },
    ),
    "a code": (lambda r, s: {"id": 7, "code": r + s}, {"columns": {"cards": "cards.code"}}),
}


@pytest.mark.parametrize("form", ["jsonl", "parquet", "csv"])
@pytest.mark.parametrize("style", CARDS)
def test_cards_may_be_objects(logs, tmp_path, style, form):
    _, rows, wanted = logs["single"]
    (card, mapping), path = CARDS[style], tmp_path / "log"
    rows = [as_objects(row, card) for row in rows]
    if form == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    elif form == "parquet":
        pl.DataFrame(rows, infer_schema_length=None).write_parquet(path)
    else:
        pl.DataFrame(
            [r | {"cards": json.dumps(r["cards"])} for r in rows], infer_schema_length=None
        ).write_csv(path)
    assert gist(read(path, mapping)) == wanted


def example_rows():
    return pl.read_csv(EXAMPLE.encode(), infer_schema=False).fill_null("").to_dicts()


@pytest.fixture
def same_as_example(tmp_path):
    (tmp_path / "plain.csv").write_text(EXAMPLE)
    return lambda *given: gist(read(*given)) == gist(read(tmp_path / "plain.csv"))


def test_a_mapping_reads_inside_a_cell_and_under_several_headings(tmp_path, same_as_example):
    def inside(row):
        cards = row.pop("cards")
        is_hand = row["event"] == "deal"
        return {
            "game": "g1",
            "data": row | {"hand": cards * is_hand, "card": cards * (not is_hand)},
        }

    rows = list(map(inside, example_rows()))
    paths = {"player": "data.player", "event": "Data.Event", "cards": ["data.hand", "data.card"]}
    pl.DataFrame(rows).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame(rows).with_columns(pl.col("data").struct.json_encode()).write_csv(
        tmp_path / "a.csv"
    )
    assert same_as_example(tmp_path / "a.parquet", {"columns": paths})
    assert same_as_example(tmp_path / "a.csv", {"columns": paths})
    with pytest.raises(InputError, match=r"no column 'data\.kind', which you gave for 'event'"):
        read(tmp_path / "a.csv", {"columns": paths | {"event": "data.kind"}})


def test_a_second_field_tells_events_apart_and_an_ambiguous_word_is_refused(
    tmp_path, same_as_example
):
    def with_piles(word, **piles):
        rows = [
            r | ({"event": word} if r["event"] in piles else {}) | {"whence": piles.get(r["event"])}
            for r in example_rows()
        ]
        return pl.DataFrame(rows)

    with_piles("GOT", draw=0, take=1).write_csv(tmp_path / "a.csv")
    assert same_as_example(
        tmp_path / "a.csv", {"detail": "whence", "events": {"draw": "GOT 0", "take": "got 1"}}
    )
    with pytest.raises(InputError, match=r"'got' is both draw and take.*detail"):
        read(tmp_path / "a.csv", {"events": {"draw": "GOT", "take": "got"}})
    with_piles("draw", draw="stock", take="discard").rename({"whence": "source"}).write_csv(
        tmp_path / "b.csv"
    )
    assert same_as_example(tmp_path / "b.csv")


def test_the_manuals_server_is_the_manuals_example(tmp_path, same_as_example):
    page = (ROOT / "docs/logs.md").read_text()
    for name, language in {"log.jsonl": "json", "server.toml": "toml"}.items():
        (tmp_path / name).write_text(re.search(f"```{language}\n(.*?)```", page, re.S)[1])
    assert same_as_example(tmp_path / "log.jsonl", tmp_path / "server.toml")


def typed(tmp_path, *moves):
    opening = EXAMPLE.partition("g1,south,draw")[0]
    (tmp_path / "log.csv").write_text(opening + "".join(f"g1,{move}\n" for move in moves))
    return read(tmp_path / "log.csv")[0]


SOUTH = [("south,draw,", f"south,discard,{card}") for card in ("2C", "3C", "5C")]


@pytest.mark.parametrize(
    ("moves", "by_server"),
    [
        ((*SOUTH[0], "north,skip,", "north,drop,"), True),
        ((*SOUTH[0], "north,auto_drop,"), True),
        ((*SOUTH[0], "north,skip,", *SOUTH[1], "north,skip,", *SOUTH[2], "north,drop,"), True),
        ((*SOUTH[0], "north,draw,KC", "north,skip,", "north,drop,"), True),
        ((*SOUTH[0], "north,skip,", "north,discard,KD", "north,drop,"), True),
        ((*SOUTH[0], "north,skip,", *SOUTH[1], "north,drop,"), False),
        ((*SOUTH[0], "north,drop,"), False),
    ],
)
def test_the_drop_of_an_absent_player_is_the_servers(tmp_path, moves, by_server):
    assert typed(tmp_path, *moves).moves[-1][2:5] == ("drop", -1, by_server)


@pytest.mark.parametrize("turn", [("north,skip,", "north,discard,KD"), ("north,auto_discard,KD",)])
def test_a_timeouts_discard_implies_a_draw(tmp_path, turn):
    deal = typed(tmp_path, *SOUTH[0], *turn, "south,drop,")
    assert [move[2:5] for move in deal.moves[2:4]] == [("draw", -1, True), ("discard", 38, True)]
    assert deal.missed_turns(0) == 1


def test_the_log_says_which_drop_follows_a_missed_turn(tmp_path):
    for word, status, price in (
        ("drop", Status.FIRST_DROP, 20),
        ("middle_drop", Status.MIDDLE_DROP, 40),
    ):
        deal = typed(tmp_path, *SOUTH[0], "north,skip,", *SOUTH[1], f"north,{word},")
        assert (deal.results[0].status, deal.payoffs) == (status, [-price, price])


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_our_log_keeps_a_name_like_a_formula_in_a_folder_like_a_pattern(tmp_path, suffix):
    tournament("mindist:label=@bob", "minscore:label=-x", deals=1, out=tmp_path / "run[1]")
    write_log(tmp_path / "run[1]", tmp_path / f"run[1]/log{suffix}")
    assert set(read(tmp_path / f"run[1]/log{suffix}")[0].names) == {"@bob", "-x"}


def test_data_that_is_not_used_is_not_read(tmp_path, same_as_example):
    far = pl.lit(2**31 - 1).cast(pl.Date)
    pl.DataFrame(example_rows()).with_columns(expires=far, time=far).write_parquet(
        tmp_path / "a.parquet"
    )
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        notes, sheet = book.add_worksheet("Notes"), book.add_worksheet("Log")
        notes.write("A1", "Exported on Monday")
        notes.write("XFD1048576", "stray")
        for at, line in enumerate(EXAMPLE.splitlines()):
            sheet.write_row(at, 0, line.split(","))
    assert same_as_example(tmp_path / "a.parquet") and same_as_example(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("title\n" * 120 + EXAMPLE, "within its first 100 lines"),
        ('{"game": ' + "[" * 200 + "]" * 200 + "}", "line 1: .*nested too deeply"),
        (
            EXAMPLE.replace("game,", "tbl,"),
            r'game = "HEADING" under \[columns\] in a file for --columns',
        ),
    ],
)
def test_a_file_that_cannot_be_read_names_the_true_cause(tmp_path, text, cause):
    (tmp_path / "log").write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "log")


def test_a_full_temporary_folder_is_named(logs, tmp_path, monkeypatch):
    def cramped(path, connect=sqlite3.connect):
        store = connect(path)
        store.execute("pragma max_page_count = 2")
        return store

    monkeypatch.setattr(by_game.sqlite3, "connect", cramped)
    pl.DataFrame(logs["pool"][1]).write_csv(tmp_path / "log.csv")
    with pytest.raises(OSError, match=r"full.*TMPDIR"):
        read(tmp_path / "log.csv")
