"""Small kernels whose work-items walk along rows, which the CPU packs, cuts into strips, tiles or vectorises along.

`python -m random_programs.rows COUNT FIRST_SEED CONFIGURATIONS` tries many.
Force a form, so that small launches get those.
"""

from random import Random

import numpy as np

import oracle
from harness import Case
from harness.snippets import write

from .grids import try_many

_KINDS = ["f32", "f32", "f64", "f64", "i32", "i64", "u8", "i16"]
_PRIVATE = 6


def _indented(lines):
    return [f"    {line}" for line in lines]


class Rows:
    """`o` and `x` have a row for each `i`, and `y` one for each `j`. `t` is `y` transposed. `m` and `z` have small
    matrices, and `c` short rows."""

    def __init__(self, seed):
        random = self.random = Random(seed)
        self.kind, self.axes = random.choice(_KINDS), random.choice([1, 1, 1, 2, 2, 3])
        self.rows = random.choice([1, 7, 16, 35, 50] if self.axes == 1 else [1, 7, 13, 50])
        self.columns = random.choice([1, 2, 3, 4, 5, 9, 17, 33, 70, 131][: 10 if self.axes == 1 else 8])
        self.atomic = random.choice(["add", "min", "max"])
        self.others, self.side = random.choice([3, 8, 19, 33]), random.choice([2, 3, 4])

    def value(self, k):
        random, kind = self.random, self.kind
        element = random.choice(
            [f"x[i, {k}]"] * 4
            + [f"x[i, max({k} - 1, 0)]", f"x[i, n - 1 - {k}]", f"x[(i * 3) % len(x), {k}]", f"y[0, {k}]", "x[i, 0]"]
            + [f"y[j, {k}]", f"t[{k}, j]"] * 3 * (self.axes > 1)
        )
        return random.choice([element, element, f"{element} * x[i, {k}]", f"{element} - w", f"{kind}({k}) + {element}"])

    def turn(self, may_write):
        random, kind, value = self.random, self.kind, self.value("k")
        reading = [
            [f"total += {value}"],
            [f"total += {value}"],
            [f"count += int({self.value('k')} > 3)"],
            [f"if {self.value('k')} > w:", f"    total = {kind}({value})"],
            [f"if {self.value('k')} > 5:", f"    total += {value}", "else:", f"    w = {kind}({value})"],
            [f"w = max(w, {kind}({value}))"],
            [f"if {self.value('k')} > 7:", f"    {random.choice(['break', 'continue', 'continue'])}"],
            [f"own[k % {_PRIVATE}] += {value}"],
            [f"total += own[int(x[i, k]) % {_PRIVATE}]"],
            ["for again in range(i % 3):", f"    total += {value}"],
        ]
        writing = [
            [f"o[i, k] = {value}"],
            [f"o[i, k] = total + {value}"],
            [f"o[i, k] += {value}"],
            [f"o[i, k] = o[i, k - 1] + {value}"],
            [f"o[i, k] = o[i, min(k + 1, n - 1)] - {value}"],
            [f"if {self.value('k')} > 4:", f"    o[i, k] = {value}"],
            ["total += o[i, k]"],
            ["o[i, k] = x[i, k] - 1", f"total {random.choice('+-')}= x[i, k] * o[i, k]"],
        ]
        return random.choice(reading + writing * 2 * may_write)

    def loop(self):
        random = self.random
        bounds = random.choice(
            ["n"] * 5 + ["1, n", "1, n", "n - 1, -1, -1", "n - 2, 0, -1", "i % 3, n", "min(n, 3)", "0, n, 2", "n, 1"]
        )
        turns = [line for _ in range(random.choice([1, 1, 2, 3])) for line in self.turn(self.axes == 1)]
        loop = [f"for k in range({bounds}):", *_indented(turns)]
        return random.choice(
            [[]] * 5 + [["if i % 5 != 2:"], ["for twice in range(count % 2 + 1):"], ["for c in range(5):"]]
        ), loop

    def statement(self):
        random, kind, own = self.random, self.kind, "ij"[self.axes > 1]
        around, loop = self.loop()
        matrix = f"{random.choice(['z[i, r, c] =', 'z[i, c, r] +='])} m[i, r, c] * m[i, c, 0] + z[i, 0, c]"
        columns = random.choice(["m.shape[2]", "m.shape[2]", "r + 1", "count % 2 + 1"])
        others = [
            [f"at = {_PRIVATE - 1}", f"while at > 0 and own[at - 1] < x[i, {own} % n]:"]
            + ["    own[at] = own[at - 1] + w", "    at -= 1", f"own[at] = {kind}(at)", "total += own[2] - own[4]"],
            [f"f = f32(x[i, {own} % n]) * 3 - 4", "if 0 <= f < n - 1:", "    total += x[i, int(f) + 1]"],
            [f"atomic_{self.atomic}(bins, int(x[i, 0]) % 5, i32(i))"],
            [f"if x[i, {own} % n] > 6:", "    return"],
            [
                f"row = int(x[i, {own} % n]) % len(y) - {random.choice([0, 1])}",
                "for k in range(n):",
                "    total += y[row, k]",
            ],
            ["row = int(x[i, 0]) % len(m)", "total += m[row, 1, 0] * m[row, 1, 1] - m[row, 0, 1] + m[row, 0, 0]"],
            [f"turns = int(x[i, {own} % n]) ** 2 // 4", "while turns > count % 3:", "    turns -= 1"]
            + [f"    own[turns % {_PRIVATE}] += w", "    total += own[1]", "count += turns"],
        ]
        if self.axes == 1:
            spread = [
                f"z[i, 0, {c}] {random.choice(['=', '+='])} total + z[i, 0, {random.choice([0, c])}]"
                for c in range(self.side)
            ]
            others += [
                spread,
                ["if i % 11 != 3:", *_indented(spread)],
                [line.replace("z[i, 0,", "c[i,") for line in spread],
            ]
            others += [["for r in range(m.shape[1]):", f"    for c in range({columns}):", f"        {matrix}"]] * 3
        else:
            others += [["total += y[j, i % n]"], ["total += u[j, i]"]]
        return random.choice([around + (_indented(loop) if around else loop)] * 2 * len(others) + others)

    def source(self):
        random, kind = self.random, self.kind
        lines = [f"{name} = global_id({axis})" for axis, name in enumerate("ijh"[: self.axes])]
        lines += [f"n, total, w, count = x.shape[1], {kind}(1), {kind}(2), {'h' if self.axes == 3 else 0}"]
        lines += [f"own = private_array({_PRIVATE}, {kind})"]
        for _ in range(random.choice([1, 1, 2, 3])):
            lines += self.statement()
        here = ["i, 0, 0", "i, j, 0", "i, j, h"][self.axes - 1]
        lines += [f"out[{here}] {random.choice(['=', '=', '+='])} total + w + {kind}(count)"]
        arrays = {"out": 3, "o": 2, "z": 3, "x": 2, "y": 2, "t": 2, "u": 2, "m": 3, "c": 2}
        parameters = "".join(f"{name}: Array{rank}D[{kind}], " for name, rank in arrays.items())
        heading = f"from pykern import Array3D, i16\n@kernel\ndef sample({parameters}bins: Array[i32]):\n"
        return heading + "".join(f"    {line}\n" for line in lines)


def case(seed, folder):
    rows, numbers = Rows(seed), np.random.default_rng(seed)
    size = (rows.rows, rows.others, rows.side)[: rows.axes]
    matrices, long_rows = (rows.rows, rows.side, rows.side), (rows.rows, rows.columns)
    shapes = [(*size, 1, 1)[:3], long_rows, matrices, long_rows, (rows.others, rows.columns)]
    shapes += [(rows.columns, rows.others), (rows.others, rows.rows), matrices, matrices[:2]]
    arrays = [(numbers.random(shape) * 9).astype(oracle.TYPES[rows.kind]) for shape in shapes]
    sample = oracle.load(write(folder, rows.source())).sample
    return Case(sample, *arrays, np.arange(5, dtype=np.int32), size=size)


if __name__ == "__main__":
    try_many(case)
