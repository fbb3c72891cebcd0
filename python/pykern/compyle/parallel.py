"""Map, reduce and scan. Each takes its back end and settings at its first call, and again after `set_backend`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._algorithms import _reduce, _scan
from .._capture._source import definition_of
from .._torch import untraced
from . import _expressions, _functions
from ._backends import device_name, get_backend, is_host, wait
from ._launcher import NO_SOURCE_YET, Launcher, argument, is_single, kind_of, show_if_debugging
from ._words import word
from .config import Config, get_config
from .profile import ProfileContext
from .types import _parameter_names

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

__all__ = ["Elementwise", "Reduction", "Scan", "elementwise", "serial"]

Function = Callable[..., Any]


@word
def serial(func: Any = None, **kw: object) -> Any:
    """On the CPU, has an `Elementwise` of this function run as a plain loop would, even with `use_openmp`."""
    if func is None:
        return serial
    func.is_serial = True
    return func


class _Operation:
    name: str

    def __init__(self, backend: str | None) -> None:
        self.set_backend(backend)

    def set_backend(self, backend: str | None = None) -> None:
        self._backend = backend
        self._config: Config | None = None

    @property
    def backend(self) -> str:
        return get_backend(self._backend)

    def _bind(self) -> Config:
        if self._config is None:
            self._start(self.backend, get_config())
            self._backend, self._config = self.backend, get_config()
        return self._config

    def _start(self, backend: str, config: Config) -> None:
        raise NotImplementedError

    def _if_bound(self) -> Self | None:
        """None until the first call."""
        return None if self._config is None else self


class Elementwise(_Operation):
    """Calls `func(i, *args)` for each `i` below the first array's length, or each in the keyword `range`'s slice."""

    # Out of `__dict__`, which `functools.wraps` would fill with another operation's.
    __slots__ = ("__pykern_function__", "_config", "_launcher", "_sliced", "func")
    elementwise = property(_Operation._if_bound)

    def __init__(self, func: Function, backend: str | None = None) -> None:
        super().__init__(backend)
        self.func, self.__pykern_function__ = func, _functions.plain(func)
        self.name = f"elwise_{self.__pykern_function__.__name__}"

    def _start(self, backend: str, config: Config) -> None:
        self._launcher = self._launcher_of(_without_result(self.func), backend, config)
        self._sliced: Launcher | None = None

    def _launcher_of(self, func: Function, backend: str, config: Config) -> Launcher:
        is_serial = any(getattr(each, "is_serial", False) for each in (self, self.func))
        return Launcher(func, backend, config, elementwise=True, serial=is_serial)

    @untraced
    def __call__(self, /, *args: Any, **keywords: Any) -> None:
        config, timer = self._bind(), ProfileContext(self.name)
        try:
            for key in ("range", "slice"):
                if type(keywords.get(key)) is slice:
                    return self._call_on(keywords.pop(key), key == "slice", config, args, keywords)
            self._launcher(args, keywords)
        finally:
            timer.stop()

    def _call_on(self, part: slice, clip: bool, config: Config, args: tuple[Any, ...], named: dict[str, Any]) -> None:
        """As in PyOpenCL, a `slice` is one of the first array, and a `range` is taken as it is."""
        first = next(filter(_functions.is_array, map(argument, [*args, *named.values()])), ())
        if clip or part.stop is None or (part.start is None and (part.step or 1) < 0):
            indices = range(len(first))[part]
        else:
            indices = range(part.start or 0, part.stop, 1 if part.step is None else part.step)
        self._sliced = self._sliced or self._launcher_of(_with_start_and_step(self.func), self.backend, config)
        self._sliced((indices.start, indices.step, *args), named | {"global_size": len(indices)})

    @property
    def source(self) -> str:
        """The function as readable source for its back end."""
        return self._current_launcher().source()

    @property
    def all_source(self) -> str:
        """That, and then what a large launch really compiles."""
        return f"{self.source}\n{self._current_launcher().source(as_launched=True)}"

    def _current_launcher(self) -> Launcher:
        return (
            self._launcher
            if self._config
            else self._launcher_of(_without_result(self.func), self.backend, get_config())
        )


def _without_result(func: Function) -> Function:
    """compyle drops what the function returns, and a kernel may return nothing."""
    function = _functions.typed(func)
    if not any(isinstance(node, ast.Return) and node.value for node in ast.walk(definition_of(function).node)):
        return func
    index = ", ".join(_parameter_names(function)[:1])
    return _functions.caller_of(function, f"each_{function.__name__.strip('<>')}", index, index)


def _with_start_and_step(func: Function) -> FunctionType:
    return _functions.caller_of(_functions.typed(func), "sliced", "turn_, start_, step_", "start_ + turn_ * step_")


@word
def elementwise(func: Function | None = None, backend: str | None = None) -> Any:
    """`Elementwise` as a decorator."""
    if func is None:
        return functools.partial(elementwise, backend=backend)
    return functools.update_wrapper(Elementwise(func, backend), func, updated=())


class _Combination(_Operation):
    """What a reduction and a scan share: an operator on `a` and `b`, and an engine for each precision."""

    def __init__(self, operator: str | Function, dtype: DTypeLike, neutral: object, backend: str | None) -> None:
        super().__init__(backend)
        self._operator = _expressions.in_python(operator) if isinstance(operator, str) else operator
        self._dtype, self._neutral = np.dtype(dtype), neutral

    def _start(self, backend: str, config: Config) -> None:
        self._engines: dict[tuple[object, ...], Any] = {}
        self._last: Any = None

    def _make_engine(self, named: Mapping[str, Any], single: bool) -> Any:
        """`named` has the first call's arguments."""
        raise NotImplementedError

    def _type_and_initial(self, single: bool) -> tuple[np.dtype[Any], Any]:
        dtype = np.dtype(np.float32) if single and self._dtype == np.float64 else self._dtype
        return dtype, _expressions.neutral_element(self._neutral, dtype)

    def _typed(self, func: Function | None, named: Mapping[str, Any]) -> FunctionType | None:
        if func is None:
            return None
        function = _functions.plain(func)
        return _functions.typed(
            function, {} if is_host(self.backend) else _functions.in_given_precision(function, named)
        )

    def _run(self, named: Mapping[str, Any], call: Callable[[Any, str], Any]) -> Any:
        """`call` is given the engine for these arguments, and the device."""
        config = self._bind()
        key = (config.use_double, *named, *map(kind_of, named.values()))
        is_new = key not in self._engines
        if is_new:
            self._engines[key] = self._make_engine(named, is_single(self.backend, config, named.values()))
        timer = ProfileContext(self.name)
        try:
            result = call(self._engines[key], device_name(self.backend))
            wait(self.backend)
        finally:
            timer.stop()
        self._last = self._engines[key]
        if is_new:
            show_if_debugging(lambda: self.source)
        return result

    @property
    def source(self) -> str:
        """Its kernels as readable source for its back end."""
        return self._last.source(device_name(self.backend)) if self._config and self._last else NO_SOURCE_YET

    all_source = source


