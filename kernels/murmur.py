"""MurmurHash3 of each 32-bit key.

pykern run kernels/murmur.py hashes=zeros:1000 keys=random:1000 seed=42
"""

from pykern import Array, global_id, kernel, u32

C1 = 0xCC9E2D51


def rotate_left(x: u32, bits: u32) -> u32:
    return (x << bits) | (x >> (32 - bits))


@kernel
def murmur(hashes: Array[u32], keys: Array[u32], seed: u32):
    i = global_id(0)
    k = rotate_left(keys[i] * C1, 15) * 0x1B873593
    h = rotate_left(seed ^ k, 13) * 5 + 0xE6546B64
    h ^= 4  # the key's length in bytes
    # The finaliser lets each bit affect every other.
    h = (h ^ (h >> 16)) * 0x85EBCA6B
    h = (h ^ (h >> 13)) * 0xC2B2AE35
    hashes[i] = h ^ (h >> 16)
