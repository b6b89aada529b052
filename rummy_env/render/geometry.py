"""Where things lie on the table, in pixels. The picture and the replay page share these."""

WIDTH, HEIGHT = 1280, 720
SEAT_WIDTH, SEAT_HEIGHT = 430, 140

# The centre of each seat, clockwise from the one nearest the viewer, by table size.
SEAT_CENTRES = {
    2: ((640, 562), (640, 144)),
    3: ((640, 570), (370, 160), (910, 160)),
    4: ((640, 590), (258, 353), (640, 116), (1022, 353)),
    5: ((640, 590), (258, 385), (385, 135), (895, 135), (1022, 385)),
    6: ((640, 596), (258, 432), (258, 274), (640, 110), (1022, 274), (1022, 432)),
}
# Fewer players leave room for larger cards.
ZOOM = {2: 1.4, 3: 1.2, 4: 1.0, 5: 1.0, 6: 1.0}


def table_geometry(players: int) -> dict[str, object]:
    """The table's measurements, as the replay page's script takes it."""
    return {
        "width": WIDTH,
        "height": HEIGHT,
        "seatWidth": SEAT_WIDTH,
        "seatHeight": SEAT_HEIGHT,
        "centres": SEAT_CENTRES[players],
        "zoom": ZOOM[players],
    }
