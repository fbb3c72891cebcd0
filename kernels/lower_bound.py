"""Where each key belongs in a sorted array, as `np.searchsorted` gives it.

pykern run kernels/lower_bound.py positions=zeros:1000 keys=random:1000 edges=linspace:0,1,65
"""

from pykern import Array, f32, global_id, i64, kernel


@kernel
def lower_bound(positions: Array[i64], keys: Array[f32], edges: Array[f32]):
    i = global_id(0)
    low, high = 0, len(edges)
    while low < high:
        middle = low + (high - low) // 2
        if edges[middle] < keys[i]:
            low = middle + 1
        else:
            high = middle
    positions[i] = low
