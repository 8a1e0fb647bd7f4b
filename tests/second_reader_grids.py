"""The stream and the grids of the dense form, from docs/dense-format.md and the weights that it names."""

import io
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Row = list[int]
Plane = list[Row]

SIZES = {
    "Plane": (3, 6), "RowPast": (3, 4, 64), "RowShape": (3, 4, 8), "CellNear": (6, 256), "CellFar": (6, 128),
    "FirstMiss": (8, 16), "Recent": (3, 12, 8), "Literal": (2, 16), "Light": (4,), "LightPlane": (4,),
    "LightRowPast": (4, 64), "LightRowShape": (4, 8), "LightNear": (216,), "LightAhead": (216,),
    "LightKind": (4, 2, 12), "LightOther": (11, 12), "LightOtherNear": (3, 216), "HeightSame": (1,),
    "HeightCopy": (16,), "HeightNear": (2, 125), "HeightSize": (4, 16), "Position": (21, 7, 4),
    "PositionPast": (21, 7, 4), "Series": (4, 4, 16), "NameId": (2, 2), "Fits": (1,),
}  # fmt: skip


def read_weights() -> dict[str, Any]:
    file = io.BytesIO((Path(__file__).parent.parent / "src/engine/codec/dense/weights.bin").read_bytes())
    tables = {name: memoryview(file.read(math.prod(sizes))).cast("b", sizes).tolist() for name, sizes in SIZES.items()}
    assert not file.read()
    return tables


W = read_weights()


def chance(weight: int) -> int:
    n = min(abs(weight), 112)
    p = 2**24 // (256 + ((256, 279, 304, 332, 362, 395, 431, 470)[n % 8] << n // 8))
    return p if weight < 0 else 65536 - p


def within(value: int, low: int, high: int) -> int:
    return max(low, min(value, high))


def grade(count: int) -> int:
    return (count > 0) + (count > 1) + (count > 3)


def at(row: Row, x: int) -> int:
    return row[within(x, 0, 15)]


def filled(value: int) -> Plane:
    return [[value] * 16] * 16


def flat(planes: list[Plane]) -> list[int]:
    return [cell for plane in planes for row in plane for cell in row]


