"""A scene as a picture of a card table, drawn with Pillow."""

import importlib.util
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from rummy_env.cards import PRINTED_JOKER, RANKS, is_joker
from rummy_env.render.geometry import HEIGHT, SEAT_CENTRES, SEAT_HEIGHT, SEAT_WIDTH, WIDTH, ZOOM
from rummy_env.render.scene import Scene, ScoreSheet, SeatScene
from rummy_env.render.text import latest_rows
from rummy_env.render.words import counted
from rummy_env.text.melds import Group

# Pillow does not smooth shapes, so everything is drawn this much larger and then reduced.
OVERSAMPLING = 2
CARD_WIDTH, CARD_HEIGHT = 44, 64

WHITE, BLACK, RED, GOLD = "#fdfcf7", "#1c1c22", "#c21f30", "#f2c14e"
JOKER_FACE, JOKER_INK, CARD_BACK = "#fff0b8", "#7a3fa0", "#8e2434"
ROOM, RAIL, FELT, PALE, MELD = "#141a18", "#5b3a22", "#17633f", "#bfd8c9", "#8fe3a9"
SHEET_WIDTH, SHEET_ROWS = 320, 18
CARD_STEP, FAN_GAP = 19.5, 5
PILE_ZOOM, PILE_STEP = 1.3, 78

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
        self.image = Image.new("RGB", (width * OVERSAMPLING, height * OVERSAMPLING), colour)
        self._draw = ImageDraw.Draw(self.image, "RGBA")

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


def _draw_fans(canvas: Canvas, scene: Scene, seat: SeatScene, at: tuple[float, float]) -> None:
    zoom = ZOOM[len(scene.seats)]
    fans = seat.hand.fans if seat.hand else (Group(seat.known, None),)
    backs = 0 if seat.hand else seat.card_count - len(seat.known)
    widths = [(CARD_WIDTH + CARD_STEP * (backs + len(fan.cards) - 1)) * zoom for fan in fans]
    x, y = at[0] - (sum(widths) + FAN_GAP * zoom * (len(fans) - 1)) / 2, at[1]
    for fan, width in zip(fans, widths, strict=True):
        for place, card in enumerate([*[None] * backs, *fan.cards]):
            joker = card is not None and is_joker(card, scene.wild_rank)
            canvas.card(x + place * CARD_STEP * zoom, y, zoom, card, joker)
        if fan.kind:
            below, colour = y + (CARD_HEIGHT + 10) * zoom, MELD if fan.free else PALE
            canvas.text(x + width / 2, below, fan.label, 11 * zoom, colour)
        x += width + FAN_GAP * zoom


def _draw_seat(canvas: Canvas, scene: Scene, seat: SeatScene, x: float, y: float) -> None:
    zoom = ZOOM[len(scene.seats)]
    half_width, half_height = SEAT_WIDTH * zoom / 2, SEAT_HEIGHT * zoom / 2
    left, right = x - half_width, x + half_width
    top, bottom = y - half_height, y + half_height
    box = left, top, right, bottom
    lit = seat.to_move or seat.winner
    canvas.box(box, 14, "#0d3d27", GOLD if lit else None, 2)
    if seat.card_count:
        _draw_fans(canvas, scene, seat, (x, top + 33 * zoom))
    if seat.out:
        canvas.box(box, 14, "#0d3d2738")  # only a little, so that the hand can still be read
    margin, heading, footer = 14 * zoom, top + 17 * zoom, bottom - 14 * zoom
    room = (SEAT_WIDTH - 36 - 8 * len(seat.state)) * zoom
    canvas.text(left + margin, heading, seat.name, 15 * zoom, WHITE, "lm", bold=True, room=room)
    canvas.text(right - margin, heading, seat.state, 14 * zoom, GOLD if lit else WHITE, "rm")
    canvas.text(right - margin, footer, seat.score, 12 * zoom, PALE, "rm")
    if seat.hand is not None:
        figures = f"distance {seat.hand.distance} · {counted(seat.hand.points, 'point')}"
        canvas.text(left + margin, footer, figures, 12 * zoom, PALE, "lm")


