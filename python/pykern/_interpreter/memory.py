"""Arrays of numbers and of tensors, as a kernel sees them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._values._tensors import COMPONENTS, Tensor
from .arithmetic import Fault
from .tensors import Shape, View, as_value, plain, require_broadcast, require_length, stored


class OutOfBounds(Fault):
    def __init__(self, index: int, axis: int | None, length: int) -> None:
        self.index, self.axis, self.length = index, axis, length


def checked(index: Any, shape: Shape) -> tuple[Any, ...]:
    """The index as a tuple, with `...` written out."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for at, part in enumerate(parts):
        if part is ...:
            parts[at : at + 1] = [slice(None)] * (len(shape) + 1 - sum(each is not None for each in parts))
            break
    axis = 0
    for at, part in enumerate(parts):
        if isinstance(part, slice):
            if part.step == 0:
                raise Fault("the step of a slice is zero")
        elif part is None:
            continue
        elif isinstance(part, np.ndarray | View | list):  # Only a `print` or a debugger can index with these.
            return plain(tuple(parts))
        else:
            parts[at] = part = int(part)
            if axis < len(shape) and not -shape[axis] <= part < shape[axis]:
                raise OutOfBounds(part, axis if len(shape) > 1 else None, shape[axis])
        axis += 1
    return tuple(parts)


def _component(at: int) -> property:
    return property(lambda self: self[..., at], lambda self, value: self.__setitem__((..., at), value))


class Array:
    """The base of the arrays of any element."""

    def place(self, index: Any) -> Any:
        """As indexing does, but it leaves a tensor or a record in the array, for a part of it to be written."""
        raise NotImplementedError


class Elements(Array, View, NDArrayOperatorsMixin):
    """A NumPy array that checks its indices, and converts what it is given.

    Its last `element_rank` axes are those of its elements, which are then tensors, and are copied when they are read.
    """

    x, y, z, w = map(_component, range(len(COMPONENTS)))

    def __init__(self, data: np.ndarray, element_rank: int = 0) -> None:
        self.data, self.dtype, self.element_rank = data, data.dtype, element_rank
        self.ndim = data.ndim - element_rank
        self.shape = data.shape[: self.ndim]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def T(self) -> Elements:
        return self.transpose()

    def transpose(self, *axes: Any) -> Elements:
        return Elements(self.data.transpose(*axes))

    def fill(self, value: Any) -> None:
        self[...] = value

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __contains__(self, value: Any) -> bool:
        return plain(value) in self.data

    def __getitem__(self, index: Any) -> Any:
        part = self.place(index)
        is_element = self.element_rank and isinstance(part, Elements) and not part.ndim
        return part.data.copy().view(Tensor) if is_element else part

    def place(self, index: Any) -> Any:
        index = checked(index, self.data.shape)
        part = self.data[index]
        if not isinstance(part, np.ndarray):
            return part
        within = [each for each in index if each is not None][self.ndim :]
        return Elements(part, self.element_rank - sum(type(each) is int for each in within))

    def __setitem__(self, index: Any, value: Any) -> None:
        index = checked(index, self.data.shape)
        value = stored(value, self.dtype)
        if isinstance(value, np.ndarray):
            for length, wanted in zip(reversed(value.shape), reversed(self.data[index].shape), strict=False):
                require_length(wanted, wanted if length == 1 else length)
        self.data[index] = value

    def starting_at(self, index: Any) -> Elements:
        """compyle's `address(a[index])`, which may be just past the end."""
        *row, last = index if isinstance(index, tuple) else (index,)
        line = self[tuple(row)] if row else self
        return Elements(line.data[last if last == len(line) else checked(last, line.shape)[0] :])

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method == "__call__":
            require_broadcast(*plain(operands))
        return as_value(getattr(function, method)(*plain(operands), **options))

    def __bool__(self) -> bool:
        return bool(self.data)

    def __getattr__(self, name: str) -> Any:
        """The rest of NumPy's array, such as its reductions."""
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self.data, name)
        return Elements(value, self.element_rank) if name in ("real", "imag") else value

    def __repr__(self) -> str:
        return repr(self.data)

    def __str__(self) -> str:
        return str(self.data)


class _Parts:
    """Those of a tensor, which is checked and converts as an array does."""

    def __init__(self, tensor: np.ndarray) -> None:
        self.tensor = tensor

    def __getitem__(self, index: Any) -> Any:
        return self.tensor[checked(index, self.tensor.shape)]

    def __setitem__(self, index: Any, value: Any) -> None:
        Elements(np.asarray(self.tensor))[index] = value


class _Table:
    def __init__(self, items: Any) -> None:
        self.items = items

    def __getitem__(self, index: Any) -> Any:
        return self.items[checked(index, (len(self.items),))[0]]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.items[checked(index, (len(self.items),))[0]] = value


def indexed(value: Any) -> Any:
    """What is about to be indexed. A tensor, a tuple or a list then faults as an array does."""
    if isinstance(value, np.ndarray):
        return _Parts(value)
    is_table = getattr(type(value), "__getitem__", None) in (tuple.__getitem__, list.__getitem__)
    return _Table(value) if is_table else value


class _Places:
    def __init__(self, array: Any) -> None:
        self.array = array

    def __getitem__(self, index: Any) -> Any:
        return type(self.array).place(self.array, index)


def places(value: Any) -> Any:
    """What is about to be indexed on the way to a store, as `x` is in `x[i].y = 0`."""
    return _Places(value) if isinstance(value, Array) else indexed(value)


def with_components(value: Any) -> Any:
    """What is about to have its `.x` or the like assigned."""
    return Elements(np.asarray(value)) if isinstance(value, np.ndarray) else value
