"""Which `prange` loops run in parallel, what the others say, and that all of them agree with CPython."""

import copy
import itertools
import math
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from pykern import prange

from harness.in_process import run_script

Loop = Callable[..., Any]
# A work-item for each turn, several turns for each, and vector lanes with a last row that is not full.
SIZES = [0, 1, 255, 3001]


def assert_agrees(compiled: Loop, plain: Loop, *args: object) -> None:
    """`repr` tells one zero from the other, and takes a NaN as equal to itself."""
    ours, theirs = copy.deepcopy(args), copy.deepcopy(args)
    got, want = (np.array(result, float).tolist() for result in (compiled(*ours), plain(*theirs)))
    assert repr(got) == repr(want)
    for one, other in zip(ours, theirs, strict=True):
        assert_array_equal(one, other)


def assert_parallel(loop: Loop, calls: Iterable[tuple[object, ...]], **options: Any) -> None:
    compiled = pk.function(loop, **options)
    with warnings.catch_warnings(action="error"):
        for args in calls:
            assert_agrees(compiled, loop, *args)
        assert "runs in parallel" in compiled.explain(*args)


def ties(size: int, dtype: type = np.float64) -> np.ndarray:
    values = [-2, -1, 0, 1, 2, 3] if np.issubdtype(dtype, np.integer) else [-2, -1, -0.0, 0.0, 1, 2, math.nan]
    return np.random.default_rng(size).choice(values, size).astype(dtype)


def samples(dtype: type = np.float64) -> Iterator[tuple[np.ndarray]]:
    for size in SIZES:
        yield (ties(size, dtype),)
        yield (np.random.default_rng(size).normal(0, 50, size).round().astype(int).astype(dtype),)


def four_ways(x: Any, start: float) -> Any:
    a = b = c = d = e = f = g = h = start
    at_a = at_b = at_c = at_d = at_e = at_f = at_g = at_h = -1
    for i in prange(len(x)):
        v = x[i]
        if v < a:
            a, at_a = v, i
        if v <= b:
            b, at_b = v, i
        if v > c:
            c, at_c = v, i
        if v >= d:
            d, at_d = v, i
        if e < v:
            at_e, e = i, v
        if f <= v:
            at_f, f = i, v
        if g > v:
            at_g, g = i, v
        if h >= v:
            at_h, h = i, v
    return a, b, c, d, e, f, g, h, at_a, at_b, at_c, at_d, at_e, at_f, at_g, at_h


def without_companions(x: Any, start: float) -> Any:
    a = b = c = d = start
    for i in prange(len(x) - 1, -1, -1):
        if x[i] < a:
            a = x[i]
        if b >= x[i]:
            b = x[i]
        c = x[i] if x[i] > c else c
        if x[i] >= d:
            d = x[i]
    return a, b, c, d


@pytest.mark.parametrize("loop", [four_ways, without_companions])
def test_extremes_of_floats_keep_ties_zeros_and_nan(loop: Loop) -> None:
    arrays = [x for size in SIZES for x in (ties(size), np.minimum(ties(size), 0), ties(size) * 0)]
    assert_parallel(loop, itertools.product(arrays, [-math.inf, -2.0, 0.0, 0.5, math.inf, math.nan]))


@pytest.mark.parametrize("loop", [four_ways, without_companions])
@pytest.mark.parametrize(("dtype", "start"), [(np.int64, 0), (np.uint8, 2), (np.float32, 0.1), (np.int32, math.inf)])
def test_extremes_of_other_types(loop: Loop, dtype: type, start: float) -> None:
    assert_parallel(loop, ((x, start) for (x,) in samples(dtype)))


def test_argmin_of_many_turns() -> None:
    x = np.random.default_rng(0).integers(0, 9000, 200_003).astype(float)
    found = pk.function(four_ways)(x, 4000.0)[8:12]
    last = len(x) - 1
    assert found == (x.argmin(), last - x[::-1].argmin(), x.argmax(), last - x[::-1].argmax())


def closest_pair(x: Any) -> Any:
    best, first, second, pairs = math.inf, -1, -1, 0
    for i in prange(len(x)):
        for j in range(max(0, i - 5), i):
            pairs += 1
            squared = (x[i] - x[j]) ** 2
            if squared > 0 and squared < best:
                best = squared
                first, second = j, i
    return math.sqrt(best), first, second, pairs


