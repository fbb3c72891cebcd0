"""Arrays that stay on a device between launches."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, cast

import numpy as np

from .. import _native
from .._context import _backends
from .._context._backends import Device
from .._torch import untraced
from . import _cuda_interface, _dlpack, _fields, _memory, _numpy_names, _protocols
from ._device_records import DeviceRecords

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Shape = SupportsIndex | Sequence[SupportsIndex]


class DeviceArray(_native.Array):
    """An array of up to eight dimensions on a device. `asarray`, `zeros` and `empty` make one.

    Slices, `T` and `reshape` give views of the same memory, as in NumPy. Work on it is queued in order.
    """

    __module__ = "pykern"

    @property
    def backend(self) -> Device:
        """Where it lives."""
        return _backends.describe(self._backend)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @untraced
    def numpy(self, out: np.ndarray | None = None) -> np.ndarray:
        """Waits for the queued work, and copies the elements to a new NumPy array or to `out`."""
        if out is None:
            _native.check_readable()
            out = np.empty(self.shape, self.dtype)
        elif not hasattr(out, "shape"):
            raise TypeError(f"`out` takes an array, but was given an object of type `{type(out).__name__}`")
        elif out.shape != self.shape:
            raise ValueError(f"`out` has the shape {out.shape}, but the array has {self.shape}")
        _copy(out, self)
        return out

    def item(self) -> Any:
        """Its only element, as a Python number."""
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    @untraced
    def copy(self) -> DeviceArray:
        """A new array in C order on the same device."""
        return _copy_to(self._backend, self)

    def fill(self, value: complex) -> None:
        """Sets every element."""
        self[...] = value

    @untraced
    def raw_pointer(self) -> int:
        """The address of its first element, or on OpenCL its `cl_mem`. Keep the array for as long as that is used.

        On CUDA, work on any stream is in order with pykern's from now on. Elsewhere, this waits for the queued work.
        """
        pointer = self._opencl_buffer if self._address is None else self._address
        if pointer is None:
            raise ValueError("this view does not start where its `cl_mem` does\n  = help: use its `.copy()`")
        if self.__dlpack_device__()[0] == _dlpack.CUDA:
            self._lend_to_streams()
        else:
            self._lend()
        return pointer

    @property
    def T(self) -> DeviceArray:
        return self.transpose()

    @untraced
    def transpose(self, *axes: Any) -> DeviceArray:
        return self._like(lambda outline: outline.transpose(*axes))

    @untraced
    def reshape(self, *shape: Any) -> DeviceArray:
        """A view in another shape. Where NumPy would copy, this raises `ValueError`."""

        def reshaped(outline: np.ndarray) -> np.ndarray:
            return outline.reshape(*shape, copy=False)

        return self._like(reshaped)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.numpy()) if self.ndim == 1 else (self[k] for k in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.numpy())

    # Without these, `int` and `float` would parse its buffer as text.
    def __int__(self) -> int:
        return int(self.numpy())

    def __float__(self) -> float:
        return float(self.numpy())

    def __complex__(self) -> complex:
        return complex(self.numpy())

    def __eq__(self, other: object) -> Any:
        """Compares on the host, element by element."""
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    __hash__ = object.__hash__

    @untraced
    def __getitem__(self, index: Any) -> Any:
        """A view, or for a single element its value."""
        part = self._part(index)
        is_view = part.shape or ... in (index if isinstance(index, tuple) else (index,))
        return part if is_view else part.numpy()[()]

    @untraced
    def __setitem__(self, index: Any, value: Any) -> None:
        """Copies from a number, or from an array of the same dtype on any device, with NumPy's broadcasting."""
        part = self._part(index)
        source: Any = (
            None if isinstance(value, np.generic) else _protocols.view(value, "an assignment to a device array")
        )
        constant = source is None
        if constant:
            source = np.array(value.item() if isinstance(value, np.generic) else value, self.dtype)
        if isinstance(source, DeviceArray):
            _copy(part, source._like(lambda outline: _spread(outline, part.shape)))
        else:
            _copy(part, _spread(source, part.shape), constant)

    def _part(self, index: Any) -> DeviceArray:
        items = index if isinstance(index, tuple) else (index,)
        for item in items:
            is_integer = isinstance(item, int | np.integer) and not isinstance(item, bool)
            if not (is_integer or item is None or item is ... or isinstance(item, slice)):
                raise IndexError(
                    f"a device array takes integers, slices, `...` and `None` as indices\n{_numpy_names.HELP}"
                )
        # With an ellipsis, NumPy gives a view even of one element.
        return self._like(lambda outline: outline[items if ... in items else (*items, ...)])

    def _outline(self) -> np.ndarray:
        """A NumPy array with this one's layout, whose elements must never be touched."""
        return _memory.host_array(_OUTLINE_ADDRESS, self.dtype, self.shape, self.strides, False, None)

    def _like(self, change: Callable[[np.ndarray], np.ndarray]) -> DeviceArray:
        """Lets NumPy work out a view."""
        changed = change(self._outline())
        shift = changed.__array_interface__["data"][0] - _OUTLINE_ADDRESS if changed.size else 0
        return self._view(self.dtype, changed.shape, changed.strides, shift)

    @untraced
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if self.__dlpack_device__()[0] == _dlpack.CPU:
            return np.array(memoryview(self), dtype, copy=copy)
        if copy is False:
            raise ValueError(f"an array on {self.backend} cannot be given to NumPy without a copy")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.device_of(self)

    @untraced
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        own = self.__dlpack_device__()
        wanted = own if dl_device is None else tuple(dl_device)
        if own[0] == _dlpack.CUDA and stream == 0:
            raise ValueError("DLPack forbids stream 0, since it could be either default stream")
        if wanted == own and own[0] != _dlpack.OPENCL:
            return _dlpack.give(self.copy() if copy else self, max_version, bool(copy), stream)
        if wanted == (_dlpack.CPU, 0) and copy is not False:
            return _dlpack.give(_copy_to(_native.Backend("c"), self), max_version, True, None)
        raise BufferError(f"an array on {self.backend} cannot be shared there\n  = help: copy it with `.numpy()`")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.__dlpack_device__()[0] != _dlpack.CUDA:
            raise AttributeError(f"an array on {self.backend} has no `__cuda_array_interface__`")
        return _cuda_interface.describe(self)

    def __copy__(self) -> DeviceArray:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.numpy(), None, str(self.backend))

    def __str__(self) -> str:
        return str(self.numpy())

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, backend='{self.backend}')"


