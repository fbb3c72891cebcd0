"""What is in force where an operation is made. It is local to a thread or an asyncio task, and the library reads it."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Literal, Self

from .. import _native
from . import _backends
from ._block import Block

_OUTERMOST = _native.Scope()
scope: ContextVar[_native.Scope] = ContextVar("pykern.scope", default=_OUTERMOST)
_observers: ContextVar[tuple[_native.Observer, ...]] = ContextVar("pykern.observers", default=())
_native.embed(scope, _observers)


def _entered(inner: Callable[[_native.Scope], _native.Scope]) -> Block[None]:
    return Block(scope, lambda: (inner(scope.get()), None))


def name_scope(name: str) -> Block[None]:
    """Puts `name/` before the names of the operations in a `with` block or a decorated function. Scopes nest."""
    if not isinstance(name, str):
        raise TypeError(f"`name_scope` takes a string, but was given {name!r}")
    return _entered(lambda outer: outer.named(name))


def in_sequence(mode: bool | Literal["pass"] = True) -> Block[None]:
    """Orders the operations that a block records, beyond what they read and write.

    `True` forces program order. `False` frees them among themselves, while the block keeps its place in an enclosing
    sequence. `"pass"` leaves it to the enclosing block. The results are always those of program order.
    """
    if not isinstance(mode, bool) and mode != "pass":
        raise ValueError(f'`in_sequence` takes True, False or "pass", but was given {mode!r}')
    return _entered(lambda outer: outer.in_sequence(mode if isinstance(mode, bool) else None))


def io_queue() -> Block[None]:
    """Puts the copies that a block records on a queue of their own, where they overlap with kernels."""
    return _entered(_native.Scope.on_io_queue)


def observe(*added: _native.Observer) -> None:
    """Adds observers to this context, and forgets those that have stopped."""
    _observers.set((*(observer for observer in _observers.get() if observer.is_on), *added))


class Hook:
    """The handle of a hook. `remove()`, calling it, or the end of a `with` block on it, removes the hook."""

    __module__ = "pykern"

    def __init__(self, watcher: _native.Observer) -> None:
        self._observers = [watcher]

    def remove(self) -> None:
        while self._observers:
            self._observers.pop().stop()
        observe()

    __call__ = remove

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()


def on_launch(hook: Callable[[_native.Operation], object]) -> Hook:
    """Calls `hook` with each operation that this thread or task makes, before it runs or is recorded.

    An exception from the hook stops the operation. Replaying a graph makes none.
    """
    if not callable(hook):
        raise TypeError(f"`on_launch` takes a function, but was given {hook!r}")
    observer = _native.Observer(hook)
    if _backends._is_in_task():
        observe(observer)
    else:
        observer.install()
    return Hook(observer)
