"""Lists a bucket in a local folder from docs/format.md alone: python3 second_reader_bucket.py PATH [CHECKPOINT].

The password of an encrypted one is in REGIONSTORE_PASSWORD.
"""

import hmac
import io
import os
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import xxhash
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from second_reader import (
    Chunk,
    Digits,
    Layer,
    Layers,
    field,
    layer_list,
    number,
    patched,
    read,
    show,
    unpack,
    unpacked,
    varint,
)

BLOCK: int = 16384
Item = TypeVar("Item")
Extent = tuple[int, int]  # offset, length


def items(stream: io.BytesIO, parse: Callable[[io.BytesIO], Item]) -> list[Item]:
    return [parse(stream) for _ in range(varint(stream))]


def step(stream: io.BytesIO, start: int) -> int:
    zigzag = varint(stream)
    return (start + (zigzag >> 1 ^ -(zigzag & 1))) % 2**64


def unwrap(stored: bytes) -> io.BytesIO:
    assert xxhash.xxh3_64_intdigest(stored[:-8]) == int.from_bytes(stored[-8:], "little")
    stream = io.BytesIO(stored[:-8])
    length, rest = varint(stream), stream.read()
    return io.BytesIO(rest if len(rest) == length else unpack(rest, length, None))


def decrypt(key: bytes, context: bytes, message: bytes) -> bytes:
    return AESGCM(hmac.digest(key, b"\x01" + message[-16:], "sha256")).decrypt(bytes(12), message[:-16], context)


def unlock(stored: bytes) -> tuple[bytes, bytes]:
    """The bucket's key, and its root in the clear."""
    slot = io.BytesIO(stored)
    _, memory, passes, lanes, salt = slot.read(10), varint(slot), varint(slot), varint(slot), slot.read(16)
    argon = Argon2id(salt=salt, length=32, iterations=passes, lanes=lanes, memory_cost=memory)
    key = decrypt(argon.derive(os.environ["REGIONSTORE_PASSWORD"].encode()), b"root", slot.read(64))
    assert xxhash.xxh3_64_intdigest(stored[: slot.tell()]) == number(slot, 8)
    return key, decrypt(key, stored[: slot.tell()], slot.read())


def change(stream: io.BytesIO) -> tuple[int, int]:
    return number(stream, 8), varint(stream)


def heading(stream: io.BytesIO) -> tuple[str, bytes]:
    """A file's name in a folder, and its header."""
    version, database, file = number(stream, 1), number(stream, 8), number(stream, 8)
    end, catalog, tag, covered = varint(stream), varint(stream), number(stream, 2), varint(stream)
    name, role, layer, area = f"head-1-{file:016x}.rgn", 1, 0, [0, 0, 0]
    if number(stream, 1):
        role, layer, area = 2, varint(stream), [(step(stream, 0) + 2**31) % 2**32 - 2**31 for _ in range(3)]
        name = f"regions/sealed-{layer}-{file:016x}.rgn"
    identity = b"\x89RGNST\r\n" + struct.pack("<HHIQQ3i12x", version, role, layer, database, file, *area)
    slot = struct.pack("<QQQHHIQQQ", 0, end, catalog, tag, 0, 0, end, xxhash.xxh3_64_intdigest(b""), covered)
    identity += xxhash.xxh3_64_intdigest(identity).to_bytes(8, "little")
    slot += (xxhash.xxh3_64_intdigest(slot) ^ file).to_bytes(8, "little")
    return name, (identity.ljust(512, b"\0") + slot).ljust(4096, b"\0") * 2


class Page(NamedTuple):
    layer: int
    height: int
    holder: bytes
    content: bytes


