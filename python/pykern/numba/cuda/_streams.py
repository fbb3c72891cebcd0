"""Streams and events. A device has one queue, in which the work of all streams runs in the order that it was given."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from ..._arrays._streams import use_stream
from ._devices import synchronize


class Stream:
    def __init__(self, handle: int | None = None) -> None:
        #: Another library's, with which work on CUDA memory is ordered.
        self.handle = handle

    def synchronize(self) -> None:
        synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self
        synchronize()

    def add_callback(self, callback: Callable[[Stream, int, object], object], arg: object = None) -> None:
        """Waits for the queued work, and then calls it."""
        synchronize()
        callback(self, 0, arg)

    async def async_done(self) -> Stream:
        synchronize()
        return self


def ordered_with(stream: object) -> AbstractContextManager[object]:
    handle = stream.handle if isinstance(stream, Stream) else None
    return contextlib.nullcontext() if handle is None else use_stream(handle)


def stream() -> Stream:
    return Stream()


default_stream = legacy_default_stream = per_thread_default_stream = stream


def external_stream(ptr: int) -> Stream:
    return Stream(ptr)


class Event:
    """Recording one waits for the queued work, so it has always happened."""

    def __init__(self) -> None:
        self._time: float | None = None

    def record(self, stream: object = 0) -> None:
        synchronize()
        self._time = time.perf_counter()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: object = 0) -> None:
        pass

    def elapsed_time(self, evtend: Event) -> float:
        """In milliseconds."""
        if self._time is None or evtend._time is None:
            raise ValueError("both events must have been recorded")
        return 1000 * (evtend._time - self._time)


def event(timing: bool = True) -> Event:
    return Event()


event_elapsed_time = Event.elapsed_time
