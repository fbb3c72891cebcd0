"""Runs the tables of expressions."""

import pytest

import nvrtc
from expression_tables import TABLES
from harness import configurations
from harness.command import output_of
from harness.compilers import assert_c_compiles

RUNS = [
    (label, configuration)
    for label in TABLES
    for configuration in configurations.spread(label) + configurations.plain(by_default=False)
]


@pytest.fixture(scope="session")
def case_of(tmp_path_factory):
    """Works out each table's answers once."""
    cases = {}

    def case(label):
        if label not in cases:
            cases[label] = TABLES[label].case(tmp_path_factory.mktemp(label))
        return cases[label]

    return case


@pytest.mark.parametrize(("label", "configuration"), RUNS)
def test_agrees_with_cpython(label, configuration, case_of, tmp_path):
    case_of(label).check(configuration, tmp_path, TABLES[label].columns())


@pytest.mark.parametrize("label", TABLES)
def test_plain_source_compiles(label, case_of):
    path = case_of(label).path
    assert_c_compiles(output_of("compile", path, "--backend", "c"), "clang" if len(label) % 2 else "gcc")
    assert nvrtc.cubin(output_of("compile", path, "--backend", "cuda"))
