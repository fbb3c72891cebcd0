"""Which launches are fused, and that it never shows in a result or a fault."""

import inspect
import re

import numpy as np
import pykern as pk
import pytest

N = 40


def kernel(*lines, name="k", **options):
    body = "\n    ".join(["i = global_id(0)", *lines])
    return pk.Kernel(f"def own(a, at):\n    return a[at]\n@kernel\ndef {name}(y, x):\n    {body}\n", **options)


def groups(graph):
    """The sizes of the fused launches."""
    return [group.count("[label=") for group in re.findall(r"subgraph .*?\n    }", graph.to_dot(), re.DOTALL)]


def launches(*kernels, **sizes):
    return lambda y, x: [each(y, x, **sizes) for each in kernels]


ADD = kernel("y[i] += 0.3 * x[i]")
BACK = kernel("x[i] = y[i] * y[i] - x[i]")
SET = kernel("y[i] = 0.3 * x[i]")
ROWS = kernel("for k in range(y.shape[1]):", "    y[i, k] += x[i, k] * y[i, k - 1]")
GRID = kernel("j = global_id(1)", "y[i, j] += 2 * x[j, i]")
IDLE_AXIS = kernel("j = global_id(1)", "y[i, 0] = x[i, 1]")
TURNED = kernel("j = global_id(1)", "x[i, j] = y[j, i] - 1")

# What to launch on two arrays, their shape, and the sizes of the fused launches.
CASES = {
    "a chain": (launches(ADD, BACK, ADD, BACK), N, [4]),
    "an early return": (launches(kernel("if x[i] < 0.5:", "    return", "y[i] = 0"), BACK), N, [2]),
    "a helper and a narrow index": (launches(ADD, kernel("k = i32(i)", "x[k] = own(y, k)")), N, [2]),
    "neighbours that nothing writes": (launches(ADD, kernel("y[i] *= x[i - 1]")), N, [2]),
    "one array twice": (lambda y, x: (ADD(y, y), BACK(y, x)), N, [2]),
    "a fill and a copy": (lambda y, x: (y.fill(3), ADD(y, x), x.__setitem__(..., y)), N, [3]),
    "an element handed on": (
        launches(SET, BACK, SET, kernel("if x[i] > 0:", "    y[i] *= 0.3", "x[i] += y[i]")),
        N,
        [4],
    ),
    "an element that some hand on": (launches(kernel("if x[i] < 0.5:", "    return", "y[i] = x[i]"), BACK), N, [2]),
    "an element handed to a helper": (launches(SET, kernel("x[i] = own(y, i)")), N, [2]),
    "a place handed on": (launches(kernel("j = global_id(1)", "y[j, i] = x[i, j]"), TURNED), (8, 8), [2]),
    "rows": (lambda y, x: (ROWS(y, x, global_size=8), ROWS(x, y, global_size=8)), (8, 5), [2]),
    "two axes": (launches(GRID, GRID), (8, 8), [2]),
    "an unused axis": (lambda y, x: (IDLE_AXIS(y[:4], y[4:]), IDLE_AXIS(x[:4], x[4:])), (8, 8), [2]),
    "neighbours that were written": (launches(ADD, kernel("x[i] = y[i - 1]")), N, []),
    "neighbours that will be written": (launches(kernel("x[i] = y[i - 1]"), ADD), N, []),
    "an index that changes": (launches(ADD, kernel("i = len(y) - 1 - i", "x[i] = y[i]")), N, []),
    "an index that wraps": (launches(ADD, kernel("x[i] = y[u8(i)]")), 300, []),
    "another's turn of the axes": (launches(GRID, TURNED), (8, 8), []),
    "a shifted view": (lambda y, x: (ADD(y[1:], x[1:]), BACK(y[:-1], x[1:])), N, []),
    "a reversed view": (lambda y, x: (ADD(y, x), BACK(y[::-1], x)), N, []),
    "another size": (lambda y, x: (ADD(y, x), BACK(y, x, global_size=N - 1)), N, []),
    "another fp": (launches(ADD, kernel("x[i] += 0.3 * y[i]", fp="exact")), N, []),
    "groups": (launches(ADD, kernel("y[i] += local_id(0)"), local_size=8), N, []),
    "atomics": (launches(ADD, kernel("atomic_max(x, 0, y[i])")), N, []),
}
ON_EVERY_BACK_END = ["a chain", "two axes", "an element handed on"]


