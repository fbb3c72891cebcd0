"""The running sum within each group, by the method of Hillis and Steele.

pykern run kernels/prefix_sum.py x=ones:1024 sums=local:1 --local-size 128
"""

from pykern import Array, Local, f32, global_id, kernel, local_barrier, local_id, local_size


@kernel
def prefix_sum(x: Array[f32], sums: Local[f32]):
    i, lane = global_id(0), local_id(0)
    sums[lane] = x[i] if i < len(x) else 0
    local_barrier()
    offset = 1
    while offset < local_size(0):
        # All read before any writes.
        earlier = sums[lane - offset] if lane >= offset else 0
        local_barrier()
        sums[lane] += earlier
        local_barrier()
        offset *= 2
    if i < len(x):
        x[i] = sums[lane]
