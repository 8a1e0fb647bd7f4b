#!/usr/bin/env python3
"""Backs a world up night after night with regionstore, restic and borg, and prints what each took.

    scripts/compare-backups.py MINECRAFT_WORLD [--tiles N] [--mods FOLDER]
    scripts/compare-backups.py LUANTI_WORLD --saves SAVES.sqlite

On a Minecraft night a tenth of the chunks get new times and a hundredth get new blocks. On a Luanti
night the next share of the rows of `saves(save, pos, data)` is written to the map. The world itself
is never changed. With --mods the chunks rest: a copy of that folder lies in the world, and each night
it moves, is there twice or is away. REGIONSTORE names the command (default: the one on PATH).
"""

import argparse
import os
import random
import shutil
import sqlite3
import statistics
import struct
import subprocess
import tempfile
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SECTOR = 4096
ROUNDS = 5
REGIONSTORE = os.environ.get("REGIONSTORE", "regionstore")
CREATE = [["restic", "init", "-r", "restic"], ["borg", "init", "-e", "none", "borg"]]
# What backs the world up under a name, into a folder that is called like the tool.
TOOLS: dict[str, Callable[[str], list[str]]] = {
    "regionstore": lambda _: [REGIONSTORE, "snapshot", "world", "regionstore"],
    "restic": lambda _: ["restic", "backup", "-r", "restic", "world"],
    "borg": lambda name: ["borg", "create", "-C", "zstd", f"borg::{name}", "world"],
}


