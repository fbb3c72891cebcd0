"""Raw kernels, CPU functions, and the words that they use."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Self

import pykern as pk

from .. import _native
from .._kernels._function import Function, prange
from .._language import outside_kernel
from .._torch import untraced
from . import _functions
from ._backends import get_backend
from ._launcher import NO_SOURCE_YET, Launcher, argument, show_if_debugging
from ._words import word
from .config import get_config
from .opencl import Queue
from .profile import profile
from .types import _parameter_names, ctype_to_dtype

# fmt: off
__all__ = [
    "Kernel", "LocalMem", "Cython", "splay_cl",
    "local_barrier", "atomic_inc", "atomic_dec", "address", "cast", "nogil", "parallel", "prange",
    "LID_0", "LID_1", "LID_2", "LDIM_0", "LDIM_1", "LDIM_2", "GID_0", "GID_1", "GID_2", "GDIM_0", "GDIM_1", "GDIM_2",
]
# fmt: on


class _Id(int):
    """A question about the launch, which outside a kernel is zero."""

    __pykern_word__: str


def _along_each_axis(name: str) -> list[int]:
    ids = [_Id() for _ in range(_native.MAX_AXES)]
    for axis, each in enumerate(ids):
        each.__pykern_word__ = f"{name}_{axis}"
    return list(ids)


LID_0, LID_1, LID_2 = _along_each_axis("LID")
LDIM_0, LDIM_1, LDIM_2 = _along_each_axis("LDIM")
GID_0, GID_1, GID_2 = _along_each_axis("GID")
GDIM_0, GDIM_1, GDIM_2 = _along_each_axis("GDIM")


@word
def local_barrier() -> None:
    """Waits for the whole group. Outside a kernel it does nothing."""


@word
def atomic_inc(element: Any) -> Any:
    """Adds one to an element such as `a[k]` in one step, and gives its old value."""
    raise outside_kernel("atomic_inc")


@word
def atomic_dec(element: Any) -> Any:
    """Takes one from an element such as `a[k]` in one step, and gives its old value."""
    raise outside_kernel("atomic_dec")


@word
def address(element: Any) -> Any:
    """For an element such as `a[k]`, the array from there on."""
    raise outside_kernel("address")


@word
def cast(x: Any, type_str: str) -> Any:
    """Converts to one of C's types, truncating toward zero."""
    return {"b": bool, "f": float}.get(ctype_to_dtype(type_str).kind, int)(x)


@word
def parallel(**options: object) -> contextlib.nullcontext[None]:
    """For Cython's `with nogil, parallel():`, whose body runs once."""
    return contextlib.nullcontext()


class _NoGil(contextlib.nullcontext[None]):
    __pykern_word__ = "nogil"


nogil = _NoGil()


class LocalMem(pk.LocalMem):
    """The argument for a parameter such as an `ldoublep`: `size` elements for each work-item, shared by their group."""

    def __new__(cls, size: int, backend: str | None = None) -> Self:
        return super().__new__(cls, operator.index(size))

    def __init__(self, size: int, backend: str | None = None) -> None:
        self.size, self.backend = size, get_backend(backend)
        self._layouts: dict[tuple[str, int], SimpleNamespace] = {}

    def get(self, c_type: str, workgroup_size: int) -> SimpleNamespace:
        """What it comes to in one group: its `size` is in bytes."""
        size = ctype_to_dtype(c_type).itemsize * self.size * workgroup_size
        return self._layouts.setdefault((c_type, workgroup_size), SimpleNamespace(size=size))


def splay_cl(queue: Any, n: int, kernel_specific_max_wg_size: int | None = None) -> tuple[tuple[int], tuple[int]]:
    """compyle's global and local size for `n` work-items. `queue` is a `Kernel`'s, or PyOpenCL's."""
    device = queue.device
    most = min(128, device.max_work_group_size, kernel_specific_max_wg_size or 128)
    least, full = min(64, most), 32 * device.max_compute_units
    if full * least <= n < full * most:
        groups, items = full, least * -(-n // (full * least))
    else:
        items = least if n < full * least else most
        groups = max(1, -(-n // items))
    return (groups * items,), (items,)


class Kernel:
    """A function that runs once for each work-item, and finds its place from `GID_0`, `LDIM_0` and `LID_0`."""

    def __init__(self, func: Callable[..., Any], backend: str | None = "opencl") -> None:
        self.func, self.name, self.backend = func, _functions.plain(func).__name__, get_backend(backend)
        self._launcher = Launcher(func, self.backend, get_config())
        self._launcher.check()

    @property
    def source(self) -> str:
        """The kernel as readable source for its back end."""
        return self._launcher.source()

    @property
    def queue(self) -> Queue:
        return Queue(self.backend)

    @untraced
    @profile
    def __call__(self, /, *args: Any, **keywords: Any) -> None:
        """Launches it and waits. `global_size` is by default the first array's size, and is rounded up to groups."""
        self._launcher(args, keywords)


class Cython:
    """A function that runs once on the CPU and returns its value. It may recurse, and loop over a `prange`."""

    def __init__(self, func: Callable[..., Any]) -> None:
        function = _functions.typed(func)
        self.func, self.name, self._function = func, function.__name__, Function(function)
        declared = {*_functions.annotations_of(function), *_functions.declared_types(function)}
        #: The function as readable C, if each parameter has a type.
        self.source = self._function.source() if declared >= set(_parameter_names(function)) else NO_SOURCE_YET
        show_if_debugging(lambda: self.source)

    @untraced
    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        result = self._function(*map(argument, args), **{name: argument(each) for name, each in keywords.items()})
        return result.item() if hasattr(result, "item") else result
