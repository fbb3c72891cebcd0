"""The syntax of newer Pythons may stand beside a kernel: in a file that is only read, and in live code.

CPython gives the answers for live code, so those cases need its version. `scripts/test-pythons` runs them.
"""

import sys
import textwrap
from typing import NamedTuple

import numpy as np
import pykern as pk
import pytest

from harness.in_process import run_script

IMPORTS = """
import contextlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
import numpy as np
import pykern as pk
from pykern import Array, f32, f64, kernel
"""
ROUNDED = float(np.float32(0.1))


class Case(NamedTuple):
    minor: int
    #: What `sample` leaves in an array that holds 0.1.
    result: float
    text: str
    #: A file that is only read can hold it too.
    is_static: bool = True

    @property
    def source(self):
        return IMPORTS + textwrap.dedent(self.text)


CASES = {
    "strings": Case(12, 2.1, r'''
        names = {"a": "é"}
        title = f"{names["a"]:>{len("ab")}} {"\n".join(names)} {f"{f"{1}"}"}" "!" f'{'a' 'b'}' rf"\d{"}"}"
        long = f"{
            1 +  # A comment's quote.
            2
        }"
        class Point(NamedTuple):
            x: f64
            def __str__(self):
                return f"{", ".join(["x"])}"
            def moved(self):
                return self.x + 2
        if True:
            label = f"{names["a"]=}"
            @kernel
            def sample(y: Array[f64]):
                y[0] = Point(y[0]).moved()
    '''),
    "aliases": Case(12, 2 * ROUNDED, """
        type Real = f32
        type Small = Real
        type Values = Array[f64]
        type Pair[T] = tuple[T, T]
        type Tree = list[Tree] | Undefined
        class Point(NamedTuple):
            x: Small
        def first(pair: Pair[f64]):
            return pair[0]
        def rounded(x: Real):
            return f64(x)
        @kernel
        def sample(y: Values):
            x: Small = first((y[0], y[0]))
            y[0] = f64(x) + rounded(y[0]) + f64(Point(y[0]).x) - f64(x)
    """),
    "generics": Case(12, 0.4, """
        T = f32
        @dataclass
        class Box[T]:
            item: T
            def plus[U: float](self, other: U) -> T:
                total: T = self.item + other
                return total
        def opened(box: Box[f64]):
            return box.plus(box.item)
        def twice[T](x: Array[T], /, *, at: int = 0) -> T:
            total: T = x[at]
            return total + total
        @kernel
        def sample[T: (f32, f64)](y: Array[T]):
            y[0] = opened(Box(twice(y)))
    """),
    "generic_host": Case(12, 0.2, """
        def make[T](kind: type[T]):
            class Solver[U]:
                def __init__(self, by: U):
                    self.by = by
                @kernel
                def step[V](self, y: Array[kind], unused: V = 0):
                    y[0] *= self.by
            return Solver(2)
        sample = make(f64).step
    """, is_static=False),
    "comprehensions": Case(11, 8.1, """
        k = 5
        @kernel
        def sample(y: Array[f64]):
            y[0] += sum([k for k in range(3)]) + k
    """),
    "type_defaults": Case(13, 0.2, """
        type Row[T = dict[str, int], *Ts = *tuple[int, ...], **P = [int, str]] = list[T]
        @dataclass
        class Box[T: float = float,  # It is any number.
                  U = "é,]"]:
            item: T
        def twice[T = f32](x: T) -> T:
            return x + x
        @kernel
        def sample[T = f64](y: Array[T]):
            y[0] = twice(Box(y[0]).item)
    """),
    "templates": Case(14, 3.1, """
        query = t"{kernel!r:>{3}} {"é"}" T'' rt'''
        {1}'''
        @dataclass
        class Step:
            by: int
            def describe(self):
                return t"{self.by}"
        def host(): return t""
        if True:
            empty, STEP = t"", 3
            @kernel
            def sample(y: Array[f64]):
                y[0] += Step(STEP).by
    """),
    "exceptions": Case(14, 2.1, """
        try:
            from math import floor
        except ImportError, (OSError, KeyError):
            floor = None
        def host():
            try:
                pass
            except* KeyError, ValueError,:
                pass
        @kernel
        def sample(y: Array[f64]):
            y[0] += floor(2.5)
    """),
    "deferred_annotations": Case(14, 2 * ROUNDED, """
        if TYPE_CHECKING:
            from torch import Tensor
        def unwrapped(line: Line, other: Tensor = None) -> f64:
            return line.start.x
        @kernel
        def sample(y: Array[f64], by: Count = 2):
            y[0] = by * unwrapped(Line(Point(y[0])))
        @dataclass
        class Line:
            start: Point
        class Point(NamedTuple):
            x: f32
        Count = int
    """),
    "deferred_host": Case(14, 4 * ROUNDED, """
        from pykern import numba
        from pykern.compyle.api import annotate
        if TYPE_CHECKING:
            import logging, torch
        kernels = []
        for kind in (f32, f64):
            @kernel
            def rounded(y: Array[f64], x: kind):
                y[0] = x
            kernels.append(rounded)
        @numba.njit("float64(float64, float64)")
        def times(x: torch.Tensor, by=2.0):
            return x * by
        class Solver:
            log: logging.Logger
            by: int
            def __init__(self):
                self.by = 2
            @kernel
            def step(self: Solver, y: torch.Tensor):
                y[0] *= self.by
        def sample(y):
            kernels[0](y, y[0], global_size=1)
            Solver().step(y, global_size=1)
            with pk.use_backend("c"):
                y[0] = times(y[0])
    """, is_static=False),
}  # fmt: skip
LIVE = [name for name, case in CASES.items() if sys.version_info.minor >= case.minor]


