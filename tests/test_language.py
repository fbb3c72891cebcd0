"""Runs the kernel files in language/. Each has a `cases()`, which is host code that the compiler must pass over."""

import ast
import traceback
from pathlib import Path

import numpy as np
import pytest

import nvrtc
import oracle
from harness import Case, configurations
from harness.command import output_of, pykern
from harness.compare import differences
from harness.compilers import assert_c_compiles, assert_opencl_compiles
from harness.messages import assert_reported, marks_of
from harness.snippets import write

FILES = {path.stem: path for path in sorted((Path(__file__).parent / "language").glob("*.py"))}
CASES = {stem: list(oracle.load(path).cases()) for stem, path in FILES.items()}
RESULTS = [case for stem in FILES if stem not in ("faults", "printing") for case in CASES[stem]]
# No kernel in these files needs the checks to stop an added work-item.
GUARDED = [case for case in RESULTS if case.path.stem in ("arrays", "barriers", "statements")]


def on_configurations(cases, choose=configurations.spread):
    runs = [pytest.param(case, name, id=f"{case.label}-{name}") for case in cases for name in choose(case.label)]
    # Oclgrind would rightly report a race.
    runs = [run for run in runs if not (run.values[0].races and run.values[1].startswith("oclgrind"))]
    return pytest.mark.parametrize(("case", "configuration"), runs)


@on_configurations(RESULTS)
def test_agrees_with_cpython(case, configuration, tmp_path):
    case.check(configuration, tmp_path)


@on_configurations([case for case in RESULTS if not case.races], lambda _: configurations.plain())
def test_plain_c_agrees_with_cpython(case, configuration, tmp_path):
    case.check(configuration, tmp_path)


def test_plain_c_is_stopped_at_undefined_behaviour(tmp_path):
    source = """
        @kernel
        def sample(x: Array[i32], divisor: i32):
            x[global_id(0)] //= divisor
    """
    case = Case(oracle.load(write(tmp_path, source)).sample, np.ones(3, np.int32), 0)
    outcome, _ = case.run(configurations.PLAIN, tmp_path)
    assert not outcome.succeeded
    assert "runtime error: division by zero" in outcome.stderr, str(outcome)


@on_configurations(GUARDED, configurations.one)
def test_agrees_with_checks_off(case, configuration, tmp_path):
    case.with_flags("--checks", "off").check(configuration, tmp_path)


@on_configurations(CASES["printing"])
def test_prints_what_python_prints(case, configuration, tmp_path):
    outcome = case.check(configuration, tmp_path)
    got, want = case.printed(outcome).split("\n"), case.expected()[1].split("\n")
    if case.size != (1,):
        # Work-items run in any order.
        got, want = sorted(got), sorted(want)
    assert got == want


@on_configurations(CASES["faults"])
def test_fault_is_reported(case, configuration, tmp_path):
    outcome, _ = case.run(configuration, tmp_path, timeout=60)
    assert_reported(outcome, case.path, marks_of(case))


@pytest.mark.parametrize("case", CASES["faults"], ids=lambda case: case.label)
def test_cpython_faults_at_the_same_line(case):
    with pytest.raises((*oracle.FAULTS, AssertionError)) as raised:
        case.expected()
    lines = [frame.lineno for frame in traceback.extract_tb(raised.tb) if frame.filename == str(case.path)]
    assert lines[-1] in marks_of(case)


@pytest.mark.parametrize("stem", FILES)
def test_every_kernel_has_a_case_that_does_something(stem):
    kernels = {
        node.name
        for node in ast.parse(FILES[stem].read_text()).body
        if isinstance(node, ast.FunctionDef) and any("kernel" in ast.unparse(each) for each in node.decorator_list)
    }
    assert kernels <= {case.kernel.__name__ for case in CASES[stem]}
    for case in CASES[stem] if stem != "faults" else ():
        after, printed = case.expected()
        changed = any(differences(name, after[name], case.arguments[name]) for name in after)
        assert changed or printed or case.label.endswith("empty"), case.label


@pytest.mark.parametrize("stem", FILES)
def test_check_accepts(stem):
    outcome = pykern("check", FILES[stem])
    assert outcome.succeeded, str(outcome)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("stem", FILES)
def test_plain_c_compiles(stem, compiler):
    assert_c_compiles(output_of("compile", FILES[stem], "--backend", "c"), compiler)


@pytest.mark.parametrize(("major", "architecture"), [(12, 75), (13, 90)])
@pytest.mark.parametrize("stem", FILES)
def test_plain_cuda_compiles(stem, major, architecture):
    assert nvrtc.cubin(output_of("compile", FILES[stem], "--backend", "cuda"), architecture, major)


@pytest.mark.parametrize("stem", FILES)
def test_plain_opencl_compiles(stem):
    assert_opencl_compiles(output_of("compile", FILES[stem], "--backend", "opencl"))
