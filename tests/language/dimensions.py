"""Arrays of more dimensions than a launch has axes."""

import numpy as np
from pykern import Array2D, Array4D, Array5D, Array8D, f32, global_id, i32, i64, kernel, private_array

from harness import Case


def total(block):
    return block[0, 0, 0, 0] + block[-1, -1, -1, -1] + block.shape[3]


@kernel
def channels(out: Array4D[f32], x: Array5D[f32]):
    i, j, k = global_id(0), global_id(1), global_id(2)
    for c in range(out.shape[3]):
        out[i, j, k, c] = x[1, i, j, k, c] - x[0][i, j][k, -1 - c] + total(x[c % 2])


@kernel
def deepest(x: Array8D[i32], seen: Array2D[i64]):
    """The axes past the first two are multiplied into the second."""
    i, j = global_id(0), global_id(1)
    own = private_array((2, 1, 2, 3), i32)
    own[i, 0, j % 2, j % 3] = x[i, j % 2, 0, j % 3, 1, 0, -1, j % 4]
    seen[i, j] = total(own) + x.size + x.shape[7]


def cases():
    random = np.random.default_rng(4)
    yield Case(channels, np.zeros((3, 4, 19, 3), f32), random.random((2, 3, 4, 19, 3), f32), size=(3, 4, 19))
    x = random.integers(0, 999, (2, 2, 1, 3, 2, 1, 2, 4), i32)
    yield Case(deepest, x, np.zeros((2, 96), i64))
    yield Case(deepest, np.asfortranarray(x), np.zeros((2, 96), i64), label="fortran")
