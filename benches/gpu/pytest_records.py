"""A plugin for pytest that writes a record for each test. It can also thin the tests out, for a trial."""

import os

import pytest

import records

SAMPLE = "PYKERN_GPU_SAMPLE"


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = items[:: int(os.environ.get(SAMPLE, 1))]


def _note(report: pytest.TestReport | pytest.CollectReport) -> None:
    # A worker's reports reach the main process too.
    if "PYTEST_XDIST_WORKER" in os.environ:
        return
    if hasattr(report, "wasxfail"):
        reason = f"it is known to fail: {report.wasxfail}"
    else:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    records.write(records.Record(report.nodeid, report.outcome, reason.removeprefix("Skipped: ")))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or not report.passed:
        _note(report)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _note(report)
