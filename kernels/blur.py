"""A Gaussian blur along each row of an image, which repeats the pixels at its edges.

pykern run kernels/blur.py out=zeros:512,512 image=random:512,512
"""

from pykern import Array2D, f32, global_id, kernel

RADIUS = 3
WEIGHTS = (0.006, 0.061, 0.242, 0.382, 0.242, 0.061, 0.006)


def clamp(x, low, high):
    return min(max(x, low), high)


@kernel
def blur(out: Array2D[f32], image: Array2D[f32]):
    y, x = global_id(0), global_id(1)
    total = f32(0)
    for tap in range(2 * RADIUS + 1):
        total += WEIGHTS[tap] * image[y, clamp(x + tap - RADIUS, 0, image.shape[1] - 1)]
    out[y, x] = total
