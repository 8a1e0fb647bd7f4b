"""Starts a real Luanti server and `regionstore serve`, both on 127.0.0.1.

REGIONSTORE names the command (default: the one in PATH), and LUANTI_SERVER the server.
"""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE = 600
Process = subprocess.Popen[bytes]
started: list[Process] = []


def program(variable: str, *names: str) -> str:
    path = os.environ["PATH"] + ":/usr/games"
    wanted = [os.environ[variable]] if variable in os.environ else names
    found = next(filter(None, (shutil.which(name, path=path) for name in wanted)), None)
    if found is None:
        raise SystemExit(f"{names[-1]} is not installed; {variable} names another")
    return os.path.abspath(found)


def free_port(kind: socket.SocketKind = socket.SOCK_STREAM) -> int:
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_for(what: str, is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting until {what}")
        time.sleep(0.02)


def stop_all() -> None:
    for process in started:
        process.kill()
        process.wait()


def regionstore(*arguments: object, status: int = 0) -> str:
    command = [program("REGIONSTORE", "regionstore"), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    if done.returncode != status:
        raise SystemExit(f"{command} ended with {done.returncode}: {done.stderr}")
    return done.stdout + done.stderr


class World:
    """A world with the mod `trial`. Without `game` it has no other, and no land."""

    def __init__(self, folder: Path, settings: str = "backend = sqlite3", game: str = "") -> None:
        self.folder = folder
        self.db = folder.with_suffix(".db")
        self.has_land = bool(game)
        shutil.copytree(HERE / "trial", folder / "worldmods/trial")
        if not game:
            (folder / "game/mods").mkdir(parents=True)
            (folder / "game/game.conf").write_text("title = Trial\n")
        others = "player_backend = sqlite3\nauth_backend = sqlite3\nmod_storage_backend = sqlite3"
        (folder / "world.mt").write_text(f"gameid = {game or 'trial'}\n{settings}\n{others}\n")

    def is_served(self) -> bool:
        return "\nbackend = postgresql" in (self.folder / "world.mt").read_text()

    def serve(self, *options: str) -> Process:
        command = [program("REGIONSTORE", "regionstore"), "serve", self.folder, self.db]
        with self.folder.with_suffix(".serve.log").open("ab") as log:
            process = subprocess.Popen(
                [*map(str, command), "--port", "0", *options], stdout=subprocess.PIPE, stderr=log
            )
        started.append(process)
        if not process.stdout or not process.stdout.readline().startswith(b"127.0.0.1:"):
            raise SystemExit(self.folder.with_suffix(".serve.log").read_text())
        return process

    def start(self, task: str, *options: str, **settings: object) -> Process:
        """Starts Luanti, whose mod does `task` and writes its findings to `notes`."""
        settings = {
            "bind_address": "127.0.0.1",
            "ipv6_server": "false",
            "port": free_port(socket.SOCK_DGRAM),
            "server_announce": "false",
            "mg_name": "v7" if self.has_land else "singlenode",
            "fixed_map_seed": 7,
            "server_map_save_interval": 0,
            "dedicated_server_step": 0.01,
            "trial_task": task,
        } | settings
        config = self.folder.with_suffix(".conf")
        config.write_text("".join(f"{name} = {value}\n" for name, value in settings.items()))
        (self.folder / "notes").write_text("")
        server = program("LUANTI_SERVER", "luantiserver", "minetestserver")
        command = [server, "--config", config, "--logfile", "", "--world", self.folder, *options]
        with self.folder.with_suffix(".log").open("wb") as log:
            environment = os.environ | {"HOME": str(self.folder.parent)}
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, env=environment)
        started.append(process)
        return process

    def finish(self, luanti: Process) -> list[str]:
        if luanti.wait(PATIENCE) != 0:
            raise SystemExit(self.folder.with_suffix(".log").read_text())
        return self.notes()

    def run(self, task: str, *options: str, **settings: object) -> list[str]:
        return self.finish(self.start(task, *options, **settings))

    def notes(self) -> list[str]:
        """The lines that are whole."""
        return (self.folder / "notes").read_text().split("\n")[:-1]
