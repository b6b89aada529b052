"""Advice on the moves of one position, and an audit of a file of logged drops."""

# ruff: noqa: F401
# mypy: implicit-reexport
from rummy_experiments.advice.adviser import advise
from rummy_experiments.advice.answer import Advice
from rummy_experiments.advice.report import advice_text
