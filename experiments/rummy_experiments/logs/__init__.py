"""Event logs as files: reading them as servers write them, and writing our own games."""

from rummy_experiments.logs.sources import read_log
from rummy_experiments.logs.writing import write_log

__all__ = ["read_log", "write_log"]
