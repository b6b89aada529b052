"""Reading files as people save them, and writing them whole or not at all."""

from rummy_env.files.reading import (
    field_name,
    open_text,
    parse_json,
    plain_values,
    read_json,
    read_lines,
    read_text,
    read_toml,
    user_path,
)
from rummy_env.files.user_text import csv_text, errors_from, nearest, printable, quote, suggest
from rummy_env.files.writing import atomic_path, check_results, check_writable, write_atomic
from rummy_env.old_paths import serve_old_paths

__all__ = [
    "CsvRow",
    "atomic_path",
    "check_results",
    "check_writable",
    "csv_text",
    "errors_from",
    "field_name",
    "nearest",
    "open_text",
    "parse_json",
    "plain_values",
    "printable",
    "quote",
    "read_csv",
    "read_json",
    "read_lines",
    "read_text",
    "read_toml",
    "suggest",
    "user_path",
    "write_atomic",
]

serve_old_paths(__name__)  # `read_csv` and `CsvRow`
