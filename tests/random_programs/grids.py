"""Small kernels over grids, of the shapes that the CPU has special forms for: stencils, shared loops and tallies.

`python -m random_programs.grids COUNT FIRST_SEED CONFIGURATIONS` tries many.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np

import oracle
from harness import Case, configurations
from harness.snippets import write

_ARRAY = {1: "Array", 2: "Array2D", 3: "Array3D"}
_TYPES = {"u8": np.uint8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "f32": np.float32, "f64": np.float64}


class Grid:
    def __init__(self, seed):
        random = self.random = Random(seed)
        rank = random.choice([1, 2, 2, 2, 3])
        self.shape = [random.choice([1, 3, 4, 5, 8, 9, 11][: 7 if rank == 2 else 4]) for _ in range(rank - 1)]
        self.shape.append(random.choice([7, 16, 32, 33, 50, 70] if rank > 1 else [40, 129, 700]))
        self.ids = "ijk"[:rank]
        self.here = ", ".join(self.ids)
        self.kind = random.choice(list(_TYPES))
        self.group = (4, 16) if rank == 2 and self.shape[0] % 4 == self.shape[1] % 16 == 0 else None

    def index(self, axis, step=None):
        name, size = self.ids[axis], f"x.shape[{axis}]"
        step = step or str(self.random.choice([1, 1, 2, 3]))
        return self.random.choice(
            [
                name,
                f"max({name} - {step}, 0)",
                f"min({name} + {step}, {size} - 1)",
                f"({name} + {step}) % {size}",
                f"({name} - {step}) % {size}",
                f"{name} - 1",
                f"({name} + 1 if {name} < {size} - 1 else 0)",
            ]
        )

    def neighbour(self, step=None):
        return f"x[{', '.join(self.index(axis, step) for axis in range(len(self.ids)))}]"

    def condition(self):
        axis = self.random.randrange(len(self.ids))
        name, size, margin = self.ids[axis], f"x.shape[{axis}]", self.random.choice([1, 2, 5, 9])
        tests = [f"{name} == 0", f"{margin} <= {name} < {size} - {margin}", f"{name} >= {size} - {margin}"]
        return self.random.choice([*tests, f"{name} % 3 == 1", f"x[{self.here}] > 4"])

    def loop(self):
        random = self.random
        first, last = self.ids[0], self.ids[-1]
        bounds = random.choice(["len(w)", "3", "n", f"{first} % 4", f"{last} % 5 - 2, {last} % 7", "-2, n"])
        rows = "".join(f"t % x.shape[{axis}], " for axis in range(len(self.ids) - 1))
        column = f"x[{rows}{last}]"
        terms = [f"w[t] * {column}", f"w[(t + {first}) % 8] * {column}", "w[t]", f"w[t] * {self.neighbour('abs(t)')}"]
        jump = random.choice(["break", "continue", "return"])
        exits = [f"if {random.choice(['w[t] > 6', f't > {first}', self.condition()])}:", f"    {jump}"]
        body = [f"total += {random.choice(terms)}"]
        if random.random() < 0.3:
            body = [f"if {random.choice([f't != {last}', f'x[{self.here}] * 0.5 > 1e-9'])}:", f"    {body[0]}"]
        body = exits * (random.random() < 0.3) + body
        return [f"for t in range({bounds}):", *(f"    {line}" for line in body)]

    def statement(self):
        random = self.random
        return random.choice(
            [
                lambda: [f"total += {self.neighbour()}"],
                lambda: [f"if {self.condition()}:", f"    total += {self.neighbour()}"],
                lambda: [f"if {self.condition()}:", f"    o[{self.here}] = total", "    return"],
                lambda: [f"if {self.condition()}:", f"    total += {self.kind}(math.sqrt(f64({self.neighbour()})))"],
                lambda: [f"atomic_add(bins, int({self.neighbour()}) % 2, {self.ids[0]} + 1)"],
                self.loop,
                self.loop,
            ]
        )()

    def source(self):
        array, kind = f"{_ARRAY[len(self.ids)]}[{self.kind}]", self.kind
        lines = [f"{name} = global_id({axis})" for axis, name in enumerate(self.ids)]
        lines.append(f"total = {kind}({'local_id(0)' if self.group else 1})")
        for _ in range(self.random.choice([1, 1, 2, 3])):
            lines += self.statement()
        lines.append(f"o[{self.here}] = total")
        parameters = f"o: {array}, x: {array}, w: Array[{kind}], bins: Array[i32], n: int"
        heading = f"from pykern import Array3D, i16\n@kernel\ndef sample({parameters}):\n"
        return heading + "".join(f"    {line}\n" for line in lines)


def case(seed, folder):
    grid, numbers = Grid(seed), np.random.default_rng(seed)
    x, w = (numbers.integers(0, 9, shape).astype(_TYPES[grid.kind]) for shape in (grid.shape, 8))
    sample = oracle.load(write(folder, grid.source())).sample
    return Case(sample, np.zeros_like(x), x, w, np.ones(2, np.int32), int(numbers.integers(8)), group=grid.group)


def try_many(case):
    count, first, names = int(sys.argv[1]), int(sys.argv[2]), configurations.parse(sys.argv[3])
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory(suffix=f"-seed-{seed}") as folder:
            case(seed, Path(folder)).check(names[seed % len(names)], Path(folder))
    print(f"{count} programs agree")


if __name__ == "__main__":
    try_many(case)
