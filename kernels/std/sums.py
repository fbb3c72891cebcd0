"""The sum of a slice, in NumPy's order. `native.at` reads an element that is known to exist."""

import native
import numpy as np
from pykern import i64, private_array

LANES = 8
BLOCK = 128
# No array is long enough to be halved more often.
DEPTH = 42


def pairwise_sum(a):
    """A long slice is cut in two, and each half likewise, until the pieces are blocks."""
    if len(a) <= BLOCK:
        return block_sum(a, 0, len(a))
    # For each cut above the block at hand, the length of the second half, or 0 once the first half's sum is known.
    lengths, sums = private_array(DEPTH, i64), private_array(DEPTH, a.dtype)
    start, length, depth = 0, len(a), 0
    while True:
        while length > BLOCK:
            half = length // 2 - length // 2 % LANES
            lengths[depth] = length - half
            length, depth = half, depth + 1
        total = block_sum(a, start, length)
        start += length
        while depth > 0 and lengths[depth - 1] == 0:
            depth -= 1
            total = sums[depth] + total
        if depth == 0:
            return total
        sums[depth - 1], length = total, int(lengths[depth - 1])
        lengths[depth - 1] = 0


def block_sum(a, start, length):
    whole = length - length % LANES
    # Unlike 0.0, this changes nothing that it is added to.
    s = -np.zeros(LANES, a.dtype)
    for k in range(start, start + whole, LANES):
        s += np.array([native.at(a, k + lane) for lane in range(LANES)])
    total = (s[0] + s[1]) + (s[2] + s[3]) + ((s[4] + s[5]) + (s[6] + s[7]))
    for k in range(start + whole, start + length):
        total += native.at(a, k)
    return total


def trace(a):
    total = np.zeros(1, a.dtype).sum()
    for k in range(min(a.shape)):
        total += a[k, k]
    return total
