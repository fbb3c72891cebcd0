"""CPU functions, which are called once and return a value."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Self, SupportsIndex, TypeVar, overload

from .. import _native
from .._capture._heading import Dropped, Files
from .._capture._notes import function_of
from .._capture._snapshot import Snapshot, Subject, snapshot_of, take_subject
from .._capture._source import definition_of
from .._errors import CompileError
from .._language import word
from .._torch import untraced
from ._decorators import Checks, Fp, decorate, found_by_name

_Options = tuple[Fp | None, Checks | None, bool]
_C = TypeVar("_C", bound="Captured")


class Captured:
    """A Python function that is compiled as it stands whenever it is used. Kernels can call it as a helper.

    Given another of its kind, it keeps the options that are not set here.
    """

    # Out of `__dict__`, which `functools.wraps` would fill with another function's.
    __slots__ = ("__dict__", "__pykern_function__", "__weakref__", "_current", "_options")
    __name__: str
    __qualname__: str

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        fp: Fp | None = None,
        checks: Checks | None = None,
        single: bool = False,
    ) -> None:
        _native.check_options(fp, checks)
        subject = take_subject(function)
        if subject is None or (isinstance(subject, Snapshot) and not subject.heading):
            raise TypeError(f"expected a Python function, but was given {function!r}")
        if isinstance(function, Captured):
            fp, checks = fp or function._options[0], checks or function._options[1]
        self._adopt(subject, (fp, checks, single))

    def _adopt(self, subject: Subject, options: _Options) -> None:
        self.__pykern_function__, self._options = subject, options
        #: The last snapshot, what it compiled to, and the forms of it that calls have needed.
        self._current: tuple[Snapshot, _native.Function, dict[Dropped, Self]] | None = None
        if isinstance(subject, Snapshot):
            self.__name__ = self.__qualname__ = subject.name
        else:
            for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
                setattr(self, attribute, getattr(subject, attribute))
            self.__wrapped__ = subject

    def _capture(self) -> tuple[Snapshot, _native.Function, dict[Dropped, Self]]:
        current = self._current
        if current is None or not current[0].guards.hold():
            snapshot = snapshot_of(self.__pykern_function__)
            current = self._current = snapshot, _build(snapshot.files, snapshot.name, *self._options), {}
        return current

    def _compile(self) -> _native.Function:
        return self._capture()[1]

    def _bind(
        self, args: Sequence[Any], named: dict[str, Any], first: int = 0
    ) -> tuple[Self, _native.Function, Sequence[Any], dict[str, Any]]:
        """The form of it for a call that gives the parameters from `first` on, that compiled, and the call for that."""
        snapshot, compiled, _ = self._capture()
        if snapshot.binder is None:
            return self, compiled, args, named
        dropped, args, named = snapshot.binder.bind(f"`{self.__name__}`", args, named, first)
        form = self._form(dropped)
        return form, form._compile(), args, named

    def _form(self, dropped: Dropped) -> Self:
        snapshot, _, forms = self._capture()
        if dropped not in forms:
            forms[dropped] = _of_subject(type(self), snapshot.without(dropped), self._options)
        return forms[dropped]

    def _compile_for(self, named: Mapping[str, Any]) -> _native.Function:
        """Its form for a call that names each argument whose parameter has a default."""
        if binder := self._capture()[0].binder:
            return self._form(binder.left_out(named))._compile()
        return self._compile()

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where another process can import it, like a function; otherwise with all that it has captured."""
        subject, found = self.__pykern_function__, found_by_name(self)
        # The name may stand for the plain function, or for another decorated form of it.
        if isinstance(subject, Snapshot) or function_of(found) is not subject:
            return _of_subject, (type(self), snapshot_of(subject), self._options)
        if self.__module__ == "__main__":
            lines = definition_of(subject).lines
            return _from_main, (self.__qualname__, lines, type(self), snapshot_of(subject), self._options)
        return self.__qualname__ if found is self else (_like, (type(self), found, self._options))

    def __repr__(self) -> str:
        return f"<pykern.{type(self).__name__} {self.__qualname__}>"


def _of_subject(kind: type[_C], subject: Subject, options: _Options) -> _C:
    made = kind.__new__(kind)
    made._adopt(subject, options)
    return made


def _like(kind: type[_C], found: Any, options: _Options) -> _C:
    if type(found) is kind and found._options == options:
        return found
    return _of_subject(kind, function_of(found) or found, options)


def _from_main(name: str, lines: list[str], kind: type[_C], snapshot: Snapshot, options: _Options) -> _C:
    """`multiprocessing`'s workers have the program's `__main__`, with globals of their own. joblib's do not."""
    found = found_by_name(SimpleNamespace(__module__="__main__", __qualname__=name))
    with contextlib.suppress(CompileError):
        if (function := function_of(found)) and definition_of(function).lines == lines:
            return _like(kind, found, options)
    return _of_subject(kind, snapshot, options)


@functools.lru_cache(maxsize=256)
def _build(files: Files, name: str, fp: str | None, checks: str | None, single: bool) -> _native.Function:
    return _native.Function(_native.Module.of_captured(files).with_options(fp=fp, checks=checks, single=single), name)


class Function(Captured):
    """A function that runs once on the CPU, whatever the back end, and returns its value."""

    @untraced
    def __call__(self, /, *args: object, **named: object) -> Any:
        _, compiled, given, named = self._bind(args, named)
        return compiled.call(tuple(given), named)

    @untraced
    def explain(self, /, *args: object, **named: object) -> str:
        """Says of each `prange` whether it runs in parallel or why not, and which checks and form its kernel gets.

        It makes the call to learn the sizes of the loops, and then gives the arrays their contents back.
        """
        _, compiled, given, named = self._bind(args, named)
        return compiled.explain(tuple(given), named)

    def source(self) -> str:
        """The function as self-contained C, in which a `prange` is a plain loop. Each parameter needs a type."""
        return self._compile_for({}).source()


@overload
def function(function: Callable[..., Any], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Function: ...
@overload
def function(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    function: Callable[..., Any] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Compiles a function to be called once on the CPU. It may return a value, loop over a `prange`, and recurse."""
    return decorate(Function, function, fp, checks)


@word
def prange(*bounds: SupportsIndex, **options: object) -> range:
    """A `range` whose turns a CPU function shares among threads and vector lanes. Cython's options are ignored."""
    return range(*bounds)
