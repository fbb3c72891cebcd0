"""The floating-point modes, `--single`, untyped parameters and `--elementwise`."""

import re

import numpy as np
import pytest

import oracle
from harness import Case, configurations
from harness.command import output_of, pykern
from harness.compilers import assert_c_compiles
from harness.snippets import write

SOURCE = """
def multiply_add(a, b, c, out):
    i = global_id(0)
    out[0, i] = a[i] * b[i] + c[i]
    product = a[i] * b[i]
    out[1, i] = product + c[i]
    out[2, i] = (a[i] + 1e6) - 1e6
    out[3, i] = a[i] / 3 / b[i]

@kernel
def undecided(a: Array[f32], b: Array[f32], c: Array[f32], out: Array2D[f32]):
    multiply_add(a, b, c, out)

@kernel(fp="exact")
def asks_for_exact(a: Array[f32], b: Array[f32], c: Array[f32], out: Array2D[f32]):
    multiply_add(a, b, c, out)

@kernel
def polynomials(x: Array[f32], y: Array[f64]):
    i = global_id(0)
    a, b = x[i], y[i]
    for k in range(i % 5 + 1):
        a = a * a * 0.3 - x[i] * 0.7 + k * a
        b += 0.1 * b * y[i] - (b * 0.3 + y[i] * y[i])
    x[i], y[i] = a, b

@kernel
def smooth(x: Array[f32], out: Array2D[f32], whole: Array[i32]):
    i = global_id(0)
    total = 0
    for value in x:
        total += value * x[i]
    out[0, i] = total / (1 + x[i])
    out[1, i] = math.exp(-x[i]) + math.sqrt(x[i]) + math.log(x[i] + 2) + math.cos(x[i]) + x[i] ** 1.5
    whole[i] = (i - 20) // 3 + i32(2147483647) + 1

@kernel
def in_double(x: Array[f64], out: Array2D[f64], k: Array[i32], scale: float):
    i = global_id(0)
    double = private_array(1, f64)
    double[0] = x[i] * 0.1
    out[0, i] = double[0] + scale
    out[1, i] = (k[i] / 3 + 1000) - 1000
    out[2, i] = (i * 0.1 + 1000) - 1000
    out[3, i] = (f64(k[i]) + 16777216) - 16777216
    out[4, i] = (math.sqrt(i) + 1000) - 1000

@annotate(gdoublep="x", a="double")
def in_compyles_double(x, a):
    t = declare("double")
    t = x[LID_0] + 1000
    x[LID_0] = (t - 1000) * a

@kernel
def untyped(out, x, a):
    i = global_id(0)
    out[i] = x[i] * x[i] * a

@annotate
def bare(out, x, a):
    i = GID_0 * LDIM_0 + LID_0
    out[i] = x[i] * x[i] * a

@annotate(i="int", doublep="y, x", a="double")
def axpy(i, y, x, a):
    y[i] = a * x[i] + i // 2
"""
EVERYWHERE = pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS))
RANDOM = np.random.default_rng(1).random((2, 101), np.float32) + 1


@pytest.fixture
def module(tmp_path):
    return oracle.load(write(tmp_path, SOURCE))


def results(case, configuration, folder, **variables):
    outcome, got = case.run(configuration, folder, variables)
    assert outcome.succeeded, str(outcome)
    return got


def cancelling(kernel, **options):
    """Arguments for which `a * b + c` is zero unless it is fused."""
    a, b = RANDOM
    return Case(kernel, a, b, -(a * b), np.ones((4, len(a)), np.float32), **options)


@pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS + configurations.C_VARIANTS))
def test_the_default_never_fuses(configuration, module, tmp_path):
    cancelling(module.undecided, fp=None).check(configuration, tmp_path)


@EVERYWHERE
def test_the_decorator_can_ask_for_exact(configuration, module, tmp_path):
    cancelling(module.asks_for_exact, fp=None).check(configuration, tmp_path)


@pytest.mark.parametrize("configuration", configurations.chosen([*configurations.BACK_ENDS, "c-clang"]))
def test_fused_fuses_only_within_a_statement(configuration, module, tmp_path):
    case = cancelling(module.undecided, fp="fused")
    got, want = results(case, configuration, tmp_path)["out"], case.expected()[0]["out"]
    a, b = RANDOM
    fused = np.float64(a) * b - a * b
    assert np.array_equal(got[0], fused) or np.array_equal(got[0], want[0])
    assert np.array_equal(got[1:], want[1:])


