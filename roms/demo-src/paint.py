"""A small painter, and the SCR format.

It uses only arithmetic and square roots, which IEEE 754 fixes to the bit, so every
host paints the same picture.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

WIDTH, HEIGHT = 320, 200
# In an SCR file, a byte from here up is a count and the next is the pixel to repeat.
RUN = 0xC0

Point = tuple[float, float]
Colour = tuple[float, ...]
Rgb = tuple[int, ...]

BAYER = (0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5)


def clamp(value: float) -> float:
    return min(1.0, max(0.0, value))


def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


def sine(turns: float) -> float:
    angle = ((turns + 0.5) % 1 - 0.5) * math.tau
    term = total = angle
    for n in range(2, 20, 2):
        term *= -angle * angle / (n * (n + 1))
        total += term
    return total


def noise(*keys: int) -> float:
    """A number from 0 to 1 that depends only on the keys."""
    state = 0x9E3779B9
    for key in (*keys, 0):
        state = (state ^ state >> 15 ^ key) * 0x2C1B3C6D & 0xFFFFFFFF
    return state / 0x100000000


def rgb(code: str) -> Rgb:
    return tuple(bytes.fromhex(code))


def mix(a: Colour, b: Colour, share: float) -> Colour:
    return tuple(x + (y - x) * share for x, y in zip(a, b))


def gradient(codes: str, position: float) -> Colour:
    """The colour at a position from 0 to 1 along evenly spaced hex colours."""
    stops = codes.split()
    position = clamp(position) * (len(stops) - 1)
    index = min(int(position), len(stops) - 2)
    return mix(rgb(stops[index]), rgb(stops[index + 1]), position - index)


def ramp(codes: str, size: int) -> list[Rgb]:
    return [tuple(map(round, gradient(codes, n / (size - 1)))) for n in range(size)]


def arc(x: float, y: float, radius: float, start: float, end: float) -> list[Point]:
    """Points on a circle, between two angles in turns anticlockwise from the right."""
    angles = [start + (end - start) * step / 16 for step in range(17)]
    return [(x + radius * sine(a + 0.25), y - radius * sine(a)) for a in angles]


def segment_distance(x: float, y: float, a: Point, b: Point) -> float:
    dx, dy = b[0] - a[0], b[1] - a[1]
    along = clamp(((x - a[0]) * dx + (y - a[1]) * dy) / (dx * dx + dy * dy or 1))
    return length(x - a[0] - along * dx, y - a[1] - along * dy)


def near(
    paths: Sequence[Sequence[Point]], reach: float
) -> Iterator[tuple[int, int, float]]:
    """Each pixel within reach of the paths, and its distance from them."""
    field: dict[tuple[int, int], float] = {}
    for path in paths:
        for a, b in pairwise([path[0], *path]):
            left, right = sorted((a[0], b[0]))
            top, bottom = sorted((a[1], b[1]))
            for y in range(int(top - reach), int(bottom + reach) + 1):
                for x in range(int(left - reach), int(right + reach) + 1):
                    distance = segment_distance(x + 0.5, y + 0.5, a, b)
                    if distance < field.get((x, y), reach):
                        field[x, y] = distance
    return ((x, y, distance) for (x, y), distance in field.items())


class Canvas:
    def __init__(self, sky: str) -> None:
        self.rows = [[gradient(sky, y / HEIGHT)] * WIDTH for y in range(HEIGHT)]

    def blend(self, x: int, y: int, colour: Colour, cover: float) -> None:
        if 0 <= x < WIDTH and 0 <= y < HEIGHT:
            self.rows[y][x] = mix(self.rows[y][x], colour, clamp(cover))

    def stroke(
        self, paths: Sequence[Sequence[Point]], radius: float, code: str
    ) -> None:
        for x, y, distance in near(paths, radius + 0.5):
            self.blend(x, y, rgb(code), radius + 0.5 - distance)

    def glow(
        self, paths: Sequence[Sequence[Point]], reach: float, code: str, power: float
    ) -> None:
        for x, y, distance in near(paths, reach):
            fall = 1 - distance / reach
            self.blend(x, y, rgb(code), power * fall * fall * fall)

    def ball(self, centre: Point, radius: float, shades: str) -> None:
        """A sphere lit from the upper left."""
        for x, y, distance in near([[centre]], radius + 0.5):
            dx, dy = (x + 0.5 - centre[0]) / radius, (y + 0.5 - centre[1]) / radius
            light = 1 - length(dx + 0.3, dy + 0.45) / 1.5
            self.blend(x, y, gradient(shades, light), radius + 0.5 - distance)

    def to_scr(self, fixed: list[Rgb]) -> bytes:
        """Dithers to the DAC's 6 bits and picks a palette that begins with `fixed`."""
        pixels = [
            tuple(min(63, int(c / 4 + BAYER[y % 4 * 4 + x % 4] / 16)) for c in colour)
            for y, row in enumerate(self.rows)
            for x, colour in enumerate(row)
        ]
        counts = Counter(pixels)
        palette = median_cut(counts, 256 - len(fixed))
        index = {colour: len(fixed) + nearest(palette, colour) for colour in counts}
        widened = [tuple(c << 2 | c >> 4 for c in colour) for colour in palette]
        return scr([index[pixel] for pixel in pixels], fixed + widened)


def squared_distance(a: Rgb, b: Rgb) -> int:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2


def nearest(palette: list[Rgb], colour: Rgb) -> int:
    return min(range(len(palette)), key=lambda n: squared_distance(palette[n], colour))


def median_cut(counts: Counter[Rgb], size: int) -> list[Rgb]:
    """Splits the box of colours with the largest error until there are `size`."""

    def measure(box: list[Rgb]) -> tuple[int, Rgb, list[Rgb]]:
        weight = sum(counts[c] for c in box)
        mean = tuple(
            (sum(c[axis] * counts[c] for c in box) + weight // 2) // weight
            for axis in range(3)
        )
        error = sum(squared_distance(c, mean) * math.isqrt(counts[c]) for c in box)
        return error, mean, box

    boxes = [measure(sorted(counts))]
    while len(boxes) < min(size, len(counts)):
        boxes.sort()
        box = boxes.pop()[2]
        axis = max(range(3), key=lambda a: len({c[a] for c in box}))
        box.sort(key=lambda c: c[axis])
        boxes += [measure(box[: len(box) // 2]), measure(box[len(box) // 2 :])]
    return sorted(mean for _, mean, _ in boxes)


def scr(pixels: list[int], palette: list[Rgb]) -> bytes:
    """Run-length pixels, a palette of 768 bytes, and a zero."""
    data = bytearray()
    for pixel, run in groupby(pixels):
        left = len(list(run))
        while left:
            count = min(left, 0xFF - RUN)
            data += bytes(
                [pixel] if count == 1 and pixel < RUN else [RUN + count, pixel]
            )
            left -= count
    return bytes(data) + b"".join(map(bytes, palette)).ljust(769, b"\0")
