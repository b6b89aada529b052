"""Showing text that users wrote, so that it stays text."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rummy_env.errors import InputError

QUOTE_LENGTH = 60


def printable(text: object) -> str:
    """The text on one line, with control codes spelled out so that no terminal obeys them."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text)
    )


def quote(value: object) -> str:
    """A value as an error message shows it: printable, cut short, and in quotes if it is text."""
    text = value if isinstance(value, str) else repr(value)
    shown = printable(text[:QUOTE_LENGTH]) + ("…" if len(text) > QUOTE_LENGTH else "")
    return f"'{shown}'" if isinstance(value, str) else shown


@contextmanager
def errors_from(source: object) -> Iterator[None]:
    """Begin any `InputError` from the block with the file or the line that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{printable(source)}: {error}") from None


def nearest(name: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name most like `name`, whatever their letter case, if any is like it."""
    by_lower = {candidate.lower(): candidate for candidate in known}
    matches = difflib.get_close_matches(str(name)[:200].lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[matches[0]] if matches else None


def suggest(name: object, known: Iterable[str]) -> str:
    """` Did you mean 'x'?` for the nearest known name, or nothing if none is near."""
    match = nearest(name, known)
    return "" if match is None else f" Did you mean {quote(match)}?"


def csv_text(text: str) -> str:
    """A text cell that a spreadsheet will not run as a formula."""
    is_formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if is_formula else text
