import pytest

from rummy_env.files import CsvRow, read_csv


def rows_of(folder, text, *columns, **options):
    (folder / "hands.csv").write_text(text)
    return list(read_csv(folder / "hands.csv", *columns, **options))


def test_every_named_column_comes_back_under_its_plain_name(tmp_path):
    text = "March\nMy Cards;Wild;Player-Name;\n\nAS 2S; 7 ;north;x\n"
    assert rows_of(tmp_path, text, ["hand", "wild"], aliases={"my_cards": "hand"}) == [
        CsvRow(4, {"hand": "AS 2S", "wild": "7", "player_name": "north"})
    ]


def test_only_the_callers_aliases_count(tmp_path):
    [row] = rows_of(tmp_path, "hand,cut\nAS,7\n", ["hand"], ["wild"])
    assert row.cells == {"hand": "AS", "cut": "7"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hand,seat\nAS,1,2\n", "line 2: 3 cells under 2"),
        ("hand,seet\nAS,1\n", "Did you mean 'seat'"),
        ("hand,cards\nAS,KS\n", "two columns for 'hand'"),
        ("hand\n" + "AS\n" * 3, "limit is 2"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        rows_of(tmp_path, text, ["hand"], ["seat"], aliases={"cards": "hand"}, max_rows=2)


def test_a_cell_is_read_as_a_whole_number():
    assert CsvRow(1, {"seat": "2,0"}).whole_number("seat") == 2
    assert CsvRow(1, {"seat": ""}).whole_number("seat", 0) == 0
    with pytest.raises(ValueError, match="seat must be a whole number"):
        CsvRow(1, {"seat": ""}).whole_number("seat")
