"""What readable source says, a kind of line at a time. Each kernel is also built, and compared with CPython."""

import re

import numpy as np
import pytest

import nvrtc
import oracle
from harness import Case, configurations
from harness.command import ROOT, output_of, pykern
from harness.compilers import assert_c_compiles, assert_opencl_compiles

HEAD = "import math\nimport numpy as np\nfrom pykern import *\n"
X = np.linspace(0.25, 4, 12, dtype=np.float32)
K = np.int32([3, 0, 2, 1, 1, 3, 0, 2, 2, 1, 0, 3])

# What comes before the kernel, its body, lines that its OpenCL has, and words that it has not.
KINDS = {
    "a constant that is computed": (
        "BLOCK = 64\nHALF = BLOCK // 2",
        "stride = BLOCK // 4\nwhile stride > HALF // 8:\n    stride //= 2\ny[i] = stride + BLOCK",
        ["#define HALF (BLOCK / 2)\n", "int stride = BLOCK / 4;", "#define BLOCK 64\n"],
        ["16", "32"],
    ),
    "a format whose minus is for the sign": (
        "",
        'if i > 99:\n    print(f"{i32(i):-5d}", "%-5d" % i32(i))\ny[i] = 1',
        ['"%5d %-5d\\n"'],
        [],
    ),
    "a formula that needs doubles": (
        "GAMMA = 2.2",
        "y[i] = x[i] * (1 / GAMMA) + GAMMA",
        ["#define GAMMA 2.2\n", "(float)(1.0 / GAMMA) + (float)GAMMA"],
        ["0.4545", "cl_khr_fp64"],
    ),
    "a formula that would overflow an int": ("N = 100000", "y[i] = (N * N + i) % 7", ["(long)N * N"], ["10000000000"]),
    "a constant that also shapes the code": (
        "N = 3",
        "y[i] = sum([x[k] for k in range(N)]) / N",
        ["#define N 3  // Fixed"],
        [],
    ),
    "a square": (
        "",
        "y[i] = abs(x[i] - 2 * x[0]) ** 2 + 1",
        ["pk_square_f32(fabs(x[i] - 2.0f * x[0])) + 1.0f"],
        ["base"],
    ),
    "hexadecimal": ("", "y[i] = (u32(k[i]) * 0x1B873593) >> 28", ["* 0x1B873593"], ["461845907"]),
    "a table": ("W = (0.5, 0.25, 0.125, 2)", "y[i] = x[i] * W[k[i] & 3]", ["W[4] = {0.5", "W[k[i] & 3]"], ["?"]),
    "a table of two axes": (
        "T = np.array([[1, 2, 3], [4, 5, 6]], np.int32)",
        "y[i] = T[i % 2, i % 3]",
        ["T[2][3] = {", "{4.0f, 5.0f, 6.0f},", "T[i % 2][i % 3]"],
        ["?"],
    ),
    "a loop over pairs": (
        "STEPS = [(1, 0.5), (2, 0.25), (4, 3.0)]",
        "for step, weight in STEPS:\n    y[i] += weight * x[(i + step) % 12]",
        ["int STEPS_step[3] = {1, 2, 4};"],
        ["?"],
    ),
    "a choice that is no table": ("", "y[i] = 5 if i == 0 else 6 if i == 1 else 7 if i == 2 else 8", ["?"], ["[4]"]),
    "a short loop": ("", "for t in range(16):\n    y[i] += x[(i + t) % 12]", ["for (int t = 0; t < 16; t++)"], []),
    "a product that needs 64 bits": ("", "for t in range(4):\n    y[i] = t * 2000000000 % 7", ["long t"], []),
    "loops to a bound and down to zero": (
        "",
        "for a in range(k[i], k[i] + 1):\n    for b in range(a, -1, -1):\n        y[i] += b\n"
        "for a in range(i + 1):\n    y[i] += a",
        ["a = k[i]; a < a_end;", "b >= 0; b--", "a <= i;"],
        ["start"],
    ),
    "a guarded difference": ("", "if i < len(x):\n    y[i] = x[len(x) - 1 - i]", ["x[x_len - 1 - i]"], ["pk_"]),
    "a helper's result": (
        "def clamp(v, most):\n    return min(max(v, 0), most)",
        "y[i] = x[clamp(i - 2, len(x) - 1)]",
        ["`x` must not be empty"],
        ["pk_wrap"],
    ),
    "an assertion": ("", "assert n > 0\ny[i] = i // n", ["// Not checked: assert n > 0", "i / n"], ["pk_"]),
    "an int argument": ("", "y[i] = i < n - 1", ["`n` must be below 2^30", "< n - 1"], ["uint"]),
    "an index that may be negative": ("", "y[i] = x[k[i] - 2] + (k[i] - 2) // n", ["pk_wrap", "pk_floor_divide"], []),
    "a hash": ("", "y[i] = (i * 6364136223846793005 + 1) % (len(x) + 4)", ["UL + 1"], []),
}


def write(folder, head, body, name="sample"):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    heading = f"def {name}(y: Array[f32], x: Array[f32], k: Array[i32], n: i32):\n    i = global_id(0)\n"
    path = folder / f"{name}.py"
    path.write_text(f"{HEAD}{head}\n@kernel\n{heading}{lines}")
    return path


def check(path, folder, *flags):
    case = Case(oracle.load(path).sample, 0 * X, X, K, np.int32(3), flags=flags)
    case.check(configurations.PLAIN, folder)


