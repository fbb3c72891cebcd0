"""What is compiled for array code, and when."""

import numpy as np
import pykern as pk

from harness.array_code import on, quarters
from harness.in_process import run_script


def test_a_statement_is_one_launch_and_only_steering_waits(backend):
    def step(a, b):
        scaled = a * 2
        shifted = np.exp(scaled) - b
        return shifted / (a * b).sum()

    def steered(a):
        return a + 1 if a.sum() > 0 else a

    a = on(backend, quarters(50, 60))
    *_, last = lines = pk.function(step).explain(a, a).splitlines()
    assert all(f":{step.__code__.co_firstlineno + k} " not in line for line in lines for k in (1, 2))
    assert "kernels" in last and not any("wait" in line for line in lines)
    assert ("1 wait" in pk.function(steered).explain(a)) == (backend != "c")


def logging_compiler(folder, script):
    compiler = folder / "logging-gcc"
    compiler.write_text(f'#!/bin/sh\necho start >> {folder}/log\n{script}\ngcc "$@" && echo end >> {folder}/log\n')
    compiler.chmod(0o755)
    return {"CC": str(compiler), "PYKERN_CACHE_DIR": str(folder / "cache")}


def test_the_kernels_of_a_first_call_are_compiled_side_by_side(tmp_path):
    script = """
        import numpy as np, pykern as pk

        def f(a, steps):
            for _ in range(steps):
                a[1:] = a[:-1] / 2
            b = np.sin(a.reshape(2, -1))
            return b * b

        a = np.arange(100_000.0)
        assert np.allclose(pk.function(f)(a.copy(), 3), f(a, 3))
    """
    # No compiler goes on until all five have started: the function's own, its three statements, and one copy.
    barrier = f"while [ $(grep -c start {tmp_path}/log) -lt 5 ]; do sleep 0.01; done"
    run_script(tmp_path, script, PYKERN_THREADS="8", PYKERN_CC_TIMEOUT="60", **logging_compiler(tmp_path, barrier))
    assert (tmp_path / "log").read_text().split() == ["start"] * 5 + ["end"] * 5


def test_a_long_function_is_right_for_later_shapes_and_is_compiled_twice_at_most(tmp_path):
    script = """
        import numpy as np, pykern as pk, pytest

        def f(a, b, k):
            c = a * b + a.mean(axis=0)
            c[1:] -= c[:-1].max(axis=1, keepdims=True)
            return c[k] + c.std(axis=0) + (c - a).sum()

        compiled, random = pk.function(f), np.random.default_rng(0)
        growing = [(n, n + 1, n + 1, 1) for n in range(2, 12)]
        for rows, columns, others, k in [(5, 7, 7, 4), (6, 8, 8, 2), (4, 3, 1, -1), *growing]:
            a, b = random.random((rows, columns)), random.random(others)
            assert np.allclose(compiled(a, b, k), f(a, b, k))
        for b, k in [(np.ones(6), 4), (np.ones(7), 5)]:
            with pytest.raises(pk.KernelFault):
                compiled(np.ones((5, 7)), b, k)
    """
    note = f"grep -q pk_request /dev/stdin && echo host >> {tmp_path}/log"
    run_script(tmp_path, script, **logging_compiler(tmp_path, note))
    assert (tmp_path / "log").read_text().count("host") == 2


def test_a_forecast_that_is_wrong_changes_nothing():
    def f(a, n):
        while n > 0:
            n -= 1
            if a[0] > 0:
                break
            a = a[:-30_000] + np.ones(len(a) - 30_000 - n)[:1]
        return a * 2

    a = np.arange(1.0, 40_000)
    assert np.array_equal(pk.function(f)(a, 5), f(a, 5))
