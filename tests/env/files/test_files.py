import pytest

from rummy_env.checks import require_extra
from rummy_env.errors import InputWarning
from rummy_env.files import (
    atomic_path,
    csv_text,
    read_json,
    read_text,
    read_toml,
    write_atomic,
)
from rummy_experiments.sheets.columns import Columns
from rummy_experiments.sheets.reading import cell_number, read_rows

CLEAN = "hand,wild,note\n4S 5S 6S,7,café\nAH KH,Q,\n"
ROWS = [
    {"hand": "4S 5S 6S", "wild": "7", "note": "café"},
    {"hand": "AH KH", "wild": "Q", "note": ""},
]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        write_atomic(tmp_path / "file", content)
        return tmp_path / "file"

    return save


def rows_of(path):
    return list(read_rows(path, Columns(["hand", "wild"], ["seat", "note"])))


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\n,,\n", ",,\n")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        "sep=:\n" + CLEAN.replace(",", ":"),
        'Hands, wild ones; "March\n\n' + CLEAN,
        "hand\n" + CLEAN,
        CLEAN.replace("hand,wild", " Hand ,WILD"),
        CLEAN.replace("AH", "\ufeffHand,wild,note\nAH"),
        CLEAN.replace("Q,\n", "Q") + "\x1a",
        CLEAN + "# exported today\n",
        CLEAN.replace("\n", ",\n").replace("café,", "café,a remark in the margin"),
    ],
    ids=range(22),
)
def test_a_csv_from_a_spreadsheet_reads_like_a_clean_one(saved, content):
    assert [row.cells for row in rows_of(saved(content))] == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "hand\n4♠ 5♥ 6♦ 7♣ 8♠ 9♥\n",
        "hand,wild\n" + "\x1b[31mAH\x1b[0m,7\n" * 20,
        "hand,wild,name\n" + "AS 2S 3S 4S 5S,7,राहुल 😀\n" * 400,
        "hand\n" + "AS\n" * 400_000 + "é\n",
    ],
    ids=["tiny", "suits", "colours", "names", "late letter"],
)
def test_text_that_is_not_prose_is_decoded_exactly(saved, text, encoding):
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_read_if_it_is_plain_and_otherwise_refused(saved, encoding):
    plain = "hand,wild,name\n" + "AS 2S 3S 4S 5S,7,राहुल 😀\n" * 400
    assert read_text(saved(plain.encode(encoding))) == plain
    with pytest.raises(ValueError, match="in UTF-8"):
        read_text(saved("hand\n4♠ 5♥ 6♦ 7♣ 8♠ 9♥\n".encode(encoding)))


def test_a_tiny_file_of_windows_1252_is_not_taken_for_utf_16(saved):
    with pytest.warns(InputWarning):
        assert read_text(saved("Müller\tJH\n".encode("cp1252"))) == "Müller\tJH\n"


def test_a_late_byte_of_windows_1252_and_a_file_of_only_a_mark_are_read(saved):
    with pytest.warns(InputWarning):
        assert read_text(saved(b"AS\n" * 400_000 + b"\xe9")).endswith("AS\né")
    assert read_text(saved("".encode("utf-16"))) == ""


def test_rows_know_their_line(saved):
    path = saved('Title\nhand,wild\n\n"AS\n2S",7\nKH,8\n')
    assert [row.line for row in rows_of(path)] == [4, 6]


def test_cells_beyond_the_headings_are_a_fault_that_keeps_them(saved):
    [row] = rows_of(saved("hand,wild\n4S,5S,7\n"))
    assert row.line == 2 and row.fault.startswith("3 cells under 2") and row.fault.endswith(": 7")


def test_a_sample_that_ends_in_mid_character_is_still_utf_8(saved, monkeypatch):
    monkeypatch.setattr("rummy_env.files.text_files._SAMPLE_BYTES", 4096)
    for start in range(4):
        text = "x" * start + "4♠5♥ " * 2000
        assert read_text(saved(text.encode())) == text
    with pytest.raises(ValueError, match=r"not all in utf-8.*Save it as UTF-8"):
        read_text(saved(b"AS\n" * 4000 + b"\xe9\n"))


