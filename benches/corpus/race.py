"""Races pykern, with its defaults, against Numba and Intel's OpenCL on the same text of ordinary kernels.

The jobs are those of every package in this folder: `words.py` says how to write one. Intel's compiler gets pykern's
unchecked OpenCL. Every answer is compared with plain Numba's before it is timed.
"""

import argparse
import contextlib
import hashlib
import importlib
import inspect
import json
import math
import os
import pkgutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from processes import Contender, Worker, only_intel
from words import JOBS, Job

HERE = Path(__file__).resolve().parent
ROUND_SECONDS = 0.06
REFERENCE, OURS = "numba", "pykern"
PEERS = (REFERENCE, "numba-fast", "intel")
# The last gives other answers than NumPy would, so it is shown but not counted.
SYSTEMS = (*PEERS, OURS, "pykern-fast")

# Milliseconds by system, or None where it failed.
Row = dict[str, float | None]


def find_jobs() -> dict[str, Job]:
    for package in pkgutil.iter_modules([str(HERE)]):
        if package.ispkg:
            for module in pkgutil.iter_modules([str(HERE / package.name)]):
                importlib.import_module(f"{package.name}.{module.name}")
    return JOBS


def labels(key: str, job: Job) -> set[str]:
    """The names that select a job."""
    return {key, job.name, job.kind, job.package, f"{job.package}.{job.kind}"}


def version(key: str) -> str:
    """Names a job's kept answer and times, so that an edit to its module puts them out of use."""
    source = Path(inspect.getfile(JOBS[key].body)).read_bytes()
    return f"{key}-{hashlib.sha256(source).hexdigest()[:8]}"


def contenders(folder: Path) -> dict[str, Contender]:
    # OpenBLAS's idle threads would spin beside the contender's.
    common = {"PYTHONPATH": os.pathsep.join(map(str, [HERE, HERE.parent])), "OPENBLAS_NUM_THREADS": "1"}

    def system(variables: dict[str, str], **options: str) -> Contender:
        return Contender("launch", {"folder": str(folder)} | options, common | variables)

    return {
        REFERENCE: system({"CORPUS_NUMBA": "plain"}),
        "numba-fast": system({"CORPUS_NUMBA": "fastmath"}),
        "intel": system(only_intel(folder), backend="opencl", checks="off"),
        OURS: system({}),
        "pykern-fast": system({}, fp="fast"),
    }


def race(key: str, workers: dict[str, Worker], systems: list[str], rounds: int, answers: Path) -> Row:
    """Each system's median in its best round, since other processes can only slow a round."""
    print(f"Racing {key}", file=sys.stderr, flush=True)
    kept = answers / f"{version(key)}.npy"
    results = {}
    if not kept.exists():
        results[REFERENCE] = workers[REFERENCE].prepare(key)
        np.save(kept, results[REFERENCE][0])
    answer, (_, _, tolerance) = np.load(kept).astype(float), JOBS[key].make()

    def length(vector: np.ndarray) -> float:
        """Not `np.linalg.norm`, which would leave OpenBLAS's threads spinning."""
        return math.sqrt(np.square(vector).sum())

    times: dict[str, float] = {}
    for name in systems:
        try:
            (result,) = results.get(name) or workers[name].prepare(key)
            if not (error := length(result - answer) / length(answer)) <= tolerance:
                raise RuntimeError(f"its answer is wrong, with a relative error of {error:.2g}")
            times[name] = math.inf
        except RuntimeError as why:
            print(f"{name} is out of {key}: {why}", file=sys.stderr)
    for _ in range(rounds):
        for name in list(times):
            try:
                times[name] = min(times[name], 1e3 * statistics.median(workers[name].ask("time", ROUND_SECONDS)))
            except RuntimeError as why:
                print(f"{name} is out of {key}: {why}", file=sys.stderr)
                del times[name]
    return {name: times.get(name) for name in systems}


def against_best(times: dict[str, Row]) -> dict[str, float]:
    """Our speed as a multiple of the best peer's, for each job that has both."""
    ratios = {}
    for key, row in times.items():
        if (ours := row.get(OURS)) and (peers := [taken for name in PEERS if (taken := row.get(name))]):
            ratios[key] = min(peers) / ours
    return ratios


def table(times: dict[str, Row]) -> str:
    names = [name for name in SYSTEMS if any(name in row for row in times.values())]
    ratios = against_best(times)
    rows = [["Job, ms", *names, "Against the best peer"], ["---"] * (len(names) + 2)]
    for key, row in times.items():
        cells = {name: f"{taken:.3g}" if taken else "failed" for name, taken in row.items()}
        rows.append([key, *(cells.get(name, "") for name in names), f"{ratios[key]:.2f}×" if key in ratios else ""])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def summary(times: dict[str, Row]) -> list[str]:
    """The geometric mean and the worst job, of each package and of the whole."""
    ratios = against_best(times)
    groups: dict[str, list[str]] = {}
    for key in times:
        groups.setdefault(f"`{JOBS[key].package}`", []).append(key)
    lines = []
    for title, keys in (groups | {"In all": list(times)}).items():
        if counted := [key for key in keys if key in ratios]:
            mean, worst = (
                statistics.geometric_mean(ratios[key] for key in counted),
                min(counted, key=ratios.__getitem__),
            )
            lines.append(
                f"{title}: {mean:.2f}× the best peer of each job, over {len(counted)} of {len(keys)} jobs. "
                f"The worst is {worst}, at {ratios[worst]:.2f}×."
            )
    return lines


def system_list(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(SYSTEMS):
        raise argparse.ArgumentTypeError(f"no system is called {' or '.join(sorted(unknown))}")
    return [name for name in SYSTEMS if name in text.split(",")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="jobs, kinds or packages; the default is all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--systems", type=system_list, default=SYSTEMS, help=f"some of {','.join(SYSTEMS)}")
    parser.add_argument("--times", type=Path, metavar="FILE", help="keeps times as JSON, for systems that are not run")
    parser.add_argument("--answers", type=Path, metavar="FOLDER", help="keeps Numba's answers for later races")
    flags = parser.parse_intermixed_args()
    if flags.rounds < 1:
        parser.error("there must be a round")
    known = {key: labels(key, job) for key, job in find_jobs().items()}
    if unknown := set(flags.names).difference(*known.values()):
        parser.error(f"nothing is called {' or '.join(sorted(unknown))}")
    chosen = [key for key in known if not flags.names or known[key].intersection(flags.names)]
    kept: dict[str, Row] = json.loads(flags.times.read_text()) if flags.times and flags.times.exists() else {}
    times: dict[str, Row] = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        answers = flags.answers or Path(folder)
        answers.mkdir(parents=True, exist_ok=True)
        workers = {name: Worker(contender) for name, contender in contenders(Path(folder)).items()}
        for worker in workers.values():
            stack.callback(worker.end)
        for key in chosen:
            times[key] = kept.setdefault(version(key), {})
            times[key] |= race(key, workers, flags.systems, flags.rounds, answers)
            if flags.times:
                flags.times.write_text(json.dumps(kept, indent=1))
    print(table(times), *summary(times), sep="\n\n")
    return int(any(row[name] is None for row in times.values() for name in flags.systems))


if __name__ == "__main__":
    sys.exit(main())