def by_index(x: Any) -> Any:
    at = 0
    for i in prange(1, len(x)):
        if x[i] > x[at]:
            at = i
    return at


def pivot(x: Any) -> Any:
    largest, row, sign = 0.0, -1, 0
    for i in prange(len(x)):
        if abs(x[i]) > abs(largest):
            largest, row = x[i], i
            if largest < 0:
                sign = -1
            else:
                sign = 1
    return largest, row, sign


def relax_and_pick(x: Any) -> Any:
    picked = 0
    for _ in range(3):
        best, at = math.inf, -1
        for i in prange(len(x)):
            if x[i] < 0:
                continue
            x[i] += i % 3
            if x[i] <= best:  # noqa: SIM102
                if i % 7:
                    best, at = x[i], i
        if at >= 0:
            x[at] = -1
        picked = picked * 5000 + at
    return picked


def two_candidates(x: Any) -> Any:
    best, at, side = -math.inf, -1, 0
    for i in prange(len(x)):
        if x[i] > best:
            best, at, side = x[i], i, 1
        if -x[i] > best:
            best, at, side = -x[i], i, -1
    return best, at, side


def flags(x: Any) -> Any:
    found, last, every, some, count = False, -1, True, False, 0
    for i in prange(len(x)):
        if x[i] > 1:
            found, last = True, i
        every = every and x[i] < 100
        some = x[i] > 100 or some
        count = count + 1 if x[i] > 0 else count
    return found, last, every, some, count


def scratch_under_one_condition(x: Any) -> Any:
    total = 0.0
    for i in prange(len(x)):
        v = x[i]
        if v > 0:
            twice = 2 * v
        x[i] = 1
        if v > 0 and i % 2:
            total += twice
        x[i] += twice if v > 0 else 0
    return total


def scratch_behind_a_flag(x: Any) -> Any:
    total, partner = 0.0, 0.0
    for i in prange(len(x)):
        hit = False
        for j in range(max(0, i - 3), i):
            if x[j] > 0:
                partner, hit = x[j], True
                break
        if not hit:
            continue
        total += partner
    return total, partner


def scratch_behind_a_sentinel(x: Any) -> Any:
    total = 0.0
    for i in prange(len(x)):
        at = -1
        for j in range(max(0, i - 3), i):
            if x[j] > 0:
                at, value = j, x[j]
        if at >= 0:
            total += value
    return total


PARALLEL = [closest_pair, by_index, pivot, relax_and_pick, two_candidates, flags]
PARALLEL += [scratch_under_one_condition, scratch_behind_a_flag, scratch_behind_a_sentinel]


@pytest.mark.parametrize("loop", PARALLEL)
def test_runs_in_parallel(loop: Loop) -> None:
    assert_parallel(loop, samples())


def test_a_companion_that_no_turn_assigns_stays_unassigned() -> None:
    def argmax(x: Any) -> Any:
        best = 0
        for i in prange(len(x)):
            if x[i] > best:
                best, at = x[i], i
        return at

    assert_parallel(argmax, [(ties(999, np.int64),)])
    with pytest.raises(pk.KernelFault, match="`at`"):
        pk.function(argmax)(np.zeros(999, int))


def after_the_least(x: Any) -> Any:
    best, following = math.inf, 0.0
    for i in prange(len(x)):
        if x[i] < best:
            best, following = x[i], x[i + 1]
    return best, following


@pytest.mark.parametrize("checks", ["bounds", "full", "off"])
def test_a_branch_that_the_plain_loop_skips_does_not_fault(checks: Any) -> None:
    assert_parallel(after_the_least, [(np.append(ties(700), math.inf),)], checks=checks)
    with pytest.warns(RuntimeWarning, match="had to run in order, because code that `best` guards may fault"):
        assert_agrees(pk.function(after_the_least, checks=checks), after_the_least, np.roll(np.arange(9.0, 0, -1), 2))


def test_a_branch_that_the_plain_loop_takes_faults() -> None:
    with pytest.raises(pk.KernelFault, match="index 700 is out of bounds"):
        pk.function(after_the_least)(np.arange(700, 0.0, -1))


