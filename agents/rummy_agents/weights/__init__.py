"""The shipped networks. Those of a released version never change."""

from pathlib import Path

FOLDER = Path(__file__).parent
