"""Arithmetic on vectors, matrices and views: NumPy's, with the language's departures from it."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._values._tensors import Tensor, TensorType, elements_for
from . import arithmetic
from .arithmetic import Binary, Fault

Shape = tuple[int, ...]


class View:
    """The base of what NumPy can read as an array, and that is not a value."""

    data: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype, copy=copy)


ARRAYS = np.ndarray, View


def plain(value: Any) -> Any:
    """With NumPy's own array for each tensor and view."""
    if type(value) in (tuple, list):
        return type(value)(map(plain, value))
    return np.asarray(value) if isinstance(value, ARRAYS) else value


def as_value(result: Any) -> Any:
    """What NumPy gave, with `.x` and its kin. Arithmetic on views gives a value too, whatever its shape."""
    if isinstance(result, np.ndarray):
        return result.view(Tensor) if result.ndim else result[()]
    return getattr(result, "_make", tuple)(map(as_value, result)) if isinstance(result, tuple) else result


def require_length(length: int, wanted: int) -> None:
    if length != wanted:
        raise Fault(f"the shapes do not match: an axis of length {length} meets one of length {wanted}")


def require_broadcast(*values: Any) -> None:
    lengths: dict[int, int] = {}
    for value in values:
        for axis, length in enumerate(reversed(np.shape(value))):
            if length != 1:
                require_length(lengths.setdefault(axis, length), length)


def by_element(function: Callable[..., Any], *values: Any) -> Any:
    """A function of numbers, for each element of the arrays among its arguments."""
    require_broadcast(*values)
    shape = np.broadcast_shapes(*map(np.shape, values))
    arrays = {at: np.broadcast_to(value, shape) for at, value in enumerate(values) if isinstance(value, ARRAYS)}

    def at_index(index: Shape) -> Any:
        return function(*(arrays[at][index] if at in arrays else value for at, value in enumerate(values)))

    if 0 in shape:
        ones = (arrays[at].dtype.type(1) if at in arrays else value for at, value in enumerate(values))
        return as_value(np.zeros(shape, type(function(*ones))))
    return as_value(np.reshape([at_index(index) for index in np.ndindex(shape)], shape))


def stored(value: Any, dtype: np.dtype[Any]) -> Any:
    """A number, a sequence or an array, as elements of this type take it. An array is copied."""
    if isinstance(value, tuple | list):
        return np.array([stored(item, dtype) for item in value], dtype)
    if not isinstance(value, ARRAYS):
        return arithmetic.convert(value, dtype.type)
    array = np.asarray(value)
    if array.dtype.kind == "f" and dtype.kind in "iu":
        return np.asarray(by_element(lambda number: arithmetic.convert(number, dtype.type), array))
    return array.astype(dtype)


def make(kind: TensorType, *parts: Any) -> Any:
    """`vec3(...)` and its kin."""
    try:
        numbers = elements_for(kind, parts)
    except TypeError as error:  # Only a view's length can be wrong once the compiler has passed it.
        raise Fault(f"the shapes do not match: {error}") from None
    return as_value(stored(numbers, kind.dtype).reshape(kind.shape))


def astype(array: Any, dtype: Any, copy: bool = True) -> Any:
    if array.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        return by_element(lambda number: arithmetic.wrap(number, np.dtype(dtype).type), array)
    return as_value(np.asarray(array).astype(dtype, copy=copy))


def dot(a: Any, b: Any) -> Any:
    """It adds the products in order, as compiled code does, where BLAS may take any."""
    a, b = np.asarray(a), np.asarray(b)
    if not a.ndim or not b.ndim:
        return as_value(np.dot(a, b))
    require_length(a.shape[-1], b.shape[max(b.ndim - 2, 0)])
    if np.result_type(a, b) not in (np.float32, np.float64) or max(a.ndim, b.ndim) > 2 or not len(b):
        return as_value(a @ b)
    products = np.moveaxis(a[..., None] * b, -2, 0) if b.ndim == 2 else (a * b).T
    return as_value(np.add.accumulate(products)[-1])


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = np.asarray(x)
    if (
        x.dtype in (np.float32, np.float64)
        and axis is None
        and not keepdims
        and ord in (None, 2 if x.ndim == 1 else "fro")
    ):
        return np.sqrt(dot(x.ravel(), x.ravel()))
    return as_value(np.linalg.norm(x, ord, axis, keepdims))


def _on_arrays(name: str, operation: Binary, a: Any, b: Any) -> Any:
    a, b = (np.asarray(each) if isinstance(each, (*ARRAYS, tuple, list)) else each for each in (a, b))
    require_broadcast(a, b)
    if name != "Div" and np.result_type(a, b).kind in "iu":
        kind = np.result_type(a, b).type
        a, b = (arithmetic.convert(each, kind) if type(each) is int else each for each in (a, b))
        if name in ("FloorDiv", "Mod") and not np.broadcast_arrays(a, b)[1].all():
            raise Fault("integer division or modulo by zero")
        if name == "Pow" and (np.broadcast_arrays(a, b)[1] < 0).any():
            raise Fault("an integer is raised to a negative power")
    return as_value(operation(a, b))


def _has_arrays(a: Any, b: Any) -> bool:
    """Whether the operator is NumPy's, rather than that of a record."""
    has_arrays = isinstance(a, ARRAYS) or isinstance(b, ARRAYS)
    return has_arrays and all(getattr(type(each), "__array_ufunc__", ...) is not None for each in (a, b))


def _operator(name: str, on_numbers: Binary) -> Binary:
    operation, numbers = getattr(operator, FUNCTIONS[name]), arithmetic.SCALAR_TYPES

    def apply(a: Any, b: Any) -> Any:
        if type(a) in numbers and type(b) in numbers or not _has_arrays(a, b):
            return on_numbers(a, b)
        return dot(a, b) if name == "MatMult" else _on_arrays(name, operation, a, b)

    return apply


#: Each operator's name in `operator`, by that of its class in `ast`.
FUNCTIONS = {
    **{name: name.lower() for name in ("Add", "Sub", "FloorDiv", "Mod", "Pow", "LShift", "RShift")},
    **{"Mult": "mul", "Div": "truediv", "MatMult": "matmul", "BitAnd": "and_", "BitOr": "or_", "BitXor": "xor"},
}
#: For operands of any kind.
BINARY = {name: _operator(name, arithmetic.BINARY.get(name, operator.matmul)) for name in FUNCTIONS}


def constant_power(a: Any, b: Any) -> Any:
    return BINARY["Pow"](float(a) if type(a) is int and type(b) is int and b < 0 else a, b)
