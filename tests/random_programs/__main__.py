import argparse
import itertools
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import configurations
from harness.convention import NotAllowed

from . import __doc__ as description
from . import wild
from .programs import generate, is_for_barriers
from .trial import trial
from .values import wild as wild_values


def parse_arguments():
    parser = argparse.ArgumentParser(
        "random_programs", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0, help="the first program's seed; the rest count up from it")
    parser.add_argument("--count", type=int, default=100)
    names = ", ".join(configurations.CONFIGURATIONS)
    parser.add_argument("--configurations", type=configurations.parse, default=["c"], help=f"with commas: {names}")
    parser.add_argument("--rotate", action="store_true", help="run each program on one configuration, in turn")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--shrink-seconds", type=float, default=60, help="for each failure")
    parser.add_argument("--max-failures", type=int, default=5, help="stop after this many")
    parser.add_argument("--show", action="store_true", help="print the programs, and run nothing")
    parser.add_argument("--barriers", action="store_true", help="only the seeds that pass values across barriers")
    parser.add_argument("--wild", action="store_true", help=wild.__doc__)
    parser.add_argument("--values", action="store_true", help=f"for --wild: {wild_values.__doc__}")
    parser.add_argument("--checks", default="bounds", help="for --wild")
    return parser.parse_args()


def run_wild(flags, write, seeds, folder):
    def work(run):
        try:
            return wild.ending(*run, folder, ["--checks", flags.checks], write)
        except NotAllowed:
            return "left out"
        except AssertionError as failure:
            print(failure, flush=True)
            return "failed"

    with ThreadPoolExecutor(flags.jobs) as pool:
        endings = Counter(pool.map(work, [(seed, name) for seed in seeds for name in flags.configurations]))
    print(f"seeds {seeds[0]} to {seeds[-1]}:", ", ".join(f"{count} {name}" for name, count in endings.items()))
    if not endings["failed"]:
        shutil.rmtree(folder)
    return 1 if endings["failed"] else 0


def main():
    flags = parse_arguments()
    seeds = range(flags.seed, flags.seed + flags.count)
    if flags.barriers:
        seeds = list(itertools.islice(filter(is_for_barriers, itertools.count(flags.seed)), flags.count))
    write = generate if not flags.wild else wild_values.generate if flags.values else wild.generate
    if flags.show:
        print(*(f"# seed {seed}\n{write(seed).source()}" for seed in seeds), sep="\n")
        return 0
    folder = Path(tempfile.mkdtemp(prefix="pykern-random-"))
    if flags.wild:
        return run_wild(flags, write, seeds, folder)
    start, tried, failed, left_out = time.monotonic(), [], [], []

    def work(seed):
        if len(failed) >= flags.max_failures:
            return
        names = flags.configurations
        try:
            reports = trial(seed, [names[seed % len(names)]] if flags.rotate else names, folder, flags.shrink_seconds)
        except NotAllowed:
            left_out.append(seed)
            return
        tried.append(seed)
        if reports:
            failed.append(seed)
            print("\n\n".join(reports) + "\n", flush=True)
        if len(tried) % 250 == 0:
            print(f"{len(tried)} tried", file=sys.stderr)

    with ThreadPoolExecutor(flags.jobs) as pool:
        list(pool.map(work, seeds))
    print(f"{len(tried) - len(failed)} of {len(tried)} programs agree with CPython ({time.monotonic() - start:.0f} s)")
    if left_out:
        print(
            "seeds left out, for a constant that does not fit or a launch that plain source rules out:",
            *sorted(left_out),
        )
    if failed:
        print("failing seeds:", *sorted(failed))
    else:
        shutil.rmtree(folder)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
