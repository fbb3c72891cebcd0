"""compyle's array, which can grow, and which keeps a copy on the host."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _buffers
from ._backends import get_backend, is_host
from .profile import profile
from .types import dtype_to_knowntype

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_LEAST_ROOM = 16


def unwrapped(value: Any) -> Any:
    return value._elements if isinstance(value, Array) else value


def checked(value: Any) -> Array:
    if not isinstance(value, Array):
        raise TypeError(
            f"expected an `Array`, but was given an object of type `{type(value).__name__}`\n  = help: `wrap` it"
        )
    return value


def holding(buffer: Any, backend: str) -> Array:
    """An array of the buffer's elements, in their own type."""
    array = Array(buffer.dtype, allocate=False, backend=backend)
    array.set_data(buffer)
    if is_host(array.backend):
        array.data = array.dev
    return array


def _arithmetic(function: Any) -> tuple[Any, Any]:
    """Its plain and reflected methods."""
    return (
        lambda self, other: holding(function(self._elements, self._operand(other)), self.backend),
        lambda self, other: holding(function(self._operand(other), self._elements), self.backend),
    )


def _comparison(function: Any) -> Any:
    def compare(self: Array, other: Any) -> Any:
        if other is None or isinstance(other, str):
            return NotImplemented
        return holding(_buffers.compare(function, self._elements, self._operand(other)), self.backend)

    return compare


