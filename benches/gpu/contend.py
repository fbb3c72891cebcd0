"""Times one contender on each job that `prepare.py` saved: `contend.py MODULE COLUMN`."""

import importlib
import sys
from functools import partial

import prepare
import timing


def main(module: str, column: str) -> None:
    contender = importlib.import_module(module)
    for (table, row), job, answers in prepare.saved():
        if getattr(contender, "HAS_TILED_FORMS", True) or not job.local_size:
            timing.record(table, row, column, partial(contender.measure, job), partial(job.agrees, answers=answers))


if __name__ == "__main__":
    main(*sys.argv[1:])
