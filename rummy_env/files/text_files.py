"""Text, JSON and TOML files, in whatever encoding an editor or a spreadsheet left them."""

import codecs
import io
import json
import math
import os
import re
import tomllib
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from charset_normalizer import from_bytes

from rummy_env.errors import InputError, InputWarning
from rummy_env.files.user_text import printable, quote

MAX_FILE_CHARACTERS = 64_000_000
MAX_TOML_CHARACTERS = 1_000_000
MAX_DEPTH = 100

_SAMPLE_BYTES = 2**20
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_NOT_TEXT = (
    (b"PK\x03\x04", "a workbook or a zip file; save it as CSV or plain text"),
    (b"\xd0\xcf\x11\xe0", "a workbook; save it as CSV or plain text"),
    (b"\x1f\x8b", "compressed; unpack it first"),
    (b"PAR1\x15", "a Parquet file, not text"),
)
_CODE_FENCE = re.compile(r"\A\s*```\w*[ \t]*(\n.*\n)```\s*\Z", re.DOTALL)
_TOML_BOOLEAN = re.compile(r"^([^=\n#]+=[ \t]*)(true|false)\b", re.IGNORECASE | re.MULTILINE)
_WORD_PROCESSOR_MARKS = str.maketrans("“”‘’\u00a0", "\"\"'' ")


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. That of an unknown user stays, as in a shell, where `Path` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _encoding_of(sample: bytes, path: object) -> str:
    for mark, what in _NOT_TEXT:
        if sample.startswith(mark):
            raise InputError(f"{printable(path)} is {what}.")
    # The detector is made for prose. Given the choice, it takes some tables of cards in UTF-8 for
    # UTF-16, and with its usual `threshold` it refuses others as noise.
    if b"\0" not in sample[:512] and not sample.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return "utf-8-sig"
    whole_units = sample[: len(sample) // 2 * 2]
    matches = from_bytes(whole_units, cp_isolation=_WIDE_ENCODINGS, threshold=math.inf)
    # Not `best()`, which gets the byte order wrong where suit symbols outnumber letters.
    match = max(matches, key=lambda each: len(str(each).encode("ascii", "ignore")), default=None)
    if match is None or "\0" in str(match)[:256]:
        raise InputError(f"{printable(path)} is not a text file, or it is damaged.")
    return match.encoding.replace("_", "-")


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Only the bytes that are not UTF-8, so that one of them cannot garble the rest."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    warnings.warn(
        "A file is not all UTF-8, so its other bytes are read as Windows-1252. "
        "If letters come out wrong, save it as UTF-8.",
        InputWarning,
        stacklevel=1,
    )
    return stray.decode("cp1252", errors="backslashreplace"), error.end


codecs.register_error("rummy-windows-1252", _as_windows_1252)


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Open a user's file, with every line end read as `\\n`."""
    try:
        with io.BufferedReader(io.FileIO(os.fspath(path)), _SAMPLE_BYTES) as raw:
            encoding = _encoding_of(raw.peek(), path)
            errors = "rummy-windows-1252" if encoding == "utf-8-sig" else "strict"
            with io.TextIOWrapper(raw, encoding, errors) as text:
                yield text
    except UnicodeDecodeError as error:
        raise InputError(
            f"{printable(path)} is damaged {error.encoding}: {error.reason}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {printable(path)}: {error.strerror}.") from error


def _unmarked(text: str) -> str:
    """Without the byte-order marks of files joined end to end, or the Ctrl-Z of old tools."""
    return text.replace("\ufeff", "").removesuffix("\x1a")


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_CHARACTERS) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, up to `limit` characters."""
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"{printable(path)} is too large: the limit is {limit:,} characters.")
    return _unmarked(text)


def read_lines(path: str | os.PathLike[str], limit: int) -> Iterator[str]:
    """The lines of a file of any size, one at a time, each of up to `limit` characters."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(limit + 1), ""), 1):
            if len(line) > limit:
                raise InputError(f"{printable(path)}: line {number} is over {limit:,} characters.")
            yield _unmarked(line)


def field_name(text: str) -> str:
    """A heading or key in its plain form: `First Drop` and `first-drop` are `first_drop`."""
    plain = unicodedata.normalize("NFKC", text).lower()
    visible = "".join(char for char in plain if unicodedata.category(char) != "Cf")
    return "_".join(re.sub(r"[-_]", " ", visible).strip("'\"*:# \t\n").split())


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise InputError(f"{quote(key)} is given twice")
        fields[key] = value
    return fields


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise InputError(f"{text:.30} is not a number that can be held")
    return number


def _shallow(value: Any) -> Any:
    """The value, unless it is so deep that copying or writing it could overflow the stack."""
    level = [value]
    for _ in range(MAX_DEPTH):
        inner = (
            each.values() if isinstance(each, dict) else each
            for each in level
            if isinstance(each, dict | list)
        )
        if not (level := [item for items in inner for item in items]):
            return value
    raise RecursionError


def parse_json(text: str, source: object = "The text") -> Any:
    """Parse JSON, refusing repeated keys, NaN and infinity. Errors begin with `source`."""
    try:
        value = json.loads(
            text.removeprefix("\ufeff"),
            object_pairs_hook=_without_repeats,
            parse_constant=_finite,
            parse_float=_finite,
        )
        return _shallow(value) if text.count("[") + text.count("{") >= MAX_DEPTH else value
    except RecursionError:
        raise InputError(
            f"{printable(source)} is nested too deeply: the limit is {MAX_DEPTH}."
        ) from None
    except ValueError as error:
        raise InputError(f"{printable(source)} is not valid JSON: {error}.") from None


def _unfenced(text: str) -> str:
    """The text without the code fence that comes with it when it is copied from Markdown."""
    fenced = _CODE_FENCE.match(text)
    return fenced[1] if fenced else text


def read_json(path: str | os.PathLike[str], limit: int = MAX_FILE_CHARACTERS) -> Any:
    """The value in a JSON file."""
    return parse_json(_unfenced(read_text(path, limit)), path)


def plain_values(value: Any) -> Any:
    """The same value with, at every depth, keys passed through `field_name` and 2.0 as 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, dict):
        return _without_repeats([(field_name(str(k)), plain_values(v)) for k, v in value.items()])
    if isinstance(value, list):
        return [plain_values(item) for item in value]
    return value


def _parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        # Only a file that is not TOML as it stands is mended, so no valid text changes.
        text = text.translate(_WORD_PROCESSOR_MARKS)
        return tomllib.loads(_TOML_BOOLEAN.sub(lambda match: match[1] + match[2].lower(), text))


def _failing_line(text: str, error: ValueError) -> str:
    place = re.search(r"at line (\d+)", str(error))
    if place is None:
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    hint = " Put a Windows path in 'single quotes'." if "\\" in line else ""
    return f" The line is {quote(line)}.{hint}"


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The table in a TOML file, with its keys, at every depth, as `field_name` gives them."""
    text = _unfenced(read_text(path, MAX_TOML_CHARACTERS))
    try:
        table: dict[str, Any] = plain_values(_shallow(_parse_toml(text)))
    except RecursionError:
        raise InputError(f"{printable(path)} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(
            f"{printable(path)} is not valid TOML: {printable(error)}.{_failing_line(text, error)}"
        ) from None
    return table
