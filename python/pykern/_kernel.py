"""Kernels, from a function or from text."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple, overload

from . import _capture, _native, _source, _spelling
from ._capture import Files
from ._decorators import Checks, Fp, decorate, found_by_name


class _Options(NamedTuple):
    fp: str | None
    checks: str | None
    single: bool
    elementwise: bool
    types: tuple[tuple[str, str], ...]


class Kernel(_native.Launcher):
    """A function that runs once for each work-item of a launch. Calling it launches it.

    `source` is a function, or the text of a module, in which `name` picks one function of several. Text is parsed,
    never executed. `single` makes every 64-bit float an `f32`. `elementwise` makes the first parameter the work-item's
    index. `types` gives types to parameters that have none, which otherwise take their arguments'. Given another
    kernel, it keeps the options that are not set here.
    """

    __module__ = "pykern"
    __name__: str
    __qualname__: str
    _options: _Options
    _files: Files

    def __init__(
        self,
        source: str | Callable[..., object],
        name: str | None = None,
        *,
        fp: Fp | None = None,
        checks: Checks | None = None,
        single: bool = False,
        elementwise: bool = False,
        types: Mapping[str, object] | None = None,
    ) -> None:
        _native.check_options(fp, checks)
        spelled = tuple((key, _spelling.type_name(kind) or str(kind)) for key, kind in (types or {}).items())
        options = _Options(fp, checks, single, elementwise, spelled)
        if isinstance(source, Kernel):
            options = source._options._replace(**{key: value for key, value in options._asdict().items() if value})
            if source.__pykern_function__ is None:
                self._adopt(source._files, name or source.__name__, options)
                return
        if isinstance(source, str):
            self._adopt((("<string>", source),), name, options)
            return
        function = _capture.function_of(source)
        if function is None:
            raise TypeError(f"a kernel is made from a Python function or from text, not from {source!r}")
        # The file is read now, before it can be edited. Names are looked up at the launch, as Python would.
        _source.definition_of(function)
        _capture.note_enclosing_types(function)
        functools.update_wrapper(
            self, function, assigned=("__module__", "__name__", "__qualname__", "__doc__"), updated=()
        )
        self.__pykern_function__: FunctionType | None = function
        self._options = options
        self._compiled: _native.Compiled | None = None

    def _adopt(self, files: Files, name: str | None, options: _Options) -> None:
        self.__pykern_function__, self._files, self._options = None, files, options
        self._compiled = _build(files, name, options)
        self.__name__ = self.__qualname__ = self._compiled.name

    def _compile(self) -> _native.Compiled:
        """The kernel as its function now stands."""
        compiled = self._compiled
        if compiled is None or not compiled.is_current():
            assert self.__pykern_function__
            capture = _capture.Capture(self.__pykern_function__)
            compiled = _build(capture.files, capture.name, self._options).guarded_by(capture.guards)
            self._files, self._compiled = capture.files, compiled
        return compiled

    def _interpret(self, args: tuple[object, ...], keywords: dict[str, object] | None) -> None:
        from . import _interpreter

        if self.__pykern_function__:
            capture = _capture.Capture(self.__pykern_function__)
            files, name, refused = capture.files, capture.name, capture.refused
        else:
            files, name, refused = self._files, self.__name__, {}
        compiled = _build(_interpreter.without_debugging(files), name, self._options)
        _interpreter.launch(files, name, refused, *_native.outline(compiled, args, keywords))

    def source(self, backend: str | None = None, *, as_launched: bool = False) -> str:
        """The kernel as self-contained C, OpenCL C or CUDA C, by default for the current back end. It needs no device.

        `as_launched` gives what a large launch really compiles, with its checks and vector code.
        """
        return self._compile().source(_language_of(backend), as_launched)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where another process can import it, like a function; otherwise with all that it has captured."""
        if self.__module__ != "__main__" and found_by_name(self) is self:
            return self.__qualname__
        name = self._compile().name
        return _restore, (self._files, name, self._options)

    def __repr__(self) -> str:
        return f"<pykern.Kernel {self.__qualname__}>"


def _language_of(backend: str | None) -> str:
    name = _native.current_backend().name if backend is None else backend
    return "c" if name == "python" else name


@functools.lru_cache(maxsize=256)
def _build(files: Files, name: str | None, options: _Options) -> _native.Compiled:
    return _native.Module.of_captured(files).with_options(**options._asdict()).kernel(name)


def _restore(files: Files, name: str, options: _Options) -> Kernel:
    restored = Kernel.__new__(Kernel)
    restored._adopt(files, name, options)
    return restored


@overload
def kernel(function: Callable[..., object], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Kernel: ...
@overload
def kernel(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., object]], Kernel]: ...
def kernel(
    function: Callable[..., object] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Makes a function a kernel. `fp` is how closely floats follow NumPy's, and `checks` what is checked as it runs."""
    return decorate(Kernel, function, fp, checks)
