"""13-card Indian Rummy: an exact solver, a batched engine and a PettingZoo environment."""

import os

import pettingzoo

from rummy_env import layout
from rummy_env.aec import env
from rummy_env.analysis import analyze
from rummy_env.cards import (
    DECLARE,
    DRAW_CLOSED,
    DROP,
    TAKE_OPEN,
    card_points,
    format_cards,
    is_joker,
)
from rummy_env.engine.standing import Standing
from rummy_env.engine.state import Ending, Phase, Status
from rummy_env.errors import InputError
from rummy_env.observation.snapshot import DealResult
from rummy_env.observation.validate import add_hints
from rummy_env.record import Record
from rummy_env.render import html as _html  # noqa: F401  (it draws our types in notebooks)
from rummy_env.rules import Rules
from rummy_env.tables import Tables, Turn
from rummy_env.text.typed_cards import parse_cards
from rummy_env.view import View

__version__ = "0.2.0"

__all__ = [
    "DECLARE",
    "DRAW_CLOSED",
    "DROP",
    "TAKE_OPEN",
    "DealResult",
    "Ending",
    "InputError",
    "Phase",
    "Record",
    "Rules",
    "Standing",
    "Status",
    "Tables",
    "Turn",
    "View",
    "add_hints",
    "analyze",
    "card_points",
    "env",
    "format_cards",
    "is_joker",
    "layout",
    "parse_cards",
]

# onnxruntime reports to Microsoft unless this is set before it is first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "rummy_env/indian_rummy-v0", env, kwargs={"version": 0})
