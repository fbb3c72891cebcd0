"""What is compiled is the code that Python loaded, whatever becomes of its file and wherever it is sent."""

import importlib
import os
import pickle
import sys

import numpy as np
import pykern as pk
import pytest

from harness.in_process import run_script

LIBRARY = "def f(x):\n    return x * 5\n\n\ng = lambda x: f(x) + 1\n"


def replace_with_older(path):
    other = path.with_name("other.txt")
    other.write_text(LIBRARY.replace("5", "6"))
    os.utime(other, (0, 0))
    other.replace(path)


CHANGES = {
    "edited": lambda path: path.write_text(LIBRARY.replace("5", "66")),
    "moved down": lambda path: path.write_text("# a comment\n" + LIBRARY),
    "half saved": lambda path: path.write_text(LIBRARY[:7]),
    "replaced": replace_with_older,
    "deleted": os.remove,
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "changing.py").write_text(LIBRARY)
    yield tmp_path / "changing.py"
    sys.modules.pop("changing", None)


@pytest.mark.parametrize("change", CHANGES.values(), ids=list(CHANGES))
def test_a_change_to_a_file_changes_nothing(path, change):
    library = importlib.import_module("changing")
    change(path)
    assert pk.function(library.g)(2) == library.g(2) == 11


def test_functions_from_before_and_after_a_reload_stay_apart(path):
    old = importlib.import_module("changing").f
    CHANGES["edited"](path)
    new = importlib.reload(sys.modules["changing"]).f
    path.unlink()
    assert pk.function(lambda x: (old(x), new(x)))(1) == (5, 66)


def test_files_that_were_loaded_before_pykern(tmp_path):
    for name in "early", "late":
        (tmp_path / f"{name}.py").write_text(LIBRARY + "def h(x):\n    return x + 1\n")
    script = """
        import pathlib, early, late

        def edit(module):
            path = pathlib.Path(module.__file__)
            path.write_text("\\n\\n" + path.read_text().replace("5", "6"))

        edit(early)
        import pykern as pk
        edit(late)
        pathlib.Path(__file__).write_text("")

        def own(x):
            return late.g(x) + early.h(x)

        assert pk.function(own)(2) == own(2)
        try:
            pk.function(lambda x: early.f(x))(2)
        except pk.CompileError as error:
            print(error)
    """
    assert "does not have the `f` that Python loaded" in run_script(tmp_path, script)


def test_timed_and_captured_cells(tmp_path):
    script = r"""
        from IPython.core.interactiveshell import InteractiveShell

        for cell in [
            "import pykern as pk",
            "%%time\n@pk.function\ndef f(x): return x + 1\nassert f(1) == 2",
            "%%time\n\ndef g(x):\n    return x + 2\n",
            "old = g",
            "%%time\n\ndef g(x):\n    return x + 30\n",
            "assert pk.function(lambda x: (old(x), g(x)))(1) == (3, 31)",
            "%%capture\n%%time\ndef h(x): return x + 4",
            "%time assert pk.function(lambda x: h(x) * 2)(1) == 10",
            "%%timeit -n 1 -r 1\n@pk.function\ndef t(x): return x + 5\nassert t(1) == 6",
            "%timeit -n 1 -r 1 assert pk.function(lambda x: x + 6)(1) == 7",
        ]:
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
    """
    run_script(tmp_path, script, IPYTHONDIR=str(tmp_path))


@pytest.mark.slow
def test_joblib_runs_functions_from_main(tmp_path):
    script = """
        import joblib, numpy as np, pykern as pk
        from pykern.compyle.api import Elementwise, annotate

        STEP = 1

        def helper(x, by=None):
            return x + (STEP if by is None else by)

        @pk.function
        def function(x, f=helper):
            return f(x)

        @pk.vectorize
        def vectorized(x):
            return function(x) * 2

        @pk.kernel
        def kernel(y):
            y[pk.global_id(0)] = vectorized(y[pk.global_id(0)])

        @annotate(i="int", y="doublep")
        def each(i, y):
            y[i] = helper(y[i])

        operation = Elementwise(each, backend="cython")

        def task(n):
            y = np.full(1, n, float)
            kernel(y)
            operation(y)
            return y[0], vectorized(np.full(1, n))[0], pk.function(lambda x: function(x) + helper(x))(n)

        operation(np.zeros(1))
        STEP = 10
        with joblib.Parallel(2) as parallel:
            assert parallel(joblib.delayed(function)(n) for n in range(2)) == [10, 11]
            assert parallel(joblib.delayed(task)(n) for n in range(2)) == [(30, 20, 20), (32, 22, 22)]
    """
    run_script(tmp_path, script)


def test_workers_that_import_main_use_their_own_globals(tmp_path):
    script = """
        import multiprocessing, pykern as pk

        STEP = 1

        @pk.function
        def function(x):
            return x + STEP

        def start():
            global STEP
            STEP = 5

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1, start) as pool:
                assert pool.map(function, [1]) == [6]
    """
    run_script(tmp_path, script)


def test_a_local_function_is_pickled_with_what_it_has_captured():
    step = 3
    pickled = pickle.dumps(pk.vectorize(lambda x: x + step))
    step = 4
    assert pickle.loads(pickled)(np.arange(2)).tolist() == [3, 4]
