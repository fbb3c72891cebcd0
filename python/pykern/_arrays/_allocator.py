"""Takes CUDA memory from another library's pool, so that two pools do not starve each other."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, Literal

from .. import _native
from .._errors import BackendError
from . import _protocols
from ._device_array import DeviceArray


class _MissingLibrary(BackendError, ImportError):
    pass


def set_gpu_allocator(allocator: Literal["pytorch", "tensorflow", "default"] | Callable[[int], object]) -> None:
    """Sets where new CUDA arrays get their memory, in the whole process. Those that exist keep theirs.

    A callable is given a number of bytes, while the device's context is current. It returns a contiguous CUDA array of
    at least that size, or an object with a `ptr`, as `cupy.cuda.alloc` does. Dropping that frees the memory.
    """
    allocate: Callable[[int, int], object]
    if callable(allocator):
        allocate = lambda _, size: allocator(size)  # noqa: E731
    elif allocator == "pytorch":
        allocate = _from_pytorch(_library("torch"))
    elif allocator == "tensorflow":
        allocate = _from_tensorflow(_library("tensorflow"))
    elif allocator == "default":
        return _native.set_cuda_allocator(None)
    else:
        raise ValueError(f'the GPU allocator is "pytorch", "tensorflow", "default" or a callable, not {allocator!r}')
    _native.set_cuda_allocator(lambda device, size: _locate(allocate(device, size), device, size))


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise _MissingLibrary(f"this GPU allocator needs `{name}`, which cannot be imported: {error}") from error


def _from_pytorch(torch: Any) -> Callable[[int, int], object]:
    return lambda device, size: torch.empty(size, dtype=torch.uint8, device=f"cuda:{device}")


def _from_tensorflow(tf: Any) -> Callable[[int, int], object]:
    def allocate(device: int, size: int) -> object:
        with tf.device(f"/GPU:{device}"):
            # `tf.zeros` may give a constant that others share.
            return tf.experimental.dlpack.to_dlpack(tf.fill([size], tf.constant(0, tf.uint8)))

    return allocate


def _locate(memory: Any, device: int, size: int) -> tuple[int, object]:
    """Its address and its owner, once the work of whoever had it last is ordered before ours."""
    array = _protocols.view(memory, "pykern")
    if array is None and hasattr(memory, "ptr"):
        _native.follow_cuda_stream(_native.Backend(f"cuda:{device}"), None)
        return int(memory.ptr), memory
    if not isinstance(array, DeviceArray) or array._address is None:
        raise TypeError(f"it gave an object of type `{type(memory).__name__}`, which is not CUDA memory")
    if array.nbytes < size or not array._writable or not array._outline().flags.c_contiguous:
        raise ValueError(f"it gave {array!r}, which is too small, read-only or not contiguous")
    _native.follow_cuda_stream(array._backend, array._stream)
    return array._address, array
