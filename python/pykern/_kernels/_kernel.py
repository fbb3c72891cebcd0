"""Kernels, from a function or from text."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, overload

from .. import _native
from .._capture import _spelling
from .._capture._call import Manner, snapshot_of_method, take_subject
from .._capture._heading import Files
from .._capture._snapshot import Snapshot, Subject
from .._errors import CompileError
from .._notebooks import Text
from .._torch import untraced
from ._decorators import Checks, Fp, decorate, found_by_name
from ._methods import Method, is_method
from ._plans import Plan, Plans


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
    __slots__ = ("__dict__", "__pykern_function__", "__weakref__", "_compiled", "_is_method", "_options", "_plans")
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
        #: What a launch runs with no Python code, while it is current and launches need no more than that.
        self._compiled: _native.Compiled | None = None
        self._is_method = is_method(subject)
        if isinstance(subject, Snapshot):
            self.__name__ = self.__qualname__ = subject.name
        else:
            copied = "__module__", "__name__", "__qualname__", "__doc__"
            functools.update_wrapper(self, subject, assigned=copied, updated=())
        manner = Manner(f"kernel `{self.__name__}`", int(options.elementwise), dict(options.types))
        self._plans = Plans(subject, manner, functools.partial(_form_of, options))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return Method(self, instance) if instance is not None and self._is_method else self

    @untraced
    def _launch(self, args: tuple[object, ...], keywords: dict[str, object] | None) -> None:
        """For a launch that finds nothing current, or whose arguments are not all leaves."""
        self._plans.run(args, keywords or {}, self._launch_leaves)

    _interpret = _launch

    def _launch_leaves(self, plan: Plan[Form], leaves: Sequence[object], keywords: dict[str, Any]) -> None:
        plan.form(*leaves, **keywords)
        self._compiled = plan.form.guarded if plan.is_as_given else None

    @untraced
    def explain(self, /, *args: object, **named: object) -> str:
        """Says which checks a launch with these arguments is left with, what form it gets, and why. Nothing runs."""
        text = self._plans.run(
            args, named, lambda plan, leaves, rest: _native.explain_launch(plan.form._compile(), tuple(leaves), rest)
        )
        return Text(text)

    @untraced
    def source(self, backend: str | None = None, *, as_launched: bool = False) -> str:
        """The kernel as self-contained C, OpenCL C or CUDA C, by default for the current back end. It needs no device.

        `as_launched` gives what a large launch really compiles, with its checks and vector code.
        """
        snapshot = self._plans.snapshot()
        if heading := snapshot.heading:
            typed = {each.name: each.annotation for each in heading.parameters if each.annotation}
            snapshot = snapshot.without(heading.left_out(typed | dict(self._options.types)))
        return Text(Form(snapshot, self._options)._compile().source(_language_of(backend), as_launched))

    def _source_for(self, instance: object, backend: str | None = None, *, as_launched: bool = False) -> str:
        manner = Manner(f"kernel `{self.__name__}`", typed=dict(self._options.types))
        snapshot = snapshot_of_method(self.__pykern_function__, manner, instance)
        return Text(Form(snapshot, self._options)._compile().source(_language_of(backend), as_launched))

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name where another process can import it, like a function; otherwise with all that it has captured."""
        if self.__module__ != "__main__" and found_by_name(self) is self:
            return self.__qualname__
        return _of_snapshot, (self._plans.snapshot(), self._options)

    def __repr__(self) -> str:
        return f"<pykern.Kernel {self.__qualname__}>"


class Form(_native.Launcher):
    """A kernel as it is compiled for one kind of call. It takes the leaves."""

    __slots__ = ("__name__", "_compiled", "_options", "_snapshot", "captured", "guarded")

    def __init__(self, snapshot: Snapshot, options: _Options) -> None:
        dropped = snapshot.dropped
        self._options = options._replace(types=tuple(each for each in options.types if each[0] not in dropped))
        self.__name__, self._snapshot = snapshot.name, snapshot
        self._compiled: _native.Compiled | None = None
        #: The same for a launch that has no plan.
        self.guarded: _native.Compiled | None = None
        #: How many of the last leaves are captured. It is known from the first launch.
        self.captured = 0

    def _compile(self) -> _native.Compiled:
        return _build(self._snapshot.files, self.__name__, self._options)

    def _for_interpreter(self) -> _native.Compiled:
        from .. import _interpreter

        return _build(_interpreter.without_debugging(self._snapshot.files), self.__name__, self._options)

    def _launch(self, args: tuple[object, ...], keywords: dict[str, Any] | None) -> None:
        """Its first. Its plan checks the guards."""
        self._compiled = self._compile()
        self.captured = self._snapshot.count_passed(self._compiled.sources)
        self.guarded = self._compiled.guarded_by(self._snapshot.guards)
        self(*args, **keywords or {})

    def _interpret(self, args: tuple[object, ...], keywords: dict[str, object] | None) -> None:
        from .. import _interpreter

        checked, objects = _native.check_launch(self._for_interpreter(), args, keywords)
        _interpreter.launch(self._snapshot.files, self.__name__, self._snapshot.refused, checked, objects)


def _form_of(options: _Options, snapshot: Snapshot) -> tuple[Form, _native.Compiled]:
    form = Form(snapshot, options)
    try:
        return form, form._compile()
    except CompileError as error:
        # The launch may be the interpreter's, which takes more. If not, it will meet this error again.
        with contextlib.suppress(CompileError):
            return form, form._for_interpreter()
        raise error from None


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
