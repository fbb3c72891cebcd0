"""The names that kernels use. The compiler knows them by name, so they exist for editors and type checkers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, Self, SupportsIndex, TypeAlias, TypeVar, overload

import numpy as np

from ._errors import Error

T = TypeVar("T")
F = TypeVar("F")

if TYPE_CHECKING:
    from types import EllipsisType

    from numpy.typing import ArrayLike

    _I: TypeAlias = SupportsIndex
    _View: TypeAlias = slice | EllipsisType | str | None | tuple[_I | slice | EllipsisType | None, ...]
    _Place: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | np.ndarray

    # A typed variable converts what it is given, so `s: f32 = 0` is right.
    i8: TypeAlias = int
    i16: TypeAlias = int
    i32: TypeAlias = int
    i64: TypeAlias = int
    u8: TypeAlias = int
    u16: TypeAlias = int
    u32: TypeAlias = int
    u64: TypeAlias = int
    f16: TypeAlias = float
    f32: TypeAlias = float
    f64: TypeAlias = float
    c64: TypeAlias = complex
    c128: TypeAlias = complex
else:
    i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
    u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
    f16, f32, f64 = np.float16, np.float32, np.float64
    c64, c128 = np.complex64, np.complex128


def word(value: F) -> F:
    """Marks a function or a class as the kernel language's name for itself."""
    value.__pykern_word__ = value.__name__  # type: ignore[attr-defined]
    value.__module__ = "pykern"
    return value


def outside_kernel(name: str) -> Error:
    return Error(f"`{name}` has a meaning only inside a kernel\n  = help: put `@pk.kernel` above the function")


class _Elements(Generic[T]):
    if TYPE_CHECKING:
        shape: tuple[int, ...]
        size: int
        ndim: int

        def __len__(self) -> int: ...
        def __array__(self) -> np.ndarray: ...
        def __setitem__(self, index: object, value: T | ArrayLike) -> None: ...

        # A field of an array of records, a component of a row, or another of NumPy's attributes.
        def __getattr__(self, name: str) -> Any: ...

        # Broadcasting decides how many axes the result has.
        def _combined(self, other: ArrayLike, /) -> Any: ...
        def __neg__(self) -> Self: ...
        def __pos__(self) -> Self: ...
        def __abs__(self) -> Self: ...
        def __invert__(self) -> Self: ...

        __add__ = __radd__ = _combined
        __sub__ = __rsub__ = _combined
        __mul__ = __rmul__ = _combined
        __truediv__ = __rtruediv__ = _combined
        __floordiv__ = __rfloordiv__ = _combined
        __mod__ = __rmod__ = _combined
        __pow__ = __rpow__ = _combined
        __matmul__ = __rmatmul__ = _combined
        __lshift__ = __rlshift__ = _combined
        __rshift__ = __rrshift__ = _combined
        __and__ = __rand__ = _combined
        __or__ = __ror__ = _combined
        __xor__ = __rxor__ = _combined
        __lt__ = __le__ = __gt__ = __ge__ = _combined

        def __eq__(self, other: object) -> Any: ...
        def __ne__(self, other: object) -> Any: ...


@word
class Array(_Elements[T]):
    """An array of one dimension, such as `Array[f32]`."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: SupportsIndex) -> T: ...
        @overload
        def __getitem__(self, index: slice) -> Array[T]: ...
        @overload
        def __getitem__(self, index: _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[T]: ...


@word
class Local(Array[T]):
    """Memory that a group shares. Its argument is a `LocalMem`."""


@word
class Array2D(_Elements[T]):
    """An array of two dimensions. `a[i]` is a row."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | tuple[_I, slice] | tuple[slice, _I]) -> Array[T]: ...
        @overload
        def __getitem__(self, index: slice | tuple[slice, slice]) -> Array2D[T]: ...
        @overload
        def __getitem__(self, index: _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array[T]]: ...


@word
class Array3D(_Elements[T]):
    """An array of three dimensions. `a[i]` is a plane."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: tuple[_I, _I]) -> Array[T]: ...
        @overload
        def __getitem__(self, index: _I) -> Array2D[T]: ...
        @overload
        def __getitem__(self, index: _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array2D[T]]: ...


@word
class Array4D(_Elements[T]):
    """An array of four dimensions."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array3D[T]]: ...


