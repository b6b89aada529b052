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
from rummy_env.checks.versions import check_version

__all__ = [
    "MissingExtraError",
    "as_array",
    "check_version",
    "flag",
    "known_keys",
    "one_of",
    "require_extra",
    "warn_of_unknown",
    "whole_number",
    "whole_numbers",
]
