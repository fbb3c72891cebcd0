"""Expands 4-bit weights, eight to a word, each block of which has its own scale.

pykern run kernels/unpack.py packed=random:1024 scales=ones:256 weights=zeros:8192
"""

from pykern import Array, f32, global_id, kernel, u32

BITS = 4
PER_WORD = 32 // BITS
MASK = (1 << BITS) - 1
BLOCK = 32


@kernel
def unpack(packed: Array[u32], scales: Array[f32], weights: Array[f32]):
    word = global_id(0)
    for k in range(PER_WORD):
        at = word * PER_WORD + k
        level = (packed[word] >> (k * BITS)) & MASK
        weights[at] = (f32(level) - MASK / 2) * scales[at // BLOCK]
