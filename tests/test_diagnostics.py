"""The shape of an error message."""

import re
import textwrap

import pytest

from harness.command import pykern
from harness.snippets import IMPORTS, assert_refused, write


def refused(folder, source, *words):
    return assert_refused(folder, IMPORTS + textwrap.dedent(source), *words)


@pytest.mark.parametrize("before", ["", "größe = 1; "])
def test_caret_is_under_the_mistake(before, tmp_path):
    line = f"    {before}x[0] = 1 + ofset * 2"
    said = refused(tmp_path, f"@kernel\ndef sample(x: Array[f64], offset: f64):\n{line}  # error: offset\n")
    assert said.startswith("error")
    assert re.search(rf"sample\.py:\d+:{line.index('ofset') + 1}\b", said)
    lines = said.split("\n")
    quoted = next(number for number, text in enumerate(lines) if text.endswith(line))
    carets = re.search(r"\^+", lines[quoted + 1])
    assert carets.span() == re.search("ofset", lines[quoted]).span()


def test_error_in_a_helper_shows_the_call_chain(tmp_path):
    source = """
        def innermost(value):
            return value & 1  # error: f32

        def middle(value):
            return innermost(value) + 1  # note

        @kernel
        def sample(x: Array[f32]):
            x[0] = middle(3)
            x[1] = middle(x[0])  # note
    """
    refused(tmp_path, source)


def test_several_errors_come_at_once(tmp_path):
    source = """
        @kernel
        def first(x: Array[f64], weight: f64):
            x[0] = wieght  # error: weight
            x[1 / 2] = 1  # error: //
            while x[0]:
                seen = {1, 2}  # error: set

        @kernel
        def second(x: Array[u8]):
            x[0] += 300  # error: u8
    """
    assert len(re.findall("^error", refused(tmp_path, source), re.MULTILINE)) >= 4


def test_one_mistake_gives_one_error(tmp_path):
    source = """
        def halved(value):
            return value / tow  # error: tow

        @kernel
        def sample(x: Array[f64]):
            a = halved(x[0])
            b = a * 2 + halved(1)
            x[1] = a + b
    """
    assert len(re.findall("^error.*tow", refused(tmp_path, source), re.MULTILINE)) == 1


@pytest.mark.parametrize("words", [("compile",), ("run",)])
def test_every_verb_reports_alike(words, tmp_path):
    source = """
        @kernel
        def sample():
            seen = {1, 2}  # error: set
    """
    assert refused(tmp_path, source, *words).split("\n")[:4] == refused(tmp_path, source).split("\n")[:4]


def test_check_reports_each_file(tmp_path):
    paths = [
        write(tmp_path, f"@kernel\ndef sample(x: Array[f64]):\n    x[0] = {name}\n", f"{name}.py") for name in "ab"
    ]
    outcome = pykern("check", *paths)
    assert outcome.refused and "a.py:" in outcome.stderr and "b.py:" in outcome.stderr, str(outcome)


def test_a_mistake_in_one_kernel_does_not_stop_another(tmp_path):
    source = """
        @kernel
        def broken(x: Array[f64]):
            x[0] = {}

        @kernel
        def sound(x: Array[f64]):
            x[0] = 1
    """
    path = write(tmp_path, source)
    assert pykern("compile", path, "--kernel", "sound").succeeded
    assert pykern("compile", path, "--kernel", "broken").refused
    misspelt = pykern("compile", path, "--kernel", "suond")
    assert misspelt.status in (1, 2) and "sound" in misspelt.stderr, str(misspelt)