class Reduction(_Combination):
    """Combines an array's elements, or else `map_func(i, *args)` for each `i` below the first array's length."""

    reduction = property(_Operation._if_bound)

    def __init__(
        self,
        reduce_expr: str | Function,
        map_func: Function | None = None,
        dtype_out: DTypeLike = np.float64,
        neutral: object = "0",
        backend: str | None = None,
    ) -> None:
        super().__init__(reduce_expr, dtype_out, neutral, backend)
        self.func = map_func
        self._names = ("input",) if map_func is None else _parameter_names(_functions.plain(map_func))[1:]
        self.name = "reduce" if map_func is None else f"reduce_{_functions.plain(map_func).__name__}"

    def _make_engine(self, named: Mapping[str, Any], single: bool) -> _reduce.Reduction:
        return _reduce.Reduction(self._operator, self._typed(self.func, named), *self._type_and_initial(single), single)

    @untraced
    def __call__(self, *args: Any) -> Any:
        arguments = [argument(each) for each in args]
        named = dict(zip(self._names, arguments, strict=False))
        result = self._run(named, lambda engine, device: engine(*arguments, backend=device))
        return result.item() if is_host(self.backend) else result


class Scan(_Combination):
    """Scans `input(i, ...)`, or else the array `input`, and calls `output(i, ...)` with the results.

    The call names the functions' other arguments, but for `item`, `prev_item`, `last_item` and `N`, which the scan
    supplies. It starts again wherever `is_segment(i, ...)`. `complex_map` changes nothing.
    """

    scan = property(_Operation._if_bound)

    def __init__(
        self,
        input: Function | None = None,
        output: Function | None = None,
        scan_expr: str | Function = "a+b",
        is_segment: Function | None = None,
        dtype: DTypeLike = np.float64,
        neutral: object = "0",
        complex_map: bool = False,
        backend: str | None = None,
    ) -> None:
        super().__init__(scan_expr, dtype, neutral, backend)
        self._functions = input, output, is_segment
        self.name = "scan" if input is None else f"scan_{_functions.plain(input).__name__}"

    def _make_engine(self, named: Mapping[str, Any], single: bool) -> _scan.Scan:
        # compyle keeps a scan's own `dtype`, whatever `use_double` says.
        single = single and self._dtype != np.float64
        input, output, segment = (self._typed(each, named) for each in self._functions)
        return _scan.Scan(self._operator, input, output, segment, *self._type_and_initial(single), single)

    @untraced
    def __call__(self, /, **keywords: Any) -> None:
        named = {name: argument(each) for name, each in keywords.items()}
        self._run(named, lambda engine, device: engine(device, **named))
