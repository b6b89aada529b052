"""Reading files as people save them, and writing them whole or not at all."""

from rummy_env.files.reading import (
    field_name,
    open_text,
    parse_json,
    plain_values,
    read_json,
    read_text,
    read_toml,
    unmarked,
    user_path,
)
from rummy_env.files.user_text import csv_text, nearest, printable, quote, suggest
from rummy_env.files.writing import atomic_path, check_results, check_writable, write_atomic

__all__ = [
    "atomic_path",
    "check_results",
    "check_writable",
    "csv_text",
    "field_name",
    "nearest",
    "open_text",
    "parse_json",
    "plain_values",
    "printable",
    "quote",
    "read_json",
    "read_text",
    "read_toml",
    "suggest",
    "unmarked",
    "user_path",
    "write_atomic",
]
