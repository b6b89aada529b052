"""Checks on what users give us. Each raises an error that names the cause."""

from rummy_env.checks.arguments import (
    MissingExtraError,
    as_array,
    flag,
    known_keys,
    one_of,
    require_extra,
    warn_of_unknown,
    whole_number,
    whole_numbers,
)
from rummy_env.checks.schemas import Positive, between, check_version, typed, typed_fields

__all__ = [
    "MissingExtraError",
    "Positive",
    "as_array",
    "between",
    "check_version",
    "flag",
    "known_keys",
    "one_of",
    "require_extra",
    "typed",
    "typed_fields",
    "warn_of_unknown",
    "whole_number",
    "whole_numbers",
]
