"""The CRC-32 of each row of bytes, a bit at a time.

pykern run kernels/crc32.py checksums=zeros:1000 messages=random:1000,64
"""

from pykern import Array, Array2D, global_id, kernel, u8, u32

POLYNOMIAL = 0xEDB88320


@kernel
def crc32(checksums: Array[u32], messages: Array2D[u8]):
    i = global_id(0)
    crc = u32(0xFFFFFFFF)
    for byte in messages[i]:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ POLYNOMIAL if crc & 1 else crc >> 1
    checksums[i] = ~crc
