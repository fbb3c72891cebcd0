"""A run of the GPU bundle counts as passed only what has checked something, and found it right."""

import importlib
import sys
import time

import pytest

from harness.command import ROOT

PASS = "records.write(records.Record('sum', 'passed'))"
SKIP = "records.write(records.Record('sort', 'skipped', 'there is no CuPy'))"
WRONG = "import timing; timing.record('Jobs', 'saxpy', 'pykern', lambda: (1.0, 2), lambda answer: answer == 3)"


@pytest.mark.parametrize(
    ("script", "obstacle", "seconds", "verdict"),
    [
        (PASS, None, 60, "passed"),
        (f"{PASS}; {SKIP}", None, 60, "partly skipped"),
        (SKIP, None, 60, "skipped"),
        (PASS, "there is no GPU", 60, "skipped"),
        ("pass", None, 60, "FAILED"),
        (f"{PASS}; raise SystemExit(3)", None, 60, "FAILED"),
        (WRONG, None, 60, "FAILED"),
        ("import signal; signal.pause()", None, 0, "OUT OF TIME"),
    ],
)
def test_a_part_gets_its_verdict(script, obstacle, seconds, verdict, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benches/gpu")
    parts, records, summary = map(importlib.import_module, ["parts", "records", "summary"])
    variables = {"PYTHONPATH": f"{ROOT / 'benches/gpu'}:{ROOT / 'tests'}"}
    command = parts.Command([sys.executable, "-c", f"import records; {script}"], variables)
    (file := tmp_path / "records").touch()
    ending = parts.run(parts.Part("trial", 1, [command], obstacle), time.monotonic() + seconds, tmp_path / "log", file)
    assert summary.verdict(records.read(file).get("trial", []), ending) == verdict
