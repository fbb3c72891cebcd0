"""Naming back ends, and choosing the current one."""

from __future__ import annotations

import os
import sys
import threading
from types import FrameType

from .. import _native
from ._block import Block

# As with any Python code, a signal's handler stops only the main thread's.
_native.stop_on_interrupt(threading.main_thread().ident or 0)
os.register_at_fork(after_in_child=lambda: _native.stop_on_interrupt(threading.get_ident()))
# A forked child has none of its parent's queues to wait for.
os.register_at_fork(after_in_child=_native.forget_backends_in_use)


class Device(str):
    """A back end with its device. It is its own shortest name, such as `"c"` or `"opencl:1"`."""

    __module__ = "pykern"

    #: What its maker calls it.
    description: str
    is_gpu: bool
    #: Its multiprocessors, or on the CPU its threads.
    compute_units: int
    max_group_size: int
    max_local_bytes: int
    #: None where it uses the host's.
    memory_bytes: int | None


def describe(backend: _native.Backend) -> Device:
    device = Device(backend.name)
    vars(device).update({fact: getattr(backend, fact) for fact in Device.__annotations__})
    return device


def resolve(name: str | None) -> _native.Backend:
    """The back end of this name, or else the current one."""
    return _native.current_backend() if name is None else _open(name)


def _open(name: str) -> _native.Backend:
    if not isinstance(name, str):
        raise TypeError(f'a back end is named by a string such as "opencl", not by {name!r}')
    return _native.Backend(name)


def devices() -> list[Device]:
    """Every device that was found."""
    return [describe(backend) for backend in _native.all_backends()]


def get_backend() -> Device:
    """Where a launch on host arrays runs, and where new arrays go."""
    return describe(_native.current_backend())


def set_backend(name: str) -> None:
    """Sets the back end of this thread, asyncio task or `use_backend` block.

    It is `c`, `opencl` or `cuda`, with an optional device as in `opencl:1`; `cpu` or `gpu`, for the best of that kind;
    or `python`, the interpreter.
    """
    backend = _open(name)
    if _native.chosen_backend.get(None) is not None or _is_in_task():
        _native.chosen_backend.set(backend)
    else:
        backend.choose_for_thread()


def use_backend(name: str) -> Block[Device]:
    """Sets the back end within a `with` block or a decorated function."""

    def enter() -> tuple[_native.Backend, Device]:
        backend = _open(name)
        return backend, describe(backend)

    return Block(_native.chosen_backend, enter)


def _is_in_task() -> bool:
    """A notebook runs each cell in a task that ends with it, so a module's own code within a task does not count."""
    asyncio = sys.modules.get("asyncio")
    task = asyncio.current_task() if asyncio and asyncio._get_running_loop() else None
    if task is None:
        return False
    outermost = getattr(task.get_coro(), "cr_frame", None)
    frame: FrameType | None = sys._getframe()
    while frame and frame is not outermost:
        if frame.f_code.co_name == "<module>":
            return False
        frame = frame.f_back
    return True


def synchronize(backend: str | None = None) -> None:
    """Waits for the queued work of every device, or of one, and raises the first fault among this thread's launches."""
    for each in _native.backends_in_use() if backend is None else [_open(backend)]:
        each.synchronize()
