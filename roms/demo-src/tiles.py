"""The tile sheet, and the palette that the game is played in."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from paint import (
    HEIGHT,
    WIDTH,
    Point,
    Rgb,
    clamp,
    length,
    noise,
    ramp,
    rgb,
    scr,
    segment_distance,
    sine,
)

TILE = 10
COLUMNS = WIDTH // TILE
# Right, down, left, up. A neighbour mask has a bit for each.
DIRECTIONS = ((1, 0), (0, 1), (-1, 0), (0, -1))

# A tile's row on the sheet is its kind. Things and the worm lie over the ground.
FLOORS, WALLS, PONDS, AMBER_GATES, VIOLET_GATES, SWITCHES, THINGS, BODIES = range(
    0, 256, COLUMNS
)
SHADED_FLOORS = FLOORS + 16
STATUS_GROUND = SWITCHES + 1
DROP, DOOR, LIFE = range(THINGS, THINGS + 3)
HEADS, TAILS, SPARKS = BODIES + 16, BODIES + 20, BODIES + 24
SPARK_FRAMES = 4

# The colours that every picture begins with. Colour 0 is clear in a thing.
INTERFACE = ramp("000000 080c20 203058 40b8a8 8090b0 f0f4ff ffe060", 7)
CLEAR, NIGHT, DUSK, TEAL, GREY, WHITE, GOLD = range(len(INTERFACE))

# The first colour of each ramp of eight. Each garden brings its own SOIL and STONE.
SHADES = 8
AMBER, VIOLET, SOIL, STONE, WATER, SKIN, LAMP, DEW, PETAL, SPARE = range(16, 96, SHADES)

Painter = Callable[[int, int], int]


def palette() -> list[Rgb]:
    ramps = (
        "502008 e06810 ffc040 fff8d0",  # amber, closed
        "141424 181830 282048 483870",  # violet, open
        "000000 000000",
        "000000 000000",
        "0c2860 0c2860 103070 103878 2060a8 103878",
        "083020 208840 68d048 d8ff98",
        "606818 c8d030 ffff80 ffffff",
        "102868 2070e0 70d8ff ffffff",
        "501050 c03090 ff88c8 fff0f8",
        "181818 201c18 382818 604020",  # amber, open
        "301060 8840f0 d098ff fff0ff",  # violet, closed
    )
    colours = INTERFACE + [rgb("000000")] * (AMBER - len(INTERFACE))
    return colours + [colour for codes in ramps for colour in ramp(codes, SHADES)]


def shade(first: int, light: float) -> int:
    return first + round(clamp(light) * (SHADES - 1))


def from_centre(x: int, y: int) -> Point:
    return x - 4.5, y - 4.5


def floor(variant: int, x: int, y: int) -> int:
    """Soil in two tones for a chequer; some with a tuft or a flower; 16 up in shadow."""
    tone, detail = variant % 2, variant % 16 // 2
    light = 2 + tone + (noise(variant % 16, x, y) > 0.93)
    if detail == 5 and (x, y) in (
        (2, 5),
        (3, 6),
        (3, 7),
        (4, 4),
        (4, 5),
        (4, 7),
        (6, 5),
        (5, 6),
        (5, 7),
    ):
        light = 9 - y // 2 - 1
    if detail == 6 and (x, y) in ((6, 3), (7, 3), (2, 7)):
        light = 5
    if detail == 7 and abs(x - 6) + abs(y - 6) == 1:
        light = 7
    if variant >= 16 and y < 3:
        light = max(0, light - 3 + y)
    return SOIL + light


def inset(mask: int, x: float, y: float) -> float:
    """How far a point lies inside a rounded block that joins the neighbours in `mask`."""
    across = max(0 if mask & 1 else x - 6, 0 if mask & 4 else 3 - x, 0)
    down = max(0 if mask & 2 else y - 6, 0 if mask & 8 else 3 - y, 0)
    return 3.6 - length(across, down)


def wall(variant: int, x: int, y: int) -> int:
    """Mossy masonry, whose front shows where there is no wall below it."""
    mask = variant % 16
    if inset(mask, x, y) < 0:
        return SOIL
    if not mask & 2 and y >= 7:
        return shade(STONE, 0.3 - (y - 7) * 0.1 - 0.2 * (x % 5 == 2))
    if inset(mask, x - 1, y - 1) < 0 or not mask & 2 and y == 6:
        return shade(STONE, 0.9)
    if inset(mask, x + 1, y) < 0:
        return shade(STONE, 0.3)
    joint = y % 5 == 4 or (x + y // 5 * 5) % TILE == 7
    if noise(variant, x // 2, y // 2) > 0.9:
        return shade(SOIL, 0.8 + 0.2 * noise(x, y))
    return shade(STONE, 0.4 if joint else 0.58 + 0.14 * noise(variant, x, y))


def pond(mask: int, x: int, y: int) -> int:
    depth = inset(mask, x, y)
    if depth < 1:
        return SOIL + 2 if depth < 0 else STONE + 3
    if inset(mask, x, y - 1) < 1:
        return NIGHT
    return WATER + int(y * 0.8 + 1.2 * sine(x / TILE) + 8) % SHADES


def gate(colours: int, upright: bool, x: int, y: int) -> int:
    """Two twisted beams."""
    along, across = (y, x) if upright else (x, y)
    twist = 2.2 * sine((along + 0.5) / TILE)
    distance = min(abs(across - 4.5 - twist), abs(across - 4.5 + twist))
    return shade(colours, 1.1 - distance / 2.2) if distance < 2.3 else SOIL + 2


def switch(x: int, y: int) -> int:
    """A toadstool."""
    if y < 6 and length(x - 4.5, y - 5) < 5:
        spot = (x, y) in ((2, 3), (5, 2), (7, 4), (4, 4))
        return shade(PETAL, 1 if spot else 0.7 - length(x - 3, y - 1) / 12)
    if y >= 6 and 3 <= x <= 6:
        return WHITE if y > 6 and x < 6 else GREY
    return SOIL + 2


def drop(x: int, y: int) -> int:
    dx = from_centre(x, y)[0]
    if length(dx, y - 6) < 3.6 or y < 6 and abs(dx) < 0.55 * (y + 0.4):
        return shade(DEW, 1.1 - length(x - 3.4, y - 5) / 5.5)
    return CLEAR


def door(x: int, y: int) -> int:
    radius = length(*from_centre(x, y))
    return (
        CLEAR
        if radius > 5.2
        else NIGHT
        if radius < 2
        else shade(LAMP, 1 - abs(radius - 3.7) / 2)
    )


def life(x: int, y: int) -> int:
    radius = length(*from_centre(x, y))
    return shade(LAMP, 1.1 - radius / 4) if radius < 3.8 else CLEAR


def spark(frame: int, x: int, y: int) -> int:
    dx, dy = from_centre(x, y)
    light = 1.2 - frame * 0.2 - abs(length(dx, dy) - 1 - frame * 1.2) / 2.5
    return shade(LAMP, light) if light > 0.2 + 0.15 * frame * noise(x, y) else CLEAR


def edge(direction: int) -> Point:
    dx, dy = DIRECTIONS[direction % 4]
    return dx * 5, dy * 5


def tube(spine: list[Point], x: float, y: float) -> int:
    """The worm's body around a spine, with a crease between each two beads."""

    def distance(px: float, py: float) -> float:
        return min(segment_distance(px, py, a, b) for a, b in pairwise(spine))

    middle = spine[len(spine) // 2]
    from_middle = length(x - middle[0], y - middle[1])
    crease = clamp((from_middle - 3.2) / 3)
    if distance(x, y) > 4.6 - crease * 1.2:
        return CLEAR
    if from_middle < 1.1:
        return LAMP + 5
    return shade(SKIN, 1 - distance(x + 0.7, y + 0.9) / 7 - crease * 0.3)


def body(entered: int, left: int, x: int, y: int) -> int:
    start, end = edge(entered + 2), edge(left)
    middle = ((start[0] + end[0]) * 0.15, (start[1] + end[1]) * 0.15)
    return tube([start, middle, end], *from_centre(x, y))


def head(direction: int, x: int, y: int) -> int:
    px, py = from_centre(x, y)
    dx, dy = DIRECTIONS[direction]
    ahead, aside = px * dx + py * dy, abs(px * dy - py * dx)
    if 0 < ahead < 3 and 1 < aside < 4:
        return NIGHT if ahead > 1 and aside < 3 else WHITE
    if length(px, py) < 5:
        return shade(SKIN, 1.05 - length(px + 1, py + 1.2) / 8)
    return tube([edge(direction + 2), (0, 0)], px, py)


def tail(direction: int, x: int, y: int) -> int:
    """The lantern."""
    px, py = from_centre(x, y)
    radius = length(px, py)
    if radius < 4.4:
        return shade(LAMP, 1.2 - radius / 5)
    dx, dy = DIRECTIONS[direction]
    if px * dx + py * dy > 4:
        return tube([edge(direction), (0, 0)], px, py)
    return LAMP if radius < 5.4 else CLEAR


def painters() -> dict[int, Painter]:
    tiles: dict[int, Painter] = {
        SWITCHES: switch,
        STATUS_GROUND: lambda x, y: NIGHT,
        DROP: drop,
        DOOR: door,
        LIFE: life,
    }
    for n in range(COLUMNS):
        tiles[FLOORS + n] = partial(floor, n)
        tiles[WALLS + n] = partial(wall, n)
    for n in range(16):
        tiles[PONDS + n] = partial(pond, n)
        tiles[BODIES + n] = partial(body, n // 4, n % 4)
    for n in range(4):
        tiles[HEADS + n] = partial(head, n)
        tiles[TAILS + n] = partial(tail, n)
    for n in range(SPARK_FRAMES):
        tiles[SPARKS + n] = partial(spark, n)
    for upright in (False, True):
        tiles[AMBER_GATES + upright] = partial(gate, AMBER, upright)
        tiles[VIOLET_GATES + upright] = partial(gate, VIOLET, upright)
    return tiles


def sheet() -> bytes:
    pixels = [CLEAR] * (WIDTH * HEIGHT)
    for number, painter in painters().items():
        corner = (number // COLUMNS * WIDTH + number % COLUMNS) * TILE
        for y in range(TILE):
            for x in range(TILE):
                pixels[corner + y * WIDTH + x] = painter(x, y)
    return scr(pixels, palette())
