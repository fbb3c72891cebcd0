"""Starts each contender in a process of its own, which runs `worker.py`."""

import os
import pickle
import select
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PATIENCE_SECONDS = 60
# Idle threads spin for a while, and would take time from the next contender.
SETTLE_SECONDS = 0.03


@dataclass(frozen=True)
class Contender:
    module: str
    options: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def _only(folder: Path, name: str, library: str) -> dict[str, str]:
    """The variables that leave a process one OpenCL platform, and no binaries from an earlier run."""
    (folder / name).mkdir()
    (folder / name / "platform.icd").write_text(library)
    caches = {"POCL_CACHE_DIR": str(folder / "cache"), "PYOPENCL_NO_CACHE": "1"}
    return {"OCL_ICD_VENDORS": str(folder / name)} | caches


def only_pocl(folder: Path) -> dict[str, str]:
    return _only(folder, "pocl", Path("/etc/OpenCL/vendors/pocl.icd").read_text())


def only_intel(folder: Path) -> dict[str, str]:
    libraries = Path(sys.prefix, "lib")
    return _only(folder, "intel", str(libraries / "libintelocl.so")) | {"LD_LIBRARY_PATH": str(libraries)}


class Worker:
    """A contender's process. One that crashes or hangs is replaced at the next request."""

    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, *request: object) -> Any:
        if self.process is None:
            pipe, variables = subprocess.PIPE, os.environ | self.contender.variables
            # It would add platforms, and PyOpenCL's loader corrupts its heap if it is set but empty.
            variables.pop("OCL_ICD_FILENAMES", None)
            self.process = subprocess.Popen(
                [sys.executable, HERE / "worker.py"], stdin=pipe, stdout=pipe, env=variables
            )
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            if not select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]:
                raise TimeoutError
            answer = pickle.load(self.process.stdout)
        except (EOFError, OSError) as error:
            raise RuntimeError(f"its process ended with status {self.end()}, after {error!r}") from None
        time.sleep(SETTLE_SECONDS)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def end(self) -> int | None:
        process, self.process = self.process, None
        if process is None:
            return None
        process.kill()
        return process.wait()

    def prepare(self, job: object) -> Any:
        """The job's results. It gets a second try, since a runtime may fail only now and then."""
        request = ("prepare", self.contender.module, job, self.contender.options)
        try:
            return self.ask(*request)
        except RuntimeError as error:
            print(f"Trying {self.contender.module} again: {error}", file=sys.stderr)
            return self.ask(*request)
