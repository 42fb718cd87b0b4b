"""LEVELS.DAT, from gardens.txt."""

import struct
from pathlib import Path

import tiles
from paint import noise, ramp
from tiles import COLUMNS, DIRECTIONS, SHADES

ROWS = 19
NAME_SIZE = 16
# Tile numbers (the first row lies under the status line), the worm's first cell, the
# dewdrops to gather, the name, and the soil's and stone's colours.
RECORD = struct.Struct(f"<{COLUMNS * (ROWS + 1)}sHB{NAME_SIZE}s{2 * SHADES * 3}s")


def tile_at(rows: list[str], x: int, y: int) -> int:
    """Picks the tile that fits a cell's neighbours."""

    def sign(dx: int, dy: int) -> str:
        inside = 0 <= x + dx < COLUMNS and 0 <= y + dy < ROWS
        return rows[y + dy][x + dx] if inside else " "

    here = sign(0, 0)
    mask = sum(1 << n for n, step in enumerate(DIRECTIONS) if sign(*step) == here)
    if here == "#":
        return tiles.WALLS + mask + 16 * (noise(x, y) > 0.5)
    if here == "~":
        return tiles.PONDS + mask
    if here == "*":
        return tiles.SWITCHES
    if here in "av":
        upright = sign(0, -1) in "#" + here and sign(0, 1) in "#" + here
        return (tiles.AMBER_GATES if here == "a" else tiles.VIOLET_GATES) + upright
    detail = int(noise(x, y, 1) * 32)
    first = tiles.SHADED_FLOORS if sign(0, -1) == "#" else tiles.FLOORS
    return first + 2 * (detail if detail < 8 else detail % 5) + (x + y) % 2


def record(text: str) -> bytes:
    name, drops, soil, stone, *rows = text.splitlines()
    if [len(row) for row in rows] != [COLUMNS] * ROWS or len(name) >= NAME_SIZE:
        raise ValueError(f"{name}: needs a {COLUMNS}x{ROWS} map and a shorter name")
    ground = [tile_at(rows, x, y) for y in range(ROWS) for x in range(COLUMNS)]
    return RECORD.pack(
        bytes([tiles.WALLS] * COLUMNS + ground),
        COLUMNS + "".join(rows).index(">"),
        int(drops),
        name.encode("cp437"),
        b"".join(map(bytes, ramp(soil, SHADES) + ramp(stone, SHADES))),
    )


def records() -> list[bytes]:
    text = Path(__file__).with_name("gardens.txt").read_text(encoding="utf-8")
    return [record(garden) for garden in text.split("\n\n")[1:]]