@word
class Array5D(_Elements[T]):
    """An array of five dimensions."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array4D[T]]: ...


@word
class Array6D(_Elements[T]):
    """An array of six dimensions."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I, _I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array5D[T]]: ...


@word
class Array7D(_Elements[T]):
    """An array of seven dimensions."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I, _I, _I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array6D[T]]: ...


@word
class Array8D(_Elements[T]):
    """An array of eight dimensions."""

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, index: tuple[_I, _I, _I, _I, _I, _I, _I, _I]) -> T: ...
        @overload
        def __getitem__(self, index: _I | _View) -> Any: ...
        def __getitem__(self, index: object) -> Any: ...
        def __iter__(self) -> Iterator[Array7D[T]]: ...


@word
def global_id(axis: int) -> int:
    """This work-item's index in the launch, along axis 0, 1 or 2."""
    raise outside_kernel("global_id")


@word
def global_size(axis: int) -> int:
    """The number of work-items in the launch along an axis."""
    raise outside_kernel("global_size")


@word
def local_id(axis: int) -> int:
    """This work-item's index in its group."""
    raise outside_kernel("local_id")


@word
def local_size(axis: int) -> int:
    """The number of work-items in a group along an axis."""
    raise outside_kernel("local_size")


@word
def group_id(axis: int) -> int:
    """The index of this work-item's group."""
    raise outside_kernel("group_id")


@word
def num_groups(axis: int) -> int:
    """The number of groups along an axis."""
    raise outside_kernel("num_groups")


@word
def local_barrier() -> None:
    """Waits for the whole group, and orders its local and global accesses."""
    raise outside_kernel("local_barrier")


@overload
def local_array(shape: int | tuple[int], dtype: type[T]) -> Array[T]: ...
@overload
def local_array(shape: tuple[int, int], dtype: type[T]) -> Array2D[T]: ...
@overload
def local_array(shape: tuple[int, int, int], dtype: type[T]) -> Array3D[T]: ...
@overload
def local_array(shape: tuple[int, ...], dtype: type[T]) -> Any: ...
@word
def local_array(shape: int | tuple[int, ...], dtype: type[T]) -> Any:
    """An array of a constant shape that the group shares. Its elements start unspecified."""
    raise outside_kernel("local_array")


@overload
def private_array(shape: int | tuple[int], dtype: type[T]) -> Array[T]: ...
@overload
def private_array(shape: tuple[int, int], dtype: type[T]) -> Array2D[T]: ...
@overload
def private_array(shape: tuple[int, int, int], dtype: type[T]) -> Array3D[T]: ...
@overload
def private_array(shape: tuple[int, ...], dtype: type[T]) -> Any: ...
@word
def private_array(shape: int | tuple[int, ...], dtype: type[T]) -> Any:
    """An array of zeros, of a constant shape, that belongs to this work-item."""
    raise outside_kernel("private_array")


@word
def atomic_add(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Adds to an element in one step, and gives its old value."""
    raise outside_kernel("atomic_add")


@word
def atomic_min(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Lowers an element to `value` in one step, and gives its old value."""
    raise outside_kernel("atomic_min")


@word
def atomic_max(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Raises an element to `value` in one step, and gives its old value."""
    raise outside_kernel("atomic_max")


@word
def atomic_and(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Clears the bits of an integer element that `value` lacks in one step, and gives its old value."""
    raise outside_kernel("atomic_and")


@word
def atomic_or(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Sets the bits of an integer element that `value` has in one step, and gives its old value."""
    raise outside_kernel("atomic_or")


@word
def atomic_xor(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Flips the bits of an integer element that `value` has in one step, and gives its old value."""
    raise outside_kernel("atomic_xor")


@word
def atomic_exchange(array: _Elements[T], index: _Place, value: ArrayLike) -> T:
    """Sets an element, and gives its old value."""
    raise outside_kernel("atomic_exchange")


@word
def atomic_cas(array: _Elements[T], index: _Place, expected: ArrayLike, value: ArrayLike) -> T:
    """Sets an element if it holds `expected`, and gives its old value."""
    raise outside_kernel("atomic_cas")
