"""What `pykern compile` makes for programs that do without pykern, and for reviewers and builds."""

import ctypes
import html.parser
import json
import os
import re
import subprocess

import numpy as np
import pytest

import oracle
from harness import Case
from harness.command import ROOT, execute, output_of, pykern
from harness.configurations import CONFIGURATIONS, LIBRARY, STANDALONE
from harness.plain import host_flags

STAND_IN = CONFIGURATIONS["cuda"].variables
SAXPY = ROOT / "kernels/saxpy.py"
KERNELS = """
from typing import NamedTuple

class Cell(NamedTuple):
    kind: u8
    speed: dvec2

@kernel
def gather(y: Array[f32], x: Array[f32], at: Array[i32]):
    i = global_id(0)
    y[i] += x[at[i]]

@kernel
def push(cells: Array2D[Cell], by: Cell, turn: complex, on: bool):
    i, j = global_id(0), global_id(1)
    if on and cells[i, j].kind == by.kind:
        cells[i, j].speed += by.speed * turn.imag

@kernel
def tally(counts: Array[i32], most: Array[f32], at: Array[i32], x: Array[f32]):
    i = global_id(0)
    counts[at[i]] += 1
    atomic_max(most, at[i], x[i])

@kernel
def shift(y: Array2D[f32], x: Array2D[f32]):
    y[global_id(0), 1:] = x[global_id(0), :-1]
"""
PROGRAM = """
#include "kernel.h"
#define UNIT saxpy
#include "host.h"

int main(void)
{
    float y[] = {1, 2, 3}, x[] = {10, 20, 30};
    start();
    buffer ys = send(y, sizeof y), xs = send(x, sizeof x);
    LAUNCH(saxpy, ys, 3, xs, 3, 2.0f, pk_1d(3), pk_any());
    fetch(y, ys, sizeof y);
    printf("%g %g %g", y[0], y[1], y[2]);
}
"""


@pytest.mark.parametrize("configuration", ["opencl-header", LIBRARY])
def test_a_c_program_runs_a_kernel_with_nothing_on_its_path(configuration, tmp_path):
    emit = ["--emit", "library-header"] if configuration == LIBRARY else ["--emit", "header", "--backend", "opencl"]
    output_of("compile", SAXPY, *emit, "-o", tmp_path / "kernel.h")
    output_of("compile", SAXPY, "-o", tmp_path / "libkernel.so")
    (tmp_path / "main.c").write_text(PROGRAM)
    subprocess.run(["gcc", "main.c", *host_flags(configuration, tmp_path)], cwd=tmp_path, check=True)
    # PoCL runs a linker.
    variables = {"PATH": ""} if configuration == LIBRARY else {"POCL_CACHE_DIR": str(tmp_path)}
    assert execute([tmp_path / "a.out"], variables).stdout == "21 42 63"


@pytest.mark.parametrize("backend", ["c", "opencl", "cuda"])
def test_a_launch_function_depends_only_on_the_signature(backend, tmp_path):
    def signature(body):
        path = tmp_path / "kernel.py"
        path.write_text(f"def own(y: Array2D[f32], x: Array[f32], n: int):\n    i = global_id(0)\n    {body}\n")
        header = output_of("compile", path, "--backend", backend, "--emit", "header")
        return re.search(r"own_launch\w*\([^)]*\)", header)[0]

    bodies = ["y[i, 0] = x[i]", "x[i] = y[-1, i] + len(x)", "y[group_id(0), local_id(1)] = n"]
    assert len(set(map(signature, bodies))) == 1


