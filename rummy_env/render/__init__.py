"""A table as text or as a picture, with all cards up or as one seat sees it."""

# ruff: noqa: F401
# mypy: implicit-reexport
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rummy_env.observation.snapshot import DealResult, Snapshot
from rummy_env.render.geometry import table_geometry
from rummy_env.render.scene import (
    HeldHand,
    Scene,
    SeatScene,
    build_scene,
    caption,
    deal_number,
    fans_of,
    hold,
    score_sheet,
)
from rummy_env.render.text import cards_text, pile_lines, render_text, seat_lines, sheet_lines
from rummy_env.render.words import counted, event_text, listed, move_words, number, seat_names


def render_image(
    snapshot: Snapshot,
    sheet: Sequence[DealResult] = (),
    *,
    seat: int | None = None,
    names: Sequence[str] | None = None,
) -> NDArray[np.uint8]:
    """The table as RGB pixels, 720 × 1280, or 720 × 1600 with a match's score sheet.

    It needs no display. The arguments are those of `render_text`.
    """
    # Imported here, so that `import rummy_env` does not load Pillow.
    from rummy_env.render.picture import scene_picture

    return np.array(scene_picture(build_scene(snapshot, sheet, seat, names)))
