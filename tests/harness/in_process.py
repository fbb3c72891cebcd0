"""Back ends for tests that import the Python package, which `scripts/build-python` builds into the checkout."""

import contextlib
import ctypes
import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from unittest import mock

from . import configurations
from .command import CACHES

PACKAGE_FOLDER = Path(__file__).resolve().parents[2] / "python"
# The user's own caches are left alone.
os.environ.update(PYKERN_CACHE_DIR=f"{CACHES}/pykern", POCL_CACHE_DIR=f"{CACHES}/pocl")

# Otherwise PoCL compiles each kernel again for every size of group.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")


class Configuration(str):
    """One that needs no process of its own."""


def chosen():
    possible = [*configurations.BACK_ENDS, "cuda-gpu"]
    return [Configuration(name) for name in configurations.requested() or configurations.BACK_ENDS if name in possible]


@functools.cache
def stand_in_library():
    """Makes the stand-in this process's CUDA driver. pykern looks for one only once, so this comes first."""
    import cuda_standin

    return ctypes.CDLL(str(cuda_standin.home() / "lib64" / "libcuda.so.1"))


@functools.cache
def load_stand_in():
    """Readies the stand-in's two devices for launches, and gives its library."""
    import pykern as pk

    import cuda_standin

    library = stand_in_library()
    # Each device finds NVRTC at its first launch. The variable must not reach other tests' commands.
    with mock.patch.dict(os.environ, CUDA_HOME=str(cuda_standin.home())):
        for device in ("cuda:0", "cuda:1"):
            pk.Kernel("@kernel\ndef nothing(): pass")(global_size=1, backend=device)
    return library


@contextlib.contextmanager
def use(configuration):
    import pykern as pk

    name = configurations.CONFIGURATIONS[configuration].backend
    if configuration == "cuda":
        load_stand_in()
    with pk.use_backend(name):
        yield name


def python_command(folder, script, **variables):
    """The arguments of `subprocess.run` or `Popen` for a script that imports the package."""
    path = Path(folder) / "script.py"
    path.write_text(textwrap.dedent(script))
    environment = os.environ | {"PYTHONPATH": str(PACKAGE_FOLDER)} | variables
    return {"args": [sys.executable, str(path)], "env": environment, "text": True, "cwd": folder}


def run_script(folder, script, input=None, **variables):
    """Runs a script in a new interpreter, and gives what it printed."""
    ended = subprocess.run(**python_command(folder, script, **variables), input=input, capture_output=True, timeout=120)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout
