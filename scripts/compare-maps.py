#!/usr/bin/env python3
"""Compares the map of the land with minedmap's or minetestmapper's, by the top block and by time.

Usage: compare-maps.py REGIONSTORE WORLD minedmap BLOCK_TYPES.rs
       compare-maps.py REGIONSTORE WORLD minetestmapper COLORS.txt

The peer must be on the PATH, and Pillow installed. BLOCK_TYPES.rs is in the source of the crate
minedmap-resource. Neither peer tells which block it saw, so its pixel is compared with the colour
that it would give to the block, and in minedmap also to the height, that `regionstore view` names.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from PIL import Image  # type: ignore[import-not-found, unused-ignore]

Colour = tuple[int, ...]
Pixels = dict[tuple[int, int], Colour]
Judge = Callable[[str, int, Colour], bool | None]
SAMPLES = 3000
RUNS = 3
REACH = 512


def best_time(*command: str | Path, fresh: Path) -> float:
    times = []
    for _ in range(RUNS):
        shutil.rmtree(fresh, ignore_errors=True)
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


def drawn(path: Path, block: Callable[[int, int], tuple[int, int]]) -> Pixels:
    image = Image.open(path).convert("RGBA")
    data, width = image.tobytes(), image.width
    pixels = (tuple(data[at : at + 4]) for at in range(0, len(data), 4))
    shown = ((at, it) for at, it in enumerate(pixels) if it[3] and it[:3] != (255, 0, 255))
    return {block(at % width, at // width): it[:3] for at, it in shown}


def minedmap(world: Path, table: Path, work: Path) -> tuple[float, Pixels, Judge]:
    out = work / "out"
    seconds = best_time("minedmap", "--jobs", "0", world, out, fresh=out)
    pixels: Pixels = {}
    for path in (out / "map" / "0").glob("r.*.png"):
        left, top = (512 * int(number) for number in path.name.split(".")[1:3])
        pixels |= {(left + x, top + z): it for (x, z), it in drawn(path, lambda x, z: (x, z)).items()}
    pattern = r'"(\w+)",\s*ConstBlockType.*?BlockFlag::\{(.*?)\}.*?Color\((.*?)\)'
    blocks = re.findall(pattern, table.read_text(), re.DOTALL)
    plain = {name: json.loads(colour) for name, flags, colour in blocks if flags == "Opaque"}

    def judge(name: str, y: int, pixel: Colour) -> bool | None:
        colour = plain.get(name.removeprefix("minecraft:"))
        if colour is None:
            return None
        wanted = (min(255, channel * (0.5 + 0.005 * y)) for channel in colour)
        return all(abs(one - other) <= 1 for one, other in zip(wanted, pixel, strict=True))

    return seconds, pixels, judge


def minetestmapper(world: Path, table: Path, work: Path) -> tuple[float, Pixels, Judge]:
    out = work / "out.png"
    command: list[str | Path] = ["minetestmapper", "-i", world, "-o", out, "--colors", table]
    seconds = best_time(*command, fresh=out)
    area = f"--geometry=-{REACH}:-{REACH}+{2 * REACH}+{2 * REACH}"
    flat = ["--noshading", "--bgcolor", "#ff00ff", area]
    subprocess.run(command + flat, check=True, capture_output=True)
    lines = (line.split("#")[0].split() for line in table.read_text().splitlines())
    colours = {words[0]: tuple(map(int, words[1:4])) for words in lines if words}
    pixels = drawn(out, lambda x, y: (x - REACH, REACH - 1 - y))
    return seconds, pixels, lambda name, _, pixel: colours.get(name) == pixel


def main(command: str, world: Path, peer: str, table: Path, work: Path) -> None:
    db, is_luanti = work / "db", peer == "minetestmapper"
    subprocess.run([command, "snapshot", world, db], check=True, capture_output=True)
    colours: list[str | Path] = ["--colors", table] if is_luanti else []
    ours = best_time(command, "map", db, work / "ours.png", *colours, fresh=work / "none")
    theirs, pixels, judge = (minetestmapper if is_luanti else minedmap)(world, table, work)
    print(f"regionstore {ours:.3f} s, {peer} {theirs:.3f} s: {theirs / ours:.1f} times as fast")

    verdicts: Counter[str] = Counter()
    with subprocess.Popen([command, "view", db, "--json", *colours], stdout=subprocess.PIPE) as view:
        try:
            assert view.stdout
            address = urlsplit(json.loads(view.stdout.readline())["address"])
            server = HTTPConnection(address.netloc)
            layer = "map" if is_luanti else "region"
            for x, z in random.Random(1).sample(sorted(pixels), SAMPLES):
                server.request("GET", f"{address.path}api/top?dimension={layer}&at=&x={x}&z={z}")
                top = json.load(server.getresponse())
                if "name" not in top:
                    verdicts[top.get("unreadable", "not finished by the game, so left out")] += 1
                    continue
                verdict = judge(top["name"], top["y"], pixels[x, z])
                words = {True: "agree", None: "tinted, so not judged"}
                verdicts[words.get(verdict, f"differ where we see {top['name']}")] += 1
        finally:
            view.terminate()
    for words_for_it, count in verdicts.most_common():
        print(f"{count:5} {words_for_it}")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], Path(sys.argv[4]), Path(folder))
