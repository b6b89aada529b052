"""Reading files as people save them, and writing them whole or not at all."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_env.files.atomic import FORMATS, atomic_path, check_results, check_writable, write_atomic
from rummy_env.files.text_files import (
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