def prose(source):
    return source + " ".join(re.findall(r"^// (.*)", source, re.MULTILINE))


@pytest.mark.parametrize(("head", "body", "wanted", "unwanted"), KINDS.values(), ids=KINDS)
def test_is_written_as_a_person_would(head, body, wanted, unwanted, tmp_path):
    path = write(tmp_path, head, body)
    source = output_of("compile", path, "--backend", "opencl")
    code = re.sub(r"^//.*|#pragma OPENCL FP.*", "", source, flags=re.MULTILINE)
    assert all(line in prose(source) for line in wanted) and not any(word in code for word in unwanted), source
    check(path, tmp_path)


def test_a_record_and_a_table_keep_their_names():
    source = output_of("compile", ROOT / "python/examples/cloth.py", "--backend", "opencl")
    assert all(line in source for line in ["Mass mass = cloth[", "= SPRINGS_rest[k];", "vec3_sub(GRAVITY,"]), source


def test_trusted_integers_need_no_helpers_and_the_heading_says_so(tmp_path):
    path = write(tmp_path, "", "at = k[i] * n + i32(x[i])\ny[i] = x[at % len(x)] + x[k[at // n]] + x[-1]")
    source = output_of("compile", path, "--backend", "opencl", "--trust-integers")
    assert "pk_" not in source and "uint" not in source and "no operand of // or % is negative" in source
    assert "pk_wrap" in output_of("compile", path, "--backend", "opencl")
    check(path, tmp_path, "--trust-integers")


def test_trusted_integers_leave_a_ring_and_a_hash_alone(tmp_path):
    path = write(tmp_path, "", "y[i] = x[(i - 1) % len(x)] + ((k[i] * 1103515245 + 12345) & 0xFF)")
    check(path, tmp_path, "--trust-integers")


def test_a_row_lies_along_the_hardwares_first_axis(tmp_path):
    path = tmp_path / "planes.py"
    for index, fastest in (("i, j, k", "k"), ("k, j, i", "i")):
        ids = "i, j, k = global_id(0), global_id(1), global_id(2)"
        path.write_text(f"def planes(y: Array3D[f32]):\n    {ids}\n    y[{index}] = 1\n")
        opencl, cuda = (output_of("compile", path, "--backend", backend) for backend in ("opencl", "cuda"))
        assert f"{fastest} = get_global_id(0);" in opencl and re.search(rf"{fastest} = .*threadIdx\.x;", cuda)
        assert re.search(rf"in order, the Python's axes {'ijk'.index(fastest)},", prose(opencl))


def test_the_size_of_a_group_is_stated(tmp_path):
    body = "s = local_array(32, f32)\ns[local_id(0)] = x[i]\nlocal_barrier()\ny[i] = s[0]"
    path = write(tmp_path, "", body)
    assert "group must be at most 32." in prose(output_of("compile", path))
    assert "reqd_work_group_size(16, 1, 1)" in output_of("compile", path, "--backend", "opencl", "--local-size", 16)
    assert "at most 32" in pykern("compile", path, "--local-size", 64).stderr

    path = write(tmp_path, "", f"assert local_size(0) == 8\n{body}")
    assert "__launch_bounds__(8)" in output_of("compile", path, "--backend", "cuda")
    outcome = pykern("compile", path, "--local-size", 16)
    assert outcome.refused and "must be 8" in outcome.stderr


@pytest.mark.parametrize(("name", "backend"), [("step", "opencl"), ("dot", "opencl"), ("write", "c")])
def test_a_kernel_that_is_renamed_says_so(name, backend, tmp_path):
    outcome = pykern("compile", write(tmp_path, "", "y[i] = 1", name), "--backend", backend)
    assert f"void {name}_(" in outcome.stdout and f"Its name in the Python is `{name}`" in prose(outcome.stdout)
    assert f"warning: kernel `{name}` is called `{name}_`" in outcome.stderr


def test_files_that_share_names_can_be_included_together(tmp_path):
    body = "y[i] = helper(x[k[i]]) * SCALE + (vec3(x[i], 1, 2) + vec3(1, x[i], 3)) @ vec3(x[i]) + f16(x[i]) + k[i] // n"
    paths = [
        write(tmp_path, f"SCALE = {scale}\ndef helper(v):\n    return v + {scale}", body, name)
        for name, scale in (("first", 2), ("second", 3))
    ]
    c, opencl, cuda = (
        "".join(output_of("compile", path, "--backend", backend) for path in paths)
        for backend in ("c", "opencl", "cuda")
    )
    assert_c_compiles(c, "gcc", "-Wall", "-Werror")
    assert_opencl_compiles(opencl)
    assert nvrtc.cubin(cuda)


def test_a_function_with_no_id_gets_a_hint(tmp_path):
    path = tmp_path / "double.py"
    path.write_text("def twice(i: int, y: Array[f32]):\n    y[i] *= 2\n")
    assert "--elementwise" in pykern("compile", path).stderr
    assert pykern("compile", path, "--elementwise").stderr == ""


def test_an_untyped_file_gets_one_message(tmp_path):
    path = tmp_path / "untyped.py"
    path.write_text("".join(f"@kernel\ndef k{at}(a, b, c):\n    a[global_id(0)] = b + c\n" for at in range(18)))
    outcome = pykern("compile", path)
    assert outcome.refused and outcome.stderr.count("error:") == 1 and "--type a=TYPE" in outcome.stderr