def test_headers_compile_together_without_warnings_and_refuse_what_the_source_rules_out(tmp_path):
    includes = ""
    for name, backend in [
        ("matmul", "c"),
        ("nbody", "c"),
        ("quadratic", "c"),
        ("nbody", "opencl"),
        ("bounce", "opencl"),
        ("nbody", "cuda"),
    ]:
        header = tmp_path / f"{name}_{backend}.h"
        output_of("compile", ROOT / f"kernels/{name}.py", "--backend", backend, "--emit", "header", "-o", header)
        includes += f'#include "{header}"\n'
    matmul = "matmul_launch(0, 0, 0, 0, 0, 0, 0, 0, 0, pk_2d(1, 1), {})"
    calls = [matmul.format("pk_any()"), matmul.format("pk_2d(8, 8)")]
    calls.append("nbody_launch(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1 << 30, 1, 1, 1, pk_1d(1), pk_any())")
    printing = f'printf("%d %d %d", {", ".join(calls)});'
    (tmp_path / "main.c").write_text(f"{includes}#include <stdio.h>\nint main(void) {{ {printing} }}\n")
    flags = ["-Wall", "-Wextra", "-Werror", *host_flags("c-header", tmp_path)]
    for compiler in ["gcc", "-std=c11"], ["g++", "-std=c++17"]:
        subprocess.run([*compiler, "main.c", *flags], cwd=tmp_path, check=True)
        assert execute([tmp_path / "a.out"]).stdout == "0 1 1"


def test_a_header_rounds_a_small_launch_up_no_further_than_it_must(tmp_path):
    (tmp_path / "sizes.py").write_text("def sizes(y: Array[i64]):\n    y[0] = local_size(0)\n")
    output_of("compile", tmp_path / "sizes.py", "--backend", "c", "--emit", "header", "-o", tmp_path / "sizes.h")
    launch = 'sizes_launch(&y, 1, pk_1d({}), pk_any()); printf("%d ", (int)y);'
    body = " ".join(map(launch.format, (1, 64, 65, 1000)))
    (tmp_path / "main.c").write_text(f'#include "sizes.h"\n#include <stdio.h>\nint main(void) {{ int64_t y; {body} }}')
    subprocess.run(["gcc", "main.c"], cwd=tmp_path, check=True)
    assert execute([tmp_path / "a.out"]).stdout == "1 64 128 256 "


@pytest.mark.parametrize("configuration", STANDALONE)
def test_collectives_work_without_pykern(configuration, tmp_path):
    path = tmp_path / "sums.py"
    body = "i = global_id(0)\n    total = group_sum(y[i])\n"
    body += "    if local_id(0) < 32:\n        y[i] = total + subgroup_sum(y[i])"
    path.write_text(f"from pykern import *\n@kernel\ndef sums(y: Array[i32]):\n    {body}\n")
    y = np.arange(128, dtype=np.int32).reshape(2, 64)
    want = y.copy()
    want[:, :32] = (y.sum(axis=1) + y[:, :32].sum(axis=1))[:, None]
    Case(oracle.load(path).sums, y.ravel(), group=64, want={"y": want.ravel()}).check(configuration, tmp_path)
    path.write_text(path.read_text().replace("global_id(0)", "global_id(0) + global_id(1)"))
    assert "a multiple of 32" in pykern("compile", path, "--local-size", "48,2").stderr


class Size(ctypes.Structure):
    _fields_ = [("along", ctypes.c_int64 * 3)]


class Library:
    def __init__(self, path):
        self.functions = ctypes.CDLL(str(path))
        self.functions.kernels_error.restype = ctypes.c_char_p

    def launch(self, name, *values, size):
        """The status, and the message if that is not zero."""
        arguments = []
        for value in values:
            is_array = isinstance(value, np.ndarray)
            arguments += (
                [ctypes.c_void_p(value.ctypes.data), *map(ctypes.c_int64, value.shape)] if is_array else [value]
            )
        status = getattr(self.functions, f"{name}_launch")(*arguments, Size((*size, 1, 1)[:3]), Size())
        return (status, self.functions.kernels_error().decode()) if status else 0


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (folder / "kernels.py").write_text(KERNELS)
    output_of("compile", "kernels.py", "-o", "libkernels.so", folder=folder)
    exported = subprocess.run(["nm", "-D", "--defined-only", "-j", "libkernels.so"], cwd=folder, capture_output=True)
    assert sorted(exported.stdout.decode().split()) == sorted(
        ["kernels_error", *(f"{name}_launch" for name in re.findall(r"def (\w+)", KERNELS))]
    )
    return Library(folder / "libkernels.so")


