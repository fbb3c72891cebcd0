"""Calls a function with compyle's arguments, in the precision that suits them."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any

import numpy as np

import pykern as pk

from .._capture import _spelling
from . import _buffers, _functions
from ._backends import device_name, is_host, wait
from ._growable import Array
from .config import Config
from .types import _parameter_names

NO_SOURCE_YET = "// The first call gives the parameters their types, and so generates the source.\n"


def argument(value: Any) -> Any:
    return _buffers.flat_view(value._elements) if isinstance(value, Array) else value


def is_single(backend: str, config: Config, arguments: Iterable[Any]) -> bool:
    """Whether `double` means 32 bits. An array of 64-bit floats keeps its precision, whatever the settings say."""
    if config.use_double or is_host(backend):
        return False
    return not any(_functions.is_array(each) and each.dtype.char in "dD" for each in arguments)


def show_if_debugging(source: Callable[[], str]) -> None:
    if "COMPYLE_DEBUG" in os.environ:
        print(source())


class Launcher:
    """A function as a kernel for each set of argument types that it meets."""

    def __init__(
        self, func: object, backend: str, config: Config, *, elementwise: bool = False, serial: bool = False
    ) -> None:
        self._function, self._backend, self._config = _functions.plain(func), backend, config
        self._device, self._elementwise, self._serial = device_name(backend), elementwise, serial
        self._names = _parameter_names(self._function)[elementwise:]
        self._kernels: dict[tuple[object, ...], tuple[pk.Kernel, Callable[[], pk.Kernel]]] = {}
        #: Makes the kernel of the last call, with a type for every parameter.
        self._fully_typed: Callable[[], pk.Kernel] | None = None
        if _functions.declared_types(self._function).keys() >= set(self._names):
            self._fully_typed = self._prepare({})[1]

    def __reduce__(self) -> tuple[Any, ...]:
        """Without its kernels, which are made again as they are needed."""
        make = functools.partial(Launcher, elementwise=self._elementwise, serial=self._serial)
        return make, (self._function, self._backend, self._config)

    def check(self) -> None:
        """Raises the errors that need no arguments to find."""
        self.source()

    def source(self, as_launched: bool = False) -> str:
        if self._fully_typed is None:
            return NO_SOURCE_YET
        return self._fully_typed().source(self._device, as_launched=as_launched)

    def __call__(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> None:
        args = [argument(each) for each in args]
        key: tuple[object, ...] = (self._config.use_double, self._config.use_openmp, *map(kind_of, args))
        if keywords:
            keywords = {name: argument(each) for name, each in keywords.items()}
            key += (*keywords, *map(kind_of, keywords.values()))
        is_new = key not in self._kernels
        if is_new:
            self._kernels[key] = self._prepare({**keywords, **dict(zip(self._names, args, strict=False))})
        kernel, self._fully_typed = self._kernels[key]
        kernel(*args, **keywords, backend=self._device)
        wait(self._backend)
        if is_new:
            show_if_debugging(self.source)

    def _prepare(self, arguments: Mapping[str, Any]) -> tuple[pk.Kernel, Callable[[], pk.Kernel]]:
        single = is_single(self._backend, self._config, arguments.values())
        # Where compyle checks precision, so does this. Elsewhere it would misread the data.
        is_strict = self._elementwise and is_host(self._backend)
        overrides = {} if is_strict else _functions.in_given_precision(self._function, arguments)
        in_order = is_strict and (self._serial or not self._config.use_openmp)
        function = _functions.typed(self._function, overrides, in_order)
        make = functools.partial(pk.Kernel, function, single=single, elementwise=self._elementwise)
        return make(), functools.partial(make, types=self._missing_types(function, arguments))

    def _missing_types(self, function: FunctionType, arguments: Mapping[str, Any]) -> dict[str, str]:
        declared = {*_functions.annotations_of(function), *_functions.declared_types(function)}
        found = {name: _type_of(arguments[name]) for name in self._names if name in arguments and name not in declared}
        return {name: kind for name, kind in found.items() if kind}


def kind_of(value: Any) -> object:
    return getattr(value, "dtype", None) or type(value)


def _type_of(value: Any) -> str | None:
    scalar = _spelling.type_name(value.dtype if isinstance(getattr(value, "dtype", None), np.dtype) else type(value))
    if scalar and _functions.is_array(value):
        return f"Array[{scalar}]" if value.ndim == 1 else f"Array{value.ndim}D[{scalar}]"
    return scalar
