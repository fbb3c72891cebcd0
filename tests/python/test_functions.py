"""CPU functions against CPython, which runs the same function."""

import copy
import dataclasses

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_equal
from pykern import f32, i32, prange
from pykern.compyle.low_level import nogil, parallel

from harness.in_process import run_script


def agrees(function, *args, **options):
    expected_args = copy.deepcopy(args)
    want, got = function(*expected_args), pk.function(function, **options)(*args)
    assert_equal((got, args), (want, expected_args))
    return got, want


def numbers(size):
    return np.random.default_rng(size).integers(-1000, 1000, size)


def test_a_huge_integer_lies_between_the_infinities():
    def ordered():
        return np.inf > 10**400, -np.inf < -(10**400), np.inf == 10**400, np.nan < 10**400

    agrees(ordered)


def test_results_have_pythons_types():
    def several(x, n, scale=2):
        return x[n] * scale, n + 1, n / 2, n > 0, x[0] * 1j

    got, want = agrees(several, np.arange(4, dtype=np.float32), 3)
    assert [type(each) for each in got] == [type(each) for each in want]
    assert pk.function(several)(n=1, x=np.ones(2))[0] == 2


def test_a_class_pattern_follows_its_match_args():
    @dataclasses.dataclass
    class Pair:
        a: int
        b: int
        __match_args__ = ("b", "a")

    def taken_apart(n):
        match Pair(n, 4):
            case Pair(first, second):
                return first, second
        return 0, 0

    agrees(taken_apart, 3)


def test_a_class_pattern_takes_the_fields_that_a_call_takes_by_position():
    @dataclasses.dataclass
    class Sample:
        label: int = dataclasses.field(kw_only=True, default=7)
        first: int = 1
        cached: int = dataclasses.field(init=False, default=8)
        second: int = 2

    def taken_apart(n):
        match Sample(n, 4):
            case Sample(first, second):
                return first, second
        return 0, 0

    agrees(taken_apart, 3)


def test_cythons_spelling_fills_an_array():
    def scale(x, y, a):
        with nogil, parallel():
            for i in prange(len(x), schedule="dynamic"):
                y[i] = a * x[i]

    agrees(scale, numbers(1000), np.zeros(1000), 0.5)


def test_a_pattern_in_a_nested_function_reads_the_variables_around_it():
    def find(wanted):
        def score(value):
            match value, 0:
                case (wanted.real | wanted.imag, _):
                    return 1
            return 0

        return score(3.0), score(4.0), score(5.0)

    agrees(find, 3 + 5j)


def test_reductions_and_latest_values_of_any_range():
    def survey(x, start, stop, step):
        total, product, high, bits, found, i = 5, 1, -5000, 0, -1, -7
        for i in prange(start, stop, step):
            if x[i] % 3 == 0:
                continue
            total += x[i]
            total -= i
            product *= 1 if i % 5000 else -2
            twice = 2 * x[i]
            high = max(twice, high)
            bits ^= x[i]
            if x[i] > 900:
                found = i
        return total, product, high, bits, found, i

    def lowest(x):
        low = high = x[0]
        for i in prange(len(x)):
            low = min(low, x[i])
            if high < x[i]:
                high = x[i]
        return low, high

    x = numbers(70_001)
    for bounds in [(0, 0, 1), (3, 4, 1), (5, 300, 1), (70_000, -1, -1), (9, 60_000, 7)]:
        agrees(survey, x, *bounds)
    agrees(lowest, x)


def test_complex_constants_at_the_ends_of_the_range():
    def extremes():
        return np.exp(1000 + 0j), np.exp(complex(-np.inf, np.inf)), np.sqrt(complex(np.nan, 0))

    with np.errstate(all="ignore"):
        want = np.array(extremes())
    assert_equal(np.array(pk.function(extremes)()).view(float), want.view(float))


def test_a_prange_may_be_anywhere():
    def smooth(old, new):
        change = 0
        for i in prange(1, len(old) - 1):
            new[i] = (old[i - 1] + old[i + 1]) // 2
            change += abs(new[i] - old[i])
        return change

    def relax(a, b, steps):
        history = 0
        for step in range(steps, 0, -2):
            rounds = 0
            while rounds < 2:
                rounds += 1
                if step % 3 == 0:
                    history += smooth(a, b)
                    if step < 4:
                        return history, step
                elif step == 7:
                    continue
                else:
                    history = history * 3 % 1001 + smooth(b, a)
                steps += 1
        return history, steps

    for steps in [0, 4, 11]:
        agrees(relax, numbers(50), numbers(50) * 0, steps)


def test_nested_loops_and_private_arrays():
    @pk.function
    def weighted(x: pk.Array2D[pk.i64]):
        weights = pk.private_array(3, int)
        for k in range(3):
            weights[k] = k + 1
        total = 0
        for i in prange(x.shape[0]):
            own = pk.private_array(3, int)
            for j in prange(x.shape[1]):
                own[j % 3] += x[i, j]
            for j in range(3):
                total += own[j] * weights[j]
        for i in prange(x.shape[0]):
            weights[0] += x[i, 0]
        return total, weights[0]

    x = numbers(3000).reshape(500, 6)
    assert weighted(x) == ((x * [1, 2, 3, 1, 2, 3]).sum(), 1 + x[:, 0].sum())


