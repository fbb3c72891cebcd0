"""Functions of numbers that apply to whole arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._algorithms._reduce import reduce
from .._algorithms._vectorize import Vectorized
from .._capture import _numba
from .._context._backends import use_backend
from . import types
from ._dispatch import Dispatcher, decorator
from .cuda import _arrays, _devices


class DUFunc(Dispatcher):
    """Its result is on the device if any operand is."""

    def __call__(self, /, *operands: Any, out: Any = None, stream: object = 0) -> Any:
        if len(operands) == self.py_func.__code__.co_argcount + 1:
            *inputs, out = operands
        else:
            inputs = list(operands)
        given = [each.on_device if isinstance(each, _arrays.DeviceNDArray) else np.asarray(each) for each in inputs]
        # As in NumPy, a Python number beside an array takes any type of its kind.
        are_weak = [type(each) in (int, float, complex) for each in inputs]
        kinds = [
            raw if weak and not all(are_weak) else each.dtype
            for raw, each, weak in zip(inputs, given, are_weak, strict=True)
        ]
        with use_backend(self._backend()):
            result = self._for(kinds)(*given, out=_arrays.unwrapped(out))
        return _arrays.wrapped(result) if out is None else out

    def reduce(self, array: Any, axis: int | None = 0, *, initial: Any = None, stream: object = 0) -> Any:
        """The function must be associative."""
        values = array.on_device if isinstance(array, _arrays.DeviceNDArray) else np.asarray(array)
        with use_backend(self._backend()):
            return _arrays.wrapped(reduce(values, self._for([values.dtype] * 2), initial, axis=axis))

    def _backend(self) -> str:
        return _devices.backend() if self.targetoptions.get("target") == "cuda" else "c"

    def _for(self, dtypes: Sequence[Any]) -> Vectorized:
        """As a ufunc does, it takes the first signature to which each operand can be cast safely."""

        def takes(signature: types.Signature) -> bool:
            wanted = list(map(_numba.dtype_of, signature.args))
            return list(map(np.result_type, dtypes, wanted)) == wanted

        signature = next(filter(takes, self._declared), None)
        if self._declared and not signature:
            raise TypeError(f"no signature of `{self.__name__}` takes ({', '.join(map(str, dtypes))}) safely")
        if signature not in self._compiled:
            self._compiled[signature] = Vectorized(self._copy(signature), fp=self._fp, checks=self._checks)
        found: Vectorized = self._compiled[signature]
        return found


def vectorize(ftylist_or_function: Any = None, **options: Any) -> Any:
    """Makes a function of numbers apply to arrays, on the CPU or with `target="cuda"` on the device."""
    return decorator(DUFunc, ftylist_or_function, options)