@pytest.mark.parametrize("fp", ["precise", "fused"])
def test_every_form_gives_the_same_bits(fp, module, tmp_path):
    x = np.random.default_rng(2).random(20_003)
    case = Case(module.polynomials, np.float32(x), x, fp=fp)
    want = results(case, "c-scalar", tmp_path, PYKERN_THREADS="1")
    for configuration, threads in (("c", "2"), ("c-vector", "3"), ("c-avx2", "1"), ("c-clang", "2")):
        assert not case.differences(results(case, configuration, tmp_path, PYKERN_THREADS=threads), want), configuration


@pytest.mark.parametrize("configuration", configurations.spread("fast"))
def test_fast_is_close_and_leaves_integers_alone(configuration, module, tmp_path):
    blanks = np.zeros((2, 101), np.float32), np.zeros(101, np.int32)
    Case(module.smooth, RANDOM[0], *blanks, fp="fast", ulps={"out": 2**13}).check(configuration, tmp_path)


@EVERYWHERE
def test_single_makes_every_double_an_f32(configuration, module, tmp_path):
    x, k, i = RANDOM[0], np.arange(101, dtype=np.int32), np.arange(101, dtype=np.float32)
    rows = [x * 0.1 + 0.3, i / 3 + 1000 - 1000, i * 0.1 + 1000 - 1000, i + 2**24 - 2**24, np.sqrt(i) + 1000 - 1000]
    want = np.array(rows)
    case = Case(module.in_double, x, 0 * want, k, 0.3, flags=["--single"], want={"out": want})
    case.check(configuration, tmp_path)


def test_single_in_compyles_spelling(module, tmp_path):
    x = RANDOM[0, :8]
    want = {"x": (x + 1000 - 1000) * 0.1}
    Case(module.in_compyles_double, x, 0.1, group=8, flags=["--single"], want=want).check("c", tmp_path)


@pytest.mark.parametrize("backend", configurations.BACK_ENDS)
def test_single_source_has_no_double(backend, module):
    words = ["compile", module.__file__, "--kernel", "in_compyles_double", "--backend", backend]
    assert re.search(r"\bdouble\b", output_of(*words))
    assert not re.search(r"\bdouble\b", output_of(*words, "--single"))


@pytest.mark.parametrize("name", ["untyped", "bare"])
@pytest.mark.parametrize(("kind", "a"), [(np.uint8, 3), (np.float32, 0.1), (np.int32, 0.5), (np.int64, True)])
def test_an_untyped_parameter_takes_its_arguments_type(name, kind, a, module, tmp_path):
    Case(getattr(module, name), np.zeros(101), kind(RANDOM[0] * 99), a).check("c", tmp_path)


def test_compile_asks_for_the_missing_types(module):
    outcome = pykern("compile", module.__file__, "--kernel", "untyped", "--type", "out=Array[f32]")
    assert outcome.refused and "--type" in outcome.stderr and "`x`" in outcome.stderr, str(outcome)


@pytest.mark.parametrize("types", [("Array[f32]", "Array[i16]", "f64"), ("gfloatp", "gshortp", "double")])
def test_type_takes_either_spelling(types, module):
    flags = [word for name, kind in zip(("out", "x", "a"), types, strict=True) for word in ("--type", f"{name}={kind}")]
    source = output_of("compile", module.__file__, "--kernel", "untyped", "--backend", "opencl", *flags)
    assert re.search(r"float *\*[^,]*\bout,.*short *\*[^,]*\bx,.*double a\b", source, re.DOTALL), source


@EVERYWHERE
def test_elementwise_passes_the_index(configuration, module, tmp_path):
    x = np.float64(RANDOM[0])
    want = {"y": 2.5 * x + np.arange(101) // 2}
    Case(module.axpy, 0 * x, x, 2.5, flags=["--elementwise"], want=want).check(configuration, tmp_path)


def test_elementwise_as_a_decorator(module, tmp_path):
    source = 'from compyle.api import elementwise\n@elementwise\n@annotate(i="int", x="intp")\ndef fill(i, x):\n'
    path = write(tmp_path, source + "    x[i] = i * i\n", "decorated.py")
    output_of("run", path, "x=zeros:70", "--out", f"x={tmp_path}/x.npy", configuration="c")
    assert np.array_equal(np.load(tmp_path / "x.npy"), np.arange(70) ** 2)
    assert_c_compiles(output_of("compile", path, "--backend", "c"), "gcc", "-Wall", "-Werror")


def test_a_kernel_that_needs_elementwise_is_told_so(module):
    outcome = pykern("run", module.__file__, "--kernel", "axpy", "y=zeros:9", "x=ones:9", "a=2", configuration="c")
    assert outcome.status in (1, 2) and "--elementwise" in outcome.stderr, str(outcome)
