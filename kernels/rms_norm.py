"""Root-mean-square normalisation of each row. The rows are stored in half precision, and summed in single.

pykern run kernels/rms_norm.py out=zeros:256,1024 x=random:256,1024 gain=ones:1024
"""

from math import sqrt

from pykern import Array, Array2D, f16, f32, global_id, kernel

EPSILON = 1e-6


@kernel
def rms_norm(out: Array2D[f16], x: Array2D[f16], gain: Array[f32]):
    row, width = global_id(0), x.shape[1]
    squares = f32(0)
    for k in range(width):
        value = f32(x[row, k])
        squares += value * value
    scale = 1 / sqrt(squares / width + EPSILON)
    for k in range(width):
        out[row, k] = f32(x[row, k]) * scale * gain[k]
