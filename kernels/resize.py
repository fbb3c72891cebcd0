"""Scales an image with bilinear interpolation. No position is negative, so its source is made with a flag that says so.

pykern run kernels/resize.py out=zeros:1024,1024 image=random:512,512 scale=0.5
pykern compile kernels/resize.py --trust-integers
"""

from pykern import Array2D, f32, global_id, kernel


def lerp(a, b, t):
    return a + t * (b - a)


@kernel
def resize(out: Array2D[f32], image: Array2D[f32], scale: f32):
    row, column = global_id(0), global_id(1)
    y, x = row * scale, column * scale
    top, left = int(y), int(x)
    bottom, right = min(top + 1, image.shape[0] - 1), min(left + 1, image.shape[1] - 1)
    upper = lerp(image[top, left], image[top, right], x - left)
    lower = lerp(image[bottom, left], image[bottom, right], x - left)
    out[row, column] = lerp(upper, lower, y - top)
