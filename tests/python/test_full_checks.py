"""`checks="full"` from Python: views that share memory, and random accesses against the definition of a race."""

import cmath
import inspect
import itertools
import re

import numpy as np
import pykern as pk
import pytest

NOTHING, READ, WRITE, ATOMIC = range(4)
VERBS = {"reads": READ, "writes": WRITE, "atomically updates": ATOMIC}
GROUP = 3


@pk.kernel(checks="full")
def assign(y, x):
    i = pk.global_id(0)
    value = x[i]
    y[i] = value


def finding(kernel, *arguments, **sizes):
    with pytest.raises(pk.KernelFault) as raised:
        kernel(*arguments, backend="c", **sizes)
    return str(raised.value)


@pytest.mark.parametrize("place", [np.asarray, lambda values: pk.asarray(values, backend="c")], ids=["host", "device"])
def test_one_array_passed_twice_is_followed(place):
    x = place(np.arange(8.0))
    for y_view, x_view in [(x, x), (x[::2], x[1::2]), (x[:4], x[4:])]:
        assign(y_view, x_view, backend="c")
    assert np.asarray(x[:4]).tolist() == [5, 5, 7, 7]

    message = finding(assign, x[1:], x[:-1])
    line = inspect.getsourcelines(assign.__wrapped__)[1]
    assert f"work-item 1 reads `x[1]` at {__file__}:{line + 3}" in message
    assert f"work-item 0 writes `y[0]` at {__file__}:{line + 4}" in message
    assert "`y[0]` and `x[1]` are the same memory" in message
    assert "`y[3]` and `x[4]` are the same memory" in finding(assign, x, x[::-1])


def test_views_of_different_types_race_only_where_their_bytes_meet():
    words = np.zeros(6, np.uint32)
    assign(words, words.view(np.uint8)[2::4], backend="c")
    assert "`y[1]` and `x[0]` are the same memory" in finding(assign, words[:5], words.view(np.uint8)[7::4])


def test_an_array_that_overlaps_itself_races():
    y = np.lib.stride_tricks.as_strided(np.zeros(1), (4,), (0,))
    assert "data race on `y[0]`" in finding(assign, y, np.ones(4))


def test_a_launch_after_a_finding_starts_afresh():
    x = np.arange(4.0)
    messages = set()
    for _ in range(3):
        messages.add(finding(assign, x[1:], x[:-1]))
        assign(x, np.ones(4), backend="c")
        assert x.tolist() == [1] * 4
    assert len(messages) == 1


def test_another_back_end_is_refused():
    with pytest.raises(ValueError, match="only on the `c` back end"):
        assign(np.zeros(4), np.ones(4), backend="opencl")


def test_the_interpreter_says_that_it_does_not_look():
    with pytest.warns(RuntimeWarning, match="does not make the checks"):
        assign(np.zeros(4), np.ones(4), backend="python")


def act(cells, kind, at):
    if kind == READ:
        return cells[at]
    if kind == WRITE:
        cells[at] = 1
    elif kind == ATOMIC:
        pk.atomic_max(cells, at, 1)
    return 0


@pk.kernel(checks="full")
def follow(sums, cells, kinds, targets, barriers, is_local: bool):
    """Takes its steps from tables. A barrier that a group passes over still makes its work-items take turns."""
    i, tile = pk.global_id(0), pk.local_array(GROUP, pk.i32)
    tile[pk.local_id(0)] = 0
    pk.local_barrier()
    for step in range(len(kinds)):
        sums[i] += act(tile, kinds[step, i], targets[step, i]) if is_local else 0
        sums[i] += 0 if is_local else act(cells, kinds[step, i], targets[step, i])
        if barriers[step, pk.group_id(0)]:
            pk.local_barrier()


