"""A transposition through local memory, so that both the reads and the writes are contiguous.

pykern run kernels/transpose.py a=random:512,256 out=zeros:256,512 --local-size 16,16
"""

from pykern import Array2D, f32, group_id, kernel, local_array, local_barrier, local_id, local_size

TILE = 16


@kernel
def transpose(a: Array2D[f32], out: Array2D[f32]):
    assert local_size(0) == TILE and local_size(1) == TILE
    # The extra column keeps the elements of a column in different banks.
    tile = local_array((TILE, TILE + 1), f32)
    top, left = group_id(0) * TILE, group_id(1) * TILE
    y, x = local_id(0), local_id(1)
    rows, columns = a.shape
    if top + y < rows and left + x < columns:
        tile[y, x] = a[top + y, left + x]
    local_barrier()
    if left + y < columns and top + x < rows:
        out[left + y, top + x] = tile[x, y]
