"""Races pykern against its peers: the same inputs, a process for each, interleaved rounds, and answers checked."""

import argparse
import contextlib
import json
import os
import pickle
import select
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import report
from further_workloads import further_workloads
from workloads import Workload, workloads

HERE = Path(__file__).resolve().parent
ROUND_SECONDS = 0.06
PATIENCE_SECONDS = 60
# Idle threads spin for a while, and would take time from the next contender.
SETTLE_SECONDS = 0.03


@dataclass(frozen=True)
class Contender:
    module: str
    options: dict[str, Any] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


def contenders(folder: Path) -> dict[str, Contender]:
    def only(name: str, library: str) -> dict[str, str]:
        """The variables that leave a process one OpenCL platform, and no binaries from an earlier run."""
        (folder / name).mkdir()
        (folder / name / "platform.icd").write_text(library)
        caches = {"POCL_CACHE_DIR": str(folder / "cache"), "PYOPENCL_NO_CACHE": "1"}
        return {"OCL_ICD_VENDORS": str(folder / name)} | caches

    libraries = Path(sys.prefix, "lib")
    pocl = only("pocl", Path("/etc/OpenCL/vendors/pocl.icd").read_text())
    intel = only("intel", str(libraries / "libintelocl.so")) | {"LD_LIBRARY_PATH": str(libraries)}
    return {
        report.OURS: Contender("by_pykern", {"backend": "c"}),
        report.UNCHECKED: Contender("by_pykern", {"backend": "c", "checks": "off"}),
        "pykern on PoCL": Contender("by_pykern", {"backend": "opencl"}, pocl),
        "pykern on Intel OpenCL": Contender("by_pykern", {"backend": "opencl"}, intel),
        "Numba": Contender("by_numba", {"fastmath": False}),
        "Numba, fastmath": Contender("by_numba", {"fastmath": True}),
        "Taichi": Contender("by_taichi"),
        "Warp": Contender("by_warp"),
        "compyle": Contender("by_compyle", variables={"CFLAGS": "-O3 -march=native"}),
        "PoCL": Contender("by_opencl", variables=pocl),
        "Intel OpenCL": Contender("by_opencl", variables=intel),
        "ISPC": Contender("by_ispc"),
    }


class Worker:
    """A contender's process. One that crashes or hangs is replaced at the next request."""

    def __init__(self, contender: Contender) -> None:
        self.contender = contender
        self.process: subprocess.Popen[bytes] | None = None

    def ask(self, *request: object) -> Any:
        if self.process is None:
            pipe, variables = subprocess.PIPE, os.environ | self.contender.variables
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

    def prepare(self, job: Workload) -> Any:
        """The job's results. It gets a second try, since a runtime may fail only now and then."""
        request = ("prepare", self.contender.module, job, self.contender.options)
        try:
            return self.ask(*request)
        except RuntimeError as error:
            print(f"Trying {self.contender.module} again: {error}", file=sys.stderr)
            return self.ask(*request)


def race(job: Workload, workers: dict[str, Worker], rounds: int) -> dict[str, float]:
    """The median milliseconds of each contender that gives the right answer."""
    print(f"Racing {job.kernel}", file=sys.stderr, flush=True)
    answers = job.answers()
    times: dict[str, list[float]] = {}
    for name, worker in workers.items():
        try:
            if not job.agrees(worker.prepare(job), answers):
                raise RuntimeError("its answer is wrong")
            times[name] = []
        except RuntimeError as error:
            print(f"{name} is out of {job.kernel}: {error}", file=sys.stderr)
    for _ in range(rounds):
        for name in list(times):
            try:
                times[name].append(statistics.median(workers[name].ask("time", ROUND_SECONDS)))
            except RuntimeError as error:
                print(f"{name} is out of {job.kernel}: {error}", file=sys.stderr)
                del times[name]
    return {name: statistics.median(taken) * 1e3 for name, taken in times.items()}


def limits(folder: Path) -> str:
    flags = ["-O3", "-march=native", "-mprefer-vector-width=512", "-fopenmp"]
    subprocess.run(["gcc", *flags, HERE / "limits.c", "-o", folder / "limits"], check=True)
    reading, triad, peak = subprocess.check_output(folder / "limits", text=True).split()
    return f"Memory: {reading} GB/s reading, {triad} GB/s in a triad. Multiply-adds: {peak} GFLOP/s in `f32`."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="the default is all")
    parser.add_argument("--only", action="append", metavar="CONTENDER", help="may be repeated")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--out", type=Path, help="a folder for times.json and chart.svg")
    flags = parser.parse_args()
    if flags.out:
        flags.out.mkdir(parents=True, exist_ok=True)
    # It would add platforms, and PyOpenCL's loader corrupts its heap if it is set but empty.
    os.environ.pop("OCL_ICD_FILENAMES", None)
    jobs = {name: job for name, job in (workloads() | further_workloads()).items() if name == job.kernel}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        everyone = contenders(Path(folder))
        if unknown := {*flags.jobs, *(flags.only or [])} - {*jobs, *everyone}:
            parser.error(f"nothing is called {' or '.join(unknown)}")
        workers = {name: Worker(everyone[name]) for name in flags.only or everyone}
        for worker in workers.values():
            stack.callback(worker.end)
        times = {name: race(jobs[name], workers, flags.rounds) for name in flags.jobs or jobs}
        print(report.table(times), *report.summary(times), limits(Path(folder)), sep="\n\n")
    if flags.out:
        (flags.out / "times.json").write_text(json.dumps(times, indent=1))
        report.draw(times, flags.out / "chart.svg")
    return int(any(len(row) < len(workers) for row in times.values()))


if __name__ == "__main__":
    sys.exit(main())