def test_commas_under_a_single_heading_belong_to_the_cell(saved):
    [row] = read_rows(saved("hand\n4S, 5S\n"), Columns(["hand"]))
    assert row.cells == {"hand": "4S, 5S"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("hnad,wild\nAS,7\n", "'hnad'. Did you mean 'hand'"),
        ("hand,wild,seet\nAS,7,1\n", "'seet'. Did you mean 'seat'"),
        ("AS,7\n", "no column 'hand'"),
        ("hand,wild,Wild\n", "two columns for 'wild'"),
        ("hand,wild,seat\nAS,7,1\nhand,seat,wild\n", "line 3: a second header"),
        ('hand,wild\nAS,"7\nKS,8\n', "line 2: a quotation mark is never closed"),
        ("hand,wild\n" + "A" * 200_000, "line 2 is over 100,000"),
        ("hand,wild\n" + "AS,7\n" * 4, "limit is 3"),
        (b"PK\x03\x04\x00\x00", "application/zip"),
        (b"\x1f\x8b\x08\x00", "application/gzip"),
        (bytes(4096), "not a text file"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "not a text file"),
    ],
    ids=range(13),
)
def test_a_bad_csv_is_refused_with_its_cause(saved, monkeypatch, content, cause):
    monkeypatch.setattr("rummy_experiments.sheets.reading.MAX_ROWS", 3)
    with pytest.raises(ValueError, match=cause):
        rows_of(saved(content))


def test_rows_come_before_the_whole_file_is_read(saved):
    rows = read_rows(saved("hand\n" + "AS\n" * 500 + "A" * 200_000), Columns(["hand"]))
    assert next(rows).cells == {"hand": "AS"}


def test_whole_numbers_may_have_a_spreadsheets_zero_but_no_fraction():
    assert cell_number("seat", "2,0") == cell_number("seat", "2.00E+00") == 2
    for text in ("2.5", "1,000", "", "2.5E+00", "1e999"):
        with pytest.raises(ValueError, match="seat must be a whole number"):
            cell_number("seat", text)


def test_a_code_fence_round_a_table_is_ignored(saved):
    assert [row.cells for row in rows_of(saved(f"```csv\n{CLEAN}```\n"))] == ROWS


def test_toml_keys_may_be_in_any_case(saved):
    text = "[Rules]\r\nFirst-Drop = 25.0\r\nDEAL_SHOW = true\r\n"
    assert read_toml(saved(text.encode("utf-16"))) == {
        "rules": {"first_drop": 25, "deal_show": True}
    }


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_toml, "a = 1\nA = 2", "'a' is given twice"),
        (read_toml, 'a = 1\nout = "C:\\Users"\n', "line 2.*single quotes"),
        (read_toml, "a = " + "[" * 5000, "nested too deeply"),
        (read_json, '{"a": 1, "a": 2}', "'a' is given twice"),
        (read_json, "[NaN]", "NaN is not a number"),
        (read_json, "[" * 100_000, "nested too deeply"),
        (lambda path: read_text(path, limit=3), "four", "too large"),
        (read_json, "[" * 700 + "]" * 700, "nested too deeply"),
        (read_toml, "a" + ".a" * 200 + " = 1", "nested too deeply"),
        (read_json, "[1e999]", "1e999 is not a number"),
        (read_text, "AS".encode("utf-16") + b"K", "truncated"),
        (read_toml, "a = 1\nmatch = “pool101”", "line 2.*The line is"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(saved, reader, text, cause):
    with pytest.raises(ValueError, match=cause):
        reader(saved(text))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(ValueError, match=r"Cannot read .*absent"):
        read_text(tmp_path / "absent")
    with pytest.raises(ValueError, match="it is a folder"):
        write_atomic(tmp_path, "text")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(saved, tmp_path):
    path = saved("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_a_formula_is_written_as_text():
    assert [csv_text(text) for text in ("=1+1", " @x", "bot")] == ["'=1+1", "' @x", "bot"]


def test_a_missing_extra_gets_its_install_command():
    with pytest.raises(ImportError, match=r'pip install ".\[train\]"'):
        require_extra("a_module_that_is_absent", "train")
