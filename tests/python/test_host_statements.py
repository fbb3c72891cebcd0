"""A name that a file's host code may assign is no constant."""

import numpy as np
import pykern as pk
import pytest

SOURCE = """
from pykern import Array, global_id, i64, kernel

N = 1
try:
    N = 2
{handler} ValueError:
    pass

@kernel
def fill(out: Array[i64]):
    out[global_id(0)] = N
"""


@pytest.mark.parametrize("handler", ["except", "except*"])
def test_either_kind_of_try_may_assign_a_name(handler):
    with pytest.raises(pk.CompileError, match="`N` is not a constant"):
        pk.Kernel(SOURCE.format(handler=handler))(np.zeros(1, np.int64))