class Array:
    """`length` elements on a back end, as `dev`, with room for `alloc` of them.

    `data` is the host's NumPy array: `pull` copies to it and `push` copies from it. On the CPU the two are one.
    """

    __module__ = "pykern.compyle.array"
    __array_priority__ = 2.0

    def __init__(self, dtype: DTypeLike, n: int = 0, allocate: bool = True, backend: str | None = None) -> None:
        self.backend, self.dtype = get_backend(backend), np.dtype(dtype)
        self.data: Any = None
        self.dev: Any = None
        self._room: Any = None
        self.length = self.alloc = 0
        #: What `update_min_max` last found.
        self.minimum: Any = 0
        self.maximum: Any = 0
        if allocate:
            self._hold(_buffers.zeros(_length(n) or _LEAST_ROOM, dtype, self.backend), n)

    def _hold(self, room: Any, length: int) -> None:
        is_shared = self.data is not None and self.data is self.dev
        if length != room.size:
            room = _buffers.flat(room)
        self._room, self.alloc, self.length, self.dtype = room, room.size, length, room.dtype
        self.dev = room if length == room.size else room[:length]
        if is_shared:
            self.data = self.dev

    @property
    def _elements(self) -> Any:
        """`dev`; or before any is allocated, no elements."""
        return _buffers.empty(0, self.dtype, self.backend) if self.dev is None else self.dev

    def _operand(self, value: Any) -> Any:
        value = unwrapped(value)
        return _buffers.on(self.backend, value) if np.ndim(value) else value

    @property
    def gptr_type(self) -> str:
        """The name that `annotate` takes for it."""
        return dtype_to_knowntype(self.dtype, "global")

    def set_data(self, data: Any) -> None:
        """Takes another array's elements, sharing them if they are on this back end."""
        buffer = _buffers.on(self.backend, unwrapped(data))
        self._hold(buffer, buffer.size)

    def set(self, nparr: np.ndarray) -> None:
        self.set_data(nparr)

    def get(self) -> np.ndarray:
        """The elements on the host: themselves on the CPU, and otherwise a copy."""
        return np.asarray(self._elements)

    def get_data(self) -> Any:
        """All `alloc` elements."""
        return self._room

    def get_array(self) -> Array:
        return self[:]

    def get_view(self, offset: int = 0, length: int | None = None) -> Array:
        return self[offset : None if length is None else offset + length]

    def get_buff(self, offset: int = 0, length: int = 0) -> Any:
        return self.get_view(offset, length or None).dev

    def pull(self) -> None:
        """Copies the elements to `data`, which is replaced if it has another shape or type."""
        if self.data is None or (self.data.shape, self.data.dtype) != (self._elements.shape, self.dtype):
            self.data = self.get()
        elif self.data is not self.dev:
            _buffers.store(self.data, self.get())

    def push(self) -> None:
        """Copies `data` to the back end, taking its length."""
        if self.data is self.dev:
            return
        if self.data is None:
            if not is_host(self.backend):
                raise ValueError("the array has no `data` to push\n  = help: `pull` it first")
        elif self.dev is None or self.dev.shape != np.shape(self.data):
            self.set_data(np.asarray(self.data, self.dtype))
        else:
            _buffers.store(self.dev, self.data)

    def copy(self) -> Array:
        return holding(self._elements.copy(), self.backend)

    def fill(self, value: complex) -> None:
        _buffers.store(self._elements, value)

    def reserve(self, size: int) -> None:
        """Makes room for `size` elements."""
        if size > self.alloc or self._room is None:
            room = _buffers.zeros(size, self.dtype, self.backend)
            if self.length:
                room[: self.length] = _buffers.flat(self.dev)
            self._hold(room, self.length)

    def resize(self, size: int) -> None:
        """Keeps the first elements. The values of any new ones are unspecified."""
        size = _length(size)
        self.reserve(size)
        self._hold(self._room, size)

    def squeeze(self) -> None:
        """Gives up the spare room."""
        self._hold(self._elements, self.length)

    def append(self, value: complex) -> None:
        self._add(np.array([value], self.dtype), 2 * self.length)

    def extend(self, ary: Any) -> None:
        self._add(_buffers.flat(_buffers.on(self.backend, unwrapped(ary))), 0)

    def _add(self, elements: Any, room_if_full: int) -> None:
        end = self.length + elements.size
        if end > self.alloc or self._room is None:
            self.reserve(max(end, room_if_full))
        _buffers.store(_buffers.flat(self._room)[self.length : end], elements)
        self._hold(self._room, end)

    @profile
    def remove(self, indices: Any, input_sorted: bool = False) -> None:
        """Drops the elements at `indices`, and keeps the others in order."""
        if len(indices) > self.length:
            raise ValueError(f"cannot remove {len(indices)} elements from an array of {self.length}")
        if len(indices):
            self.set_data(_buffers.without(self.dev, self._operand(indices)))

    def align(self, indices: Any, out: Array | None = None) -> Array:
        """The elements at `indices`, in a new array or at the start of `out`."""
        return deliver(_buffers.take(self._elements, self._operand(indices)), out, self.backend)

    def copy_values(self, indices: Array, dest: Array) -> None:
        self.align(checked(indices), checked(dest))

    @profile
    def update_min_max(self, only_min: bool = False, only_max: bool = False) -> None:
        if only_min and only_max:
            raise ValueError("`only_min` and `only_max` exclude each other")
        if not only_max:
            self.minimum = _buffers.total(self._elements, "min")
        if not only_min:
            self.maximum = _buffers.total(self._elements, "max")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copied view no longer shares its memory, and so the spare room is left behind.
        vars(self).update(state)
        if self.dev is not None:
            self.set_data(self.dev)

    def __len__(self) -> int:
        return 0 if self.dev is None else len(self.dev)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.get())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._elements, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        """An element, a view of a slice, or what an `Array` picks: as a mask if it is as long, or else as indices."""
        if isinstance(key, slice):
            return holding(self._elements[key], self.backend)
        if isinstance(key, Array):
            picks = self._operand(key)
            if picks.dtype != bool and picks.size != self.length:
                return self.align(picks)
            if not _is_zeros_and_ones(picks):
                raise ValueError(
                    "an index as long as the array is a mask, but this one holds numbers other than 0 and 1\n"
                    "  = help: use `align` for indices, or `!= 0` for a mask"
                )
            return holding(_buffers.compress(self._elements, picks), self.backend)
        if is_host(self.backend):
            return self._elements[key]
        if isinstance(key, list) or getattr(key, "ndim", 0) > 0:
            return self.get()[np.asarray(key)]
        part = self._elements[key]
        return part.item() if isinstance(part, np.generic) else part

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, Array):
            key = self._operand(key)
            if self._is_mask(key, np.size(unwrapped(value))):
                key = np.asarray(key) != 0
        _buffers.put(self._elements, key, unwrapped(value))

    def _is_mask(self, key: Any, value_count: int) -> bool:
        """compyle's comparisons give integers, so a mask is told from indices by its length and its values."""
        if key.dtype == bool:
            return True
        if key.size != self.length or not _is_zeros_and_ones(key):
            return False
        # A value for every index does not suit a mask that leaves some out.
        return key.size <= 1 or value_count != key.size or bool(np.all(np.asarray(key)))

    __add__, __radd__ = _arithmetic(operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub)
    __lt__, __le__, __eq__ = map(_comparison, [np.less, np.less_equal, np.equal])  # type: ignore[assignment]
    __gt__, __ge__, __ne__ = map(_comparison, [np.greater, np.greater_equal, np.not_equal])  # type: ignore[assignment]

    def __str__(self) -> str:
        return str(self.dev)

    def __repr__(self) -> str:
        return f"Array({self.dtype}, n={self.length}, backend={self.backend!r})"


def _length(size: int) -> int:
    if operator.index(size) < 0:
        raise ValueError(f"an array cannot have {size} elements")
    return operator.index(size)


def _is_zeros_and_ones(buffer: Any) -> bool:
    if buffer.size == 0 or buffer.dtype.kind not in "iu":
        return True
    return bool(_buffers.total(buffer, "min") >= 0 and _buffers.total(buffer, "max") <= 1)


def deliver(buffer: Any, out: Array | None, backend: str) -> Array:
    """A result as a new array, or at the start of `out`, which grows if it is too short."""
    if out is None:
        return holding(buffer, backend)
    if checked(out).dev is None or out.length < buffer.size:
        out.resize(buffer.size)
    _buffers.store(_buffers.flat_view(out.dev)[: buffer.size], _buffers.flat(buffer))
    return out
