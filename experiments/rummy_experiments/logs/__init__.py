"""Event logs as files: reading them as servers write them, and writing our own games."""

from rummy_experiments.logs.writing import write_log as write_log
