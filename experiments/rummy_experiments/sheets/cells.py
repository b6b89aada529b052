"""A cell of any format as text, and the values inside a cell that holds JSON."""

import functools
import json
import math
from collections.abc import Sequence
from typing import Any

from rummy_env import InputError
from rummy_env.files import field_name, parse_json


@functools.lru_cache(maxsize=4096)
def squashed(text: str) -> str:
    """`Num Players`, `num_players` and `numPlayers` are one name."""
    return field_name(text).replace("_", "")


def cell_text(value: Any) -> str:
    """An object becomes JSON. A list of lists is divided by bars, as groups of cards are."""
    if isinstance(value, str):
        return value.strip()
    if _holds_object(value):
        return json.dumps(value, default=cell_text)
    if isinstance(value, list):
        is_nested = any(isinstance(item, list) for item in value)
        return (" | " if is_nested else " ").join(cell_text(item) or "?" for item in value)
    if isinstance(value, float) and (math.isnan(value) or value.is_integer()):
        return "" if math.isnan(value) else str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    return "" if value is None else str(value)


def _holds_object(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and any(map(_holds_object, value)))


@functools.lru_cache(maxsize=16)
def cell_json(text: str) -> Any:
    return parse_json(text, "a cell")


def inner_text(text: str, keys: Sequence[str]) -> str:
    """What the JSON in a cell has under these keys, or nothing."""
    if not text.startswith(("{", "[")):
        return cell_text(_inner(text.split(), keys)) if keys[0].isdecimal() else ""
    try:
        return cell_text(_inner(cell_json(text), keys))
    except InputError as error:
        raise InputError(f"{error} Its keys and texts need double quotation marks.") from None


def _inner(value: Any, keys: Sequence[str]) -> Any:
    """In a list, a number picks an item, and another key is looked up in every item."""
    if not keys:
        return value
    if isinstance(value, str) and value.startswith(("{", "[")):  # JSON that was encoded twice
        value = cell_json(value)
    if isinstance(value, list) and not keys[0].isdecimal():
        return [_inner(item, keys) for item in value]
    if not isinstance(value, dict | list):
        return None
    items = value.items() if isinstance(value, dict) else enumerate(value)
    by_name = {squashed(str(name)): item for name, item in items}
    return _inner(by_name.get(squashed(keys[0])), keys[1:])