def check(case):
    program, shape, wanted = CASES[case]
    values = np.random.default_rng(1).random((2, *np.atleast_1d(shape)), np.float32)
    plain, recorded = ([pk.asarray(half) for half in values] for _ in range(2))
    program(*plain)
    with pk.graph() as g:
        program(*recorded)
    g.run()
    assert groups(g) == wanted
    assert [array.numpy().tobytes() for array in recorded] == [array.numpy().tobytes() for array in plain]


@pytest.mark.parametrize("case", sorted(CASES.keys() - ON_EVERY_BACK_END))
def test_what_is_fused(case):
    with pk.use_backend("c"):
        check(case)


@pytest.mark.parametrize("case", ON_EVERY_BACK_END)
def test_fused_launches_keep_their_bits(backend, case):
    check(case)


@pk.kernel
def divide(y, x):
    i = pk.global_id(0)
    y[i] = 100 // int(x[i])


def test_a_fault_names_its_own_kernel_line_scope_and_launch(backend):
    y, x = pk.zeros(N, np.float32), pk.asarray(np.arange(-7, N - 7, dtype=np.float32))
    with pk.graph() as g, pk.name_scope("step"):
        ADD(y, x)
        divide(y, x)
        launched = inspect.currentframe().f_lineno - 1
        ADD(y, x)
    assert groups(g) == [3]
    with pytest.raises(pk.KernelFault) as fault:
        g.run(3)
        y.numpy()
    for words in [
        "100 // int(x[i])",
        "work-item 7 of kernel `divide`",
        "step/divide(y=f32[40]",
        f"{__file__}:{launched}",
    ]:
        assert words in str(fault.value)
    x.fill(1)
    g.run()
    np.testing.assert_array_equal(y, np.float32(100.3))


def test_of_two_kernels_that_fault_the_first_is_reported(backend):
    late, early = kernel("y[i] = x[i + 1]", name="late"), kernel("y[i] += x[i - 41]", name="early")
    y, x = pk.zeros(N, np.float32), pk.zeros(N, np.float32)
    with pk.graph() as g:
        late(y, x)
        early(y, x)
    with pytest.raises(pk.KernelFault, match="kernel `late`"):
        g.run()
        pk.synchronize()


def test_an_element_that_is_handed_on_is_checked_and_not_loaded(backend):
    y, x = pk.zeros(N, np.float32), pk.zeros(N + 1, np.float32)
    with pk.graph() as g:
        SET(y, x)
        BACK(y, x)
    with pk.profile() as p:
        g.run()
    assert [row.bytes for row in p.rows] == [y.nbytes + 2 * x.nbytes]
    with pk.graph() as g:
        kernel("y[i] = 1", name="first")(y, x, global_size=N + 1)
        kernel("if i < len(y):", "    x[i] = y[i]")(y, x, global_size=N + 1)
    assert groups(g) == [2]
    with pytest.raises(pk.KernelFault, match=r"(?s)index 40 is out of bounds for `y`.*kernel `first`"):
        g.run()
        pk.synchronize()


def test_a_sanitised_kernel_is_checked_in_every_run():
    y, x = np.zeros(N, np.float32), np.zeros(N, np.float32)
    racy = kernel("if x[0] > 0:", "    y[0] = i", checks="full")
    with pk.use_backend("c"), pk.graph() as g:
        racy(y, x)
        racy(y, x)
    g.run()
    x[0] = 1
    with pytest.raises(pk.KernelFault, match="race"):
        g.run()