def nearest_centre(x: Any, centres: Any, labels: Any) -> Any:
    for step in range(2):
        for i in prange(1, len(x), 2):
            least = math.inf
            for j in range(len(centres)):
                if abs(x[i] - centres[j]) < least:
                    least, nearest = abs(x[i] - centres[j]), j
            labels[i - step] = nearest
    return 0


def signs(x: Any, out: Any) -> Any:
    total = 0
    for i in prange(len(x)):
        if x[i] > 0:
            sign = 1
        elif x[i] <= 0:
            sign = -1
        out[i] = sign * (x[i] + 5) if x[i] < 9 else sign
        total += sign
    return total, sign


@pytest.mark.parametrize("checks", ["bounds", "full", "off"])
def test_a_name_that_starts_unassigned_is_trusted_to_each_turn(checks: Any) -> None:
    x, centres, labels = np.random.default_rng(1).normal(size=3001), np.linspace(-1, 1, 5), np.zeros(3001)
    assert_parallel(nearest_centre, [(x, centres, labels)], checks=checks)
    assert_parallel(signs, [(x, labels)], checks=checks)
    x[[7, 1501, 1503, 3000]] = math.nan
    for loop, args in [(nearest_centre, (x, centres, labels)), (signs, (x, labels))]:
        with pytest.warns(RuntimeWarning, match="had to run in order, because an iteration that") as caught:
            assert_agrees(pk.function(loop, checks=checks), loop, *args)
        assert len(caught) == 1


def test_no_turn_runs_twice_on_arrays_that_overlap() -> None:
    x = np.append(np.arange(-500.0, 9), math.nan)
    # An option that no other test uses gives a new compilation, which has not warned yet.
    with pytest.warns(RuntimeWarning, match="overlaps"):
        assert_agrees(pk.function(signs, fp="exact"), signs, x, x)


def test_a_name_that_no_turn_has_assigned_is_a_fault() -> None:
    with warnings.catch_warnings(action="error"), pytest.raises(pk.KernelFault, match="`sign`"):
        pk.function(signs, fp="fused")(np.full(999, math.nan), np.zeros(999))


def ends_early(x: Any) -> Any:
    for i in prange(len(x)):
        if x[i] > 1:
            return i
    return -1


def nested(x: Any) -> Any:
    total = 0
    for i in prange(len(x)):
        for j in prange(3):
            total += i * j
    return total


def recursive(x: Any, depth: int = 2) -> Any:
    total = 0
    for i in prange(len(x)):
        total += i
    return total + recursive(x, depth - 1) if depth else total


def hashes(x: Any) -> Any:
    h = 0
    for i in prange(len(x)):
        h = (h * 31 + i) % 1009
    return h


def fills_forward(x: Any) -> Any:
    held = 0.0
    for i in prange(len(x)):
        if x[i] > 0:
            held = x[i]
        x[i] = held
    return held


def condition_changes(x: Any) -> Any:
    held = 0.0
    for i in prange(len(x)):
        if x[i] > 0:
            held = x[i]
        x[i] += 1
        if x[i] > 0:
            x[i] = held
    return 0


def misses_nan(x: Any) -> Any:
    sign = total = 0
    for i in prange(len(x)):
        if x[i] > 0:
            sign = 1
        elif x[i] <= 0:
            sign = -1
        total += sign
    return total


def low_or_high(x: Any) -> Any:
    low, high = math.inf, -math.inf
    for i in prange(len(x)):
        if x[i] < low:
            low = x[i]
        elif x[i] > high:
            high = x[i]
    return low, high


def counts_records(x: Any) -> Any:
    best, records = -math.inf, 0
    for i in prange(len(x)):
        if x[i] > best:
            best = x[i]
            records += 1
    return records


def marks_records(x: Any) -> Any:
    best = -math.inf
    for i in prange(len(x)):
        if x[i] > best:
            best = x[i]
            x[i] = 0
    return best


def flags_records(x: Any) -> Any:
    best = -math.inf
    for i in prange(len(x)):
        is_record = False
        if x[i] > best:
            best, is_record = x[i], True
        x[i] = is_record
    return best


def runner_up(x: Any) -> Any:
    best = second = -math.inf
    for i in prange(len(x)):
        if x[i] > best:
            second, best = best, x[i]
    return second


