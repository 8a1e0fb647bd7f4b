"""Lists a database from docs/format.md alone: python3 second_reader.py PATH [CHECKPOINT] [--base=PATH].

A line a chunk or value: layer, position or name, version, flags, time, length, xxh3-64.
Needs the packages xxhash and zstandard.
"""

import argparse
import io
import struct
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import second_reader_dense
import xxhash
import zstandard

Digits = tuple[int, ...]
Entry = tuple[int, int, int, int]  # offset, tag, time, schema
Reference = tuple[int, int]  # offset, tag
Chunk = tuple[bytes, int, int]  # bytes, time, schema
BIAS: int = 0xAAAAAA40
MARKS: int = 1 << 30
HISTORY: int = 1 << 31
CHECKPOINTS: int = 0xFFFFFFF0
KEPT: int = 0xFFFFFFF1
CHAINS: int = 0xFFFFFFF3


def varint(stream: io.BytesIO) -> int:
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value


def number(stream: io.BytesIO, width: int) -> int:
    return int.from_bytes(stream.read(width), "little")


def position(key: Digits) -> list[int]:
    axes = [0, 0, 0]
    for digit in key:
        axes = [c << 2 | (digit >> (3 + axis) & 1) << 1 | digit >> axis & 1 for axis, c in enumerate(axes)]
    return [(c - BIAS + 2**31) % 2**32 - 2**31 for c in axes]


def name(key: Digits) -> str:
    bits = "".join(f"{digit:06b}" for digit in key)
    return bytes(int(bits[at : at + 8], 2) for at in range(0, len(bits) - 7, 8)).rstrip(b"\0").decode()


def field(stream: io.BytesIO) -> bytes:
    return stream.read(varint(stream))


def patched(patch: bytes, base_at: Callable[[int, int], bytes]) -> bytes:
    """The chunk that a patch makes. `base_at` takes an offset and a checksum."""
    stream, chunk, shift = io.BytesIO(patch), bytearray(), 0
    base = base_at(varint(stream), number(stream, 4))
    while stream.tell() < len(patch):
        chunk += field(stream)
        length, turns = divmod(varint(stream), 2)
        turn = varint(stream) if turns else 0
        shift += turn >> 1 ^ -(turn & 1)
        chunk += base[len(chunk) + shift :][:length]
    return bytes(chunk)


def reference(stream: io.BytesIO) -> Reference | None:
    offset = varint(stream)
    return (offset, number(stream, 2)) if offset else None


def commit(stream: io.BytesIO) -> Reference | None:
    return reference(stream) if varint(stream) else None


def key_range(stream: io.BytesIO) -> tuple[Digits, Digits]:
    return tuple(field(stream)), tuple(field(stream))


def numbers(high: int, low: int) -> Digits:
    return tuple((high << 48 | low) >> shift & 63 for shift in range(90, -1, -6))


def unpack(frame: bytes, length: int, dictionary: bytes | None) -> bytes:
    prepared = zstandard.ZstdCompressionDict(dictionary) if dictionary else None
    return zstandard.ZstdDecompressor(prepared).decompress(b"\x28\xb5\x2f\xfd" + frame, max_output_size=length)


def unpacked(payload: bytes, header: tuple[int, int, int], dictionary: bytes | None) -> bytes:
    """A chunk that is compressed or dense, by its record's encoding, method and decoded length."""
    encoding, method, length = header
    if method:
        return second_reader_dense.decode(method, payload, length, lambda frame, needs: unpack(frame, length, dictionary if needs else None))
    return unpack(payload, length, dictionary if encoding == 2 else None)


class Layer:
    def __init__(self, stream: io.BytesIO) -> None:
        self.id: int = varint(stream)
        self.name: str = field(stream).decode()
        varint(stream)
        flags = varint(stream)
        self.fingerprint: int | None = varint(stream) if flags & 2 else None
        if flags & 4:
            varint(stream)
        self.root: bytes = stream.read(12 if flags & 8 else 0)
        self.areas: bytes = stream.read(12 if flags & 16 else 0)
        self.dictionary: Reference | None = reference(stream) if flags & 32 else None
        self.masks: list[tuple[Digits, Digits]] = []
        for _ in range(varint(stream) if flags & 64 else 0):
            self.masks.append(key_range(stream))
            assert not number(stream, 1), "a part of the index is lost"
        if flags & 128:
            varint(stream)
        for _ in range(varint(stream) if flags & 256 else 0):
            *_, enums = (varint(stream) for _ in range(3))
            for _ in range(enums):
                varint(stream)
            field(stream)
            field(stream)
        for _ in range(5 if flags & 1024 else 0):
            varint(stream)


