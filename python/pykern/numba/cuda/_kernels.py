"""Kernels and device functions."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ... import _native
from ..._algorithms._reduce import reduce as _reduce
from ..._context._backends import use_backend
from ..._errors import KernelFault
from ..._kernels._kernel import Kernel
from ..._torch import untraced
from .._dispatch import Dispatcher, converted, decorator
from .._lacking import Lacking
from ._arrays import as_argument, unwrapped
from ._devices import backend, get_current_device
from ._streams import ordered_with

_USUAL_BLOCK = 256


def _extents(given: Any, name: str) -> list[int]:
    """Along all three axes."""
    listed = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(listed) <= _native.MAX_AXES:
        raise ValueError(f"{name} must be a sequence of 1, 2 or 3 integers, got {listed!r}")
    try:
        extents = [operator.index(each) for each in listed]
    except TypeError:
        raise TypeError(f"{name} must be a sequence of integers, got {listed!r}") from None
    if min(extents) < 1:
        raise ValueError(f"{name} must be at least 1 along each axis, got {given!r}")
    return [*extents, 1, 1][: _native.MAX_AXES]


class CUDADispatcher(Dispatcher):
    _is_cuda = True

    @functools.cached_property
    def extensions(self) -> list[object]:
        """Of the handling of arguments. A launch refuses any."""
        return list(self.targetoptions.get("extensions") or ())

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError("must specify at least the griddim and blockdim, as in `kernel[blocks, threads]`")
        return self.configure(*configuration)

    def configure(self, griddim: Any, blockdim: Any, stream: object = 0, sharedmem: int = 0) -> Callable[..., None]:
        if self.targetoptions.get("device"):
            raise TypeError(f"`{self.__name__}` is a device function, so only a kernel can call it")
        if self.extensions or self.targetoptions.get("link"):
            Lacking("extensions" if self.extensions else "link", "write that code in Python, with the kernel")()
        blocks, threads = _extents(griddim, "griddim"), _extents(blockdim, "blockdim")
        size = list(map(operator.mul, blocks, threads))
        axes = max((axis + 1 for axis, extent in enumerate(size) if extent > 1), default=1)
        return functools.partial(self._launch, size[:axes], threads[:axes], stream, operator.index(sharedmem))

    def forall(self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0) -> Callable[..., None]:
        """A launch of at least this many threads, along one axis."""
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        threads = tpb or min(ntasks, _USUAL_BLOCK, get_current_device().MAX_THREADS_PER_BLOCK)
        return self.configure(math.ceil(ntasks / threads), threads, stream, sharedmem) if ntasks else lambda *_: None

    def specialize(self, *args: object) -> CUDADispatcher:
        """It is compiled once for each set of types in any case."""
        return self

    @untraced
    def _launch(self, size: list[int], threads: list[int], stream: object, shared_bytes: int, /, *args: Any) -> None:
        if signature := self._choose(args):
            args = tuple(map(converted, args, signature.args))
        key = len(size), shared_bytes
        if key not in self._compiled:
            function = self._copy(None, axes=len(size), shared_bytes=shared_bytes)
            self._compiled[key] = Kernel(function, fp=self._fp, checks=self._checks)
        try:
            with use_backend(backend()), ordered_with(stream):
                self._compiled[key](*map(as_argument, map(converted, args)), global_size=size, local_size=threads)
        except KernelFault as fault:
            raise self._as_raised(fault) from None

    def __call__(self, *args: object, **named: object) -> NoReturn:
        advice = f"launch it as `{self.__name__}[blocks, threads](...)`"
        raise ValueError(f"Kernel launch configuration was not specified\n  = help: {advice}")


def jit(func_or_sig: Any = None, device: bool = False, **options: Any) -> Any:
    """Makes a function a kernel, or with `device=True` a function for kernels to call. It has Numba's typing."""
    return decorator(CUDADispatcher, func_or_sig, {"device": device, **options})


class Reduce:
    """Combines the elements of an array by a function of two, which must be associative."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        self._function = jit(functor, device=True)

    def __call__(self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: object = 0) -> Any:
        """The result has the array's type. With `res`, it goes in the first element of that."""
        if arr.ndim != 1:
            raise TypeError("only support 1D array")
        with use_backend(backend()):
            total = _reduce(
                unwrapped(arr)[:size], self._function, np.asarray(init).astype(arr.dtype)[()], dtype=arr.dtype
            )
        if res is None:
            return total
        res[0] = total
        return None


reduce = Reduce
