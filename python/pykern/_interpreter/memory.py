"""Arrays as a kernel sees them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from .arithmetic import Fault, convert


class OutOfBounds(Fault):
    def __init__(self, index: int, axis: int | None, length: int) -> None:
        self.index, self.axis, self.length = index, axis, length


class _Table(tuple[Any, ...]):
    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice) and not -len(self) <= (index := int(index)) < len(self):
            raise OutOfBounds(index, None, len(self))
        return super().__getitem__(index)


def indexed(value: Any) -> Any:
    """What is about to be indexed. A tuple then faults as an array does."""
    return _Table(value) if type(value) is tuple else value


class Elements:
    """A NumPy array that checks its indices, and converts what it is given."""

    def __init__(self, data: np.ndarray) -> None:
        self.data, self.dtype, self.shape, self.size, self.ndim = data, data.dtype, data.shape, data.size, data.ndim

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Iterator[Any]:
        return (self[k] for k in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        value = self.data[self._checked(index)]
        return Elements(value) if isinstance(value, np.ndarray) else value

    def __setitem__(self, index: Any, value: Any) -> None:
        self.data[self._checked(index)] = convert(value, self.dtype.type)

    def starting_at(self, index: Any) -> Elements:
        """compyle's `address(a[index])`, which may be just past the end."""
        *row, last = index if isinstance(index, tuple) else (index,)
        line = self[tuple(row)] if row else self
        return Elements(line.data[last if last == len(line) else line._checked(last)[0] :])

    def _checked(self, index: Any) -> tuple[Any, ...]:
        try:
            indices = tuple(map(int, index)) if isinstance(index, tuple) else (int(index),)
        except TypeError:  # Only a `print` or a debugger can slice.
            return np.index_exp[index]
        for axis, (each, length) in enumerate(zip(indices, self.shape, strict=False)):
            if not -length <= each < length:
                raise OutOfBounds(each, axis if self.ndim > 1 else None, length)
        return indices

    def __getattr__(self, name: str) -> Any:
        """The rest of NumPy's array, which only a `print` or a debugger can ask for."""
        return getattr(self.data, name)

    def __repr__(self) -> str:
        return repr(self.data)

    def __str__(self) -> str:
        return str(self.data)
