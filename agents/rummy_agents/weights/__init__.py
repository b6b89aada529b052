"""The shipped networks. A file named `-v0` never changes."""

from pathlib import Path

FOLDER = Path(__file__).parent
