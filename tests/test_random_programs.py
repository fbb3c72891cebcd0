"""A short seeded run of the random-program tester, and checks of the tester itself."""

import pytest

from harness import configurations
from random_programs import values, wild
from random_programs.programs import generate
from random_programs.shrink import shrink
from random_programs.trial import trial
from random_programs.values import wild as wild_values

COUNTS = {"c": 40, "opencl": 15, "cuda": 15, "c-sanitized": 8, "oclgrind": 8, "oclgrind-as-gpu": 16}
COUNTS |= (
    dict.fromkeys(configurations.C_VARIANTS, 12)
    | dict.fromkeys(configurations.STANDALONE, 2)
    | {configurations.PLAIN: 8}
)
RUNS = [
    (name, 100 * number + k)
    for number, name in enumerate(configurations.chosen(COUNTS))
    for k in range(COUNTS.get(name, 40))
]


@pytest.mark.parametrize(("configuration", "seed"), RUNS)
def test_agrees_with_cpython(configuration, seed, tmp_path):
    reports = trial(seed, [configuration], tmp_path, shrink_seconds=5)
    assert not reports, reports[0]


VALUES_COUNTS = {"c": 10, "opencl": 4, "cuda": 4, "c-vector": 6, "c-clang": 2, "c-sanitized": 2, "opencl-as-gpu": 2}
VALUES_COUNTS |= dict.fromkeys(configurations.STANDALONE, 1) | {configurations.PLAIN: 8}
VALUES_RUNS = [
    (name, 100 * number + k)
    for number, name in enumerate(configurations.chosen(VALUES_COUNTS))
    for k in range(VALUES_COUNTS.get(name, 10))
]


@pytest.mark.parametrize(("configuration", "seed"), VALUES_RUNS)
def test_vectors_records_and_views_agree_with_cpython(configuration, seed, tmp_path):
    _, report = values.trial(seed, configuration, tmp_path, shrink_seconds=5)
    assert not report, report


def test_a_seed_always_gives_the_same_program():
    assert values.generate(7).source() == values.generate(7).source()
    assert generate(7).source() == generate(7).source() != generate(8).source()


def test_shrinking_keeps_the_symptom_and_little_else(tmp_path):
    def has_symptom(program):
        try:
            program.case(tmp_path / "kernel.py").expected()
        except (SyntaxError, NameError):
            return False
        return " >> " in program.source()

    program = next(program for program in map(generate, range(100)) if has_symptom(program))
    small = shrink(program, has_symptom, seconds=60)
    assert has_symptom(small)
    assert len(small.source()) < len(program.source()) / 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("configuration", "checks"), [("c", "bounds"), ("opencl", "bounds"), ("c-clang", "full")])
def test_a_wild_program_ends_in_a_result_or_a_fault(configuration, checks, seed, tmp_path):
    assert wild.ending(seed, configuration, tmp_path, ["--checks", checks]) in ("result", "fault")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("configuration", configurations.chosen(["c", "opencl"]))
def test_so_does_a_wild_program_of_vectors_views_and_collectives(configuration, seed, tmp_path):
    assert wild.ending(seed, configuration, tmp_path, write=wild_values.generate) in ("result", "fault")


@pytest.mark.parametrize("seed", [1080, 1631], ids=["a checked load before it", "a divergent loop after it"])
@pytest.mark.parametrize("configuration", configurations.chosen(["opencl"]))
def test_pocl_neither_aborts_nor_hangs_at_a_conditional_barrier(configuration, seed, tmp_path):
    assert wild.ending(seed, configuration, tmp_path) in ("result", "fault")
