"""Calling kernels, the command in the package, and the examples."""

import importlib
import pickle
import subprocess
import sys

import numpy as np
import pykern as pk
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.in_process import PACKAGE_FOLDER, python_command

TWO_KERNELS = """
    @kernel
    def first(x: Array[f64]):
        x[global_id(0)] = 1

    @kernel
    def second(i, x, value):
        x[i] = value + i
"""


@pk.kernel
def affine(y: pk.Array[pk.f32], a: pk.f32, b: pk.i8 = 10, *, c: bool = False):
    y[pk.global_id(0)] = a * y[pk.global_id(0)] + b + c


def applied(*args, **keywords):
    affine(y := np.ones(3, np.float32), *args, **keywords)
    return y.tolist()


def test_arguments_by_position_name_and_default(backend):
    assert applied(2) == [12] * 3
    assert applied(c=np.True_, a=np.float16(0.5)) == [11.5] * 3
    assert applied(np.array(2.0), np.longlong(-3), global_size=np.int32(2)) == [-1, -1, 1]
    assert applied(2, global_size=(2, 1), local_size=[64], backend=None) == [12, 12, 1]
    assert applied(2, global_size=0) == [1] * 3


@pytest.mark.parametrize(
    ("args", "keywords", "kind", "words"),
    [
        ((), {}, TypeError, "parameter `a`"),
        ((1, 2, True, 4), {}, TypeError, "5 arguments"),
        ((1,), {"a": 1}, TypeError, "parameter `a`.*twice"),
        ((1,), {"d": 1}, TypeError, "no parameter `d`"),
        ((1, 128), {}, ValueError, "parameter `b`.*does not fit"),
        ((1, 1.5), {}, TypeError, "parameter `b`"),
        ((1e39,), {}, ValueError, "parameter `a`.*does not fit"),
        ((1j,), {}, TypeError, "parameter `a`"),
        ((np.ones(1, np.float32),), {}, TypeError, "parameter `a`"),
        ((1,), {"global_size": -1}, ValueError, "global_size"),
        ((1,), {"global_size": 1 << 70}, ValueError, "global_size"),
        ((1,), {"global_size": 1.5}, TypeError, "global_size"),
        ((1,), {"global_size": "3"}, TypeError, "global_size"),
        ((1,), {"global_size": range(1, 1 << 40)}, ValueError, "1 to 3 axes"),
        ((1,), {"local_size": 0}, ValueError, "local size"),
        ((1,), {"backend": "metal"}, ValueError, "metal"),
        ((1,), {"global_size": 4}, pk.KernelFault, "index 3 is out of bounds for `y`"),
    ],
)
def test_a_wrong_call(args, keywords, kind, words):
    with pytest.raises(kind, match=words):
        applied(*args, **keywords)


def test_local_memory_and_a_parameter_named_like_a_keyword(backend):
    @pk.kernel
    def rotate(x: pk.Array[pk.i32], shared: pk.Local[pk.i32], backend: int):
        shared[pk.local_id(0)] = x[pk.global_id(0)]
        pk.local_barrier()
        x[pk.global_id(0)] = shared[pk.local_id(0) - backend]

    rotate(x := np.arange(8, dtype=np.int32), pk.LocalMem(1), backend=1, local_size=4)
    assert_array_equal(x, np.roll(np.arange(8).reshape(2, 4), 1, axis=1).ravel())


def test_options():
    def rounding_error(x):
        x[0] = x[0] * x[0] - 1

    def race(x):
        x[0] = pk.global_id(0)

    value = 1 + 2**-30
    pk.kernel(fp="exact", checks="off")(rounding_error)(x := np.array([value]))
    assert x[0] == value * value - 1
    with pytest.raises(pk.KernelFault, match="race"):
        pk.kernel(checks="full")(race)(np.zeros(2))
    with pytest.raises(ValueError, match="`fp`.*fused"):
        pk.kernel(fp="quick")
    with pytest.raises(TypeError, match="function"):
        pk.Kernel(len)


