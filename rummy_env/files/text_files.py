"""Text, JSON and TOML files, in whatever encoding an editor or a spreadsheet left them."""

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

from rummy_env.errors import InputError, InputWarning
from rummy_env.files.user_text import printable, quote

MAX_FILE_CHARACTERS = 64_000_000
MAX_TOML_CHARACTERS = 1_000_000
MAX_DEPTH = 100

_SAMPLE_BYTES = 2**22
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. That of an unknown user stays, as in a shell, where `Path` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _encoding_of(sample: bytes, path: object) -> str:
    import chardet  # slow to import, and workers read no text

    found = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, compat_names=False, include_encodings=_ENCODINGS
    )
    if found["encoding"] is None and b"\0" in sample:
        raise InputError(
            f"{printable(path)} is not a text file (its type is {found['mime_type']}). "
            "Save it as plain text or CSV, in UTF-8."
        )
    if found["encoding"] == "cp1252":
        note = f"{printable(path)} is not UTF-8, so it is read as Windows-1252."
        warnings.warn(note, InputWarning, stacklevel=2)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


@contextmanager
def open_text(path: str | os.PathLike[str], encoding: str | None = None) -> Iterator[TextIO]:
    """Open a user's file, with every line end read as `\\n`."""
    try:
        with (
            io.BufferedReader(io.FileIO(os.fspath(path)), _SAMPLE_BYTES) as raw,
            io.TextIOWrapper(raw, encoding or _encoding_of(raw.peek(), path)) as text,
        ):
            yield text
    except UnicodeDecodeError as error:
        raise InputError(
            f"{printable(path)} is not all in {error.encoding} ({error.reason}). Save it as UTF-8."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {printable(path)}: {error.strerror}.") from error


def _unmarked(text: str) -> str:
    """Without the byte-order marks of files joined end to end, or the Ctrl-Z of old tools."""
    return text.replace("\ufeff", "").removesuffix("\x1a")


def read_text(
    path: str | os.PathLike[str], limit: int = MAX_FILE_CHARACTERS, encoding: str | None = None
) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, up to `limit` characters."""
    with open_text(path, encoding) as file:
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


@contextmanager
def _parsing(text: str, source: object, language: str) -> Iterator[None]:
    """Turn a parser's error into ours, and quote the line that TOML's parser names."""
    try:
        yield
    except RecursionError:
        limit = f"the limit is {MAX_DEPTH}"
        raise InputError(f"{printable(source)} is nested too deeply: {limit}.") from None
    except ValueError as error:
        message = f"{printable(source)} is not valid {language}: {printable(error)}."
        if place := re.search(r"\(at line (\d+), column \d+\)$", str(error)):
            line = text.split("\n")[int(place[1]) - 1]
            hint = " Put a Windows path in 'single quotes'." if "\\" in line else ""
            message += f" The line is {quote(line)}.{hint}"
        raise InputError(message) from None


def parse_json(text: str, source: object = "The text") -> Any:
    """Parse JSON, refusing repeated keys, NaN and infinity. Errors begin with `source`."""
    with _parsing(text, source, "JSON"):
        value = json.loads(
            text.removeprefix("\ufeff"),
            object_pairs_hook=_without_repeats,
            parse_constant=_finite,
            parse_float=_finite,
        )
        return _shallow(value) if text.count("[") + text.count("{") >= MAX_DEPTH else value


def read_json(path: str | os.PathLike[str], encoding: str | None = None) -> Any:
    """The value in a JSON file. Give the encoding of one that we wrote: detecting it is slow."""
    return parse_json(read_text(path, encoding=encoding), path)


def plain_values(value: Any) -> Any:
    """The same value with, at every depth, keys passed through `field_name` and 2.0 as 2."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, dict):
        return _without_repeats([(field_name(str(k)), plain_values(v)) for k, v in value.items()])
    if isinstance(value, list):
        return [plain_values(item) for item in value]
    return value


def read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The table in a TOML file, with its keys, at every depth, as `field_name` gives them."""
    text = read_text(path, MAX_TOML_CHARACTERS)
    with _parsing(text, path, "TOML"):
        return dict(plain_values(_shallow(tomllib.loads(text))))
