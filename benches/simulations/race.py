"""Races the simulations of `python/examples`, with pykern's defaults, against the same in Taichi, Warp and Numba.

Every answer is compared with ours before it is timed. Each contender takes the same steps, so all are timed on the
same states. `scalars` is pykern without its vectors and records.
"""

import argparse
import ast
import contextlib
import math
import os
import sys
import tokenize
from pathlib import Path

import numpy as np

from processes import Contender, Worker
from programs import JOBS

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "python" / "examples"
OURS, PEERS = "pykern", ("taichi", "warp", "numba", "numba-fast")
# The last gives other answers than NumPy would, so it is shown but not counted.
SYSTEMS = (OURS, *PEERS, "scalars", "pykern-fast")
# A worker makes one run when it is asked for less time than that takes.
ONE_RUN = 1e-9

# Milliseconds for a step by system, or None where it failed.
Row = dict[str, float | None]


def contender(system: str, shrink: int) -> Contender:
    name, _, fast = system.partition("-")
    options = {"package": "" if name == OURS else f"in_{name}", "shrink": shrink}
    path = os.pathsep.join([str(HERE), str(EXAMPLES), os.environ.get("PYTHONPATH", "")])
    # OpenBLAS's idle threads would spin beside the contender's.
    variables = {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", "TI_LOG_LEVEL": "error"}
    variables["SIMULATIONS_NUMBA"] = "fastmath" if fast else "plain"
    return Contender("programs", options | ({"fp": "fast"} if system == "pykern-fast" else {}), variables)


def race(job: str, systems: list[str], rounds: int, shrink: int) -> Row:
    """Each system's best round, since other processes can only slow one."""
    print(f"Racing {job}", file=sys.stderr, flush=True)
    systems = [name for name in systems if name != "scalars" or (HERE / "in_scalars" / f"{job}.py").exists()]
    workers = {name: Worker(contender(name, shrink)) for name in {OURS, *systems}}
    times: dict[str, float] = {}
    with contextlib.ExitStack() as stack:
        for worker in workers.values():
            stack.callback(worker.end)
        (answer,) = workers[OURS].prepare(job)
        for name in systems:
            try:
                (result,) = (answer,) if name == OURS else workers[name].prepare(job)
                error = math.sqrt(np.square(result - answer).sum() / np.square(answer).sum())
                if not error <= JOBS[job].tolerance:
                    raise RuntimeError(f"its answer is wrong, with a relative error of {error:.2g}")
                print(f"{name} agrees to {error:.1g}", file=sys.stderr)
                times[name] = math.inf
            except RuntimeError as why:
                print(f"{name} is out of {job}: {why}", file=sys.stderr)
        for _ in range(rounds):
            for name in times:
                times[name] = min(times[name], 1e3 * workers[name].ask("time", ONE_RUN)[0] / JOBS[job].steps)
    return {name: times.get(name) for name in systems}


def length(path: Path) -> tuple[int, int]:
    """Its lines and tokens of code, without comments or docstrings."""
    statements = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Expr)]
    docstrings = {node.lineno for node in statements if isinstance(node.value, ast.Constant)}
    with path.open() as file:
        tokens = [token for token in tokenize.generate_tokens(file.readline) if token.string.strip()]
    lines = [token.start[0] for token in tokens if token.type != tokenize.COMMENT and token.start[0] not in docstrings]
    return len(set(lines)), len(lines)


def table(heading: list[str], body: list[list[str]]) -> str:
    rows = [heading, ["---"] * len(heading), *body]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def speeds(times: dict[str, Row], systems: list[str]) -> str:
    def cell(row: Row, name: str) -> str:
        return f"{row[name]:.3g}" if row.get(name) else "failed" if name in row else ""

    def ratio(row: Row, names: tuple[str, ...]) -> str:
        ours, theirs = row.get(OURS), [taken for name in names if (taken := row.get(name))]
        return f"{min(theirs) / ours:.2f}×" if ours and theirs else ""

    rivals = {"Against Taichi": ("taichi",), "Against the best peer": PEERS, "Against scalars": ("scalars",)}
    return table(
        ["Step, ms", *systems, *rivals],
        [
            [job, *(cell(row, name) for name in systems), *(ratio(row, names) for names in rivals.values())]
            for job, row in times.items()
        ],
    )


def lengths(jobs: list[str]) -> str:
    rows = []
    for job in jobs:
        ours, theirs = length(EXAMPLES / f"{job}.py"), length(HERE / "in_taichi" / f"{job}.py")
        rows.append([job, *map(str, (ours[0], theirs[0], ours[1], theirs[1]))])
    return table(["Program", "Lines in pykern", "Lines in Taichi", "Tokens in pykern", "Tokens in Taichi"], rows)


def system_list(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(SYSTEMS):
        raise argparse.ArgumentTypeError(f"no system is called {' or '.join(sorted(unknown))}")
    return [name for name in SYSTEMS if name in text.split(",")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"some of {' '.join(JOBS)}; the default is all")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--systems", type=system_list, default=SYSTEMS, help=f"some of {','.join(SYSTEMS)}")
    parser.add_argument("--small", action="store_true", help="halves each side, to see that the answers agree")
    flags = parser.parse_intermixed_args()
    if flags.rounds < 1:
        parser.error("there must be a round")
    if unknown := set(flags.jobs) - set(JOBS):
        parser.error(f"no job is called {' or '.join(sorted(unknown))}")
    jobs = flags.jobs or list(JOBS)
    times = {job: race(job, flags.systems, flags.rounds, 2 if flags.small else 1) for job in jobs}
    print(speeds(times, flags.systems), lengths(jobs), sep="\n\n")
    return int(any(None in row.values() for row in times.values()))


if __name__ == "__main__":
    sys.exit(main())