def test_a_library_has_threads_and_checks(library):
    random, n = np.random.default_rng(1), 300_000
    y, x = random.random((2, n), np.float32)
    at = random.integers(-n, n, n, np.int32)
    want = y + x[at]
    assert library.launch("gather", y, x, at, size=[n]) == 0 and (y == want).all()

    at[[1234, 250_000]] = n + 5, n + 6
    status, message = library.launch("gather", y, x, at, size=[n])
    assert status == 2 and f"kernels.py:11: index {n + 5} is out of bounds for `x`, which has length {n}" in message
    assert library.launch("gather", y[:5], x, 0 * at, size=[6])[0] == 2
    assert library.launch("gather", y, x, at, size=[-1])[0] == 1
    assert library.launch("gather", y, x, at, size=[0]) == 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_library_works_after_a_fork(library):
    y, at = np.ones(300_000, np.float32), np.zeros(300_000, np.int32)
    assert library.launch("gather", y, y[:1].copy(), at, size=y.shape) == 0
    if (child := os.fork()) == 0:
        os._exit(library.launch("gather", y, y[:1].copy(), at, size=y.shape) != 0 or bool((y != 4).any()))
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("bins", [100, 400_000])
def test_a_library_loses_no_update(library, bins):
    random, n = np.random.default_rng(1), 300_000
    at, x = random.integers(0, 100, n, np.int32), -random.random(n, np.float32)
    counts, most = np.ones(bins, np.int32), np.full(bins, -0.0002, np.float32)
    want = most.copy()
    np.maximum.at(want, at, x)
    assert library.launch("tally", counts, most, at, x, size=[n]) == 0
    assert (counts == 1 + np.bincount(at, minlength=bins)).all() and (most == want).all()


def test_a_library_takes_records_and_arrays_that_overlap(library):
    class Cell(ctypes.Structure):
        _fields_ = [("kind", ctypes.c_uint8), ("speed", ctypes.c_double * 2)]

    class Complex(ctypes.Structure):
        _fields_ = [("re", ctypes.c_double), ("im", ctypes.c_double)]

    cells = np.zeros((3, 41), np.dtype([("kind", "u1"), ("speed", "f8", 2)], align=True))
    cells["kind"] = np.arange(41) % 2
    assert library.launch("push", cells, Cell(1, (2, 3)), Complex(7, 10), ctypes.c_bool(True), size=cells.shape) == 0
    assert (cells["speed"] == cells["kind"][..., None] * [20, 30]).all()

    y = np.arange(100, dtype=np.float32)
    assert library.launch("gather", y, y, np.arange(100, dtype=np.int32), size=[100]) == 0
    assert (y == 2 * np.arange(100)).all()
    assert library.launch("shift", y.reshape(4, 25), y.reshape(4, 25), size=[4])[0] == 1


def test_json_describes_the_source(tmp_path):
    output_of("compile", ROOT / "kernels/matmul.py", "--backend", "opencl", "-o", tmp_path / "matmul.json")
    described = json.loads((tmp_path / "matmul.json").read_text())
    (kernel,) = described["kernels"]
    assert (kernel["symbol"], kernel["axes"], kernel["local_size"]) == ("matmul", [1, 0], [16, 16])
    declared = re.findall(r"(\w+)(?:,|$)", re.search(r"void matmul\(([^)]*)", described["source"])[1])
    assert [parameter["name"] for parameter in kernel["parameters"]] == declared
    assert kernel["parameters"][0].items() >= {"kind": "array", "rank": 2, "written": True, "type": "float"}.items()
    assert kernel["parameters"][-1].items() >= {"kind": "extent", "of": "b", "axis": 1}.items()