def test_a_kernel_from_text():
    with pytest.raises(pk.CompileError, match="first, second"):
        pk.Kernel(TWO_KERNELS)
    with pytest.raises(pk.CompileError, match="<string>:2:"):
        pk.Kernel("@kernel\ndef broken(x: Array[f32]): x[0] = nothing")
    second = pk.Kernel(TWO_KERNELS, "second", elementwise=True, types={"x": pk.Array[pk.u8], "value": "u8"})
    pickle.loads(pickle.dumps(second))(x := np.zeros(2, np.uint8), 255)
    assert x.tolist() == [255, 0]
    assert "__kernel void second(__global uchar *x" in second.source("opencl")
    assert "float *x" in pk.Kernel(TWO_KERNELS, "first", single=True).source()
    assert "pk_entry" in second.source("c", as_launched=True)


def test_the_package_runs_the_command(tmp_path):
    def command(*words):
        options = python_command(tmp_path, "") | {"args": [sys.executable, "-m", "pykern", *words]}
        return subprocess.run(**options, capture_output=True)

    text = (
        "from pykern import *\nimport pykern as pk\n@pk.kernel\ndef hello(x: Array[pk.i32]):\n    print(global_id(0))\n"
    )
    (tmp_path / "hello.py").write_text(text)
    assert command("run", "hello.py", "x=zeros:1").stdout.startswith("0\n")
    assert [command(*words).returncode for words in (["check", "missing.py"], ["wrong"])] == [1, 2]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE_FOLDER / "examples")
    return importlib.import_module


def test_mandelbrot_agrees_with_its_helper(example, backend):
    module = example("mandelbrot")
    module.mandelbrot(turns := np.empty((6, 8), np.float32), -2 - 1j, 0.37)
    want = [[module.turns_to_escape(-2 - 1j + complex(j, i) * 0.37) for j in range(8)] for i in range(6)]
    assert_allclose(turns, want, rtol=1e-5)


def test_heat_agrees_with_numpy(example, backend):
    module = example("heat")
    u = module.simulate(16, 0).numpy()
    for _ in range(5):
        u[1:-1, 1:-1] += module.RATE * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
    assert_allclose(module.simulate(16, 5), u, atol=1e-6)


@pytest.mark.parametrize("name", ["mandelbrot", "heat"])
def test_an_example_ends_in_a_picture(name, tmp_path):
    script = [sys.executable, PACKAGE_FOLDER / "examples" / f"{name}.py"]
    subprocess.run(**python_command(tmp_path, "") | {"args": script}, check=True)
    picture = (tmp_path / f"{name}.png").read_bytes()
    assert picture.startswith(b"\x89PNG") and len(picture) > 10_000


@pytest.mark.parametrize("from_text", [False, True])
def test_a_kernel_made_from_another_keeps_its_other_options(from_text):
    def first(i, y):
        y[0] = i

    source = "def first(i, y):\n    y[0] = i\n" if from_text else first
    plain = pk.Kernel(source, "first", elementwise=True)
    with pytest.raises(TypeError, match=r"pk.kernel\(the_kernel, checks='full'\)"):
        plain(np.zeros(2), checks="full")
    with pytest.raises(pk.KernelFault, match="data race"):
        pk.kernel(plain, checks="full")(np.zeros(2), backend="c")
    plain(np.zeros(2), backend="c")


def test_the_size_counts_the_rows_that_the_id_picks_and_otherwise_every_element():
    @pk.kernel
    def fall(position: pk.Array2D[pk.f64]):
        position[pk.global_id(0), 2] -= 1

    @pk.kernel
    def sink(position: pk.Array2D[pk.f64]):
        position[2, pk.global_id(0)] -= 1

    @pk.kernel
    def flatten(position: pk.Array2D[pk.f64], flat: pk.Array[pk.f64]):
        i = pk.global_id(0)
        flat[i] = position[i, 2] if i < len(position) else 7

    fall(position := np.zeros((5, 3)))
    flatten(position, flat := np.zeros(15))
    assert flat.tolist() == [-1] * 5 + [7] * 10
    with pytest.raises(pk.KernelFault, match="size is 15: unless a global size is given"):
        sink(position)


def test_the_interpreter_is_named_like_any_back_end():
    kernel = pk.Kernel("def clear(y: Array[f32]):\n    y[0] = 0\n")
    assert kernel.source("python") == kernel.source("c")
    with pytest.raises(ValueError, match="or python"):
        pk.set_backend("pyton")


def test_a_vast_float_prints_whole_as_an_integer(capsys):
    @pk.kernel
    def show(x):
        print("%d %d" % (x[0], x[1]))  # noqa: UP031

    show(np.array([-1e40, -0.5]), global_size=1)
    assert capsys.readouterr().out == f"{int(-1e40)} 0\n"
