"""The logo and the title."""

from paint import (
    HEIGHT,
    WIDTH,
    Canvas,
    Point,
    arc,
    clamp,
    gradient,
    length,
    near,
    noise,
    rgb,
    sine,
)
from tiles import INTERFACE

# Round lower-case letters, as a width and pen strokes. The x-height runs from -1 to 1.
BOWL = arc(1, 0, 1, 0, 1)
LETTERS: dict[str, tuple[float, list[list[Point]]]] = {
    " ": (0.6, []),
    "a": (2, [BOWL, [(2, -1), (2, 1)]]),
    "b": (2, [BOWL, [(0, -2.2), (0, 1)]]),
    "d": (2, [BOWL, [(2, -2.2), (2, 1)]]),
    "e": (2, [[(0, 0), *arc(1, 0, 1, 0, 0.88)]]),
    "g": (2, [BOWL, [(2, -1), *arc(1, 1.2, 1, 0, -0.4)]]),
    "i": (0, [[(0, -1), (0, 1)], [(0, -1.9)]]),
    "k": (1.5, [[(0, -2.2), (0, 1)], [(1.4, -1), (0, 0.1), (1.5, 1)]]),
    "l": (0, [[(0, -2.2), (0, 1)]]),
    "m": (
        2.8,
        [[(x, 1), *arc(x + 0.7, -0.3, 0.7, 0.5, 0), (x + 1.4, 1)] for x in (0, 1.4)],
    ),
    "n": (1.7, [[(0, -1), (0, 1)], [*arc(0.85, -0.15, 0.85, 0.5, 0), (1.7, 1)]]),
    "p": (2, [BOWL, [(0, -1), (0, 2.2)]]),
    "r": (1.1, [[(0, -1), (0, 1)], arc(1, 0, 1, 0.5, 0.22)]),
    "s": (
        1.3,
        [
            [
                (1.2, -1),
                *arc(0.5, -0.5, 0.5, 0.25, 0.75),
                *arc(0.8, 0.5, 0.5, 0.25, -0.25),
                (0, 1),
            ]
        ],
    ),
    "t": (1.1, [[(0.3, -1.8), *arc(1, 0.3, 0.7, 0.5, 0.75)], [(0, -1), (1.1, -1)]]),
    "y": (1.7, [[(0, -1), (0.85, 1)], [(1.7, -1), (0.35, 2.2)]]),
}
LETTER_GAP = 0.95


def lettering(text: str, middle: float, scale: float) -> list[list[Point]]:
    """The strokes of a centred line of text."""
    strokes: list[list[Point]] = []
    pen = 0.0
    for letter in text:
        width, paths = LETTERS[letter]
        strokes += [[(pen + x, y) for x, y in path] for path in paths]
        pen += width + LETTER_GAP
    left = (WIDTH - (pen - LETTER_GAP) * scale) / 2
    return [[(left + x * scale, middle + y * scale) for x, y in s] for s in strokes]


def neon(
    canvas: Canvas, strokes: list[list[Point]], radius: float, shades: str
) -> None:
    """Glowing tubes, in shades from their rim to their core."""
    canvas.glow(strokes, radius * 6, shades.split()[1], 0.75)
    for x, y, distance in near(strokes, radius + 0.5):
        shade = gradient(shades, 1 - distance * distance / (radius * radius))
        canvas.blend(x, y, shade, radius + 0.5 - distance)


def logo() -> bytes:
    canvas = Canvas("000000 000000")
    neon(canvas, lettering("ibidem", 94, 12), 3.2, "2848b0 3878e8 88d0ff f0fcff")
    canvas.stroke(lettering("presents", 131.5, 4), 0.6, "8090b8")
    return canvas.to_scr(INTERFACE)


def paint_sky(canvas: Canvas) -> None:
    for star in range(170):
        x, y = int(noise(star, 1) * WIDTH), int(noise(star, 2) * 130)
        light = noise(star, 3) * (1 - y / 150)
        canvas.blend(x, y, rgb("e8f0ff"), light)
        if light > 0.7:
            canvas.glow([[(x + 0.5, y + 0.5)]], 4, "b0c8ff", 0.7)
    moon = (286.0, 27.0)
    canvas.glow([[moon]], 60, "8898e0", 0.55)
    for x, y, distance in near([[moon]], 15):
        lit = clamp(length(x - moon[0] + 7, y - moon[1] + 4) - 13)
        canvas.blend(x, y, rgb("fff8e0"), clamp(15 - distance) * lit)


def paint_hills(canvas: Canvas) -> None:
    hills = (
        (128, 9, "383878 283868"),
        (143, 8, "1c2c58 142848"),
        (166, 4, "0c3030 040c14"),
    )
    for layer, (level, height, shades) in enumerate(hills):
        for x in range(WIDTH):
            wave = sine(x / 260 + layer * 0.37) + 0.35 * sine(x / 83 + layer * 0.6)
            crest = level + height * wave
            for y in range(int(crest), HEIGHT):
                canvas.blend(x, y, gradient(shades, (y - crest) / 32), y + 1 - crest)


