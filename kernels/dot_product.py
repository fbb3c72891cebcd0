"""The dot product of each block of two vectors, summed as a tree in local memory.

pykern run kernels/dot_product.py a=random:4096 b=random:4096 partial=zeros:64 --local-size 64
"""

from pykern import Array, f32, global_id, group_id, kernel, local_array, local_barrier, local_id, local_size

BLOCK = 64


@kernel
def dot_product(a: Array[f32], b: Array[f32], partial: Array[f32]):
    assert local_size(0) == BLOCK
    products = local_array(BLOCK, f32)
    i, lane = global_id(0), local_id(0)
    products[lane] = a[i] * b[i] if i < len(a) else 0
    local_barrier()
    stride = BLOCK // 2
    while stride > 0:
        if lane < stride:
            products[lane] += products[lane + stride]
        local_barrier()
        stride //= 2
    if lane == 0:
        partial[group_id(0)] = products[0]
