import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import configurations

from . import __doc__ as description
from . import generate, trial


def main():
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("configurations", type=configurations.parse, help="with commas; they take turns")
    parser.add_argument("--shrink-seconds", type=float, default=60, help="for each failure")
    parser.add_argument("--show", action="store_true", help="print the programs, and run nothing")
    flags = parser.parse_args()
    seeds = range(flags.first_seed, flags.first_seed + flags.count)
    if flags.show:
        print(*(f"# seed {seed}\n{generate(seed).source()}" for seed in seeds), sep="\n")
        return 0
    folder, endings = Path(tempfile.mkdtemp(prefix="pykern-values-")), Counter()
    for seed in seeds:
        configuration = flags.configurations[seed % len(flags.configurations)]
        ending, report = trial(seed, configuration, folder, flags.shrink_seconds)
        endings[ending] += 1
        if report:
            print(report, end="\n\n", flush=True)
        if seed == seeds[-1] or endings.total() % 100 == 0:
            print(f"seeds {seeds[0]} to {seed}:", ", ".join(f"{n} {name}" for name, n in endings.items()), flush=True)
    if not endings["failed"]:
        shutil.rmtree(folder)
    return 1 if endings["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
