"""The first half of a step of k-means: labels each point with its nearest centre, and counts each centre's points.

pykern run kernels/kmeans.py labels=zeros:1000 counts=zeros:8 points=random:1000,16 centres=random:8,16
"""

from math import inf

from pykern import Array, Array2D, atomic_add, f32, global_id, i32, kernel

FEATURES = 16


@kernel
def kmeans(labels: Array[i32], counts: Array[i32], points: Array2D[f32], centres: Array2D[f32]):
    i = global_id(0)
    nearest, least = 0, f32(inf)
    for c in range(len(centres)):
        squares = f32(0)
        for k in range(FEATURES):
            squares += (points[i, k] - centres[c, k]) ** 2
        if squares < least:
            nearest, least = c, squares
    labels[i] = nearest
    atomic_add(counts, nearest, 1)
