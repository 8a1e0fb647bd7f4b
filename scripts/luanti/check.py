"""Plays on a real Luanti server through `regionstore serve`.

It kills either side at random and finds every save that was answered. Then it griefs, rolls back,
exports, migrates both ways and moves out. With MINETESTMAPPER set, that draws the map meanwhile.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Process, World, program, regionstore, stop_all, wait_for

AREA = "0,0,0:127,31,127"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"{what}: {found!r}, and not {wanted!r}")
    print(f"{what}: {found}")


def count(world: World) -> int:
    return int(world.run("count")[0])


def wait_until_it_builds(world: World, luanti: Process) -> None:
    wait_for("it builds", lambda: len(world.notes()) > 2 or luanti.poll() is not None)
    if luanti.poll() is not None:
        world.finish(luanti)


def kill_at_random(world: World, kills: int) -> None:
    chance = random.Random(1)
    serve, saved = world.serve("--yes", "--checkpoint-every", "1s"), 0
    for _ in range(kills):
        luanti = world.start("build")
        wait_until_it_builds(world, luanti)
        # The last save may have landed without an answer.
        if world.notes()[0] not in (str(saved), str(saved + 1)):
            raise SystemExit(f"{saved} saves were answered, and {world.notes()[0]} are there")
        time.sleep(chance.random())
        victim = chance.choice([luanti, serve])
        victim.kill()
        victim.wait()
        luanti.wait()
        saved = int(world.notes()[-1])
        if victim is serve:
            serve = world.serve("--checkpoint-every", "1s")
    expect(f"all of {saved} saves are there after {kills} kills", count(world) >= saved > 9, True)
    serve.kill()
    serve.wait()


def kill_while_moving(world: World, kills: int) -> None:
    chance, built = random.Random(2), count(world)
    command = [program("REGIONSTORE", "regionstore"), "serve", str(world.folder), str(world.db)]
    start = time.monotonic()
    world.serve("--yes")
    regionstore(*command[1:], "--leave", "--yes")
    one_move = (time.monotonic() - start) / 2
    for _ in range(kills):
        moving = ["--leave"] if world.is_served() else ["--port", "0"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen([*command, *moving, "--yes"], stdout=quiet, stderr=quiet) as move:
            time.sleep(chance.random() * 1.5 * one_move)
            move.kill()
        serve = world.serve() if world.is_served() else None
        expect(f"pairs after a kill, on {'regionstore' if serve else 'SQLite'}", count(world), built)
        if serve:
            serve.kill()
            serve.wait()


def draw(world: World) -> bytes:
    colors, picture = world.folder.with_suffix(".txt"), world.folder.with_suffix(".png")
    colors.write_text("trial:brick 200 50 50\n")
    command = [os.environ["MINETESTMAPPER"], "--colors", colors, "-i", world.folder, "-o", picture]
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return picture.read_bytes()


def check(work: Path, kills: int) -> None:
    world = World(work / "world")
    world.run("prepare")
    kill_at_random(world, kills)
    serve = world.serve()

    luanti = world.start("build")
    wait_until_it_builds(world, luanti)
    regionstore("snapshot", world.folder, world.db)
    regionstore("backup", world.db, work / "backup.db")
    if "MINETESTMAPPER" in os.environ:
        draw(world)
    rollback = ["rollback", world.db, world.folder, "--area", AREA, "--yes"]
    refusal = regionstore(*rollback, "--at", "0s", status=1)
    expect("a rollback beside the game is refused", "stop Luanti" in refusal, True)
    luanti.terminate()
    world.finish(luanti)

    built = count(world)
    regionstore("checkpoint", "make", world.db, "built")
    world.run("grief")
    expect("pairs after the griefing", count(world), 3)
    changes = regionstore("changes", world.db, "--checkpoint", "built", "--blocks")
    expect("changed blocks", changes.count("trial:rubble"), 14)
    regionstore(*rollback, "--checkpoint", "built")
    expect("pairs after the rollback", count(world), built)

    copy = World(work / "copy")
    regionstore("export", world.db, work / "export")
    copy.folder = work / "export"
    copy.run("grief")
    expect("pairs in a griefed export, and live", (count(copy), count(world)), (3, built))

    copy.folder = shutil.copytree(world.folder, work / "plain-copy")
    copy.start("grief").wait()
    expect("pairs after griefing in a plain copy of the folder", count(world), built)

    picture = draw(world) if "MINETESTMAPPER" in os.environ else None
    world.run("count", "--migrate", "sqlite3")
    expect("pairs after --migrate sqlite3", count(world), built)
    if picture:
        expect("the mapper draws the same from SQLite", draw(world) == picture, True)
    world.run("grief")
    world.run("count", "--migrate", "postgresql")
    expect("pairs after griefing there, and --migrate postgresql", count(world), 3)
    regionstore(*rollback, "--checkpoint", "built")
    regionstore("serve", world.folder, world.db, "--leave", "--yes")
    expect("the status of serve", serve.wait(), 0)
    expect("pairs after leaving", count(world), built)
    kill_while_moving(world, kills // 2)
    regionstore("verify", world.db)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        try:
            check(Path(folder), int(sys.argv[1]) if len(sys.argv) > 1 else 12)
        finally:
            stop_all()
