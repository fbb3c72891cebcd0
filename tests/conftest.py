import gc
import os
import sys
from pathlib import Path

import pytest

from harness import configurations, in_process, pocl, quick
from harness.command import SCRATCH


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a share of each test's cases, and no slow test")


def pytest_configure(config):
    # The workers of `-n` inherit these.
    if not hasattr(config, "workerinput"):
        os.environ.update(pocl.with_shorter_header(Path(SCRATCH, "opencl")))
        # Its threads would spin in each process that imports NumPy.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def _cuda_driver():
    if "pykern" in sys.modules and "cuda" in in_process.chosen():
        in_process.stand_in_library()


@pytest.fixture(params=in_process.chosen())
def backend(request):
    """Runs a test of the Python package on `c`, `opencl` and `cuda` in turn. Each is current, and this is its name."""
    with in_process.use(request.param) as name:
        yield name


def pytest_collection_modifyitems(config, items):
    # Naming configurations asks for only the tests that run on one of them.
    if requested := configurations.requested():
        parameters = {item: item.callspec.params if hasattr(item, "callspec") else {} for item in items}
        wanted = {item for item in items if parameters[item].get("configuration") in requested}
        wanted |= {item for item in items if isinstance(parameters[item].get("backend"), in_process.Configuration)}
        _keep(wanted, config, items)
    if config.getoption("quick"):
        _keep(quick.chosen(items), config, items)


def pytest_collection_finish():
    # What was collected lives to the end, so the garbage collector need not visit it again.
    gc.freeze()


def _keep(wanted, config, items):
    config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
    items[:] = [item for item in items if item in wanted]
