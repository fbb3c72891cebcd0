"""The comparisons of a dataclass that is derived from another."""

from dataclasses import dataclass

import numpy as np
from pykern import Array2D, global_id, i64, kernel

from harness import Case


@dataclass
class Loose:
    first: i64

    def __eq__(self, other):
        return True

    def __lt__(self, other):
        return True


@dataclass(order=True)
class Strict(Loose):
    second: i64


@dataclass(eq=False)
class StillLoose(Loose):
    second: i64


@kernel
def comparisons(out: Array2D[i64]):
    i = global_id(0)
    out[0, i] = Strict(1, i) == Strict(1, 2)
    out[1, i] = Strict(1, i) < Strict(1, 2)
    out[2, i] = StillLoose(1, i) == StillLoose(1, 2)
    out[3, i] = StillLoose(1, i) < StillLoose(1, 2)


def cases():
    yield Case(comparisons, np.zeros((4, 5), i64), size=5)
