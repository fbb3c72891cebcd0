"""Arrays on the device, and the arguments of a launch."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..._arrays._device_array import DeviceArray, asarray, empty
from ..._arrays._device_records import DeviceRecords
from ..._capture import _numba
from ..types import as_dtype
from ._devices import backend


class DeviceNDArray:
    """Slices, `T`, `reshape` and `ravel` give views of the same memory."""

    def __init__(self, array: Any) -> None:
        #: The `pykern.DeviceArray` or `pykern.DeviceRecords`.
        self.on_device = array
        self.shape: tuple[int, ...] = array.shape
        self.dtype: np.dtype[Any] = array.dtype
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.alloc_size = self.size * self.dtype.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        return self._outline().strides

    @property
    def flags(self) -> dict[str, bool]:
        return {"C_CONTIGUOUS": self.is_c_contiguous(), "F_CONTIGUOUS": self.is_f_contiguous()}

    def _outline(self) -> np.ndarray:
        """Its elements must never be touched."""
        return (
            self.on_device._outline() if isinstance(self.on_device, DeviceArray) else np.empty(self.shape, self.dtype)
        )

    def is_c_contiguous(self) -> bool:
        return self._outline().flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._outline().flags.f_contiguous

    def copy_to_host(self, ary: np.ndarray | None = None, stream: object = 0) -> np.ndarray:
        if ary is None:
            ary = np.zeros(self.shape, self.dtype, order=_order_of(self))
        self.on_device.numpy(out=_squeezed_to(self, ary))
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        self.on_device[...] = _squeezed_to(self, unwrapped(ary) if hasattr(ary, "shape") else np.asarray(ary))

    def reshape(self, *shape: Any, order: str = "C") -> DeviceNDArray:
        if order == "F":
            return self.T.reshape(np.ravel(shape).tolist()[::-1]).T
        return DeviceNDArray(self.on_device.reshape(*shape))

    def ravel(self, order: str = "C", stream: object = 0) -> DeviceNDArray:
        return self.reshape(self.size, order=_order_of(self) if order in "AK" else order)

    def transpose(self, axes: tuple[int, ...] | None = None) -> DeviceNDArray:
        return DeviceNDArray(self.on_device.transpose(axes))

    @property
    def T(self) -> DeviceNDArray:
        return self.transpose()

    def squeeze(self, axis: int | tuple[int, ...] | None = None, stream: object = 0) -> DeviceNDArray:
        return self.reshape(self._outline().squeeze(axis).shape)

    def view(self, dtype: Any) -> DeviceNDArray:
        """The same bytes as another type."""
        viewed = self._outline().view(as_dtype(dtype))
        return DeviceNDArray(self.on_device._view(viewed.dtype, viewed.shape, viewed.strides, 0))

    def split(self, section: int, stream: object = 0) -> Iterator[DeviceNDArray]:
        return (self[start : start + section] for start in range(0, len(self), section))

    def bind(self, stream: object = 0) -> DeviceNDArray:
        return self

    def __len__(self) -> int:
        return len(self.on_device)

    def __getitem__(self, index: Any) -> Any:
        return wrapped(self.on_device[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        is_on_host = not isinstance(value, DeviceNDArray) and not is_cuda_array(value)
        self.on_device[index] = (
            np.asarray(value).astype(self.dtype) if is_on_host and isinstance(value, np.ndarray) else unwrapped(value)
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.copy_to_host(), dtype)

    def __dlpack__(self, **options: Any) -> Any:
        return self.on_device.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.on_device.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> Any:
        return self.on_device.__cuda_array_interface__

    def __reduce__(self) -> tuple[Any, ...]:
        return to_device, (self.copy_to_host(),)

    def __repr__(self) -> str:
        return f"DeviceNDArray(shape={self.shape}, dtype={self.dtype}, backend='{self.on_device.backend}')"


def _squeezed_to(array: DeviceNDArray, other: Any) -> Any:
    """`other` in the shape of `array`, from which it may differ only by axes of one element."""
    if other.dtype != array.dtype:
        raise TypeError(f"incompatible dtype: {array.dtype} vs. {other.dtype}")
    if [each for each in other.shape if each != 1] != [each for each in array.shape if each != 1]:
        raise ValueError(f"incompatible shape: {array.shape} vs. {other.shape}")
    return other if other.shape == array.shape else other.reshape(array.shape)


def _order_of(array: Any) -> Any:
    """Whether its first axis has the shorter stride, or its last."""
    strides = [abs(stride) for stride, length in zip(array.strides, array.shape, strict=True) if length > 1]
    return "F" if strides and strides[0] < strides[-1] else "C"


def wrapped(value: Any) -> Any:
    return DeviceNDArray(value) if isinstance(value, DeviceArray | DeviceRecords) else value


def unwrapped(value: Any) -> Any:
    return value.on_device if isinstance(value, DeviceNDArray) else value


def to_device(obj: Any, stream: object = 0, copy: bool = True, to: DeviceNDArray | None = None) -> DeviceNDArray:
    if to is None and is_cuda_array(obj):
        return as_cuda_array(obj)
    source = obj if is_cuda_array(obj) else np.asarray(obj)
    array = device_array_like(source) if to is None else to
    if copy:
        array.copy_to_device(source)
    return array


def device_array(
    shape: Any, dtype: Any = np.float64, strides: object = None, order: str = "C", stream: object = 0
) -> DeviceNDArray:
    """Its elements start unspecified. It has no gaps, whatever `strides` says."""
    if order == "F" and not as_dtype(dtype).names:
        return device_array(np.ravel(shape).tolist()[::-1], dtype).T
    return DeviceNDArray(empty(shape, as_dtype(dtype), backend()))


def device_array_like(ary: Any, stream: object = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, order=_order_of(ary) if hasattr(ary, "strides") else "C")


def is_cuda_array(obj: object) -> bool:
    return isinstance(obj, DeviceNDArray | DeviceArray | DeviceRecords) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """Shares another library's array. On `c` that may be any in the host's memory, such as a tensor of PyTorch's."""
    return DeviceNDArray(asarray(unwrapped(obj), backend=None if is_cuda_array(obj) else backend(), copy=False))


