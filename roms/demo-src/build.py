"""Builds the demo's three folders in roms/."""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import gardens
import paint
import pictures
import tiles

SOURCES = Path(__file__).resolve().parent
# Each folder's switches in glimmer.asm, and whether it has a linker map.
BUILDS: dict[str, tuple[list[str], bool]] = {
    "demo": ([], True),
    "demo-rebuilt": (["REBUILT"], False),
    "demo-faulty": (["REBUILT", "FAULTY"], True),
}
SHARED_WITH_ASSEMBLY = """
    TILE WALLS PONDS AMBER_GATES VIOLET_GATES SWITCHES STATUS_GROUND DROP DOOR LIFE
    BODIES HEADS TAILS SPARKS SPARK_FRAMES NIGHT DUSK TEAL GREY WHITE GOLD WATER
"""


def constants() -> dict[str, int]:
    return {name: getattr(tiles, name) for name in SHARED_WITH_ASSEMBLY.split()} | {
        "RUN": paint.RUN,
        "WATER_SIZE": tiles.SHADES,
        "THEME": tiles.SOIL,
        "THEME_SIZE": 2 * tiles.SHADES,
        "GATE_COLOURS": tiles.AMBER,
        "SPARE_GATE_COLOURS": tiles.SPARE,
        "GATE_COLOURS_SIZE": 2 * tiles.SHADES,
        "GARDENS": len(gardens.records()),
        "GARDEN_SIZE": gardens.RECORD.size,
        "NAME_SIZE": gardens.NAME_SIZE,
    }


def linker_map(nasm_map: str) -> bytes:
    """Rewrites nasm's map of symbols as Turbo Link would have written it."""
    equates = re.findall(r"^([0-9A-F]+) +(\w+)$", nasm_map, re.MULTILINE)
    size = {name: int(value, 16) for value, name in equates}
    publics: dict[str, str] = {}
    for section in nasm_map.split("---- Section ")[1:]:
        segment = 0 if section.startswith(".text") else size["DGROUP"]
        for offset, name in re.findall(r"([0-9A-F]+) +(_\w+)$", section, re.MULTILINE):
            publics[name] = f"{segment:04X}:{int(offset, 16):04X}"

    lines = ["", " Start  Stop   Length Name               Class", ""]
    start = 0
    for name, kind in (("_TEXT", "CODE"), ("_DATA", "DATA"), ("_BSS", "BSS")):
        length = size[f"{kind}_SIZE"]
        stop = start + length - 1
        lines.append(f" {start:05X}H {stop:05X}H {length:05X}H {name:18} {kind}")
        start += length
    by_value = sorted(publics, key=lambda name: publics[name])
    for order, names in (("Name", sorted(publics)), ("Value", by_value)):
        lines += ["", f"  Address         Publics by {order}", ""]
        lines += [f" {publics[name]}       {name}" for name in names]
    lines += ["", f"Program entry point at {publics['_start']}", ""]
    return "\r\n".join(lines).encode("ascii")


def assemble(switches: list[str], with_map: bool) -> dict[str, bytes]:
    defines = switches + [f"{name}={value}" for name, value in constants().items()]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["nasm", "-Werror", "--before", "[map symbols map]", "-o", "exe"]
            + [f"-D{define}" for define in defines]
            + [f"-I{SOURCES}/", str(SOURCES / "glimmer.asm")],
            cwd=folder,
            check=True,
        )
        files = {"GLIMMER.EXE": Path(folder, "exe").read_bytes()}
        if with_map:
            files["GLIMMER.MAP"] = linker_map(Path(folder, "map").read_text("ascii"))
    return files


def outputs() -> dict[Path, bytes]:
    programs = {folder: assemble(*build) for folder, build in BUILDS.items()}
    data = {
        "LOGO.SCR": pictures.logo(),
        "TITLE.SCR": pictures.title(),
        "TILES.SCR": tiles.sheet(),
        "LEVELS.DAT": b"".join(gardens.records()),
    }
    return {
        SOURCES.parent / folder / name: content
        for folder, program in programs.items()
        for name, content in (program | data).items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="roms/build", description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if a file differs"
    )
    check = parser.parse_args().check
    status = 0
    for path, content in outputs().items():
        if path.is_file() and path.read_bytes() == content:
            continue
        if check:
            print(f"{path} differs from its source: run roms/build", file=sys.stderr)
            status = 1
        else:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
    return status


if __name__ == "__main__":
    sys.exit(main())
