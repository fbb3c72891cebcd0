"""What a newcomer sees after the usual mistakes, in a script and in a notebook."""

import operator
import re
import traceback

import numpy as np
import pykern as pk
import pytest
from pykern import Array, f32, vec3
from pykern.numba import cuda

from harness.in_process import run_script

TABLE = np.arange(4)


@pk.kernel
def look_up(out, keys):
    out[pk.global_id(0)] = TABLE[keys[pk.global_id(0)]]


@pk.kernel
def refused(x: Array[f32]):
    x[pk.global_id(0)] = np.random.random()


@pk.function
def element(x, k):
    return x[k]


@cuda.jit
def past_the_end(x):
    x[len(x)] = 0


@pytest.mark.parametrize(
    ("mistake", "kind"),
    [
        (lambda: look_up(np.zeros(2), np.array([0, 9])), pk.KernelFault),
        (lambda: look_up(np.zeros(2)), TypeError),
        (lambda: refused(np.zeros(2, np.float32)), pk.CompileError),
        (lambda: refused.source("c"), pk.CompileError),
        (lambda: element(TABLE, 9), pk.KernelFault),
        (lambda: past_the_end[1, 1](np.zeros(2)), pk.KernelFault),
        (lambda: pk.zeros(-1), ValueError),
    ],
)
def test_a_traceback_ends_in_the_users_code(mistake, kind):
    with pk.use_backend("c"), pytest.raises(kind) as raised:
        mistake()
    files = [frame.filename for frame in traceback.extract_tb(raised.tb)]
    assert files[:2] == [__file__] * 2 and len(files) <= 3


def test_development_mode_keeps_every_frame(tmp_path):
    script = """
        import traceback, pykern as pk
        try:
            pk.zeros(-1)
        except ValueError as error:
            print(traceback.extract_tb(error.__traceback__)[-1].name)
    """
    assert run_script(tmp_path, script, PYTHONDEVMODE="1") == "_allocate\n"


def test_a_notebook_gets_its_cells_names_and_plain_text(tmp_path):
    script = r"""
        from IPython.core.interactiveshell import InteractiveShell
        import traceback

        shell = InteractiveShell.instance()
        shell.showtraceback = lambda *_, **__: None
        run = lambda cell: shell.run_cell(cell, store_history=True)
        run("import numpy as np, pykern as pk\ndef last(x):\n    return x[len(x)]")
        run("@pk.kernel\ndef copy(x: pk.Array[pk.f64]):\n    x[0] = last(x)")
        for backend in ("c", "python"):
            error = run(f"copy(np.zeros(1), backend={backend!r})").error_in_exec
            print(error)
        assert traceback.extract_tb(error.__traceback__)[-1].filename == shell.user_ns["last"].__code__.co_filename
        run("copy.explain(np.zeros(1))")
        run("copy.source('cuda')")
    """
    shown = run_script(tmp_path, script, IPYTHONDIR=str(tmp_path))
    assert shown.count("--> Cell In[1]:3:") == 2
    assert "\nForm: " in shown and "__global__" in shown and "\\n" not in shown


def test_numpy_can_be_asked_for_the_first_nan():
    @pk.kernel
    def directions(x: Array[vec3]):
        p = x[pk.global_id(0)]
        x[pk.global_id(0)] = p / np.linalg.norm(p)

    points = np.float32([[3, 0, 0], [0, 0, 0]])
    with np.errstate(invalid="raise"), pytest.raises(pk.KernelFault, match=r"(?s)invalid value.*p / np.*work-item 1"):
        directions(points, backend="python")
    directions(points, backend="python")
    assert np.isnan(points[1]).all()


def test_a_race_on_a_counter_suggests_an_atomic():
    @pk.kernel(checks="full")
    def append(order, count):
        order[count[0]] = pk.global_id(0)
        count[0] += 1

    with pytest.raises(pk.KernelFault, match="old = atomic_add"):
        append(np.zeros(4, int), np.zeros(1, int), backend="c")


def count_vectors(x: Array[vec3], cells):
    p = x[pk.global_id(0)]
    cells[int(p.x), int(p.y)] += 1


def count_rows(x, cells):
    i = pk.global_id(0)
    cells[int(x[i, 0]), int(x[i, 1])] += 1


def copy_rows(x, cells):
    i = pk.global_id(0)
    x[i, 0] = cells[i, 0]


def count_elements(x, cells):
    cells[0, pk.global_id(0) // 2] += x[0, 0]


def copy_pixels(x, cells):
    i = pk.global_id(0)
    cells[0, i] = x[0, 0]


@pytest.mark.parametrize("body", [count_vectors, count_rows, copy_rows, count_elements, copy_pixels])
def test_multiplied_axes_are_blamed_only_if_they_are_the_cause(body):
    x = np.zeros((80, 3), np.float32)
    x[20, 1] = 20
    size = 240 if body in (count_elements, copy_pixels) else 80
    with pytest.raises(pk.KernelFault) as raised:
        pk.kernel(body)(x, np.zeros((8, 8), np.float32), backend="c", global_size=size)
    assert ("multiplied" in str(raised.value)) == (body is copy_pixels)


@pytest.mark.parametrize(
    ("attempt", "kind"),
    [
        (lambda d: d**2, TypeError),
        (lambda d: 0.5 * d, TypeError),
        (lambda d: operator.iadd(d, d), TypeError),
        (lambda d: d > 0, TypeError),
        (abs, TypeError),
        (lambda d: d.max(), AttributeError),
        (lambda d: d[TABLE], IndexError),
    ],
)
def test_a_device_array_says_what_to_do_in_place_of_numpys_operations(attempt, kind):
    with pytest.raises(kind, match=r"help: compute on `\.numpy\(\)`"):
        attempt(pk.asarray(TABLE, backend="c"))


def test_numpy_still_takes_a_device_array_as_an_operand():
    on_device = pk.asarray(TABLE, backend="c")
    assert (on_device + TABLE).tolist() == (on_device * np.int64(2)).tolist() == [0, 2, 4, 6]
    with pytest.raises(AttributeError, match="on c has no `__cuda_array_interface__`"):
        on_device.__cuda_array_interface__  # noqa: B018


@pytest.mark.parametrize(
    ("name", "advice"), [("zeros_like", "pk.zeros(x.shape"), ("ones", "pk.asarray(np.ones("), ("sqrt", "np.sqrt")]
)
def test_the_package_says_where_numpys_names_are(name, advice):
    with pytest.raises(AttributeError, match=re.escape(advice)):
        getattr(pk, name)