_numpy_names.refuse_as_numpy(DeviceArray)

_OUTLINE_ADDRESS = 1 << 62


def _spread(source: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Broadcasts as NumPy's assignment does, which drops leading axes of one element."""
    try:
        return np.broadcast_to(source.squeeze(tuple(range(source.ndim - len(shape)))), shape)
    except ValueError:
        raise ValueError(f"an array of the shape {source.shape} cannot be assigned to one of {shape}") from None


def _copy(to: Any, source: Any, constant: bool = False) -> None:
    # With no dimensions, a host array would count as a number.
    _native.copy(*((to, source) if to.shape else (to[None], source[None])), constant)


def _copy_to(backend: _native.Backend, source: Any) -> DeviceArray:
    array = _native.allocate(backend, source.dtype, source.shape, False)
    _copy(array, source)
    return array


@untraced
def asarray(
    data: Any, dtype: DTypeLike | None = None, backend: str | None = None, *, copy: bool | None = None
) -> DeviceArray:
    """`data` on a device: by default its own if it is on one, or else the current back end's.

    An array that is there already is shared. Host data is copied, so that a program behaves alike on every back end.
    `copy=True` always copies; `copy=False` shares, host memory too on `c`, or raises `ValueError`.
    """
    kind = _fields.record_class(dtype) or (None if dtype is not None else _fields.class_of_first(data))
    element = getattr(data, "dtype", None) if dtype is None and not kind else _fields.dtype_of(kind or dtype)
    if isinstance(element, np.dtype) and (element.names is not None or element.shape):
        return cast(DeviceArray, _as_compound(data, element, kind, backend, copy))
    # An array that is about to be converted may have any dtype.
    converts = dtype is not None and isinstance(data, np.ndarray) and not _protocols.is_masked(data)
    source = data if converts else _protocols.view(data, "`asarray`")
    on_device = isinstance(source, DeviceArray)
    target = source._backend if isinstance(source, DeviceArray) and backend is None else _backends.resolve(backend)
    if source is None or (dtype is not None and source.dtype != np.dtype(dtype)):
        if copy is False:
            raise ValueError("`asarray` cannot convert this without a copy")
        return _copy_to(target, _protocols.view(np.asarray(data if source is None else source, dtype), "`asarray`"))
    if isinstance(source, DeviceArray) and source._backend == target and not copy:
        if source is not data:
            source._share()
        return source
    if copy is False:
        if on_device or target.name not in ("c", "python"):
            raise ValueError(f"`asarray` cannot put this array on {target.name} without a copy")
        host = np.asarray(source)
        return _native.borrow(
            target, host.ctypes.data, host.dtype, (host.shape, host.strides), host.flags.writeable, host
        )
    return _copy_to(target, _protocols.view(source, "`asarray`"))


def _as_compound(data: Any, dtype: np.dtype[Any], kind: type | None, backend: str | None, copy: bool | None) -> Any:
    """An array of records, or of vectors or matrices, whose axes come last."""
    _fields.check_element(dtype, "`asarray`")
    if dtype.shape:
        array = asarray(data, dtype.base, backend, copy=copy)
        if array.shape[-dtype.ndim :] != dtype.shape:
            raise ValueError(f"`asarray` needs elements of the shape {dtype.shape}, but the array has {array.shape}")
        return array
    if not (isinstance(data, DeviceRecords | np.ndarray) and data.dtype == dtype) or _protocols.is_masked(data):
        if copy is False:
            raise ValueError("`asarray` cannot convert this without a copy")
        backend = backend or (data.backend if isinstance(data, DeviceRecords) else None)
        data = _fields.structured(data, dtype, "`asarray`")
    kind = kind or getattr(data, "__pykern_record__", None)
    made = DeviceRecords._made(dtype, kind, lambda name, _: asarray(data[name], None, backend, copy=copy))
    is_same = isinstance(data, DeviceRecords) and all(map(operator.is_, made._leaves(), data._leaves()))
    return data if is_same and kind is data.__pykern_record__ else made


def zeros(shape: Shape, dtype: DTypeLike = float, backend: str | None = None) -> DeviceArray:
    """A new array of zeros on a back end, by default the current one. `dtype` may be a vector's type or a record's."""
    return cast(DeviceArray, _allocate("`zeros`", shape, dtype, backend, zeroed=True))


def empty(shape: Shape, dtype: DTypeLike = float, backend: str | None = None) -> DeviceArray:
    """A new array of unspecified elements on a back end, by default the current one."""
    return cast(DeviceArray, _allocate("`empty`", shape, dtype, backend, zeroed=False))


@untraced
def _allocate(what: str, shape: Any, dtype: DTypeLike, backend: str | None, zeroed: bool) -> Any:
    extents = [operator.index(extent) for extent in (shape if np.iterable(shape) else [shape])]
    if not all(0 <= extent < 1 << 63 for extent in extents):
        raise ValueError(f"{what} was given the shape {shape}, which has a negative or too large extent")
    element, kind = _fields.dtype_of(dtype), _fields.record_class(dtype)
    _fields.check_element(element, what)
    if element.names:
        return DeviceRecords._made(element, kind, lambda _, field: _allocate(what, extents, field, backend, zeroed))
    return _native.allocate(_backends.resolve(backend), element.base, [*extents, *element.shape], zeroed)


def backend_of(array: Any) -> Device:
    """Where an array lives, which is `c` for any in the host's memory."""
    if isinstance(array, DeviceRecords):
        return array.backend
    found = array if isinstance(array, np.ndarray) else _protocols.view(array, "`backend_of`")
    if found is None:
        raise TypeError(f"`backend_of` takes an array, but was given an object of type `{type(array).__name__}`")
    return _backends.describe(found._backend if isinstance(found, DeviceArray) else _native.Backend("c"))