def result_of(sample, backend):
    y = np.array([0.1])
    with pk.use_backend(backend):
        sample(y)
    return y[0]


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.is_static])
def test_in_a_file_that_is_read(name):
    for backend in ["c", "python"][: 1 + (name in LIVE)]:
        assert result_of(pk.Kernel(CASES[name].source, name="sample"), backend) == CASES[name].result


@pytest.mark.parametrize("above", ["", "from __future__ import annotations"])
@pytest.mark.parametrize("name", LIVE)
def test_in_a_module(name, above, tmp_path, monkeypatch):
    # Postponed annotations are only text, and so never tell what a name held in a loop's earlier turn.
    source = CASES[name].source.replace("(f32, f64):\n", "(f32,):\n" if above else "(f32, f64):\n")
    (tmp_path / "newer.py").write_text(above + source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "newer", raising=False)
    sample = __import__("newer").sample
    assert result_of(sample, "c") == result_of(sample, "python") == CASES[name].result


def test_in_a_notebook(tmp_path):
    check = "\ny = np.array([0.1]); sample(y); assert y[0] == {!r}, y"
    cells = [magic + CASES[name].source + check.format(CASES[name].result) for name in LIVE for magic in ("", "%%time")]
    script = f"""
        from IPython.core.interactiveshell import InteractiveShell
        for cell in {cells!r}:
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
    """
    run_script(tmp_path, script, IPYTHONDIR=str(tmp_path))


@pytest.mark.parametrize(
    "host",
    [
        'def clear():\n    L[0] = 4; return t"{L}"\nclear()',
        'print(f"{"a"}{L.pop()}")',
        "try:\n    L[0] = 4\nexcept KeyError, ValueError:\n    pass",
        "def clear[T = int](a: list[T]):\n    a[0] = 4\nclear(L)",
    ],
)
def test_what_newer_host_code_changes_is_no_constant(host):
    with pytest.raises(pk.CompileError, match="`L` "):
        pk.Kernel(f"L = [1, 2]\n{host}\n@kernel\ndef sample(y: Array[f64]):\n    y[0] = L[0]").source("c")


@pytest.mark.parametrize("string", ['t"{y[0]}"', 'f"{len("ab")}"', 'f"{y[0]!z}"'])
def test_a_kernel_never_prints_a_string_that_was_not_read(string):
    with pytest.raises(pk.CompileError, match="invalid syntax for a kernel's string"):
        pk.Kernel(f"@kernel\ndef sample(y: Array[f64]):\n    print({string})").source("c")