def races(kinds, targets, barriers, is_local):
    """Every pair of accesses that race: the element, and each one's work-item and kind."""
    passed = np.cumsum(barriers, axis=0) - barriers
    accesses = [
        (targets[step, i], i, kinds[step, i], i // GROUP, passed[step, i // GROUP]) for step, i in np.argwhere(kinds)
    ]
    found = set()
    for (at, i, kind, group, phase), (other_at, j, other_kind, other_group, other_phase) in itertools.product(
        accesses, accesses
    ):
        is_unordered = phase == other_phase if group == other_group else not is_local
        if at == other_at and i != j and is_unordered and (kind != other_kind or kind == WRITE):
            found.add((at, i, kind, j, other_kind))
    return found


@pytest.mark.parametrize("is_local", [False, True])
def test_a_race_is_found_exactly_when_there_is_one(is_local):
    random, racing = np.random.default_rng(8), 0
    for _ in range(1500):
        steps, groups = random.integers(1, 6), random.integers(1, 4)
        shape, busy = (steps, groups * GROUP), random.uniform(0.1, 0.7)
        kinds = random.choice(4, shape, p=[1 - busy, *(busy * random.dirichlet([1, 0.3, 1]))])
        tables = kinds, random.integers(0, GROUP, shape), random.integers(0, 2, (steps, groups))
        arguments = np.zeros(groups * GROUP, int), np.zeros(GROUP, np.int32), *tables, is_local
        if real := races(*tables, is_local):
            racing += 1
            message = finding(follow, *arguments, local_size=GROUP)
            (i, verb, at), (j, other_verb, _) = re.findall(r"work-item (\d+) ([a-z ]+) `\w+\[(\d)\]`", message)
            assert (int(at), int(i), VERBS[verb], int(j), VERBS[other_verb]) in real, message
        else:
            follow(*arguments, local_size=GROUP, backend="c")
    assert 300 < racing < 1200


def is_flagged(kernel, *arguments):
    try:
        kernel(*arguments, backend="c")
    except pk.KernelFault as fault:
        return "does not fit" in str(fault)
    return False


def edges(bits):
    return sorted({sign * 2**power + step for power in bits for sign in (-1, 1) for step in (-1, 0, 1)})


OPERATIONS = ["a + b", "a - b", "a * b", "a // b", "a ** b", "-a", "abs(a)", "a % b", "~a", "a << b"]


@pytest.mark.parametrize("name", ["i8", "i16", "i32", "i64", "int"])
def test_overflow_is_flagged_exactly_when_the_result_does_not_fit(name):
    lines = [f"    if which == {k}: out[0] = {text}" for k, text in enumerate(OPERATIONS)]
    source = "\n".join([f"def k(out: Array[i64], a: {name}, b: {name}, which: int):", *lines])
    kernel, out = pk.Kernel(source, "k", checks="full"), np.zeros(1, np.int64)
    limits = np.iinfo(getattr(pk, name, int))
    values = [v for v in edges([0, limits.bits // 2 - 1, limits.bits - 1]) if limits.min <= v <= limits.max]
    for which, text in enumerate(OPERATIONS):
        counts = [0, 1, 2, 7, limits.bits - 2, limits.bits - 1, limits.bits] if text in ("a ** b", "a << b") else None
        for a, b in itertools.product(values, counts or filter(None, values)):
            exact = eval(text, {"a": a, "b": b})
            fits = limits.min <= exact <= limits.max
            may_wrap = "<<" in text and name != "int"
            assert is_flagged(kernel, out, a, b, which) == (not fits and not may_wrap), (text, a, b)
            assert not fits or out[0] == exact


TYPES = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f16", "f32", "f64"]


@pytest.mark.parametrize("name", TYPES)
def test_a_conversion_is_flagged_exactly_when_the_value_does_not_fit(name):
    lines = [f"    if which == {k}: out[0] = {to}(x[0]) > 0" for k, to in enumerate(TYPES)]
    kernel, out = pk.Kernel("\n".join(["def k(out, x, which: int):", *lines]), "k", checks="full"), np.zeros(1, bool)
    kind, wanted = getattr(pk, name), [*edges([0, 7, 8, 15, 16, 31, 32, 63, 64]), 65519, 65520]
    with np.errstate(over="ignore"):
        if name[0] == "f":
            values = np.array([*wanted, 2**128 - 2**103, -0.5, np.inf, np.nan], float).astype(kind)
            values = np.concatenate([values, np.nextafter(values, 0)])
        else:
            values = np.array([v for v in wanted if np.iinfo(kind).min <= v <= np.iinfo(kind).max], kind)
        for (which, to), value in itertools.product(enumerate(getattr(pk, to) for to in TYPES), values):
            if np.issubdtype(to, np.integer):
                fits = np.isfinite(value) and np.iinfo(to).min <= int(value) <= np.iinfo(to).max
            else:
                fits = np.isfinite(to(value)) or not np.isfinite(value)
            assert is_flagged(kernel, out, np.array([value]), which) != fits, (value, to)


@pk.function(checks="full")
def shifted_sum(x, step):
    total = 0
    for i in pk.prange(step, len(x)):
        x[i] = x[i - step]
        total += x[i]
    return total


@pytest.mark.parametrize("size", [5, 100_000])
def test_a_prange_is_checked(size):
    assert shifted_sum(np.arange(size), 0) == sum(range(size))
    with pytest.raises(
        pk.KernelFault, match=r"one iteration of the `prange` writes `x\[1\]`.*\n.*another iteration reads"
    ):
        shifted_sum(np.arange(size), 1)
    with pytest.raises(pk.KernelFault, match=r"(?s)signed overflow.*total \+= x"):
        shifted_sum(np.full(size, 2**63 // (size - 1)), 0)


@pytest.mark.slow
def test_the_algorithms_own_kernels_are_clean_and_a_users_function_is_checked():
    add, x = pk.function(lambda a, b: a + b, checks="full"), np.arange(70_001)
    with pk.use_backend("c"):
        assert pk.reduce(x, add, 0) == x.sum()
        assert (pk.scan(x, add) == x.cumsum()).all()
        with pytest.raises(pk.KernelFault, match=r"signed overflow: 46341 \* 46341"):
            pk.vectorize(lambda a: a * a, checks="full")(x.astype(np.int32))


def test_nan_is_not_finite():
    @pk.kernel(checks="full")
    def mark(x, out):
        if cmath.isfinite(x[pk.global_id(0)]):
            out[pk.global_id(0)] = 1

    mark(np.float32([1, np.nan, np.inf]), out := np.zeros(3, np.float32), backend="c")
    assert list(out) == [1, 0, 0]
