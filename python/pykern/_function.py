"""CPU functions, which are called once and return a value."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, SupportsIndex, overload

from . import _capture, _native, _source
from ._decorators import Checks, Fp, decorate, found_by_name
from ._language import word


class Captured:
    """A Python function that is compiled as it stands whenever it is used. Kernels can call it as a helper.

    Given another of its kind, it keeps the options that are not set here.
    """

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
        found = _capture.function_of(function)
        if found is None:
            raise TypeError(f"expected a Python function, but was given {function!r}")
        _source.definition_of(found)
        _capture.note_enclosing_types(found)
        for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
            setattr(self, attribute, getattr(found, attribute))
        self.__wrapped__ = found
        self.__pykern_function__: FunctionType = found
        if isinstance(function, Captured):
            fp, checks = fp or function._options[0], checks or function._options[1]
        self._options: tuple[Fp | None, Checks | None, bool] = fp, checks, single
        self._current: tuple[_native.Guards, _native.Function] | None = None

    def _compile(self) -> _native.Function:
        current = self._current
        if current is None or not current[0].hold():
            capture = _capture.Capture(self.__pykern_function__)
            current = self._current = capture.guards, _build(capture.files, capture.name, *self._options)
        return current[1]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name, like a function."""
        found = found_by_name(self)
        if found is self:
            return self.__qualname__
        # The function's name may stand for another decorated form of it.
        source = found if _capture.function_of(found) is self.__pykern_function__ else self.__pykern_function__
        fp, checks, single = self._options
        return functools.partial(type(self), fp=fp, checks=checks, single=single), (source,)

    def __repr__(self) -> str:
        return f"<pykern.{type(self).__name__} {self.__qualname__}>"


@functools.lru_cache(maxsize=256)
def _build(files: _capture.Files, name: str, fp: str | None, checks: str | None, single: bool) -> _native.Function:
    return _native.Function(_native.Module.of_captured(files).with_options(fp=fp, checks=checks, single=single), name)


class Function(Captured):
    """A function that runs once on the CPU, whatever the back end, and returns its value."""

    def __call__(self, /, *args: object, **named: object) -> Any:
        return self._compile().call(args, named)

    def source(self) -> str:
        """The function as self-contained C, in which a `prange` is a plain loop. Each parameter needs a type."""
        return self._compile().source()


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