def from_cuda_array_interface(desc: dict[str, Any], owner: object = None, sync: bool = True) -> DeviceNDArray:
    return as_cuda_array(SimpleNamespace(__cuda_array_interface__=desc, owner=owner))


def pinned_array(
    shape: Any, dtype: Any = np.float64, strides: object = None, order: Any = "C", **options: object
) -> np.ndarray:
    """An array on the host, which a launch copies to the device and back where it must."""
    return np.empty(shape, as_dtype(dtype), order)


def pinned_array_like(ary: Any, **options: object) -> np.ndarray:
    return pinned_array(ary.shape, ary.dtype, order=_order_of(ary))


managed_array = mapped_array = pinned_array
mapped_array_like = pinned_array_like


@contextlib.contextmanager
def pinned(*arylist: Any) -> Iterator[None]:
    yield


@contextlib.contextmanager
def mapped(*arylist: Any, stream: object = 0) -> Iterator[Any]:
    yield arylist[0] if len(arylist) == 1 else list(arylist)


def In(value: Any) -> Any:
    """An argument whose changes are not wanted."""
    return value if is_cuda_array(value) else value.copy()


def InOut(value: Any) -> Any:
    return value


Out = InOut


def as_argument(value: Any) -> Any:
    """What a launch passes for it. The kernel can write to a record."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_argument, value))
    if isinstance(value, np.void):
        value = np.asarray(value)
    value = unwrapped(value)
    if isinstance(value, DeviceRecords | np.ndarray) and value.dtype.names and not value.shape:
        return _numba.Element(value.reshape(1))
    return value
