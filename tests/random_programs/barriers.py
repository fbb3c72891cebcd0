"""Kernels that pass values between work-items, through a `Local` argument and through global arrays.

The launch proves all of their checks, so nothing but the barriers keeps a compiler from reusing an old value.
"""

from random import Random

import numpy as np

from harness import LocalMem
from harness.values import dtype

from .tree import Block, Program, Statement


class Phases:
    def __init__(self, seed):
        random = self.random = Random(seed)
        self.size = random.choice([4, 8, 16, 32])
        self.kind = random.choice(["i32", "u32", "i64", "f32"])
        # No two work-items have the same value of any of these. There are few, so that an element is met again.
        moved = [
            f"(lane + 1) % {self.size}",
            "lane ^ 1",
            f"{self.size - 1} - lane",
            f"(lane + {self.size // 2}) % {self.size}",
        ]
        self.places = ["lane", "lane", random.choice(moved)]
        self.arrays = random.choice([["tile[{}]"], ["shared[first + ({})]"], ["tile[{}]", "shared[first + ({})]"]])

    def read(self, array):
        element = array.format(self.random.choice([*self.places, "0"]))
        return f"v = {self.random.choice(['v + {}', '{} - v', 'v * 2 + {}'])}".format(element)

    def write(self, array):
        random = self.random
        condition, place = random.choice(
            [
                (random.choice(["", "lane % 3 == 1", "v > 4", f"lane < {self.size // 2}"]), random.choice(self.places)),
                (f"lane < {self.size - 1}", "lane + 1"),
                (f"lane == {random.randrange(self.size)}", "0"),
            ]
        )
        store = f"{array.format(place)} {random.choice(['=', '=', '+='])} v + {random.randint(1, 9)}"
        return f"if {condition}:\n    {store}" if condition else store

    def phase(self):
        """Code between two barriers, in which each array is either read or written."""
        lines = [self.random.choice([self.read, self.write])(array) for array in self.arrays]
        return Statement("\n".join([*lines, "local_barrier()"]))

    def statement(self):
        if self.random.random() < 0.85:
            return self.phase()
        return Statement("for _ in range(2):\n{}", (Block((self.phase(), self.phase())),))


def generate(seed):
    phases, numbers = Phases(seed), np.random.default_rng(seed)
    kind, size = phases.kind, phases.size
    count = size * phases.random.randint(1, 3)
    parameters = {
        name: (f"Array[{kind}]", numbers.integers(0, 9, count).astype(dtype(kind))) for name in ("out", "shared")
    }
    parameters["tile"] = (f"Local[{kind}]", LocalMem(1))
    prologue = ["i = global_id(0)", "lane = local_id(0)", f"first = group_id(0) * {size}", "v = out[i]"]
    prologue += ["tile[lane] = v", "local_barrier()"]
    body = [phases.statement() for _ in range(phases.random.randint(3, 7))]
    body += [Statement(phases.read(array)) for array in phases.arrays]
    parts = (Block(()), Block((*body, Statement("out[i] = v"))))
    return Program(parts, "\n".join(prologue), parameters, (count,), (size,))