def test_ptx_and_cubin_need_no_driver(tmp_path):
    variables = {"CUDA_HOME": STAND_IN()["CUDA_HOME"]}
    ptx = output_of("compile", SAXPY, "--emit", "ptx", "--arch", "sm_80", variables=variables)
    assert ".target sm_80" in ptx and ".entry saxpy" in ptx and "fma" not in ptx and "\0" not in ptx
    assert "sm_75" in pykern("compile", SAXPY, "--emit", "ptx", "--arch", "sm_12", variables=variables).stderr
    variables = {"VIRTUAL_ENV": str(ROOT / ".venv")}
    output_of("compile", SAXPY, "-o", tmp_path / "saxpy.cubin", variables=variables)
    assert (tmp_path / "saxpy.cubin").read_bytes().startswith(b"\x7fELF")


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows = set(), []
        self.feed(text)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag == "td":
            self.rows[-1].append("")

    def handle_data(self, data):
        if self.rows and self.rows[-1]:
            self.rows[-1][-1] += data


def test_a_page_sets_each_line_beside_its_source_and_keeps_text_as_text(tmp_path):
    path = tmp_path / "<img src=x>.py"
    path.write_text(
        "def own(y: Array[f32]):\n    # </td><script>alert(1)</script> &amp;\n    y[global_id(0)] = 1 < 2\n"
    )
    page = Page(output_of("compile", path, "--backend", "opencl", "--emit", "html"))
    assert not page.tags & {"script", "img"}
    rows = [[side.strip() for side in row] for row in page.rows]
    assert ["# </td><script>alert(1)</script> &amp;", "// </td><script>alert(1)</script> &amp;"] in rows
    assert ["y[global_id(0)] = 1 < 2", "y[get_global_id(0)] = 1.0f;}"] in rows


def test_line_directives_name_the_pythons_lines():
    source = output_of("compile", "kernels/heat.py", "--line-directives", folder=ROOT)
    broken = source.replace("rate * laplacian", "rate * missing")
    said = subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=broken, capture_output=True, text=True).stderr
    line = 1 + (ROOT / "kernels/heat.py").read_text().partition("rate * laplacian")[0].count("\n")
    assert re.search(rf"kernels/heat.py:{line}:\d+: error: .missing", said), said


def test_check_fails_only_if_the_file_is_stale(tmp_path):
    saved = tmp_path / "saxpy.cl"
    assert "does not exist" in pykern("compile", SAXPY, "-o", saved, "--check").stderr
    output_of("compile", SAXPY, "-o", saved)
    assert "__kernel" in (text := saved.read_text())
    saved.write_text("\ufeff" + text, newline="\r\n")
    output_of("compile", "saxpy.py", "-o", saved, "--check", folder=SAXPY.parent)
    saved.write_text(stale := text.replace("+=", "-="))
    outcome = pykern("compile", SAXPY, "-o", saved, "--check")
    assert outcome.refused and "is stale, from line" in outcome.stderr and saved.read_text() == stale


def test_messages_as_json(tmp_path):
    path = tmp_path / "a:b.py"
    path.write_text(
        "@kernel\ndef one(y: Array[f32]):\n    y[0] = é + 1\n@kernel\ndef two(y: Array[f32]):\n    yy[0] = 1\n"
    )
    outcome = pykern("check", path, "--message-format", "json")
    first, second = map(json.loads, outcome.stderr.splitlines())
    assert first.items() >= {"level": "error", "file": str(path), "line": 3, "column": 12}.items()
    assert (second["line"], second["help"]) == (6, "did you mean `y`?") and second["rendered"].startswith("error: ")
    path.write_text("def step(y: Array[f32]):\n    y[global_id(0)] = 1\n")
    assert json.loads(pykern("compile", path, "--message-format", "json").stderr)["level"] == "warning"


@pytest.mark.parametrize(
    "words",
    [
        ["--emit", "library"],
        ["--emit", "ptx", "--backend", "opencl"],
        ["--arch", "sm_80"],
        ["--check"],
        ["--emit", "json", "--as-launched"],
        ["-o", "lib.so", "--trust-integers"],
    ],
    ids=" ".join,
)
def test_options_that_do_not_go_together_are_refused(words, tmp_path):
    assert pykern("compile", SAXPY, *words, folder=tmp_path).status == 2


def test_bash_completes_the_command():
    script = output_of("completions", "bash") + "\nCOMP_WORDS=(pykern compile --em); COMP_CWORD=2\n"
    script += "_pykern pykern --em compile; echo $COMPREPLY"
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "--emit\n"
