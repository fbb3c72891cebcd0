"""A loop that would never end does no harm where no work-item enters it."""

import pytest

from harness import configurations
from harness.in_process import run_script

SCRIPT = """
import signal
import numpy as np
import pykern as pk

def spin(value):
    while True:
        if value >= 0:
            return value + 1

@pk.kernel
def around_barriers(y, x):
    if pk.local_id(0) == 0:
        for j in range(2):
            if x[j] < 0:
                while True:
                    pass
    pk.local_barrier()
    if pk.local_id(0) == 1:
        for j in range(2):
            y[pk.global_id(0)] += spin(x[j])

@pk.kernel
def in_a_loop_of_barriers(y, x, turns: int):
    for _ in range(turns):
        if pk.local_id(0) == 1:
            for j in range(2):
                while x[j] < 0:
                    pk.atomic_add(y, 0, 1)
            y[pk.global_id(0)] += 1
        pk.local_barrier()

signal.alarm(100)
y, x = np.zeros(8), np.zeros(2)
around_barriers(y, x, global_size=8, local_size=4)
in_a_loop_of_barriers(y, x, 3, global_size=8, local_size=4)
assert y.tolist() == [0, 5, 0, 0] * 2
"""


@pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS))
def test_an_endless_loop_that_nobody_enters_hangs_no_group(configuration, tmp_path):
    setup = configurations.CONFIGURATIONS[configuration]
    run_script(tmp_path, SCRIPT, **setup.variables(), PYKERN_BACKEND=setup.backend)
