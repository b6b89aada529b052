"""A table as text or as a picture, with all cards up or as one seat sees it."""

# ruff: noqa: F401
# mypy: implicit-reexport
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rummy_env.engine.status import DealResult
from rummy_env.observation.snapshot import Snapshot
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
    table_geometry,
)
from rummy_env.render.text import cards_text, pile_lines, scene_text, seat_lines, sheet_lines
from rummy_env.render.words import counted, event_text, listed, move_words, number, seat_names


def render_text(
    snapshot: Snapshot,
    sheet: Sequence[DealResult] = (),
    *,
    seat: int | None = None,
    names: Sequence[str] | None = None,
) -> str:
    """The table in plain text.

    `sheet` holds the results of a match's deals so far. With `seat`, only what that seat may
    see is shown. `names` are by seat.
    """
    return scene_text(build_scene(snapshot, sheet, seat, names))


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