def paint_toadstool(canvas: Canvas, foot: Point, size: float) -> None:
    x, y = foot[0] + size * 0.15, foot[1] - size * 1.5
    canvas.glow([[(x, y - size * 0.3)]], size * 3, "e050c0", 0.6)
    canvas.stroke(
        [[foot, (x - size * 0.03, y + size * 0.7), (x, y)]], size * 0.17, "a898c8"
    )
    for px, py, distance in near([[(x, y)]], size + 0.5):
        light = 1 - length(px - x + size * 0.35, py - y + size * 0.7) / (size * 1.5)
        cover = clamp(size + 0.5 - distance) * clamp(y - py)
        canvas.blend(px, py, gradient("581868 c03898 ff98d0", light), cover)
    for dx, dy, radius in ((-0.5, -0.35, 0.13), (0, -0.68, 0.11), (0.45, -0.3, 0.15)):
        canvas.stroke([[(x + dx * size, y + dy * size)]], radius * size, "ffe8f8")


def paint_grass(
    canvas: Canvas, seed: int, blades: int, tallest: float, code: str
) -> None:
    """Blades that grow taller towards the sides of the picture."""
    for blade in range(blades):
        x = noise(seed, blade, 1) * WIDTH
        side = abs(x / WIDTH * 2 - 1)
        height = (
            tallest * (0.08 + side * side * side) * (0.4 + 0.6 * noise(seed, blade, 2))
        )
        lean = (noise(seed, blade, 3) - 0.5) * height * 0.7
        spine = [(x + lean * n * n / 64, HEIGHT - height * n / 8) for n in range(9)]
        for n in range(8):
            canvas.stroke([spine[n : n + 2]], 1.5 - n * 0.17, code)


def paint_worm(canvas: Canvas) -> None:
    """A glow-worm, from the lantern in its tail to its face."""
    spine = [
        (88 + n * 11.0, 148 - 11 * sine(n / 8.5 + 0.62) - max(0, n - 9) * 6)
        for n in range(13)
    ]
    canvas.glow([spine], 34, "58e070", 0.4)
    canvas.glow([spine[:1]], 62, "f0ff70", 0.85)
    canvas.ball(spine[0], 9, "e0d840 ffff98 ffffff")
    for n, (x, y) in enumerate(spine[1:-1]):
        canvas.stroke([[(x, y), (x + 1, y + 12), (x + 3, y + 12)]], 0.9, "185838")
        shades = "789820 d0e848 ffffc0" if n < 2 else "0c5038 40b848 d0f890"
        canvas.ball((x, y), 9.5, shades)
    x, y = spine[-1][0] + 2, spine[-1][1] - 4
    for side in (-1, 1):
        tip = (x + 3 + side * 11, y - 24)
        canvas.stroke(
            [[(x + side * 3, y - 10), (x + 1 + side * 6, y - 19), tip]], 0.7, "68c860"
        )
        canvas.glow([[tip]], 11, "f0ff90", 0.9)
        canvas.stroke([[tip]], 2, "ffffd8")
    canvas.ball((x, y), 13, "106040 58c850 e0ffa0")
    for eye in (x - 1.5, x + 7.5):
        canvas.ball((eye, y - 3), 4, "a0c0b8 ffffff ffffff")
        canvas.stroke([[(eye + 1.2, y - 2.8)]], 2.1, "101828")
        canvas.stroke([[(eye + 0.5, y - 3.6)]], 0.5, "ffffff")
    canvas.stroke([arc(x + 3, y + 2, 5, 0.58, 0.9)], 0.6, "0c3828")


def title() -> bytes:
    canvas = Canvas("04041c 101448 383080 8858a0 8858a0")
    paint_sky(canvas)
    paint_hills(canvas)
    paint_grass(canvas, 1, 110, 105, "104848")
    for foot, size in (((36, 186), 19), ((60, 190), 10), ((292, 188), 13)):
        paint_toadstool(canvas, foot, size)
    paint_worm(canvas)
    canvas.glow([[(258, 132)]], 26, "58c8ff", 0.8)
    for n in range(8):
        canvas.ball((258, 122 + n * 1.5), 0.6 + n * 0.75, "1858c0 58c8ff ffffff")
    paint_grass(canvas, 2, 120, 52, "03101a")
    for fly in range(16):
        spot = (noise(fly, 8) * WIDTH, 84 + noise(fly, 9) * 80)
        canvas.glow([[spot]], 3 + 5 * noise(fly, 10), "f0ff90", 1.3)
    neon(canvas, lettering("glimmer", 52, 12.5), 3.6, "389838 78d840 e0f878 fffff0")
    canvas.stroke(lettering("press any key", 178.5, 3), 0.6, "b8e0c8")
    return canvas.to_scr(INTERFACE)
