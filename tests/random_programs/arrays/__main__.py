import argparse
import sys
import tempfile
from pathlib import Path

from harness import in_process

from . import __doc__ as description
from . import generate, trial


def main():
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("backend", choices=["c", "opencl", "cuda"])
    parser.add_argument("--show", action="store_true", help="print the programs, and run nothing")
    flags = parser.parse_args()
    seeds, failures = range(flags.first_seed, flags.first_seed + flags.count), 0
    if flags.show:
        print(*(f"# seed {seed}\n{generate(seed).source()}" for seed in seeds), sep="\n")
        return 0
    if flags.backend == "cuda":
        in_process.load_stand_in()
    with tempfile.TemporaryDirectory(prefix="pykern-arrays-") as folder:
        for seed in seeds:
            if report := trial(seed, flags.backend, Path(folder)):
                failures += 1
                print(report, end="\n\n", flush=True)
    print(f"seeds {seeds[0]} to {seeds[-1]}: {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
