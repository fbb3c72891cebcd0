"""How everything is timed, checked and recorded. `time_kernel.rs` times in the same way."""

import importlib
import importlib.util
import statistics
import time
import traceback
from collections.abc import Callable
from types import ModuleType
from typing import TypeVar

import numpy as np

import libcuda
import records
from records import Record

ROUNDS = 9
ROUND_SECONDS = 0.02
# A launch that takes this long is timed only once.
SLOW_SECONDS = 0.5

T = TypeVar("T")
Call = Callable[[], object]
# The seconds of one launch, and the outputs.
Measurement = tuple[float, list[np.ndarray]]


class Skipped(Exception):
    """Says why something cannot be measured."""


def library(name: str) -> ModuleType:
    """One that needs a GPU."""
    if libcuda.is_stand_in():
        raise Skipped(f"{name} cannot run on the stand-in")
    if not importlib.util.find_spec(name):
        raise Skipped(f"there is no {name}")
    return importlib.import_module(name)


def seconds_per_launch(launch: Call, wait: Call) -> float:
    """The median over rounds of queued launches, each round ending in one wait. Finding a round's length warms up."""

    def round_of(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            launch()
        wait()
        return time.perf_counter() - start

    count = 1
    while (seconds := round_of(count)) < ROUND_SECONDS:
        count *= 2
    return seconds / count if seconds > SLOW_SECONDS else statistics.median(map(round_of, [count] * ROUNDS)) / count


def measured(launch: Call, wait: Call, read: Callable[[], T]) -> tuple[float, T]:
    """A job may add to its outputs, so they are read after its first launch, which also compiles it."""
    launch()
    wait()
    results = read()
    return seconds_per_launch(launch, wait), results


def record(
    table: str, row: str, column: str, measure: Callable[[], tuple[float, T]], is_right: Callable[[T], object]
) -> None:
    """A time counts only if its answer is right."""
    try:
        seconds, results = measure()
        if is_right(results):
            found = Record(row, "passed", "", table, column, seconds)
        else:
            found = Record(row, "failed", "the answer is wrong", table, column)
    except Skipped as reason:
        found = Record(row, "skipped", str(reason), table, column)
    except Exception:
        found = Record(row, "failed", traceback.format_exc(), table, column)
    print(found)
    records.write(found)