class Region:
    """An Anvil file of zlib chunks, changed in place as the game does it."""

    def __init__(self, path: Path) -> None:
        self.bytes = bytearray(path.read_bytes())

    def slots(self) -> list[int]:
        return [slot for slot in range(1024) if self.location(slot) != (0, 0)]

    def location(self, slot: int) -> tuple[int, int]:
        return divmod(int.from_bytes(self.bytes[4 * slot : 4 * slot + 4], "big"), 256)

    def read(self, slot: int) -> bytearray:
        start = self.location(slot)[0] * SECTOR
        (length,) = struct.unpack_from(">I", self.bytes, start)
        return bytearray(zlib.decompress(self.bytes[start + 5 : start + 4 + length]))

    def write(self, slot: int, chunk: bytearray, seconds_later: int = 0) -> None:
        data = zlib.compress(chunk)
        stored = struct.pack(">IB", len(data) + 1, 2) + data
        (sector, room), count = self.location(slot), -(-len(stored) // SECTOR)
        if count > room:
            sector = -(-len(self.bytes) // SECTOR)
            self.bytes += bytes((sector + count) * SECTOR - len(self.bytes))
        self.bytes[sector * SECTOR : sector * SECTOR + len(stored)] = stored
        struct.pack_into(">I", self.bytes, 4 * slot, sector * 256 + count)
        add(self.bytes, SECTOR + 4 * slot, ">I", seconds_later)


def add(data: bytearray, at: int | None, form: str, amount: int) -> None:
    if at is None:
        raise SystemExit("a chunk lacks a field that every Java Edition chunk has")
    struct.pack_into(form, data, at, struct.unpack_from(form, data, at)[0] + amount)


def find_field(chunk: bytearray, tag: int, name: bytes, after: int = 0) -> int | None:
    """Where the value of the first NBT field of this type and name starts, if there is one."""
    start = struct.pack(">BH", tag, len(name)) + name
    at = chunk.find(start, after)
    return at + len(start) if at >= 0 else None


def tile(world: Path, copies: int) -> None:
    """Makes the world larger with copies of its regions, each 100 regions further east."""
    for path in sorted(world.rglob("region/r.*.mca")):
        _, x, z, _ = path.name.split(".")
        for copy in range(1, copies):
            region = Region(path)
            for slot in region.slots():
                chunk = region.read(slot)
                add(chunk, find_field(chunk, 3, b"xPos"), ">i", 3200 * copy)
                region.write(slot, chunk)
            path.with_name(f"r.{int(x) + 100 * copy}.{z}.mca").write_bytes(region.bytes)


def find_blocks(chunk: bytearray) -> int | None:
    """Where a section's array of blocks starts. Chunks that are not yet generated have none."""
    states = find_field(chunk, 10, b"block_states")
    return find_field(chunk, 12, b"data", states) if states else find_field(chunk, 12, b"BlockStates")


def play_minecraft(world: Path, rng: random.Random, share: int = 10) -> None:
    regions = {path: Region(path) for path in sorted(world.rglob("region/r.*.mca"))}
    places = [(path, slot) for path, region in regions.items() for slot in region.slots()]
    visited, to_build_in = rng.sample(places, len(places) // share), len(places) // (10 * share)
    for path, slot in visited:
        chunk = regions[path].read(slot)
        add(chunk, find_field(chunk, 4, b"LastUpdate"), ">q", rng.randrange(1_728_000))
        add(chunk, find_field(chunk, 4, b"InhabitedTime"), ">q", rng.randrange(72_000))
        if to_build_in > 0 and (blocks := find_blocks(chunk)):
            length = 8 * struct.unpack_from(">I", chunk, blocks)[0]
            for _ in range(100):
                chunk[blocks + 4 + rng.randrange(length)] = rng.randrange(256)
            to_build_in -= 1
        regions[path].write(slot, chunk, seconds_later=86_400)
    for path in {path for path, _ in visited}:
        path.write_bytes(regions[path].bytes)


def play_luanti(world: Path, saves: Path, night: int, nights: int) -> None:
    recording = sqlite3.connect(saves.resolve().as_uri() + "?immutable=1", uri=True)
    rows = recording.execute("SELECT pos, data FROM saves ORDER BY save").fetchall()
    tonight = rows[len(rows) * night // nights : len(rows) * (night + 1) // nights]
    with sqlite3.connect(world / "map.sqlite") as blocks:
        blocks.executemany("REPLACE INTO blocks (pos, data) VALUES (?, ?)", tonight)
    blocks.close()


def move_mods(world: Path, mods: Path, night: int) -> None:
    for old in world.glob("mods-*"):
        shutil.rmtree(old)
    for copy in range([1, 1, 2, 0][night % 4]):
        shutil.copytree(mods, world / f"mods-{night}-{copy}")


def run(command: list[str], work: Path) -> float:
    """Gives the seconds that it took."""
    settings = {"RESTIC_PASSWORD": "x", "RESTIC_CACHE_DIR": f"{work}/cache", "BORG_BASE_DIR": f"{work}/cache"}
    os.sync()
    start = time.perf_counter()
    subprocess.run(command, cwd=work, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


@dataclass
class Backup:
    seconds: float
    megabytes: float


def back_up(work: Path, name: str) -> dict[str, Backup]:
    return {tool: Backup(run(command(name), work), megabytes(work / tool)) for tool, command in TOOLS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world", type=Path)
    parser.add_argument("--saves", type=Path)
    parser.add_argument("--mods", type=Path)
    parser.add_argument("--tiles", type=int, default=1)
    parser.add_argument("--nights", type=int, default=30)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        work, rng = Path(folder), random.Random(1)
        world = work / "world"
        shutil.copytree(arguments.world, world, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.tsv"))
        tile(world, arguments.tiles)
        if arguments.mods:
            move_mods(world, arguments.mods, 0)
        print(f"The world has {megabytes(world):.1f} MB")
        for command in CREATE:
            run(command, work)

        first = back_up(work, "first")
        unchanged = [back_up(work, f"again-{number}") for number in range(ROUNDS)]
        nights = []
        for night in range(arguments.nights):
            if arguments.saves:
                play_luanti(world, arguments.saves, night, arguments.nights)
            elif arguments.mods:
                move_mods(world, arguments.mods, night + 1)
            else:
                play_minecraft(world, rng)
            nights.append(back_up(work, f"night-{night}"))

        print("tool\tfirst s\tunchanged s, median\tnight s, mean\tnight s, slowest\tfirst MB\tgrowth MB\tmost growth MB")
        for tool in TOOLS:
            nightly = [night[tool].seconds for night in nights]
            again = statistics.median(backup[tool].seconds for backup in unchanged)
            seconds = [first[tool].seconds, again, statistics.mean(nightly), max(nightly)]
            growth = [night[tool].megabytes - first[tool].megabytes for night in nights]
            sizes = [first[tool].megabytes, growth[-1], max(growth)]
            print(tool, *(f"{it:.3f}" for it in seconds), *(f"{it:.1f}" for it in sizes), sep="\t")
        run([REGIONSTORE, "compact", "regionstore"], work)
        print(f"regionstore after compact: {megabytes(work / 'regionstore'):.1f} MB in all")


if __name__ == "__main__":
    main()
