"""CPU functions, which are called once and return a value."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, SupportsIndex, TypeVar, overload

from .. import _native
from .._capture._call import Manner, snapshot_of, snapshot_of_method, take_subject
from .._capture._heading import Files
from .._capture._notes import function_of
from .._capture._snapshot import Snapshot, Subject
from .._capture._source import definition_of
from .._errors import CompileError
from .._language import word
from .._notebooks import Text
from .._torch import untraced
from ._decorators import Checks, Fp, decorate, found_by_name
from ._methods import Method, is_method
from ._plans import Plan, Plans
from ._results import assemble

_Options = tuple[Fp | None, Checks | None, bool]
_C = TypeVar("_C", bound="Captured")


class Captured:
    """A Python function that is compiled as it stands whenever it is used. Kernels can call it as a helper.

    Given another of its kind, it keeps the options that are not set here.
    """

    # Out of `__dict__`, which `functools.wraps` would fill with another function's.
    __slots__ = ("__dict__", "__pykern_function__", "__weakref__", "_is_method", "_options", "_plans")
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
        self.__pykern_function__, self._options, self._is_method = subject, options, is_method(subject)
        if isinstance(subject, Snapshot):
            self.__name__ = self.__qualname__ = subject.name
        else:
            for attribute in ("__module__", "__name__", "__qualname__", "__doc__"):
                setattr(self, attribute, getattr(subject, attribute))
            self.__wrapped__ = subject
        self._plans = Plans(subject, self._manner(f"`{self.__name__}`"), functools.partial(_form_of, options))

    def _manner(self, what: str) -> Manner:
        """That of a function which a reduction calls with an index and then its own arguments."""
        return Manner(what, first=1, passes=False)

    def __get__(self: Any, instance: object, owner: type | None = None) -> Any:
        return Method(self, instance) if instance is not None and self._is_method else self

    def _compile_for(self, named: Mapping[str, Any], passes: bool = False) -> _native.Function:
        """Its form for a call that names each argument whose parameter has a default."""
        snapshot = self._plans.snapshot(passes)
        assert snapshot.heading
        return _form_of(self._options, snapshot.without(snapshot.heading.left_out(named)))[0]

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


def _form_of(options: _Options, snapshot: Snapshot) -> tuple[_native.Function, _native.Function]:
    compiled = _build(snapshot.files, snapshot.name, *options)
    return compiled, compiled


class Function(Captured):
    """A function that is called once and returns its value. It runs on the CPU, or where its arrays are."""

    def _manner(self, what: str) -> Manner:
        return Manner(what)

    @untraced
    def __call__(self, /, *args: object, **named: object) -> Any:
        return self._plans.run(args, named, _call)

    @untraced
    def explain(self, /, *args: object, **named: object) -> str:
        """Says of each `prange` whether it runs in parallel or why not, and which checks and form its kernel gets.

        It makes the call to learn the sizes of the loops, and then gives the arrays their contents back.
        """
        return Text(self._plans.run(args, named, lambda plan, leaves, rest: plan.form.explain(tuple(leaves), rest)))

    @untraced
    def source(self) -> str:
        """The function as self-contained C, in which a `prange` is a plain loop. Each parameter needs a type."""
        return Text(self._compile_for({}, passes=True).source())

    def pointer(self, prototype: str | None = None) -> Any:
        """The function as a `ctypes` function pointer, which `scipy.LowLevelCallable` takes.

        A function that takes arrays needs a C prototype, such as "double (int n, double x[n])".
        """
        # Most programs need no `ctypes`, which is slow to import.
        from . import _pointer

        function = self._compile_for({}, passes=True)
        count = len(function.parameters) - self._plans.snapshot().count_passed(function.sources)
        result, params = _pointer.parse(prototype) if prototype else (..., _pointer.own_parameters(function, count))
        used = _pointer.by_name(params, function.parameters[:count])

        def make(plan: Plan[_native.Function], leaves: Sequence[Any], rest: dict[str, Any]) -> Any:
            return _pointer.pointer_to(plan.form, result, params, used, plan.form.in_order(tuple(leaves), rest))

        return self._plans.run((), {name: _pointer.sample_for(params[at]) for name, at in used.items()}, make)

    def _source_for(self, instance: object) -> str:
        snapshot = snapshot_of_method(self.__pykern_function__, self._manner(f"`{self.__name__}`"), instance)
        return _form_of(self._options, snapshot)[0].source()


def _call(plan: Plan[_native.Function], leaves: Sequence[Any], named: dict[str, Any]) -> Any:
    return plan.form.call(tuple(leaves), named, functools.partial(assemble, plan.kinds))


@overload
def function(function: Callable[..., Any], /, *, fp: Fp | None = None, checks: Checks | None = None) -> Function: ...
@overload
def function(*, fp: Fp | None = None, checks: Checks | None = None) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    function: Callable[..., Any] | None = None, /, *, fp: Fp | None = None, checks: Checks | None = None
) -> Any:
    """Compiles a function to be called once. It may return a value, and use array code, `prange` and recursion."""
    return decorate(Function, function, fp, checks)


@word
def prange(*bounds: SupportsIndex, **options: object) -> range:
    """A `range` whose turns a CPU function shares among threads and vector lanes. Cython's options are ignored."""
    return range(*bounds)