Layers = dict[Layer, dict[Digits, Chunk]]


def layer_list(stream: io.BytesIO) -> dict[int, Layer]:
    return {layer.id: layer for layer in [Layer(stream) for _ in range(varint(stream))]}


class Catalog:
    def __init__(self, file: "RegionFile", at: Reference) -> None:
        self.file: RegionFile = file
        stream = io.BytesIO(file.record(*at))
        for _ in range(varint(stream)):
            feature = field(stream)
            assert number(stream, 1) in (0, 2) or feature == b"base", f"needs the feature {feature!r}"
            field(stream)
        for _ in range(4):
            varint(stream)
        commit(stream)
        self.layers: dict[int, Layer] = layer_list(stream)
        self.old_checkpoints: dict[str, tuple[int, Reference | None]] = {}
        self.ledger: Reference | None = None
        self.bases: list[tuple[int, Reference]] = []
        if file.version == 1:
            for _ in range(varint(stream)):
                label, _, head = field(stream).decode(), varint(stream), varint(stream)
                self.old_checkpoints[label] = (head, commit(stream))
            return
        self.ledger, _, annex = (reference(stream) for _ in range(3))
        if annex:
            stream = io.BytesIO(file.record(*annex))
            for _ in range(2):
                if base := commit(stream):
                    self.bases.append((varint(stream), base))
            *_, is_lost, gaps = (varint(stream) for _ in range(5))
            assert not is_lost and not gaps, "a part of history is lost"
            self.layers |= layer_list(stream)

    def region_names(self, layer: Layer) -> Iterator[str]:
        for corner, listing in self.file.entries(layer.areas):
            assert listing
            yield old_region_name(layer.id, corner, int.from_bytes(self.file.record(*listing[:2])[:8], "little"))
        ledger = io.BytesIO(self.file.record(*self.ledger) if self.ledger else b"\0\0")
        assert not number(ledger, 1), "the list of regions is lost"
        for _ in range(varint(ledger)):
            owner, _, at, _, _ = varint(ledger), key_range(ledger), reference(ledger), varint(ledger), varint(ledger)
            page = io.BytesIO(self.file.record(*at) if at and owner == layer.id else b"\0")
            for _ in range(varint(page)):
                (first, _), file_id = key_range(page), number(page, 8)
                for _ in range(4):
                    varint(page)
                is_old = number(page, 1) & 1
                yield old_region_name(owner, first, file_id) if is_old else f"sealed-{owner}-{file_id:016x}.rgn"

    def own_chunks(self, layer_id: int) -> Iterator[tuple[Digits, Chunk | None]]:
        layer = self.layers[layer_id]
        for key, entry in self.file.entries(layer.root):
            yield key, entry and (self.file.record(*entry[:2], layer), *entry[2:])

    @cache  # noqa: B019 (the script ends soon)
    def chunks(self, layer_id: int, listed_by: "Catalog") -> dict[Digits, Chunk]:
        """This commit's index over the sealed regions of `listed_by`."""
        if layer_id not in self.layers:
            return {}
        layer, found = self.layers[layer_id], {}
        for region in listed_by.region_names(layer):
            sealed = RegionFile(self.file.path.parent / "regions" / region).newest().own_chunks(layer_id)
            found |= {key: chunk for key, chunk in sealed if not any(a <= key <= b for a, b in layer.masks)}
        found |= dict(self.own_chunks(layer_id))
        return {key: chunk for key, chunk in found.items() if chunk}


def old_region_name(layer: int, corner: Digits, file_id: int) -> str:
    return "sealed-{}.{}.{}.{}-{:016x}.rgn".format(layer, *(position(corner) if layer else [-64] * 3), file_id)


