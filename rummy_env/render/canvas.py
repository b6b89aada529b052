"""Drawing text, shapes and cards with Pillow, with smooth edges."""

import importlib.util
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from rummy_env.cards import PRINTED_JOKER, RANKS

# Pillow does not smooth shapes, so everything is drawn this much larger and then reduced.
OVERSAMPLING = 2
CARD_WIDTH, CARD_HEIGHT = 44, 64

WHITE, BLACK, RED, GOLD = "#fdfcf7", "#1c1c22", "#c21f30", "#f2c14e"
JOKER_FACE, JOKER_INK, CARD_BACK = "#fff0b8", "#7a3fa0", "#8e2434"

Box = tuple[float, float, float, float]


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    # Matplotlib is a dependency and ships DejaVu, which has the suits. Finding it imports nothing.
    spec = importlib.util.find_spec("matplotlib")
    if spec is None or spec.origin is None:
        raise ImportError("Pictures take their font from Matplotlib. Run: pip install matplotlib")
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    path = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


class Canvas:
    """A picture under way. Coordinates are in pixels of the finished picture."""

    def __init__(self, width: int, height: int, colour: str) -> None:
        self._image = Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), colour)
        self._draw = ImageDraw.Draw(self._image, "RGBA")

    def finish(self) -> Image.Image:
        """The picture at its final size."""
        return self._image.reduce(OVERSAMPLING)

    def box(
        self, box: Box, radius: float, fill: str | None, edge: str | None = None, width: int = 1
    ) -> None:
        """A rounded rectangle."""
        corners = [round(value * OVERSAMPLING) for value in box]
        self._draw.rounded_rectangle(
            corners, round(radius * OVERSAMPLING), fill, edge, width * OVERSAMPLING
        )

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        colour: str = WHITE,
        anchor: str = "mm",
        *,
        bold: bool = False,
        room: float = float("inf"),
    ) -> None:
        """One line of text, cut short if it is wider than `room`."""
        font = _font(round(size * OVERSAMPLING), bold)
        while len(text) > 1 and font.getlength(text) > room * OVERSAMPLING:
            text = text[:-2] + "…"
        self._draw.text((x * OVERSAMPLING, y * OVERSAMPLING), text, colour, font, anchor)

    def card(self, x: float, y: float, zoom: float, card: int | None, joker: bool = False) -> None:
        """A card with its top left corner at (x, y); face down if `card` is None."""

        def mark(dx: float, dy: float, text: str, size: float, ink: str) -> None:
            self.text(x + dx * zoom, y + dy * zoom, text, size * zoom, ink, bold=True)

        right, bottom = x + CARD_WIDTH * zoom, y + CARD_HEIGHT * zoom
        self.box((x, y, right, bottom), 5 * zoom, JOKER_FACE if joker else WHITE, "#6f7570")
        if card is None:
            for inset, edge in ((3 * zoom, None), (7 * zoom, "#d9949c")):
                self.box((x + inset, y + inset, right - inset, bottom - inset), 3, CARD_BACK, edge)
        elif card == PRINTED_JOKER:
            for place, letter in enumerate("JOKER"):
                mark(10, 10 + 11 * place, letter, 10.5, JOKER_INK)
            mark(31, 46, "★", 21, JOKER_INK)
        else:
            suit, rank = divmod(card, 13)
            symbol, ink = "♠♥♦♣"[suit], RED if suit in (1, 2) else BLACK
            mark(10.5, 12, RANKS[rank], 12 if RANKS[rank] == "10" else 14, ink)
            mark(10.5, 27, symbol, 15, ink)
            mark(31, 47, symbol, 24, ink)
            if joker:
                mark(10.5, 53, "★", 13, JOKER_INK)
