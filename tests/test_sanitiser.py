"""`--checks full` finds each bug in planted/, and nothing in a correct kernel."""

from pathlib import Path

import pytest

import oracle
import test_benchmark_jobs
import test_examples
import test_language
from harness import Case, LocalMem, configurations
from harness.command import output_of
from harness.compilers import assert_c_compiles
from harness.messages import assert_reported, marks_of
from harness.snippets import write

PLANTED = Path(__file__).parent / "planted"
RACES, VALUES = (list(oracle.load(PLANTED / f"{stem}.py").cases()) for stem in ("races", "values"))
LANGUAGE = [*test_language.RESULTS, *test_language.CASES["printing"]]
# These are there to show what wraps or saturates without the sanitiser.
ON_PURPOSE = {
    "conversion overflow": [
        "arrays-private_arrays",
        "arrays-rows_and_types",
        "atomics-bitwise",
        "atomics-bitwise_in_a_group",
        "barriers-values_cross_barriers",
        "carried_values-saturates_and_wraps_before_widening",
        "compyle_spelling-declared_types",
        "helpers-calls",
        "helpers-constants",
        "printing-values",
        "scatters-other_types-12",
        "scatters-other_types-4",
        "scatters-words",
        "scatters-words-on-every-thread",
        "statements-typed_places",
    ],
    "signed overflow": [
        "arrays-element_types",
        "atomics-of_i32",
        "atomics-of_i64",
        "compyle_spelling-type_objects",
        "scatters-other_operators",
        "scatters-powers",
        "statements-augmented",
        "wide_integers-at_the_limits",
        "wide_integers-low_bits",
    ],
    "data race": ["barriers-racing_flag"],
}
FINDINGS = {label: finding for finding, labels in ON_PURPOSE.items() for label in labels}


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.label)


def on_c(cases):
    return test_language.on_configurations(cases, lambda _: configurations.chosen(["c"]))


def full(case):
    return case.with_flags("--checks", "full")


@on_c(RACES + VALUES + test_language.CASES["faults"])
def test_a_bug_is_found_at_its_lines(case, configuration, tmp_path):
    outcome, _ = full(case).run(configuration, tmp_path)
    assert_reported(outcome, case.path, marks_of(case))


# Oclgrind misses a race with a read once the writer has read the element too.
@each([case for case in RACES if case.kernel.__name__ != "the_last_reader_writes"])
def test_oclgrind_finds_the_race_too(case, tmp_path):
    outcome, _ = case.run("oclgrind", tmp_path, variables={"OCLGRIND_UNIFORM_WRITES": "1"})
    assert "data race" in outcome.stderr, str(outcome)


@on_c(LANGUAGE + list(map(test_examples.example, test_examples.NAMES)))
def test_a_correct_kernel_is_not_flagged(case, configuration, tmp_path):
    if case.label not in FINDINGS:
        full(case).check(configuration, tmp_path)
    else:
        outcome, _ = full(case).run(configuration, tmp_path)
        assert outcome.stderr.startswith(f"error: {FINDINGS[case.label]}"), str(outcome)


@pytest.mark.parametrize("name", test_benchmark_jobs.JOBS)
def test_a_benchmark_job_is_not_flagged(name, tmp_path):
    job = test_benchmark_jobs.JOBS[name]
    outcome, arrays = full(test_benchmark_jobs.case_of(job)).run("c", tmp_path)
    assert outcome.succeeded, str(outcome)
    assert job.agrees(test_benchmark_jobs.outputs(job, arrays), job.answers())


@pytest.mark.slow
@each(RACES[1::8])
def test_the_report_does_not_depend_on_threads_or_compiler(case, tmp_path):
    setups = [("c", "1"), ("c-vector", "7"), ("c-clang", "2"), ("c-sanitized", "2")]
    reports = {full(case).run(name, tmp_path, {"PYKERN_THREADS": threads})[0].stderr for name, threads in setups}
    assert len(reports) == 1, reports


def test_a_race_is_reported_in_full(tmp_path):
    outcome, _ = full(RACES[0]).run("c", tmp_path)
    lines = [line.partition("  #")[0] for line in outcome.stderr.replace(str(PLANTED), "").splitlines()]
    assert lines == [
        "error: data race on `tile[4]`",
        "  --> /races.py:37:23",
        "   |",
        "36 |     tile[local_id(0)] = x[global_id(0)]",
        "   |     ----------------- the other access",
        "37 |     y[global_id(0)] = tile[7 - local_id(0)]",
        "   |                       ^^^^^^^^^^^^^^^^^^^^^",
        "   |",
        "   = note: work-item 4 writes `tile[4]` at /races.py:36",
        "   = note: work-item 3 reads `tile[4]` at /races.py:37",
        "   = note: both are in group 0 of kernel `no_barrier_after_the_load`, and no barrier separates them",
        "   = help: call `local_barrier()` between the two",
    ]


def test_helpers_that_are_too_large_to_inline_are_followed(tmp_path):
    levels = "".join(
        f"def level{n}(tile, x, at):\n    return level{n - 1}(tile, x, at) + level{n - 1}(tile, x, at)\n"
        for n in range(1, 13)
    )
    source = f"""
def level0(tile, x, at):
    return tile[at] + x[0]
{levels}
@kernel
def sample(y: Array[f32], x: Array[f32], tile: Local[f32], step: int):
    tile[local_id(0)] = 1
    y[global_id(0)] = level12(tile, x, (local_id(0) + step) % 4)
"""
    sample, x = oracle.load(write(tmp_path, source)).sample, RACES[0].arguments["x"][1:5]
    full(Case(sample, x, x, LocalMem(1), 0, group=4, want={"y": 0 * x + 8192})).check("c", tmp_path)
    outcome, _ = full(Case(sample, x, x, LocalMem(1), 1, group=4)).run("c", tmp_path)
    assert outcome.stderr.startswith("error: data race on `tile[1]`"), str(outcome)


def test_the_decorator_asks_for_it_and_changes_no_readable_source(tmp_path):
    source = """
        @kernel{}
        def sample(y: Array[i32]):
            y[0] = y[0] + global_id(0)
    """
    plain = output_of("compile", write(tmp_path, source.format("")))
    path = write(tmp_path, source.format('(checks="full")'))
    assert output_of("compile", path) == plain
    assert_c_compiles(output_of("compile", path, "--backend", "c", "--as-launched"), "gcc")

    case = Case(oracle.load(path).sample, VALUES[0].arguments["y"])
    assert case.run("c", tmp_path)[0].stderr.startswith("error: data race on `y[0]`")
    assert case.with_flags("--checks", "off").run("c", tmp_path)[0].succeeded
    outcome, _ = case.run("opencl", tmp_path)
    assert outcome.refused
    assert "only on the `c` back end" in outcome.stderr
