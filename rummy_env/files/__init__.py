"""Reading files as people save them, and writing them whole or not at all."""

from rummy_env.files.reading import (
    field_name,
    parse_json,
    read_json,
    read_text,
    read_toml,
    user_path,
)
from rummy_env.files.user_text import csv_text, printable, quote, suggest
from rummy_env.files.writing import atomic_path, check_results, check_writable, write_atomic

__all__ = [
    "atomic_path",
    "check_results",
    "check_writable",
    "csv_text",
    "field_name",
    "parse_json",
    "printable",
    "quote",
    "read_json",
    "read_text",
    "read_toml",
    "suggest",
    "user_path",
    "write_atomic",
]
