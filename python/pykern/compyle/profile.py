"""Wall-clock times and counts of calls, by name and by depth of nesting. `pykern.profile` has devices' own times."""

from __future__ import annotations

import collections
import contextlib
import csv
import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ._backends import get_backend, wait
from .config import get_config

# fmt: off
__all__ = [
    "ProfileContext", "profile", "profile_ctx", "profile_kernel", "named_profile",
    "get_profile_info", "print_profile", "profile2csv",
]
# fmt: on

#: By level and then by name: the `calls`, and their `time` in seconds.
_Info = Mapping[int, Mapping[str, Mapping[str, float]]]


class _Nesting(threading.local):
    level = 0


def _no_calls() -> dict[str, float]:
    return {"calls": 0, "time": 0.0}


_nesting = _Nesting()
# It has no lambda, so that ranks can pickle it for each other.
_info: dict[int, dict[str, dict[str, float]]] = collections.defaultdict(
    functools.partial(collections.defaultdict, _no_calls)
)


class ProfileContext:
    """Times from now until `stop`."""

    def __init__(self, name: str) -> None:
        self.name, self._level = name, _nesting.level
        _nesting.level += 1
        self._started = time.perf_counter()

    def stop(self) -> None:
        elapsed = time.perf_counter() - self._started
        _nesting.level = self._level
        totals = _info[self._level][self.name]
        totals["calls"] += 1
        totals["time"] += elapsed


@contextlib.contextmanager
def profile_ctx(name: str) -> Iterator[float]:
    """Times a `with` block, and gives it the time of day at its start."""
    context = ProfileContext(name)
    try:
        yield time.time()
    finally:
        context.stop()


def profile(method: Callable[..., Any] | None = None, name: str | None = None) -> Any:
    """Times each call of a function under `name`; or else, for a method, its object's `name`; or else its own."""
    if method is None:
        return functools.partial(profile, name=name)
    own = getattr(method, "__qualname__", type(method).__name__)
    attribute = own.rpartition(".")[2]

    @functools.wraps(method)
    def timed(*args: Any, **keywords: Any) -> Any:
        context = ProfileContext(
            name or (getattr(args[0], "name", own) if args and hasattr(args[0], attribute) else own)
        )
        try:
            return method(*args, **keywords)
        finally:
            context.stop()

    return timed


def profile_kernel(kernel: Callable[..., Any], name: str, backend: str | None = None) -> Callable[..., Any]:
    """If the `profile` setting is on, a form of any launching function that waits for its work and is timed."""
    if not get_config().profile:
        return kernel
    backend = get_backend(backend)

    def waiting(*args: Any, **keywords: Any) -> Any:
        result = kernel(*args, **keywords)
        # Another library's launch has a queue of its own, and gives an event.
        if hasattr(result, "wait"):
            result.wait()
        wait(backend)
        return result

    return profile(waiting, name)


def named_profile(name: str | None, backend: str | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Decorates a function that makes kernels, so that each goes through `profile_kernel`."""

    def decorate(make: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(make)
        def make_timed(*args: Any, **keywords: Any) -> Callable[..., Any]:
            return profile_kernel(make(*args, **keywords), name or make.__name__, backend)

        return make_timed

    return decorate


def get_profile_info() -> dict[int, dict[str, dict[str, float]]]:
    """The totals so far: `get_profile_info()[level][name]` has `calls` and `time`."""
    return _info


def _rows(info: _Info) -> list[tuple[int, str, float, float]]:
    rows = [(level, name, each["calls"], each["time"]) for level in info for name, each in info[level].items()]
    return sorted(rows, key=lambda row: (row[0], -row[3]))


def print_profile() -> None:
    """Prints the two outermost levels, the slowest first."""
    rows = [row for row in _rows(_info) if row[0] < 2]
    if not rows:
        print("Nothing has been profiled.")
        return
    width = max(len(name) for name in ["Function", *(row[1] for row in rows)])
    print(f"Level  {'Function':{width}}  {'N calls':>9}  {'Time':>10}")
    for level, name, calls, seconds in rows:
        print(f"{level:<5}  {name:{width}}  {calls:>9}  {seconds:>10.3g}")
    print(f"Total profiled time: {sum(row[3] for row in rows if row[0] == 0):g} s")


def profile2csv(fname: str | os.PathLike[str], info: Sequence[_Info] | None = None) -> None:
    """Saves this process's totals, or those in `info`, which has one entry for each rank."""
    rows = [(rank, *row) for rank, each in enumerate([_info] if info is None else info) for row in _rows(each)]
    with open(fname, "w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("rank", "level", "function", "calls", "time"), *rows])