def sometimes_noted(x: Any) -> Any:
    best, at = -math.inf, -1
    for i in prange(len(x)):
        if x[i] > best:
            best = x[i]
            if i % 2:
                at = i
    return at


def with_a_margin(x: Any) -> Any:
    best = 0.0
    for i in prange(len(x)):
        if x[i] > best + 30:
            best = x[i]
    return best


def first_or_better(x: Any) -> Any:
    best, at = 0.0, -1
    for i in prange(len(x)):
        if at < 0 or x[i] < best:
            best, at = x[i], i
    return at


def ties_both_ways(x: Any) -> Any:
    best, at = -math.inf, -1
    for i in prange(len(x)):
        if x[i] > best:
            best, at = x[i], i
        if -x[i] >= best:
            best, at = -x[i], i
    return at


def fills_in_place(x: Any) -> Any:
    for i in prange(len(x)):
        if i == 0 or x[i] > 0:
            held = x[i]
        x[i] += held
    return 0


def writes_and_may_fault(x: Any) -> Any:
    best, share = math.inf, 0
    for i in prange(len(x)):
        x[i] += 1
        if x[i] < best:
            best, share = x[i], 100 // (i + 1)
    return share


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        (ends_early, "a `break` or a `return`.*return i.*first = min"),
        (nested, "inside another.*for j in prange"),
        (recursive, "recursion of `recursive`"),
        (hashes, r"`h` is updated in a way.*h \* 31"),
        (fills_forward, r"does not assign `held`.*x\[i\] = held.*at the start of each iteration"),
        (fills_in_place, "does not assign `held`"),
        (condition_changes, "does not assign `held`"),
        (misses_nan, "does not assign `sign`"),
        (low_or_high, "an `elif` or an `else` depends on `low`"),
        (counts_records, "`records` is assigned where `best` improves"),
        (marks_records, r"does more than assign.*x\[i\] = 0"),
        (flags_records, "`is_record` is assigned where `best` improves"),
        (runner_up, "`best` is used apart"),
        (sometimes_noted, "`at` and `best` are not always assigned together"),
        (with_a_margin, "`best` is not assigned the value"),
        (first_or_better, "the test of `best` is not"),
        (ties_both_ways, "compared in two ways"),
        (writes_and_may_fault, "code that `best` guards may fault"),
    ],
)
def test_a_loop_that_runs_in_order_says_why(loop: Loop, reason: str) -> None:
    compiled = pk.function(loop)
    with pytest.warns(RuntimeWarning, match=f"(?s)this `prange` runs in order, because .*{reason}") as caught:
        for args in samples():
            assert_agrees(compiled, loop, *args)
    [warning] = caught
    place = re.search(r"test_prange.py:(\d+)", str(warning.message))
    assert place and "in prange(" in Path(__file__).read_text().splitlines()[int(place[1]) - 1]
    assert f"{place[0]} runs in order, because" in compiled.explain(*args)


def test_a_private_array_from_outside_keeps_a_loop_in_order() -> None:
    @pk.function
    def histogram(n: int) -> Any:
        bins = pk.private_array(4, int)
        for i in prange(n):
            bins[i % 4] += 1
        return bins[1]

    with pytest.warns(RuntimeWarning, match="make `bins` inside the loop"):
        assert histogram(1001) == 250


@pytest.mark.parametrize(("form", "threads"), [("scalar", "1"), ("vector", "3")])
def test_any_form_and_number_of_threads(
    form: str, threads: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The body is written out twice, and each copy needs its own label for the `continue`."""
    monkeypatch.setenv("PYKERN_C_FORM", form)
    monkeypatch.setenv("PYKERN_THREADS", threads)
    script = """
        import numpy as np, pykern as pk

        def survey(a):
            total, best, at = 0.0, -9.0, -1
            for k in pk.prange(len(a)):
                if a[k] < 0:
                    if a[k] < -1:
                        continue
                    total += 1
                total += a[k]
                if a[k] >= best:
                    best, at = a[k], k
            return total, best, at

        for size in (100, 1001, 70_001):
            a = np.random.default_rng(size).integers(-12, 12, size) / 4
            print(pk.function(survey)(a) == survey(a))
    """
    assert run_script(tmp_path, script).split() == ["True"] * 3