class Stream:
    def __init__(self, data: bytes) -> None:
        self.data = io.BytesIO(data)
        self.code, self.range = self.word() << 32 | self.word(), 2**64 - 1

    def word(self) -> int:
        return int.from_bytes(self.data.read(4).ljust(4, b"\0"), "big")

    def take(self, low: int, high: int) -> None:
        self.code, self.range = self.code - low, high - low
        if self.range < 2**32:
            self.code, self.range = self.code << 32 | self.word(), self.range << 32

    def part(self, *chances: int) -> int:
        ends = [0, *(self.range // 65536 * each for each in chances), self.range]
        index = sum(self.code >= end for end in ends[1:-1])
        self.take(ends[index], ends[index + 1])
        return index

    def ask(self, weight: int) -> bool:
        return self.part(chance(weight)) == 0

    def pick(self, count: int) -> int:
        t = self.range // count
        index = self.code // t
        self.take(index * t, (index + 1) * t)
        return index

    def number(self, weights: list[int]) -> int:
        n = next((n for n in range(16) if self.ask(weights[n])), 16)
        return n if n < 2 else (1 << n - 1) + self.pick(1 << n - 1)


@dataclass
class Around:
    b: Row
    f: Row
    c: Row
    p: Row
    a: Row
    edge: int
    past: int


def read_plane(
    prior: Plane | None, prior_grades: Row, read_row: Callable[[int, Around], tuple[Row, Row]]
) -> tuple[Plane, Row]:
    """A plane and its rows' grades. `read_row` gives a row and its first guesses."""
    rows, grades = [prior[0] if prior else [0] * 16] * 2, [0]
    for z in range(16):
        b = rows[-1]
        c, p, a = (prior[max(z - 1, 0)], prior[z], prior[min(z + 1, 15)]) if prior else (b, b, b)
        past = grades[-1] + 4 * prior_grades[z] + 16 * [*prior_grades, 0][z + 1]
        row, guess = read_row(z, Around(b, rows[-2], c, p, a, (z == 0) + 2 * (prior is None), past))
        rows.append(row)
        grades.append(grade(sum(row[x] != guess[x] for x in range(16))))
    return rows[2:], grades[1:]


class Blocks:
    def __init__(self, stream: Stream, style: int, length: int) -> None:
        self.stream, self.style, self.ground = stream, style, 0
        self.recent = list(range(within(length, 2, 32)))
        self.met: set[int] = set()

    def grid(self, count: int, prior: Plane | None = None) -> list[Plane]:
        planes, grades, k = [], [0] * 16, 5
        for _ in range(count):
            if prior and self.stream.ask(W["Plane"][self.style][k]):
                grades, k = [0] * 16, 4
            else:
                prior, grades = read_plane(prior, grades, self.row)
                k = grade(sum(map(bool, grades)))
            planes.append(prior)
        return planes

    def row(self, _: int, rows: Around) -> tuple[Row, Row]:
        b, p, a, stream = rows.b, rows.p, rows.a, self.stream
        g = [p[x] if b[x] == rows.c[x] else b[x] for x in range(16)]
        uniform = len(set(g)) == 1
        if uniform:
            self.ground = g[0]
        shape = (b == p) + 2 * (p == a) + 4 * uniform
        if stream.ask(W["RowPast"][self.style][rows.edge][rows.past] + W["RowShape"][self.style][rows.edge][shape]):
            return g, g
        near = [[at(p, x - 1), at(b, x - 1), at(p, x + 1), a[x], at(b, x + 1), b[x], p[x]] for x in range(16)]
        s = [next(value for value in near[x][::-1] + self.recent if value != g[x]) for x in range(16)]
        row: Row = []
        contexts = []
        for x in range(16):
            bits = [value == g[x] for value in (*near[x], at(g, x - 1), self.ground)]
            bits += [s[x] == self.ground, rows.f[x] == b[x], rows.edge > 0]
            contexts.append(sum(bit << index for index, bit in enumerate(bits)))
        for x, c in enumerate(contexts):
            w = [W["CellNear"][q][c % 256] + W["CellFar"][q][c // 32] for q in range(6)]
            if row != g[:x]:
                q = 2 * (row[-1] != g[x - 1])
                e = chance(w[q])
                choice = stream.part(1 + (e - 2) * chance(w[q + 1]) // 65536, e)
            elif x < 15 and stream.ask(w[4] + W["FirstMiss"][shape][x]):
                choice = 0
            else:
                choice = 1 if stream.ask(w[5]) else 2
            if choice == 2:
                s[x : x + 3] = [self.escape((g[x], s[x]), near[x][2:])] * 3
            row.append(s[x] if choice else g[x])
        return row, g

    def escape(self, guesses: tuple[int, int], near: list[int]) -> int:
        crowded = any(value not in guesses for value in near)
        for n, v in enumerate(value for value in self.recent if value not in guesses):
            k = (v not in self.met) + 2 * (v == self.recent[-1]) + 4 * (v in near) + 4 * crowded
            if self.stream.ask(W["Recent"][self.style][k][min(n, 7)]):
                break
        else:
            v = self.stream.number(W["Literal"][0]) + 256 * self.stream.number(W["Literal"][1])
        self.met.add(v)
        self.recent = [v, *(value for value in self.recent if value != v)][:32]
        return v


def six(levels: tuple[int, int, int], guess: int) -> int:
    a, b, c = (level and within(level - guess + 3, 1, 5) for level in levels)
    return 36 * a + 6 * b + c


class Light:
    UNKNOWN, OPAQUE, CLEAR, DIM = range(4)

    def __init__(self, stream: Stream, guide: list[Plane]) -> None:
        self.stream, self.guide, self.y, self.kinds = stream, guide, 15, [self.UNKNOWN] * 256

    def grid(self, prior: Plane | None = None) -> list[Plane]:
        stream = self.stream
        if stream.ask(W["Light"][0]):
            return [filled(0 if stream.ask(W["Light"][1]) else stream.pick(16))] * 16
        if not prior and stream.ask(W["Light"][2]):
            prior = filled(15)
        planes, grades, repeat = [], [0] * 16, False
        for y in reversed(range(16)):
            self.y, k = y, repeat + 2 * (self.guide[y] == self.guide[min(y + 1, 15)])
            if prior and stream.ask(W["LightPlane"][k]):
                grades, repeat = [0] * 16, True
            else:
                (prior, grades), repeat = read_plane(prior, grades, self.row), False
            planes.append(prior)
        return planes[::-1]

    def guess(self, kind: int, b: int, p: int, c: int) -> int:
        if kind == self.OPAQUE:
            return 0
        if kind == self.CLEAR and p == 15:
            return 15
        return within(max(b, p) - 1 if 0 in (b, p, c) else b + p - c, 0, 15)

    def row(self, z: int, rows: Around) -> tuple[Row, Row]:
        b, p, blocks = rows.b, rows.p, [block % 256 for block in self.guide[self.y][z]]
        kinds = [self.kinds[block] for block in blocks]
        guesses = list(map(self.guess, kinds, b, p, rows.c))
        shape = any(0 < g < 15 for g in guesses)
        shape += 2 * any(guesses[x] > 0 and kinds[x] == self.UNKNOWN for x in range(16))
        shape += 4 * any(guesses[x] == 0 and kinds[x] >= self.CLEAR for x in range(16))
        if self.stream.ask(W["LightRowPast"][rows.edge][rows.past] + W["LightRowShape"][rows.edge][shape]):
            return guesses, guesses
        row, level, d = [], guesses[0], 0
        for x, g in enumerate(guesses):
            kind = self.kinds[blocks[x]]
            state = 3 * kind + (g > 0) + (g == 15)
            weight = W["LightNear"][six((b[x], p[x], level), g)] + W["LightKind"][rows.edge][d != 0][state]
            if self.stream.ask(weight + W["LightAhead"][six((at(b, x + 1), at(p, x + 1), rows.a[x]), g)]):
                level = g
            else:
                level = self.miss(g, d, (level, b[x], p[x]), state)
                if level == 0:
                    kind = self.OPAQUE if kind == self.UNKNOWN and g > 1 else kind
                elif p[x] == 15:
                    kind = self.CLEAR if level == 15 else self.DIM
                elif kind in (self.UNKNOWN, self.OPAQUE):
                    kind = self.CLEAR
                self.kinds[blocks[x]] = kind
            d = level - g
            row.append(level)
        return row, guesses

    def miss(self, g: int, d: int, near: tuple[int, int, int], state: int) -> int:
        left = near[0]
        values = [within(v, 0, 15) for v in (g + d, left, 0, g + 1, left - 1, left + 1, g - 1, g + 2, 15, near[1], g - 2)]
        for i, v in enumerate(values):
            weight = W["LightOther"][i][state] + W["LightOtherNear"][(v > 0) + (v == 15)][six(near, v)]
            if v != g and v not in values[:i] and self.stream.ask(weight):
                return v
        return self.stream.pick(16)


def heights(stream: Stream, earlier: list[int] | None) -> list[int]:
    def neighbours(cells: list[int], x: int, z: int) -> list[int]:
        if z == 0:
            return [cells[x - 1] if x else 0] * 4
        behind = cells[16 * z - 16 : 16 * z]
        return [cells[16 * z + x - 1] if x else behind[0], behind[x], at(behind, x - 1), at(behind, x + 1)]

    if earlier and stream.ask(W["HeightSame"][0]):
        return earlier
    cells: list[int] = []
    for index in range(256):
        left, b, c, r = neighbours(cells, index % 16, index // 16)
        g = within(left + b - c, min(left, b), max(left, b))
        if earlier:
            old = neighbours(earlier, index % 16, index // 16)
            k = (left == old[0]) + 2 * (b == old[1]) + 4 * (r == old[3]) + 8 * (abs(earlier[index] - g) <= 1)
            if stream.ask(W["HeightCopy"][k]):
                cells.append(earlier[index])
                continue
        k = sum(within(value - g + 2, 0, 4) * place for value, place in ((left, 25), (b, 5), (r, 1)))
        if not stream.ask(W["HeightNear"][0][k]):
            sign = 1 if stream.ask(W["HeightNear"][1][k]) else -1
            g += sign * (1 + stream.number(W["HeightSize"][min(max(abs(left - b), abs(r - b)), 3)]))
        cells.append(g)
    return cells


def positions(stream: Stream, count: int) -> Iterator[int]:
    fields, sorts = {4: 0, 0: 0, 8: 0}, {4: 0, 0: 0, 8: 0}
    for _ in range(count):
        path = 0
        for shift, f in fields.items():
            for i, step in enumerate((0, 1, 15, 13, 14, 2, 3)):
                if stream.ask(W["Position"][path][i][f % 4] + W["PositionPast"][path][i][sorts[shift]]):
                    fields[shift] = (f + step) % 16
                    break
            else:
                fields[shift] = (f + 4 + stream.pick(9)) % 16
            sorts[shift] = min(i, 3)
            path = 4 * path + 1 + sorts[shift]
        yield sum(value << shift for shift, value in fields.items())
