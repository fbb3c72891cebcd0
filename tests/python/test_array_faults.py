"""How array code fails: faults, memory that runs out, and what is refused."""

import numpy as np
import pykern as pk
import pytest

from harness.array_code import on, quarters
from harness.in_process import run_script


def mismatched(a, k):
    return a + a[:k]


def out_of_bounds(a, k):
    return a[np.arange(k + 5)].sum()


def badly_shaped(a, k):
    return a.reshape(k, -1)


def negative(a, k):
    return np.zeros(-k)


def least_of_none(a, k):
    return a[:k][k:].min()


def least_of_surely_none(a, k):
    return a[..., np.arange(0)].min()


def short_mask(a, k):
    return a[a[:k] > 0]


def past_empty_rows(a, k):
    return a[:, None][:, :0][[k + 4]] + 1


FAULTS = {
    past_empty_rows: "index 7 is out of bounds",
    mismatched: "an axis of length 3 meets one of length 7",
    out_of_bounds: "index 7 is out of bounds",
    badly_shaped: "cannot be given this shape",
    negative: "a length is negative",
    least_of_none: "an empty array has no least",
    least_of_surely_none: "an empty array has no least",
    short_mask: "an axis of length 3 meets one of length 7",
}


@pytest.mark.parametrize("function", FAULTS)
def test_a_fault_names_the_line(function, backend):
    with pytest.raises(pk.KernelFault, match=FAULTS[function]) as caught:
        pk.function(function)(on(backend, quarters(7)), 3)
        pk.synchronize()
    assert f"test_array_faults.py:{function.__code__.co_firstlineno + 1}:" in str(caught.value)


def test_memory_that_runs_out_is_an_error():
    def vast(n):
        return np.ones((n, n))

    with pytest.raises(pk.BackendError, match=r"(?s)out of memory.*test_array_faults.py:\d+"):
        pk.function(vast)(1 << 23)
    with pytest.raises(ValueError, match="too large"):
        pk.function(vast)(1 << 40)


def test_memory_is_reused_and_is_freed_by_a_fault_or_an_interrupt(tmp_path):
    script = """
        import os, signal, threading
        import numpy as np, pykern as pk

        @pk.function
        def f(a, turns):
            for turn in range(turns):
                a = (a * 2 + 1) / 2
                b = a[::-1] - 1
                a += b
            return a[turns]

        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10

        a = np.ones(1 << 22)
        f(a[:5000], 3)
        before = peak()
        f(a, 20)
        for _ in range(5):
            try:
                f(a[: 1 << 21], 1), f(a, -len(a) - 1)
            except pk.KernelFault:
                threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                f(a, 1 << 40)
            except KeyboardInterrupt:
                print(end="stopped ")
        print(round((peak() - before) / a.nbytes))
    """
    assert run_script(tmp_path, script) == "stopped " * 5 + "2\n"


def unknown_function(a):
    return np.fft.fft(a)


def unknown_keyword(a):
    return a.sum(where=a > 0)


def varying_axis(a):
    return a.sum(axis=len(a))


def large_inverse(a):
    return np.linalg.inv(a[:, None] * a)


def float_index(a):
    return a[a]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (unknown_function, "`numpy.fft` is not part"),
        (unknown_keyword, "`sum` has no keyword parameter `where`"),
        (varying_axis, "an axis must be a constant"),
        (large_inverse, "np.linalg.inv"),
        (float_index, "must hold integers or `bool`s"),
    ],
)
def test_anything_else_is_refused_by_name(function, message):
    with pytest.raises(pk.CompileError, match=message):
        pk.function(function)(np.ones(3))
