"""Writes a Minecraft world of four chunks that are full of BLOCK: python3 small_world.py FOLDER BLOCK."""

import gzip
import struct
import sys
import zlib
from pathlib import Path

SECTOR: int = 4096


def field(tag: int, name: str, value: bytes) -> bytes:
    return struct.pack(">BH", tag, len(name)) + name.encode() + value


def compound(name: str, *fields: bytes) -> bytes:
    return field(10, name, b"".join(fields) + b"\0")


def list_of_one(name: str, *fields: bytes) -> bytes:
    return field(9, name, struct.pack(">Bi", 10, 1) + b"".join(fields) + b"\0")


def string(name: str, text: str) -> bytes:
    return field(8, name, struct.pack(">H", len(text)) + text.encode())


folder, palette = Path(sys.argv[1]), list_of_one("palette", string("Name", f"minecraft:{sys.argv[2]}"))
sections = list_of_one("sections", field(1, "Y", b"\4"), compound("block_states", palette))
state = field(3, "DataVersion", struct.pack(">i", 3700)), string("Status", "minecraft:full")
region = bytearray(2 * SECTOR)
# They lie in the area that docs/servers.md rolls back.
for x, z in [(10, 20), (11, 20), (10, 21), (11, 21)]:
    place = field(3, "xPos", struct.pack(">i", x)), field(3, "zPos", struct.pack(">i", z))
    chunk = zlib.compress(compound("", *state, *place, sections))
    struct.pack_into(">I", region, 4 * (32 * z + x), len(region) // SECTOR << 8 | 1)
    region += (struct.pack(">IB", len(chunk) + 1, 2) + chunk).ljust(SECTOR, b"\0")
(folder / "region").mkdir(parents=True, exist_ok=True)
(folder / "region/r.0.0.mca").write_bytes(region)
level = compound("", compound("Data", compound("WorldGenSettings", field(4, "seed", bytes(8)))))
(folder / "level.dat").write_bytes(gzip.compress(level, mtime=0))
