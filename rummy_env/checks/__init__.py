"""Checks on what users give us. Each raises an error that names the cause."""

from rummy_env.checks.arguments import (
    as_array,
    flag,
    known_keys,
    one_of,
    warn_of_unknown,
    whole_number,
    whole_numbers,
)
from rummy_env.checks.extras import MissingExtraError, require_extra
from rummy_env.checks.schemas import Positive, between, typed, typed_fields
from rummy_env.checks.versions import check_version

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
