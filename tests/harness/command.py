"""Starts the `pykern` command: `PYKERN`, or else the release build, or else the debug build."""

import atexit
import functools
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import resident
from .configurations import CONFIGURATIONS, Configuration

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 180

# A panic, a sanitiser or Oclgrind. The last does not change the exit status.
_ALARM = re.compile(r"panicked at|runtime error: |Sanitizer|^\tKernel: |OCLGRIND FATAL|Oclgrind - ", re.MULTILINE)

# The first process of a run makes the folder. Those that it starts share it, and so compile no kernel twice.
if not (SCRATCH := os.environ.get("PYKERN_TEST_SCRATCH")):
    SCRATCH = os.environ["PYKERN_TEST_SCRATCH"] = tempfile.mkdtemp(prefix="pykern-tests-")
    atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
# Compiled kernels, which last for one run unless this names a folder.
CACHES = os.environ.get("PYKERN_TEST_CACHES") or SCRATCH


@dataclass(frozen=True)
class Outcome:
    command: str
    status: int | None
    stdout: str
    stderr: str

    @property
    def succeeded(self):
        return self.status == 0 and not _ALARM.search(self.stderr)

    @property
    def refused(self):
        return self.status == 1 and not _ALARM.search(self.stderr)

    def __str__(self):
        ending = "no answer in time" if self.status is None else f"exit status {self.status}"
        return f"$ {self.command}\n{ending}\n{self.stderr[:4000]}"


@functools.cache
def executable():
    named = os.environ.get("PYKERN")
    candidates = [named] if named else [ROOT / "target" / profile / "pykern" for profile in ("release", "debug")]
    for candidate in candidates:
        if found := shutil.which(candidate):
            return os.path.abspath(found)
    raise FileNotFoundError(f"found no {' or '.join(map(str, candidates))}: run `cargo build`, or set PYKERN")


def pykern(*words, configuration=None, variables=None, folder=None, timeout=TIMEOUT_SECONDS, alone=False):
    """Runs the command. With `alone` or `variables`, it is sure to have a process of its own."""
    setup = CONFIGURATIONS[configuration] if configuration else Configuration(backend="")
    backend = ["--backend", setup.backend] if configuration else []
    words = [*setup.wrapper, executable(), *words, *backend]
    library = resident.library_beside(executable()) if setup.is_resident and not (alone or variables) else None
    variables = setup.variables() | (variables or {})
    caches = {"PYKERN_CACHE_DIR": f"{CACHES}/pykern", "POCL_CACHE_DIR": f"{CACHES}/pocl"}
    if setup.backend == "opencl":
        # PoCL compiles a kernel a second time to hand over its binary, and no kernel here is run twice.
        caches |= {"PYKERN_CACHE_MB": "0", "PYKERN_CACHE_DIR": f"{SCRATCH}/unused"}
        # PoCL's default, which the tests in this process turn off.
        caches["POCL_WORK_GROUP_SPECIALIZATION"] = "1"
    return execute(words, variables, caches, folder, timeout, library)


def execute(words, variables=None, unshown_variables=None, folder=None, timeout=TIMEOUT_SECONDS, library=None):
    """Runs a program. If it is the command, `library` may name an extension module to run it in a resident."""
    words, variables = list(map(str, words)), variables or {}
    settings = [f"{name}={shlex.quote(value)}" for name, value in variables.items() if os.environ.get(name) != value]
    command = " ".join([*settings, shlex.join(words)])
    environment = os.environ | (unshown_variables or {}) | variables
    try:
        if library:
            done = resident.run(library, words[1:], environment, folder, timeout)
        else:
            streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
            done = subprocess.run(words, env=environment, cwd=folder, timeout=timeout, **streams)
    except subprocess.TimeoutExpired:
        return Outcome(command, None, "", "")
    return Outcome(command, done.returncode, done.stdout, done.stderr)


def output_of(*words, **options):
    outcome = pykern(*words, **options)
    assert outcome.succeeded, str(outcome)
    return outcome.stdout