def _draw_piles(canvas: Canvas, scene: Scene) -> None:
    open_card = scene.open_deck[-1] if scene.open_deck else None
    piles = (
        ("cut card", f"{RANKS[scene.wild_rank]} is wild", scene.cut_card, 1),
        ("closed", counted(scene.closed_size, "card"), None, scene.closed_size),
        ("open", counted(len(scene.open_deck), "card"), open_card, len(scene.open_deck)),
        ("finish", "", scene.finish_card, scene.finish_card is not None),
    )
    width, height = CARD_WIDTH * PILE_ZOOM, CARD_HEIGHT * PILE_ZOOM
    top = (HEIGHT - height) / 2 - 8
    for place, (name, detail, card, size) in enumerate(piles):
        x = WIDTH / 2 + (place - 1.5) * PILE_STEP
        left = x - width / 2
        canvas.box((left, top, left + width, top + height), 6, None, "#4f9572")
        joker = card is not None and is_joker(card, scene.wild_rank)
        for layer in reversed(range(min(size, 3))):
            canvas.card(left + 2 * layer, top + 2 * layer, PILE_ZOOM, card, joker)
        canvas.text(x, top + height + 17, name, 13, bold=True)
        canvas.text(x, top + height + 34, detail, 12, PALE)


def _draw_sheet(canvas: Canvas, sheet: ScoreSheet, names: list[str]) -> None:
    left, right = WIDTH + 14, WIDTH + SHEET_WIDTH - 30
    canvas.box((WIDTH, 28, WIDTH + SHEET_WIDTH - 16, HEIGHT - 28), 10, WHITE)
    canvas.text(left, 54, "Score sheet", 17, BLACK, "lm", bold=True)
    canvas.text(left, 76, sheet.title, 13, BLACK, "lm")
    # Names are too long to head six columns, so columns are by seat number, with a key.
    for seat, name in enumerate(names):
        canvas.text(left, 104 + 18 * seat, f"#{seat}  {name}", 12, BLACK, "lm", room=right - left)
    header = ("Deal", *(f"#{seat}" for seat in range(len(names))))
    rows = [header, *latest_rows(sheet.rows, SHEET_ROWS)]
    column = (right - left - 34) / len(names)
    for place, (label, *cells) in enumerate(rows):
        y, bold = 124 + 18 * len(names) + 24 * place, place in (0, len(rows) - 1)
        canvas.text(left, y, label, 12, BLACK, "lm", bold=bold)
        canvas.box((left, y + 12, right, y + 12.5), 0, "#c9c6ba")
        for seat, cell in enumerate(cells):
            size = 12 * min(1, column / (9 * len(cell) + 1))
            canvas.text(left + 34 + column * (seat + 1), y, cell, size, BLACK, "rm", bold=bold)


def scene_picture(scene: Scene) -> Image.Image:
    """Draw the scene, with its viewer (or else seat 0) at the bottom."""
    canvas = Canvas(WIDTH + (SHEET_WIDTH if scene.sheet else 0), HEIGHT, ROOM)
    canvas.box((12, 14, WIDTH - 12, HEIGHT - 28), 190, RAIL)
    canvas.box((28, 28, WIDTH - 28, HEIGHT - 42), 176, FELT, "#0f4a2e", 3)
    canvas.text(14, HEIGHT - 14, scene.title, 13, PALE, "lm")
    canvas.text(WIDTH / 2, HEIGHT - 14, scene.caption, 15, room=WIDTH - 400)
    _draw_piles(canvas, scene)
    players = len(scene.seats)
    for place, (x, y) in enumerate(SEAT_CENTRES[players]):
        _draw_seat(canvas, scene, scene.seats[(place + (scene.viewer or 0)) % players], x, y)
    if scene.sheet:
        _draw_sheet(canvas, scene.sheet, [seat.name for seat in scene.seats])
    return canvas.image.reduce(OVERSAMPLING)