def test_a_loop_whose_order_matters_runs_in_order():
    def first_above(x, limit):
        for i in prange(len(x)):
            if x[i] > limit:
                return i
        return -1

    def digest(x):
        hashed, all_small = 0, True
        for i in prange(len(x)):
            hashed = (hashed * 31 + x[i]) % 10007
            all_small = all_small and x[i] < 999
        return hashed, all_small

    agrees(first_above, numbers(5000), 990)
    agrees(digest, numbers(5000))


def test_a_value_that_is_carried_between_turns_is_refused():
    @pk.function
    def running(x):
        total = 0
        for i in prange(len(x)):
            total += x[i]
            x[i] = total

    with pytest.raises(pk.CompileError, match=r"(?s)`total` carries a value.*x\[i\] = total"):
        running(numbers(4))


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def is_even(n):
    return n == 0 or is_odd(n - 1)


def is_odd(n):
    return n != 0 and is_even(n - 1)


def pairwise(x, start, stop):
    if stop - start == 1:
        return x[start]
    middle = (start + stop) // 2
    return pairwise(x, start, middle) + pairwise(x, middle, stop)


def euclid(a, b):
    if b == 0:
        return a, 1, 0
    divisor, x, y = euclid(b, a % b)
    return divisor, y, x - a // b * y


def quicksort(x, low, high):
    if low >= high:
        return
    place = low
    for k in range(low, high + 1):
        if x[k] <= x[high]:
            x[place], x[k] = x[k], x[place]
            place += 1
    quicksort(x, low, place - 2)
    return quicksort(x, place, high)


def shuttle(a, b, n):
    if n > 0:
        b[n] = a[n] + 1
        shuttle(b, a, n - 1)


def in_parallel(x):
    total = 0
    for i in prange(len(x)):
        total += fibonacci(x[i] % 10)
    return total


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (fibonacci, (20,)),
        (is_even, (501,)),
        (pairwise, (numbers(100).astype(f32) / 7, 0, 100)),
        (euclid, (240, 46)),
        (quicksort, (numbers(200), 0, 199)),
        (shuttle, (numbers(10), numbers(20)[::-2], 9)),
        (in_parallel, (numbers(1000),)),
    ],
)
def test_recursion(function, args):
    got, want = agrees(function, *args)
    assert type(got) is type(want) or function is in_parallel


def test_recursion_that_is_too_deep_is_a_fault():
    @pk.function
    def count(n: i32) -> i32:
        return 0 if n == 0 else 1 + count(n - 1)

    @pk.function
    def hoard(n):
        big = pk.private_array(20_000, int)
        big[n % 7] = n
        return hoard(n + 1) + big[n % 5]

    @pk.function
    def in_threads(x):
        for i in prange(len(x)):
            x[i] = count(-1)

    assert count(20_000) == 20_000
    for call in [lambda: count(20_001), lambda: hoard(0), lambda: in_threads(numbers(64))]:
        with pytest.raises(pk.KernelFault, match="recursion is deeper than the limit of 20000"):
            call()
    assert "int32_t count(int32_t n)" in count.source()


def test_a_fault_names_the_function():
    @pk.function
    def past_the_end(x):
        for i in prange(len(x)):
            x[i + 1] = 0

    with pytest.raises(pk.KernelFault, match=r"(?s)index 100 is out of bounds.*in function `past_the_end`"):
        past_the_end(numbers(100))


def test_full_checks_find_a_race_between_turns():
    @pk.function(checks="full")
    def count(x, bins):
        for i in prange(len(x)):
            bins[x[i] % 4] = bins[x[i] % 4] + 1

    with pytest.raises(pk.KernelFault, match="race"):
        count(numbers(100), numbers(4))


def test_each_kind_of_function_refuses_the_others_words():
    def loops(x):
        for i in prange(len(x)):
            x[i] = pk.global_id(0)

    with pytest.raises(pk.CompileError, match="`prange` is only for CPU functions"):
        pk.kernel(loops)(numbers(3))
    with pytest.raises(pk.CompileError, match="only for kernels"):
        pk.function(loops)(numbers(3))


@pytest.mark.parametrize("call", ["in_steps(10**12, np.ones(4))", "fibonacci(90)"])
def test_ctrl_c_stops_a_function(call, tmp_path):
    script = f"""
        import os, signal, threading, numpy as np, pykern as pk

        @pk.function
        def in_steps(steps, x):
            for _ in range(steps):
                for i in pk.prange(len(x)):
                    x[i] += 1

        @pk.function
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(fibonacci(10))
    """
    assert run_script(tmp_path, script) == "55\n"
