"""Takes in other libraries' arrays, with no copy."""

from __future__ import annotations

import contextlib
import numbers
import operator
import sys
from typing import Any

import numpy as np

from .. import _native, _numbers
from .._torch import untraced
from .._values._tensors import TensorType
from . import _cuda_interface, _dlpack, _streams
from ._memory import dtype_problem


@untraced
def adopt(thing: Any, what: str) -> object:
    """An argument as a Python number, a plain `ndarray` or a device array. `what` names it in errors."""
    if _numbers.is_number(thing) and (problem := _numbers.subclass_problem(thing)):
        raise TypeError(f"{what} was given a number {problem}")
    if isinstance(thing, numbers.Number) and not isinstance(thing, np.generic):
        return _number(thing, what)
    if isinstance(type(thing), TensorType):
        raise TypeError(f"{what} takes an array or a number, but was given a `{type(thing).__name__}`")
    array = view(thing, what)
    if array is None:
        advice = "\n  = help: convert it with `np.asarray`" if isinstance(thing, list | tuple | range) else ""
        raise TypeError(f"{what} takes an array or a number, but was given {_kind_of(thing)}{advice}")
    # With no address, an empty array cannot say which device it is on.
    return np.empty(array.shape, array.dtype) if isinstance(array, _native.Array) and 0 in array.shape else array


@untraced
def view(thing: Any, what: str, any_rank: bool = False) -> np.ndarray | _native.Array | None:
    """The elements of anything that is an array, where they are; otherwise None."""
    if hasattr(thing, "__pykern_record__"):
        raise TypeError(f"{what} cannot take an array of records\n  = help: pass one of its fields")
    try:
        array = _view(thing)
    except (TypeError, ValueError, BufferError, OverflowError, RuntimeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{what} cannot take this `{type(thing).__name__}`: {error}") from error
    if array is not None:
        check_dtype(array.dtype, what)
        if len(array.shape) > _native.MAX_RANK and not any_rank:
            raise ValueError(f"{what} was given {len(array.shape)} dimensions, past the limit of {_native.MAX_RANK}")
    return array


def check_dtype(dtype: np.dtype[Any], what: str) -> None:
    if problem := dtype_problem(dtype):
        raise TypeError(f"{what} was given {problem}")


def _view(thing: Any) -> np.ndarray | _native.Array | None:
    if isinstance(thing, _native.Array):
        return thing
    if isinstance(thing, np.ndarray | np.generic):
        if is_masked(thing):
            raise TypeError("a kernel would ignore its mask\n  = help: pass its `.data`, or `.filled()`")
        return np.asarray(thing)
    if isinstance(thing, type | str):
        return None
    # The buffer of an array on a GPU, such as TensorFlow's, is a copy on the host.
    if not _dlpack.is_on_cuda(thing):
        with contextlib.suppress(TypeError, BufferError):
            return np.asarray(memoryview(thing))
    if type(thing).__name__ == "PyCapsule":
        return _dlpack.take_capsule(thing, None, writable=True)
    if hasattr(thing, "__dlpack__"):
        if hasattr(thing, "is_neg") and thing.is_neg():
            raise ValueError("its negation has not been applied to its memory\n  = help: pass its `.resolve_neg()`")
        return _dlpack.take(thing, writable=not _streams.is_immutable(thing))
    if (interface := getattr(thing, "__cuda_array_interface__", None)) is not None:
        return _cuda_interface.take(interface, thing)
    if hasattr(thing, "__array_interface__"):
        return np.asarray(thing)
    if hasattr(thing, "__array__"):
        # This may be a copy, so writes to it could be lost.
        array = np.asarray(thing).view()
        array.flags.writeable = False
        return array
    return None


def is_masked(thing: object) -> bool:
    return "numpy.ma" in sys.modules and isinstance(thing, np.ma.MaskedArray)


def _number(number: Any, what: str) -> object:
    if isinstance(number, numbers.Integral):
        whole = operator.index(number)
        if whole.bit_length() < 128:
            return number if isinstance(number, int) else int(whole)
        raise ValueError(f"{what} was given an integer of {whole.bit_length()} bits, which does not fit")
    if isinstance(number, float | complex):
        return number
    raise TypeError(f"{what} was given {_kind_of(number)}\n  = help: convert it with `float`")


def _kind_of(thing: object) -> str:
    return "None" if thing is None else f"an object of type `{type(thing).__name__}`"
