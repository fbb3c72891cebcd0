"""Races fifteen NumPy programs, unchanged, in pykern, NumPy, Numba and Pythran.

Each runs in a process of its own, and its answer is compared with NumPy's. Peak memory is how far a call raises the
process's resident size, its result included.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measure import INPUTS

SYSTEMS = ("numpy", "pykern", "numba", "numba-parallel", "pythran")

# What `measure.py` printed, by system. One that failed is left out.
Row = dict[str, dict[str, Any]]


def race(job: str, systems: list[str], scale: int, rounds: int) -> Row:
    print(f"Racing {job}", file=sys.stderr, flush=True)
    row: Row = {}
    for system in systems:
        command = [sys.executable, Path(__file__).with_name("measure.py"), system, job, str(scale), str(rounds)]
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | {"PYKERN_CACHE_DIR": cache}
            ended = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        if ended.returncode:
            print(f"{system} is out of {job}: {ended.stderr.strip().splitlines()[-1:]}", file=sys.stderr)
            continue
        row[system] = json.loads(ended.stdout)
        if not np.allclose(row[system]["summary"], row["numpy"]["summary"], rtol=1e-4):
            print(f"{system} is out of {job}: its answer is wrong", file=sys.stderr)
            del row[system]
    return row


def report(rows: dict[str, Row], systems: list[str]) -> str:
    def cell(row: Row, system: str) -> str:
        return f"{row[system]['seconds'] * 1e3:.3g} / {row[system]['mebibytes']:.1f}" if system in row else "failed"

    lines = [["Program, ms / MiB", *systems, "pykern's first call, s"], ["---"] * (len(systems) + 2)]
    for job, row in rows.items():
        first = f"{row['pykern']['first']:.2f}" if "pykern" in row else ""
        lines.append([job, *(cell(row, system) for system in systems), first])
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    peers = [system for system in systems if system != "pykern"]
    for name, rivals in [*((peer, [peer]) for peer in peers), ("the best peer", peers)]:
        ratios = [
            min(times) / row["pykern"]["seconds"]
            for row in rows.values()
            if "pykern" in row and (times := [row[rival]["seconds"] for rival in rivals if rival in row])
        ]
        if ratios:
            mean = statistics.geometric_mean(ratios)
            text += f"\n{mean:.2f}× {name} over {len(ratios)} programs, and at worst {min(ratios):.2f}×"
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"some of {' '.join(INPUTS)}; the default is all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--scale", type=int, default=1, help="how many times larger the arrays are")
    parser.add_argument("--peers", default=",".join(SYSTEMS[2:]), help="besides NumPy, with commas")
    flags = parser.parse_intermixed_args()
    systems = [*SYSTEMS[:2], *filter(None, flags.peers.split(","))]
    if unknown := set(flags.jobs) - set(INPUTS) | set(systems) - set(SYSTEMS):
        parser.error(f"nothing is called {' or '.join(sorted(unknown))}")
    rows = {job: race(job, systems, flags.scale, flags.rounds) for job in flags.jobs or INPUTS}
    print(report(rows, systems))
    return int(any("pykern" not in row for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
