"""Which CUDA stream other work is on: an array's library's, or one that the program names."""

from __future__ import annotations

import contextlib
import operator
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _native
from .._context._block import Block

#: The handle of the default stream, which is in order with every stream that was not made non-blocking.
LEGACY = 1


def use_stream(stream: Any) -> Block[None]:
    """Within a `with` block or a decorated function, orders each operation on CUDA arrays as if it were on `stream`.

    `stream` is a handle, a stream of PyTorch or CuPy, or an object with `__cuda_stream__`. It must outlive the block.
    """
    _handle_of(stream)
    return Block(_native.chosen_stream(), lambda: (_handle_of(stream), None))


def _handle_of(stream: Any) -> int:
    if (protocol := getattr(stream, "__cuda_stream__", None)) is not None:
        handle = (protocol() if callable(protocol) else protocol)[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not hasattr(handle, "__index__"):
        raise TypeError(f"`use_stream` takes a CUDA stream or its handle, but was given {stream!r}")
    if not 0 <= operator.index(handle) < 1 << 64:
        raise ValueError(f"{handle} is not the handle of a CUDA stream")
    return operator.index(handle)


@contextlib.contextmanager
def exporting(array: Any, device: int) -> Iterator[int | None]:
    """Readies a DLPack producer to export `array`, and gives the stream that it works on, if that is known."""
    torch = sys.modules.get("torch")
    if torch and isinstance(array, getattr(torch, "Tensor", ())):
        # PyTorch exports only from its current device.
        with torch.cuda.device(device):
            yield torch.cuda.current_stream(device).cuda_stream or LEGACY
        return
    interface = {}
    # DLPack does not name the producer's stream, but CuPy's other protocol does. To give that, JAX would wait.
    if not is_immutable(array):
        with contextlib.suppress(AttributeError, BufferError, RuntimeError, TypeError, ValueError):
            interface = array.__cuda_array_interface__
    yield named_in(interface, array)


def named_in(interface: Mapping[str, Any], array: object) -> int | None:
    """The stream of a `__cuda_array_interface__`, or None if the array's library may use any."""
    if stream := interface.get("stream"):
        return operator.index(stream)
    # Numba names none for its default stream, even while work is queued there.
    return LEGACY if _library_of(array) in ("numba", "numba_cuda") else None


def is_immutable(array: object) -> bool:
    """These libraries' arrays never change, which a legacy capsule cannot say."""
    return _library_of(array) in ("jax", "jaxlib", "tensorflow")


def _library_of(array: object) -> str:
    return type(array).__module__.partition(".")[0]