class Bucket:
    def __init__(self, path: Path) -> None:
        self.path: Path = path
        stored = (path / "regionstore.root").read_bytes()
        self.key: bytes | None = None
        if stored.startswith(b"\x89RGNBK\r\n\x03\x01"):
            self.key, stored = unlock(stored)
        start = next(it for it in (b"\x89RGNBK\r\n\x02", b"\x89RGNBK\r\n\x03\x00") if stored.startswith(it))
        root = unwrap(stored[len(start) :])
        _ = number(root, 8), [varint(root) for _ in range(5)], items(root, change), items(root, change)
        _ = items(root, lambda it: (self.object(it, fetches=False), varint(it))), change(root), heading(root)
        catalog, _ = io.BytesIO(field(root)), field(root)
        _ = varint(catalog), [varint(catalog) for _ in range(4)], varint(catalog) and (varint(catalog), number(catalog, 2))
        self.layers: dict[int, Layer] = layer_list(catalog)
        self.manifest: bytes = self.object(root)
        backed_up = items(root, self.run)
        self.layers |= layer_list(root)
        self.runs: list[Page] = items(root, self.run) + backed_up

    def object(self, stream: io.BytesIO, same: bytes = b"", fetches: bool = True) -> bytes:
        if not (length := varint(stream)):
            return same
        epoch, own_id, content = varint(stream), number(stream, 8), b""
        if self.key and fetches:
            return self.decrypted(self.key, epoch, own_id, length)
        stored = (self.path / f"objects/{epoch}/{own_id:016x}").read_bytes() if fetches else b""
        for index, start in enumerate(range(0, len(stored), BLOCK + 8)):
            block = stored[start : start + BLOCK + 8]
            assert xxhash.xxh3_64_intdigest(block[:-8]) ^ own_id ^ index == int.from_bytes(block[-8:], "little")
            content += block[:-8]
        assert not fetches or (len(content), xxhash.xxh3_64_intdigest(content)) == (length, own_id)
        return content

    def decrypted(self, key: bytes, epoch: int, own_id: int, length: int) -> bytes:
        name = hmac.digest(key, struct.pack("<BQQQ", 2, epoch, own_id, length), "sha256")[:16].hex()
        stored, content = (self.path / f"objects/{epoch}/{name}").read_bytes(), b""
        for index, start in enumerate(range(0, len(stored), BLOCK + 40)):
            block = decrypt(key, struct.pack("<Q", index), stored[start : start + BLOCK + 40])
            assert block[-8:] == struct.pack("<Q", own_id)
            content += block[:-8]
        return content

    def page(self, stream: io.BytesIO, same: bytes = b"") -> Page:
        layer, _, _, _, height = varint(stream), field(stream), varint(stream), field(stream), number(stream, 1)
        holder, offset, length = self.object(stream, same), varint(stream), varint(stream)
        return Page(layer, height, holder, holder[offset : offset + length])

    def run(self, stream: io.BytesIO) -> Page:
        return (self.page(stream), varint(stream), varint(stream))[0]

    def pieces(self, stream: io.BytesIO, same: bytes = b"") -> bytes:
        """The file that they are of, with zeros for the rest."""
        file = b""
        for start, content in items(stream, lambda it: (varint(it), self.object(it, same))):
            file = file.ljust(start, b"\0") + content
        return file

    def entries(self, page: Page) -> Iterator[tuple[int, Digits, Chunk | None]]:
        stream = unwrap(page.content)
        if page.height:
            for child in items(stream, lambda it: self.page(it, page.holder)):
                yield from self.entries(child)
            return
        _, file = number(stream, 8), self.pieces(stream, page.holder)
        dictionary = payload(file, at, None, {}) if (at := extent(stream, 0)) else None
        key: Digits = ()
        end = time = 0
        listed: list[tuple[Digits, Extent | None, int, int]] = []
        for _ in range(varint(stream)):
            key, _ = key[: varint(stream)] + tuple(field(stream)), varint(stream)
            if at := extent(stream, end):
                end, time = sum(at), step(stream, time)
            listed.append((key, at, time, varint(stream) if at else 0))
        bases: dict[int, int] = {}
        end = 0
        while stream.tell() < len(stream.getvalue()):
            if at := extent(stream, end):
                end, bases[at[0]] = sum(at), at[1]
        for key, at, time, schema in listed:
            yield page.layer, key, at and (payload(file, at, dictionary, bases), time, schema)

    def newest(self) -> Layers:
        found = {(layer, key): chunk for run in reversed(self.runs) for layer, key, chunk in self.entries(run)}
        return {layer: {key: chunk for (own, key), chunk in found.items() if chunk and own == layer.id} for layer in self.layers.values()}

    def at_checkpoint(self, label: str) -> Layers:
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "regions").mkdir()
            files = items(unwrap(self.manifest), lambda it: (heading(it), self.pieces(it), items(it, self.page)))
            for (name, header), content, _ in files:
                (Path(folder) / name).write_bytes(header + content[len(header) :])
            return read(Path(folder), label)


def extent(stream: io.BytesIO, before: int) -> Extent | None:
    length = varint(stream)
    return ((step(stream, before), number(stream, 2))[0], length - 1) if length else None


def payload(file: bytes, at: Extent, dictionary: bytes | None, bases: dict[int, int]) -> bytes:
    record = io.BytesIO(file[at[0] : sum(at)])
    _, encoding = number(record, 4), number(record, 1) & 3
    method, stored = number(record, 1) if encoding == 3 else 0, varint(record)
    length, _, content = varint(record) if encoding else stored, field(record), record.read()
    assert len(content) == stored
    if method == 1:
        return patched(content, lambda offset, _: payload(file, (offset, bases[offset]), None, {}))
    return unpacked(content, (encoding, method, length), dictionary) if encoding else content


if __name__ == "__main__":
    bucket = Bucket(Path(sys.argv[1]))
    show(bucket.at_checkpoint(sys.argv[2]) if len(sys.argv) > 2 else bucket.newest())
