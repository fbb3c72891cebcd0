"""Kernels, from a function or from text."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, overload

from .. import _native
from .._capture import _spelling
from .._capture._heading import Dropped, Files, Heading
from .._capture._snapshot import Snapshot, Subject, snapshot_of, take_subject
from .._torch import untraced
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
    # Out of `__dict__`, which `functools.wraps` would fill with another kernel's.
    __slots__ = ("__dict__", "__pykern_function__", "__weakref__", "_compiled", "_current", "_options")
    __name__: str
    __qualname__: str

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
        if isinstance(source, str):
            files = (("<string>", source),)
            subject: Subject | None = Snapshot(files, _build(files, name, options).name)
        else:
            subject = take_subject(source)
        if subject is None:
            raise TypeError(f"a kernel is made from a Python function or from text, not from {source!r}")
        if isinstance(subject, Snapshot) and not subject.heading:
            subject = Snapshot(subject.files, _build(subject.files, name or subject.name, options).name)
        self._adopt(subject, options)

    def _adopt(self, subject: Subject, options: _Options) -> None:
        self.__pykern_function__, self._options = subject, options
        #: What a launch runs with no Python code, while it is current.
        self._compiled: _native.Compiled | None = None
        #: The last snapshot, and the forms of it that calls have needed.
        self._current: tuple[Snapshot, dict[Dropped, Kernel]] | None = None
        if isinstance(subject, Snapshot):
            self.__name__ = self.__qualname__ = subject.name
        else:
            copied = "__module__", "__name__", "__qualname__", "__doc__"
            functools.update_wrapper(self, subject, assigned=copied, updated=())

    def _capture(self) -> tuple[Snapshot, dict[Dropped, Kernel]]:
        current = self._current
        if current is None or not current[0].guards.hold():
            current = self._current = snapshot_of(self.__pykern_function__), {}
        return current

    def _compile(self) -> _native.Compiled:
        """The kernel as its function now stands."""
        compiled = self._compiled
        if compiled is None or not compiled.is_current():
            snapshot = self._capture()[0]
            compiled = _build(snapshot.files, snapshot.name, self._options).guarded_by(snapshot.guards)
            self._compiled = None if snapshot.binder else compiled
        return compiled

    def _form(self, dropped: Dropped) -> Kernel:
        snapshot, forms = self._capture()
        if dropped not in forms:
            types = tuple(each for each in self._options.types if each[0] not in dict(dropped))
            forms[dropped] = _of_snapshot(snapshot.without(dropped), self._options._replace(types=types))
        return forms[dropped]

    def _launch_form(self, binder: Heading, args: tuple[object, ...], keywords: dict[str, object] | None) -> None:
        what, first = f"kernel `{self.__name__}`", int(self._options.elementwise)
        dropped, values, others = binder.bind(what, args, keywords or {}, first)
        self._form(dropped)(*values, **others)

    @untraced
    def _prepare(self, args: tuple[object, ...], keywords: dict[str, object] | None) -> _native.Compiled | None:
        """For a launch that finds nothing current. It gives what to run, or else has run the launch itself."""
        if binder := self._capture()[0].binder:
            self._launch_form(binder, args, keywords)
            return None
        return self._compile()

    @untraced
    def _interpret(self, args: tuple[object, ...], keywords: dict[str, object] | None) -> None:
        from .. import _interpreter

        snapshot = self._capture()[0]
        if snapshot.binder:
            return self._launch_form(snapshot.binder, args, keywords)
        compiled = _build(_interpreter.without_debugging(snapshot.files), snapshot.name, self._options)
        checked, objects = _native.check_launch(compiled, args, keywords)
        _interpreter.launch(snapshot.files, snapshot.name, snapshot.refused, checked, objects)

    @untraced
    def explain(self, /, *args: object, **named: object) -> str:
        """Says which checks a launch with these arguments is left with, what form it gets, and why. Nothing runs."""
        if binder := self._capture()[0].binder:
            dropped, values, others = binder.bind(
                f"kernel `{self.__name__}`", args, named, int(self._options.elementwise)
            )
            return self._form(dropped).explain(*values, **others)
        return _native.explain_launch(self._compile(), args, named)

    def source(self, backend: str | None = None, *, as_launched: bool = False) -> str:
        """The kernel as self-contained C, OpenCL C or CUDA C, by default for the current back end. It needs no device.

        `as_launched` gives what a large launch really compiles, with its checks and vector code.
        """
        kernel = self
        if binder := self._capture()[0].binder:
            typed = {each.name: each.annotation for each in binder.parameters if each.annotation}
            kernel = self._form(binder.left_out(typed | dict(self._options.types)))
        return kernel._compile().source(_language_of(backend), as_launched)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where another process can import it, like a function; otherwise with all that it has captured."""
        if self.__module__ != "__main__" and found_by_name(self) is self:
            return self.__qualname__
        return _of_snapshot, (self._capture()[0], self._options)

    def __repr__(self) -> str:
        return f"<pykern.Kernel {self.__qualname__}>"


def _language_of(backend: str | None) -> str:
    name = _native.current_backend().name if backend is None else backend
    return "c" if name == "python" else name


@functools.lru_cache(maxsize=256)
def _build(files: Files, name: str | None, options: _Options) -> _native.Compiled:
    return _native.Module.of_captured(files).with_options(**options._asdict()).kernel(name)


def _of_snapshot(snapshot: Snapshot, options: _Options) -> Kernel:
    kernel = Kernel.__new__(Kernel)
    kernel._adopt(snapshot, options)
    return kernel


@overload
def kernel(function: Callable[..., object], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Kernel: ...
@overload
def kernel(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., object]], Kernel]: ...
def kernel(
    function: Callable[..., object] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Makes a function a kernel. `fp` is how closely floats follow NumPy's, and `checks` what is checked as it runs."""
    return decorate(Kernel, function, fp, checks)