class RegionFile:
    def __init__(self, path: Path) -> None:
        self.path: Path = path
        self.data: bytes = path.read_bytes()
        identities = [self.data[at : at + 64] for at in (0, 4096)]
        identity = next(copy for copy in identities if xxhash.xxh3_64_intdigest(copy[:56]) == int.from_bytes(copy[56:], "little"))
        self.version: int = int.from_bytes(identity[8:10], "little")
        assert identity[:8] == b"\x89RGNST\r\n" and self.version in (1, 2, 3)
        self.id: int = int.from_bytes(identity[24:32], "little")

    def newest(self) -> Catalog:
        slots = [(struct.unpack_from("<QQQHHIQQQQ", self.data, at), self.data[at : at + 56]) for at in (512, 4608)]
        valid = sorted(fields for fields, raw in slots if xxhash.xxh3_64_intdigest(raw) ^ self.id == fields[9])
        newest = valid[-1]
        slot = newest if xxhash.xxh3_64_intdigest(self.data[newest[6] : newest[1]]) == newest[7] else valid[0]
        return Catalog(self, (slot[2], slot[3]))

    def placed(self, content: bytes, offset: int) -> int:
        mixed = xxhash.xxh3_64_intdigest(content) ^ self.id ^ (offset * 0x9E3779B97F4A7C15 % 2**64)
        return (mixed ^ mixed >> 32) % 2**32

    def record(self, offset: int, tag: int, layer: Layer | None = None) -> bytes:
        header = io.BytesIO(self.data[offset : offset + 300])
        checksum, encoding = number(header, 4), number(header, 1) & 3
        method = number(header, 1) if encoding == 3 else 0
        assert method <= 4, f"needs the method {method}"
        stored = varint(header)
        decoded = varint(header) if encoding else stored
        header.read(varint(header))
        end = offset + header.tell() + stored
        assert checksum == self.placed(self.data[offset + 4 : end], offset) and checksum % 2**16 == tag
        payload = self.data[end - stored : end]
        if not encoding:
            return payload
        if method == 1:
            return patched(payload, lambda at, base_checksum: self.record(at, base_checksum % 2**16))
        return unpacked(payload, (encoding, method, decoded), self.record(*layer.dictionary) if layer and layer.dictionary else None)

    def entries(self, node_reference: bytes) -> Iterator[tuple[Digits, Entry | None]]:
        if not node_reference:
            return
        fields = io.BytesIO(node_reference)
        offset, length, checksum = number(fields, 6), number(fields, 2), number(fields, 4)
        content = self.data[offset : offset + length]
        assert checksum == self.placed(content, offset)
        node = io.BytesIO(content)
        bitmap, depth, kind = number(node, 8), number(node, 2), number(node, 1)
        digits = [digit for digit in range(64) if bitmap >> digit & 1]
        if kind == 0xB1:
            for _ in digits:
                yield from self.entries(node.read(12))
            return
        tombstones = number(node, 8)
        bases, widths = [number(node, width) for width in (8, 8, 4)], node.read(3)
        prefix, width = content[length - depth :], content[length - depth - 1]
        ends = content[length - depth - 1 - width * len(digits) :]
        for digit in digits:
            key = (*prefix, *ends[digit * width :][:width]) if kind & 0x40 else (*prefix, digit)
            if tombstones >> digit & 1:
                yield key, None
                continue
            tag = number(node, 2)
            record, time, schema = (base + number(node, width) for base, width in zip(bases, widths))
            yield key, (record, tag, time, schema)


class Chain:
    def __init__(self, record: Chunk) -> None:
        stream, (time, schema), until = io.BytesIO(record[0]), record[1:], 0
        self.versions: list[tuple[int, int, int, int, int, bytes]] = []
        for index in range(varint(stream)):
            step = varint(stream)
            until = until - step if index else step
            if index:
                earlier, schema = varint(stream), varint(stream)
                time = (time - (earlier >> 1 ^ -(earlier & 1))) % 2**64
            form = number(stream, 1)
            length = varint(stream) if form in (3, 4) else 0
            self.versions.append((until, time, schema, form, length, field(stream) if form in (2, 3) else b""))
        self.base: tuple[int, int] | None = None
        if self.versions and self.versions[0][3] in (3, 4):
            self.base = (varint(stream), number(stream, 4))
        self.full: list[tuple[int, int]] = [(varint(stream), varint(stream)) for _ in range(varint(stream))]

    def seen_by(self, kept: int, newer: bytes) -> list[Chunk | None]:
        """The versions that lasted until commit `kept` at least, newest first."""
        assert not self.base or xxhash.xxh3_64_intdigest(newer) % 2**32 == self.base[1]
        found: list[Chunk | None] = []
        for until, time, schema, form, length, data in self.versions:
            if until < kept:
                break
            assert form != 1, "an old version is lost"
            newer = unpack(data, length, newer) if form == 3 else newer if form == 4 else data
            found.append((newer, time, schema) if form else None)
        return found


