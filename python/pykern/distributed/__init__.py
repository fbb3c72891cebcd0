"""Arrays whose chunks lie on several devices, or with `comm=` on the ranks of an MPI job.

>>> import numpy as np
>>> from pykern.distributed import distributed_array
>>> x = distributed_array(np.arange(6), {"c": [slice(0, 4), slice(2, 6)]})
>>> int(x.sum())
15

Kernels and `pk.vectorize` functions take them as they take other arrays. With a communicator, every rank makes the same
calls in the same order.
"""

from ._array import DistributedArray
from ._create import distributed_array, from_chunks, zeros
from ._modes import Mode
from ._records import DistributedRecords

REPLICA, SUM, PROD, MIN, MAX = Mode.REPLICA, Mode.SUM, Mode.PROD, Mode.MIN, Mode.MAX

__all__ = [
    "DistributedArray",
    "DistributedRecords",
    "distributed_array",
    "from_chunks",
    "zeros",
    "Mode",
    "REPLICA",
    "SUM",
    "PROD",
    "MIN",
    "MAX",
]
