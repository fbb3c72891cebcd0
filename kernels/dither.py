"""Ordered dithering to black and white, with Bayer's matrix.

pykern run kernels/dither.py out=zeros:512,512 image=random:512,512
"""

from pykern import Array2D, global_id, kernel, u8

BAYER = ((0, 8, 2, 10), (12, 4, 14, 6), (3, 11, 1, 9), (15, 7, 13, 5))


@kernel
def dither(out: Array2D[u8], image: Array2D[u8]):
    y, x = global_id(0), global_id(1)
    threshold = BAYER[y % 4][x % 4] * 16 + 8
    out[y, x] = 0xFF if image[y, x] >= threshold else 0