def archived(now: Catalog, kept: int, layer: int) -> dict[Digits, Chunk]:
    bases = {own: Catalog(now.file, at).chunks(layer, now) for own, at in now.bases}
    found: dict[Digits, Chunk | None] = dict(bases[now.bases[0][0]])
    for key, record in now.chunks(layer | HISTORY, now).items():
        chain = Chain(record)
        if serials := [serial for until, serial in chain.full if until >= kept]:
            chain = Chain(now.chunks(CHAINS, now)[numbers(0, serials[-1])])
        base = bases.get(chain.base[0], bases[now.bases[0][0]])[key][0] if chain.base else b""
        if versions := chain.seen_by(kept, base):
            found[key] = versions[-1]
    return {key: chunk for key, chunk in found.items() if chunk}


def at_checkpoint(now: Catalog, label: str) -> Iterator[tuple[Layer, dict[Digits, Chunk]]]:
    if now.file.version == 1:
        head, at = now.old_checkpoints[label]
        assert at
        yield from whole(Catalog(RegionFile(next(now.file.path.parent.glob(f"head-*-{head:016x}.rgn"))), at))
        return
    hashed, listed = xxhash.xxh3_128_intdigest(label.encode()), now.chunks(CHECKPOINTS, now)
    kept = int.from_bytes(listed[numbers(1 << 47 | (hashed >> 64) % 2**48, hashed % 2**48)][0], "little")
    record = io.BytesIO(listed[numbers(0, kept)][0])
    _, own_label, _, _ = number(record, 1), field(record), varint(record), varint(record)
    assert own_label.decode() == label
    for layer in layer_list(record).values():
        if now.bases and kept <= now.bases[0][0]:
            yield layer, archived(now, kept, layer.id)
        else:
            entry = dict(now.file.entries(now.layers[KEPT].root))[numbers(0, kept)]
            assert entry
            yield layer, Catalog(now.file, entry[:2]).chunks(layer.id, now)


def whole(catalog: Catalog) -> Iterator[tuple[Layer, dict[Digits, Chunk]]]:
    return ((layer, catalog.chunks(layer.id, catalog)) for layer in catalog.layers.values() if layer.id < HISTORY)


def over(own: Layers, base: Layers) -> Layers:
    """An overlay's layers over its base's."""
    marks = {layer.id ^ MARKS: chunks for layer, chunks in own.items() if layer.id & MARKS}
    ids = {layer.id for layer in own}
    hidden = {layer.name for layer in own if layer.id & MARKS and layer.id ^ MARKS not in ids}
    under = {(layer.name, layer.fingerprint): chunks for layer, chunks in base.items() if layer.name not in hidden}
    shown = {layer: under.get((layer.name, layer.fingerprint), {}) for layer in own if not layer.id & MARKS}
    names = {layer.name for layer in own}
    gained = {layer: chunks for layer, chunks in base.items() if layer.name not in names}
    return gained | {
        layer: {key: chunk for key, chunk in chunks.items() if key not in marks.get(layer.id, {})} | own[layer]
        for layer, chunks in shown.items()
    }


def read(path: Path, checkpoint: str | None) -> Layers:
    now = RegionFile(max(path.glob("head-*.rgn"), key=lambda file: int(file.name.split("-")[1])) if path.is_dir() else path).newest()
    return dict(at_checkpoint(now, checkpoint) if checkpoint else whole(now))


def show(layers: Layers) -> None:
    sys.stdout.reconfigure(encoding="utf-8")
    for layer, chunks in layers.items():
        for key, (chunk, time, schema) in chunks.items():
            place = ",".join(map(str, position(key))) if layer.id else name(key)
            print(layer.name, place, schema % 2**16, (schema >> 16) % 2**16, time, len(chunk), xxhash.xxh3_64_hexdigest(chunk), sep="\t")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("path", type=Path)
    parser.add_argument("checkpoint", nargs="?")
    parser.add_argument("--base", type=Path)
    arguments = parser.parse_args()
    own = read(arguments.path, arguments.checkpoint)
    show(over(own, read(arguments.base, None)) if arguments.base else own)
