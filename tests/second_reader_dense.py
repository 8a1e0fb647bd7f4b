"""Decodes the dense form's records, from docs/dense-format.md alone."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from second_reader_grids import (
    Blocks,
    Light,
    Plane,
    Stream,
    W,
    filled,
    flat,
    heights,
    positions,
)


@dataclass
class Hole:
    """`length` bytes of big-endian words of `word` bytes, with cells of `bits` bits."""

    role: str
    length: int
    word: int
    bits: int
    straddles: bool = False
    content: bytes = b""

    def room(self) -> int:
        return self.length // self.word * (8 * self.word // self.bits)

    def fill(self, cells: list[int]) -> None:
        size, words = 8 * self.word, [0] * (self.length // self.word + 1)
        for index, cell in enumerate(cells if self.straddles else cells[: self.room()]):
            word, slot = divmod(index, size // self.bits)
            word, shift = divmod(index * self.bits, size) if self.straddles else (word, slot * self.bits)
            high, low = divmod(cell % (1 << self.bits) << shift, 1 << size)
            words[word] |= low
            words[word + 1] |= high
        self.content = b"".join(word.to_bytes(self.word, "big") for word in words[:-1])


@dataclass
class Section:
    palette: list[bytes] = field(default_factory=list)
    holes: dict[str, Hole] = field(default_factory=dict)
    blocks: list[Plane] | None = None


def longs_of(cells: int, role: str, count: int) -> Hole | None:
    for bits in range(1, 13):
        padded = count == math.ceil(cells / (64 // bits))
        if padded or count == cells * bits // 64:
            return Hole(role, 8 * count, 8, bits, not padded)
    return None


def array_hole(place: str, word: int, name: str, count: int) -> Hole | None:
    if word == 8 and (place, name) in (("section", "BlockStates"), ("block_states", "data")):
        return longs_of(4096, "Blocks", count)
    if place == "section" and word == 1 and count in (2048, 4096, 8192):
        named = (name, count) == ("Blocks", 4096) or (count == 2048 and name in ("Data", "Add", "SkyLight", "BlockLight"))
        return Hole(name if named else "cells", count, max(count // 4096, 1), count // 512)
    if (place, name) == ("chunk", "Biomes") and (word, count) in ((1, 256), (4, 256), (4, 1024)):
        return Hole("cells", word * count, word, 8 * word)
    if (place, name, word, count) == ("chunk", "HeightMap", 4, 256):
        return Hole("heights", 1024, 4, 32)
    is_mask = (place, name, word) == ("chunk", "carving_mask", 8) or (place == "CarvingMasks" and word != 4)
    if is_mask and 1 <= word * count <= 128 << 10:
        return Hole("mask", word * count, word, 1)
    return longs_of(256, "heights", count) if (place, word) == ("Heightmaps", 8) else None


# Where a list (9) or a compound (10) of some name leads.
PLACES = {
    ("chunk", 10, "Level"): "chunk", ("chunk", 9, "sections"): "sections", ("chunk", 9, "Sections"): "sections",
    ("chunk", 10, "Heightmaps"): "Heightmaps", ("chunk", 10, "CarvingMasks"): "CarvingMasks",
    ("chunk", 9, "PostProcessing"): "positions", ("chunk", 9, "Lights"): "positions",
    ("section", 10, "block_states"): "block_states", ("section", 9, "Palette"): "palette",
    ("block_states", 9, "palette"): "palette",
}  # fmt: skip
ITEM_PLACES = {("sections", 10): "section", ("positions", 9): "positions", ("items", 10): "items"}
SERIES = [("section", 1, "Y"), ("items", 3, "x"), ("items", 3, "y"), ("items", 3, "z")]


class Nbt:
    def __init__(self, remainder: bytes) -> None:
        self.data, self.at = remainder, 1
        self.holes: list[tuple[int, Hole]] = []
        self.sections: list[Section] = []
        self.read(self.number(2))
        self.value("chunk", 10)

    def read(self, length: int) -> bytes:
        self.at += length
        assert self.at <= len(self.data)
        return self.data[self.at - length : self.at]

    def number(self, length: int) -> int:
        return int.from_bytes(self.read(length), "big")

    def value(self, place: str, tag: int, name: str = "") -> None:
        """`place` is that of a list's or a compound's content, and else that of the tag."""
        if tag == 10:
            while tag := self.number(1):
                name = self.read(self.number(2)).decode("latin-1")
                otherwise = "items" if (place, tag) == ("chunk", 9) else ""
                self.value(PLACES.get((place, tag, name), otherwise) if tag in (9, 10) else place, tag, name)
        elif tag == 9:
            self.items(place, self.number(1), self.number(4))
        elif tag in (7, 11, 12):
            word, count = {7: 1, 11: 4, 12: 8}[tag], self.number(4)
            if hole := array_hole(place, word, name, count):
                self.holes.append((self.at, hole))
                if place in ("section", "block_states"):
                    self.sections[-1].holes[hole.role] = hole
            else:
                self.read(word * count)
        elif (place, tag, name) in SERIES:
            word = 1 if tag == 1 else 4
            self.holes.append((self.at, Hole(name, word, word, 8 * word)))
        else:
            self.read(self.number(2) if tag == 8 else (0, 1, 2, 4, 8, 4, 8)[tag])

    def items(self, place: str, tag: int, count: int) -> None:
        if (place, tag) == ("positions", 2) and 1 <= count <= 65536:
            self.holes.append((self.at, Hole("positions", 2 * count, 2, 16)))
            return
        for _ in range(count if tag else 0):
            start, inner = self.at, ITEM_PLACES.get((place, tag), "")
            if inner == "section":
                self.sections.append(Section())
            self.value(inner, tag)
            if place == "palette":
                self.sections[-1].palette.append(self.data[start : self.at])


def read_sections(stream: Stream, sections: list[Section]) -> None:
    model = Blocks(stream, 0, 0)
    for before, section in zip([Section(), *sections], sections, strict=False):
        if "Blocks" not in section.holes:
            continue
        prior = before.blocks[15] if before.blocks else filled(0) if before.palette else None
        if palette := section.palette[:256]:
            model = Blocks(stream, 0, len(palette))
            index = {old: palette.index(item) for old, item in enumerate(before.palette[:256]) if item in palette}
            prior = prior and [[index.get(cell, 0) for cell in row] for row in prior]
        section.blocks = model.grid(16, prior)
        for role, shift in (("Blocks", 0), ("Data", 8), ("Add", 12)):
            if hole := section.holes.get(role):
                hole.fill([cell >> shift for cell in flat(section.blocks)])
    for role in ("SkyLight", "BlockLight"):
        prior = None
        for section in reversed(sections):
            if hole := section.holes.get(role):
                levels = Light(stream, section.blocks or [filled(0)] * 16).grid(prior)
                hole.fill(flat(levels))
            prior = levels[0] if hole else None


def minecraft(stream: Stream, remainder: bytes) -> bytes:
    nbt, earlier = Nbt(remainder), None
    read_sections(stream, nbt.sections)
    for _, hole in nbt.holes:
        if hole.role in ("cells", "heights") and not stream.ask(W["Fits"][0]):
            hole.role, hole.word, hole.bits, hole.straddles = "cells", 1, 8, False
        if hole.role in ("cells", "mask"):
            style = 2 * (hole.role == "mask")
            hole.fill(flat(Blocks(stream, style, style).grid(math.ceil(hole.room() / 256))))
        elif hole.role == "heights":
            hole.fill(earlier := heights(stream, earlier))
        elif hole.role == "positions":
            hole.fill(list(positions(stream, hole.room())))
    last, u = dict.fromkeys("Yxyz", 0), 0
    for _, hole in nbt.holes:
        if hole.role in last:
            u = stream.number(W["Series"]["Yxyz".index(hole.role)][min(u, 3)])
            if u == 65535:
                u = 65536 * stream.pick(65536) + stream.pick(65536)
            last[hole.role] += -(u + 1) // 2 if u % 2 else u // 2
            hole.fill([last[hole.role]])
    chunk, start = b"", 0
    for end, hole in nbt.holes:
        chunk, start = chunk + remainder[start:end] + hole.content.ljust(hole.length, b"\0"), end
    return chunk + remainder[start:]


def luanti(stream: Stream, remainder: bytes) -> bytes:
    fields, names = io.BytesIO(remainder), []
    chunk = fields.read(9)
    while length := fields.read(1)[0]:
        names.append(fields.read(length))
    count = last = len(names)
    chunk += count.to_bytes(2, "big")
    fell = True
    while names:
        name, weights = names.pop(stream.pick(len(names))), W["NameId"][fell]
        fell = stream.ask(weights[0])
        last = (last - 1 if fell else last + 1 if stream.ask(weights[1]) else stream.pick(256)) % 256
        chunk += bytes([0, last, 0, len(name)]) + name
    blocks = Blocks(stream, 1, count).grid(16)
    night = Light(stream, blocks).grid()
    day = night if stream.ask(W["Light"][3]) else Light(stream, blocks).grid()
    cells = [(blocks[y][z][x], day[y][z][x] + 16 * night[y][z][x]) for z in range(16) for y in range(16) for x in range(16)]
    chunk += b"\2\2" + b"".join(bytes([0, block % 256]) for block, _ in cells)
    return chunk + bytes(light for _, light in cells) + bytes(block // 256 for block, _ in cells) + fields.read()


def array(stream: Stream, remainder: bytes, shape: list[int]) -> bytes:
    width, depth, height, size, offset = shape
    cells = bytearray(width * depth * height * size)
    for part in range(0, size, 2):
        model, length = Blocks(stream, 0, 1), min(size - part, 2)
        for x0, z0 in ((x, z) for z in range(0, depth, 16) for x in range(0, width, 16)):
            planes: list[Plane] = []
            while len(planes) < height:
                planes += model.grid(min(height - len(planes), 16), planes[-1] if planes else None)
            for index, cell in enumerate(flat(planes)):
                x, z, y = x0 + index % 16, z0 + index // 16 % 16, index // 256
                if x < width and z < depth:
                    start = ((y * depth + z) * width + x) * size + part
                    cells[start : start + length] = cell.to_bytes(length, "little")
    return remainder[:offset] + cells + remainder[offset:]


def decode(method: int, payload: bytes, raw_len: int, decompress: Callable[[bytes, bool], bytes]) -> bytes:
    """`decompress` gets a frame without its magic number, and whether it needs the layer's dictionary."""
    fields = io.BytesIO(payload)

    def varint() -> int:
        byte = fields.read(1)[0]
        return byte if byte < 128 else byte - 128 + 128 * varint()

    length, storage = divmod(varint(), 4)
    shape = [varint() for _ in range(5 if method == 4 else 0)]
    remainder = fields.read(length)
    if storage == 3:
        remainder = b"\x00\x38" + (8 * length + 5).to_bytes(3, "little") + remainder
    if storage:
        remainder = decompress(remainder, storage > 1)
    stream = Stream(fields.read())
    chunk = array(stream, remainder, shape) if method == 4 else {2: minecraft, 3: luanti}[method](stream, remainder)
    assert len(chunk) == raw_len
    return chunk
