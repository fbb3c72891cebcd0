"""A kernel means what its function means in Python, at the moment of each launch."""

import ast
import enum
import functools
import gc
import importlib
import inspect
import linecache
import math
import sys
import textwrap
import weakref
from collections import namedtuple
from math import sin as sine
from types import SimpleNamespace

import numpy as np
import pykern as pk
import pytest
from pykern import Array, f64, global_id
from pykern._capture._source import function_from_text

SCALE = 2.0


def scaled(x):
    return SCALE * x


@pk.kernel
def scale(y: Array[f64]):
    i = global_id(0)
    y[i] = scaled(y[i])


def mapped(function, values=(1.0, 2.0, 3.0)):
    """Compares a helper in a kernel with the same helper in CPython."""

    @pk.kernel(fp="exact")
    def apply(y: Array[f64]):
        y[global_id(0)] = function(y[global_id(0)])

    got = np.array(values)
    apply(got)
    np.testing.assert_allclose(got, [function(np.float64(x)) for x in values], rtol=1e-15)


def launched(kernel, dtype=float):
    y = np.ones(2, dtype)
    kernel(y)
    return y[0]


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module, and imports or reloads it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    names = set()

    def write(name, text):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        importlib.invalidate_caches()
        loaded = importlib.reload(sys.modules[name]) if name in names else importlib.import_module(name)
        names.add(name)
        return loaded

    yield write
    for name in names:
        del sys.modules[name]


def test_every_kind_of_constant(backend):
    class Mode(enum.IntEnum):
        FAST = 3
        SLOW = 4

    point = namedtuple("Point", "x y")(0.5, -4)
    config = SimpleNamespace(inner=SimpleNamespace(step=np.float32(0.1)), table=np.zeros((7, 2)))
    z, big, nothing, flag, pair, kind = 1 - 2j, 1 << 62, math.nan, True, (1, (2.5, scaled)), np.int8

    def mix(x, shift=-math.inf, *, by=scaled):
        a, (b, f) = pair
        total = a + b + f(x) + by(x) + point.x * point.y + config.inner.step + config.table.shape[0] + sine(x)
        total += Mode.FAST + Mode.SLOW.value + (z * z).imag + (big >> 60) + kind(x) + max(shift, x)
        return total if flag and nothing != nothing else 0.0

    mapped(mix)


def test_changes_never_run_stale_code(monkeypatch):
    assert launched(scale) == 2
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert launched(scale) == 3
    monkeypatch.setattr(scaled, "__code__", (lambda x: x + SCALE).__code__)
    assert launched(scale) == 4
    monkeypatch.setitem(globals(), "scaled", math.exp)
    assert launched(scale) == pytest.approx(math.e)
    monkeypatch.undo()
    assert launched(scale) == 2


def test_cells_attributes_defaults_and_built_ins_are_watched(monkeypatch):
    step, settings = 1, SimpleNamespace(offset=10)

    def add(x, extra=100):
        return x + extra

    @pk.kernel
    def bump(y):
        y[global_id(0)] = abs(add(step + settings.offset))

    assert launched(bump) == 111
    step = 2
    assert launched(bump) == 112
    settings.offset = 20
    assert launched(bump) == 122
    add.__defaults__ = (200,)
    assert launched(bump) == 222
    monkeypatch.setitem(globals(), "abs", scaled)
    assert launched(bump) == 444


def test_values_that_are_worked_out_on_each_read():
    class Grid:
        cells = np.zeros(1000)
        step = property(lambda self: 1 / len(self.cells))

    grid = Grid()

    @pk.kernel
    def describe(y):
        y[0] = grid.cells.shape[0] + grid.step

    assert launched(describe) == 1000.001
    assert describe._compiled.is_current()
    grid.cells = np.zeros(2000)
    assert launched(describe) == 2000.0005


def test_a_kernel_in_a_method():
    class Solver:
        __order = 3

        def __init__(self, step):
            @pk.kernel
            def advance(y):
                y[0] = self.step * self.__order

            self.step, self.advance = step, advance

    assert launched(Solver(0.5).advance) == 1.5


__module_level = _Base__module_level = 5.0
__module_level += 100


def test_private_names_are_those_of_the_enclosing_class():
    class Base:
        def __init__(self):
            self.__k, __local = 2.0, 3.0

            def inner(v, __by=7.0):
                __own = v * self.__k + __local
                return __own + __module_level * __by + self.__class__.__shared

            self.functions = [lambda v: v * self.__k, inner]

        __shared = 11.0

    class _Child(Base):
        __shared = 1000.0

        def __init__(self):
            super().__init__()
            self.__k = 100.0
            self.functions.append(lambda v: v * self.__k + self.__shared)

    for function in _Child().functions:
        assert pk.function(function)(1.5) == function(1.5)


def test_closures_of_one_function_stay_apart():
    def adder(n):
        def add(x):
            return x + n

        return add

    def twice(add):
        def outer():
            def add_(x):
                return add(add(x))

            return add_

        return outer()

    one, ten = adder(1), twice(adder(10))
    mapped(lambda x: one(x) * ten(x))


