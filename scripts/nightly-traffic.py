#!/usr/bin/env python3
"""Runs snapshot, thin and backup night after night, and prints the megabytes that each wrote.

    scripts/nightly-traffic.py MINECRAFT_WORLD [--tiles N]
    scripts/nightly-traffic.py MINECRAFT_WORLD --large 2000 --change pages|run|sqlite

A night is that of compare-backups.py. With --large the chunks rest, and 0.8 MB of a file of that
many MB changes: scattered pages of 4 KiB, one run, or scattered rows of an SQLite file. Its bytes
do not compress. What is written is counted by Linux. REGIONSTORE names the command.
"""

import argparse
import importlib
import json
import random
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

nights = importlib.import_module("compare-backups")

PAGE = 4096
ROW = 4000
CHANGED_PAGES = 200


def make_large(path: Path, megabytes: int, change: str, rng: random.Random) -> None:
    if change == "sqlite":
        with closing(sqlite3.connect(path)) as rows, rows:
            rows.execute("CREATE TABLE rows (data BLOB)")
            rows.executemany("INSERT INTO rows VALUES (?)", ([rng.randbytes(ROW)] for _ in range(megabytes * 10**6 // PAGE)))
        return
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(rng.randbytes(10**6))


def change_large(path: Path, megabytes: int, change: str, rng: random.Random) -> None:
    pages = range(1, megabytes * 10**6 // PAGE - CHANGED_PAGES)
    first = rng.choice(pages)
    changed = list(range(first, first + CHANGED_PAGES)) if change == "run" else rng.sample(pages, CHANGED_PAGES)
    if change == "sqlite":
        with closing(sqlite3.connect(path)) as rows, rows:
            rows.executemany("UPDATE rows SET data = ? WHERE rowid = ?", ((rng.randbytes(ROW), row) for row in changed))
        return
    with path.open("r+b") as file:
        for page in changed:
            file.seek(page * PAGE)
            file.write(rng.randbytes(PAGE))


def bytes_written() -> int:
    """By this process, and by its children that have ended."""
    counts = dict(line.split(": ") for line in Path("/proc/self/io").read_text().splitlines())
    return int(counts["wchar"])


def run(work: Path, *arguments: str) -> tuple[float, dict[str, int]]:
    """Gives the megabytes that the command wrote, and its report."""
    before = bytes_written()
    done = subprocess.run([nights.REGIONSTORE, *arguments, "--json"], cwd=work, check=True, stdout=subprocess.PIPE)
    return (bytes_written() - before) / 1e6, json.loads(done.stdout)


def night(work: Path, keep: int, copies: list[str]) -> list[float]:
    thin = ["checkpoint", "thin", "db", "--keep-last", str(keep), "--keep-within", "0s", "--yes"]
    written = [run(work, "snapshot", "world", "db")[0], run(work, *thin)[0]]
    places = {"folder": "copy", "bucket": (work / "bucket").as_uri()}
    sent = [run(work, "backup", "db", places[copy])[1]["bytes_copied"] / 1e6 for copy in copies]
    return [*written, *sent, nights.megabytes(work / "db")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("world", type=Path)
    parser.add_argument("--tiles", type=int, default=1)
    parser.add_argument("--large", type=int, metavar="MB")
    parser.add_argument("--change", choices=["pages", "run", "sqlite"], default="pages")
    parser.add_argument("--nights", type=int, default=14)
    parser.add_argument("--keep", type=int, default=3, help="how many checkpoints thinning leaves")
    parser.add_argument("--share", type=int, default=10, help="a night changes one chunk in this many")
    parser.add_argument("--to", nargs="+", choices=["folder", "bucket"], default=["folder", "bucket"])
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        work, rng = Path(folder), random.Random(1)
        world, large = work / "world", (work / "world/large", arguments.large, arguments.change, rng)
        shutil.copytree(arguments.world, world, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns("*.tsv"))
        (work / "bucket").mkdir()
        nights.tile(world, arguments.tiles)
        if arguments.large:
            make_large(*large)
        print("night", "snapshot", "thin", *(f"to a {copy}" for copy in arguments.to), "database", sep="\t")
        rows = []
        for number in range(arguments.nights + 1):
            if number > 0 and arguments.large:
                change_large(*large)
            elif number > 0:
                nights.play_minecraft(world, rng, arguments.share)
            rows.append(night(work, arguments.keep, arguments.to))
            print(number, *(f"{it:.1f}" for it in rows[-1]), sep="\t", flush=True)
        columns = list(zip(*rows[1:], strict=True))
        print("median", *(f"{statistics.median(it):.1f}" for it in columns), sep="\t")
        print("mean", *(f"{statistics.mean(it):.1f}" for it in columns), sep="\t")
        print("most", *(f"{max(it):.1f}" for it in columns), sep="\t")


if __name__ == "__main__":
    main()
