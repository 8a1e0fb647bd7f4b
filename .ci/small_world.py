"""Writes a Minecraft world of four chunks that hold TEXT: python3 small_world.py FOLDER TEXT."""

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


folder, text = Path(sys.argv[1]), sys.argv[2].encode()
region = bytearray(2 * SECTOR)
# They lie in the area that docs/servers.md rolls back.
for x, z in [(10, 20), (11, 20), (10, 21), (11, 21)]:
    place = field(3, "xPos", struct.pack(">i", x)), field(3, "zPos", struct.pack(">i", z))
    chunk = zlib.compress(compound("", field(7, "sections", struct.pack(">i", len(text)) + text), *place))
    struct.pack_into(">I", region, 4 * (32 * z + x), len(region) // SECTOR << 8 | 1)
    region += (struct.pack(">IB", len(chunk) + 1, 2) + chunk).ljust(SECTOR, b"\0")
(folder / "region").mkdir(parents=True, exist_ok=True)
(folder / "region/r.0.0.mca").write_bytes(region)
level = compound("", compound("Data", compound("WorldGenSettings", field(4, "seed", bytes(8)))))
(folder / "level.dat").write_bytes(gzip.compress(level, mtime=0))