def test_a_helper_may_call_another_of_its_own_name(module):
    first = module("first", "def f(x):\n    return x + 1")
    second = module("second", "import first\ndef f(x):\n    return f(x) * 2\ng, f = f, first.f")
    assert first.f is second.f
    mapped(second.g)


def test_lambdas_on_one_line():
    for function in (lambda x: x + 1, lambda x: x * 5, (lambda n: lambda x: x - n)(7)):
        mapped(function)


@pytest.mark.parametrize("postponed", ["", "from __future__ import annotations"])
def test_annotations_may_name_the_enclosing_functions_variables(module, postponed):
    text = f"""{postponed}
import pykern
def make(T, start):
    def narrow(x: T) -> T:
        return x
    @pykern.kernel
    def fill(y: pykern.Array[
        T], a: "T" = start):
        total: T = a
        y[pykern.global_id(0)] = narrow(total + 0.75) * 2
    return fill
"""
    make = module("generic", text).make
    assert launched(make(pk.f32, 1), np.float32) == 3.5
    assert launched(make(pk.i16, 2), np.int16) == 4
    with pytest.raises(TypeError, match=r"Array\[i16\]"):
        launched(make(pk.i16, 2))


def test_helpers_from_a_module_that_is_reloaded(module):
    library = module("library", "K = 5\ndef f(x):\n    return x * K")
    kernel = pk.Kernel(user_of(library))
    assert launched(kernel) == 5
    module("library", "K = 70\n\n\ndef f(x):\n    return x + K")
    assert launched(kernel) == 71


def user_of(library):
    def use(y):
        y[global_id(0)] = library.f(y[global_id(0)])

    return use


def test_errors_give_the_true_file_line_and_text(module, backend):
    library = module("library", '\n\n\ndef f(y):\n    """A\nB"""\n    return y[7]\n# end\n')

    @pk.kernel
    def read(y):
        y[0] = library.f(y)

    with pytest.raises(pk.KernelFault, match=r"library.py:7:\d+(.|\n)*return y\[7\]"):
        launched(read)
    module("library", "def f(y):\n    return [y][y]\n")
    line = inspect.getsourcelines(read.__wrapped__)[1] + 2
    with pytest.raises(pk.CompileError, match=rf"library.py:2:\d+(.|\n)*test_capture.py:{line}:16"):
        launched(read)


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        (np.array(["a"]), "`thing`.*<U1"),
        (np.random.default_rng, "pk.Random"),
        (iter([]), "`list_iterator`"),
        (np.unique, "`numpy.unique` is not part of the kernel language"),
        (functools.cache(scaled), "`_lru_cache_wrapper`"),
        (eval("lambda x: x"), "cannot be found"),
        (1 << 5000, "`int`"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_what_cannot_be_captured_is_refused_at_its_use(thing, words):
    @pk.kernel
    def use(y):
        y[0] = thing(1)

    with pytest.raises(pk.CompileError, match=words) as refusal:
        launched(use)
    assert "y[0] = thing(1)" in str(refusal.value) and "_captured" not in str(refusal.value)


def test_a_notebook_cell(monkeypatch):
    cell = "import pykern as pk\n@pk.kernel\ndef seven(y):\n    y[pk.global_id(0)] = 7\n"
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(cell), None, cell.splitlines(True), "<cell 1>"))
    scope = {}
    exec(compile(cell, "<cell 1>", "exec"), scope)
    assert launched(scope["seven"]) == 7
    with pytest.raises(pk.CompileError, match="cannot be found(.|\n)*pk.Kernel"):
        exec(compile(ast.parse(cell.replace("7", "8")), "<tree>", "exec"), {})


def test_generated_text_round_a_live_function():
    text = "def wrapper(y: Array[f64]):\n    y[global_id(0)] = f(y[global_id(0)]) + N"
    assert launched(pk.Kernel(function_from_text(text, "wrapper", {"f": scaled, "N": 5}))) == 7


def test_source_keeps_names_and_comments():
    source = scale.source("cuda")
    assert "__global__ void scale(double *y" in source and "scaled(" in source and "SCALE" in source


def test_a_kernel_is_collected_with_its_module():
    scope = {"pk": pk}
    function = function_from_text("def k(y):\n    y[pk.global_id(0)] = 1", "k", scope)
    kernel = function.__globals__["kernel"] = pk.Kernel(function)
    launched(kernel)
    reference = weakref.ref(kernel)
    del kernel, function
    gc.collect()
    assert reference() is None


def test_a_postponed_annotation_names_a_variable_two_functions_out():
    def make(element):
        def define():
            @pk.kernel
            def fill(y: "pk.Array[element]"):
                y[0] = 4

            return fill

        return define()

    y = np.zeros(1, np.int16)
    make(np.int16)(y)
    assert y[0] == 4
