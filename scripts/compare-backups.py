#!/usr/bin/env python3
"""Backs a world up night after night with regionstore, restic and borg, and prints what each took.

    scripts/compare-backups.py MINECRAFT_WORLD [--tiles N]
    scripts/compare-backups.py LUANTI_WORLD --saves SAVES.sqlite

On a Minecraft night a tenth of the chunks get new times and a hundredth get new blocks. On a Luanti
night the next share of the rows of `saves(save, pos, data)` is written to the map. The world itself
is never changed. REGIONSTORE names the command (default: the one on PATH).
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
from pathlib import Path

SECTOR = 4096
ROUNDS = 5
REGIONSTORE = os.environ.get("REGIONSTORE", "regionstore")
# For each tool, what creates its repository if it needs that, and what makes backup number N.
TOOLS = {
    "regionstore": (None, lambda n: [REGIONSTORE, "snapshot", "world", "regionstore"]),
    "restic": (["restic", "init", "-r", "restic"], lambda n: ["restic", "backup", "-r", "restic", "world"]),
    "borg": (["borg", "init", "-e", "none", "borg"], lambda n: ["borg", "create", "-C", "zstd", f"borg::{n}", "world"]),
}


class Region:
    """An Anvil file of zlib chunks, changed in place as the game does it."""

    def __init__(self, path):
        self.bytes = bytearray(path.read_bytes())

    def slots(self):
        return [slot for slot in range(1024) if self.location(slot) != (0, 0)]

    def location(self, slot):
        return divmod(struct.unpack_from(">I", self.bytes, 4 * slot)[0], 256)

    def read(self, slot):
        start = self.location(slot)[0] * SECTOR
        (length,) = struct.unpack_from(">I", self.bytes, start)
        return bytearray(zlib.decompress(self.bytes[start + 5 : start + 4 + length]))

    def write(self, slot, chunk, seconds_later=0):
        data = zlib.compress(chunk)
        stored = struct.pack(">IB", len(data) + 1, 2) + data
        (sector, room), count = self.location(slot), -(-len(stored) // SECTOR)
        if count > room:
            sector = -(-len(self.bytes) // SECTOR)
            self.bytes += bytes((sector + count) * SECTOR - len(self.bytes))
        self.bytes[sector * SECTOR : sector * SECTOR + len(stored)] = stored
        struct.pack_into(">I", self.bytes, 4 * slot, sector * 256 + count)
        add(self.bytes, SECTOR + 4 * slot, ">I", seconds_later)


def add(data, at, form, amount):
    struct.pack_into(form, data, at, struct.unpack_from(form, data, at)[0] + amount)


def find_field(chunk, tag, name):
    """Where the value of the first NBT field of this type and name starts, if there is one."""
    start = struct.pack(">BH", tag, len(name)) + name
    at = chunk.find(start)
    return at + len(start) if at >= 0 else None


def tile(world, copies):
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


def play_minecraft(world, rng):
    for path in sorted(world.rglob("region/r.*.mca")):
        region = Region(path)
        visited = [slot for slot in region.slots() if rng.random() < 0.1]
        for slot in visited:
            chunk = region.read(slot)
            add(chunk, find_field(chunk, 4, b"LastUpdate"), ">q", rng.randrange(1_728_000))
            add(chunk, find_field(chunk, 4, b"InhabitedTime"), ">q", rng.randrange(72_000))
            blocks = find_field(chunk, 12, b"data") or find_field(chunk, 12, b"BlockStates")
            if rng.random() < 0.1 and blocks:
                length = 8 * struct.unpack_from(">I", chunk, blocks)[0]
                for _ in range(100):
                    chunk[blocks + 4 + rng.randrange(length)] = rng.randrange(256)
            region.write(slot, chunk, seconds_later=86_400)
        if visited:
            path.write_bytes(region.bytes)


def play_luanti(world, saves, night, nights):
    recording = sqlite3.connect(saves.resolve().as_uri() + "?immutable=1", uri=True)
    rows = recording.execute("SELECT pos, data FROM saves ORDER BY save").fetchall()
    tonight = rows[len(rows) * night // nights : len(rows) * (night + 1) // nights]
    with sqlite3.connect(world / "map.sqlite") as blocks:
        blocks.executemany("REPLACE INTO blocks (pos, data) VALUES (?, ?)", tonight)
    blocks.close()


def run(command, work):
    """Gives the seconds that it took."""
    settings = {"RESTIC_PASSWORD": "x", "RESTIC_CACHE_DIR": f"{work}/cache", "BORG_BASE_DIR": f"{work}/cache"}
    os.sync()
    start = time.perf_counter()
    subprocess.run(command, cwd=work, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world", type=Path)
    parser.add_argument("--saves", type=Path)
    parser.add_argument("--tiles", type=int, default=1)
    parser.add_argument("--nights", type=int, default=30)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        work, rng = Path(work), random.Random(1)
        world = work / "world"
        shutil.copytree(arguments.world, world, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.tsv"))
        tile(world, arguments.tiles)
        print(f"The world has {megabytes(world):.1f} MB")
        for create in filter(None, (create for create, _ in TOOLS.values())):
            run(create, work)

        def back_up(name):
            return {tool: run(command(name), work) for tool, (_, command) in TOOLS.items()}

        def sizes():
            return {tool: megabytes(work / tool) for tool in TOOLS}

        first, first_sizes = back_up("first"), sizes()
        unchanged = [back_up(f"again-{number}") for number in range(ROUNDS)]
        nights = []
        for night in range(arguments.nights):
            if arguments.saves:
                play_luanti(world, arguments.saves, night, arguments.nights)
            else:
                play_minecraft(world, rng)
            nights.append(back_up(f"night-{night}"))

        print("tool\tfirst s\tunchanged s, median\tnight s, mean\tnight s, slowest\tfirst MB\tlast MB")
        for tool, size in sizes().items():
            again, nightly = ([times[tool] for times in runs] for runs in (unchanged, nights))
            seconds = [first[tool], statistics.median(again), statistics.mean(nightly), max(nightly)]
            print(tool, *(f"{it:.3f}" for it in seconds), f"{first_sizes[tool]:.1f}", f"{size:.1f}", sep="\t")
        run([REGIONSTORE, "compact", "regionstore"], work)
        print(f"regionstore after compact: {megabytes(work / 'regionstore'):.1f} MB")


if __name__ == "__main__":
    main()
