"""Races pykern against its peers: the same inputs, a process for each, interleaved rounds, and answers checked."""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import report
from further_workloads import further_workloads
from processes import Contender, Worker, only_intel, only_pocl
from workloads import Workload, workloads

HERE = Path(__file__).resolve().parent
ROUND_SECONDS = 0.06


def contenders(folder: Path) -> dict[str, Contender]:
    pocl, intel = only_pocl(folder), only_intel(folder)
    return {
        report.OURS: Contender("by_pykern", {"backend": "c"}),
        report.UNCHECKED: Contender("by_pykern", {"backend": "c", "checks": "off"}),
        report.FAST: Contender("by_pykern", {"backend": "c", "fp": "fast"}),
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
