"""One step of a bitonic sort, of an array whose length is a power of two.

pykern run kernels/bitonic.py keys=random:1024 run=2 gap=1
"""

from pykern import Array, f32, global_id, i32, kernel


@kernel
def bitonic(keys: Array[f32], run: i32, gap: i32):
    i = global_id(0)
    partner = i ^ gap
    if partner > i:
        ascending = (i & run) == 0
        if (keys[i] > keys[partner]) == ascending:
            keys[i], keys[partner] = keys[partner], keys[i]
