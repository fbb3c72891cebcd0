"""The array as users see it."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._algorithms._operands import outs_of
from .._arrays._device_array import DeviceArray
from .._kernels._kernel import Form
from . import _elementwise, _launch, _maps, _modes, _reduce
from ._halo import Halo
from ._maps import IndexMap
from ._modes import Mode
from ._operation import Operation
from ._store import Store

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

Axis = int | tuple[int, ...] | None


class DistributedArray:
    """An array in chunks, on several devices or ranks. `distributed_array`, `zeros` and `from_chunks` make one.

    With a communicator, every rank must call its methods together, except for `all_chunks`.
    """

    __module__ = "pykern.distributed"
    _store: Store

    def __init__(self) -> None:
        raise TypeError("a distributed array is made by `distributed_array`, `zeros` or `from_chunks`")

    @classmethod
    def _of(cls, store: Store) -> DistributedArray:
        array = cls.__new__(cls)
        array._store = store
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._store.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._store.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def mode(self) -> Mode:
        """What its overlaps mean."""
        return self._store.mode

    @property
    def halo(self) -> tuple[int, ...]:
        """Along each axis, how far past a chunk a kernel can read."""
        return self._store.halo.widths

    @property
    def periodic(self) -> tuple[bool, ...]:
        """Along each axis, whether the halo goes on from the array's other end."""
        return self._store.halo.periodic

    @property
    def comm(self) -> Any:
        """Its communicator, or None."""
        return self._store.ranks.comm

    @property
    def index_map(self) -> dict[Any, list[tuple[slice, ...]]]:
        """The indices of each device's or rank's chunks, with a slice for every axis."""
        indices: dict[Any, list[tuple[slice, ...]]] = {}
        for piece in self._store.distribution.pieces:
            indices.setdefault(piece.key, []).append(_maps.index_of(piece))
        return indices

    def all_chunks(self) -> dict[Any, list[DeviceArray]]:
        """This process's chunks, as `index_map` lists them. They are views: whoever writes keeps replicas equal."""
        store = self._store
        store.is_lent = True
        chunks: dict[Any, list[DeviceArray]] = {}
        for number in store.chunks:
            piece = store.distribution.pieces[number]
            chunks.setdefault(piece.key, []).append(_maps.turned(store.own(number), piece))
        return chunks

    def _operation(self, name: str) -> Operation:
        return Operation(self._store.ranks, f"`{name}`", [self._store])

    def get(self, root: int | None = None) -> Any:
        """The whole array in NumPy. Every rank gets it; or only the rank `root`, and the others None."""
        with self._operation("get") as operation:
            receivers = range(operation.ranks.size)
            if root is not None:
                if operator.index(root) not in receivers:
                    raise ValueError(f"`root` is {root}, but the ranks are 0 to {receivers[-1]}")
                receivers = range(root, root + 1)
            operation.depends_on(receivers)
            return self._store.to_host(operation, receivers)

    def reshard(
        self,
        index_map: IndexMap = None,
        *,
        halo: int | Sequence[int] | None = None,
        periodic: bool | Sequence[bool] | None = None,
    ) -> DistributedArray:
        """A copy with another map, and by default the same halo. The elements travel until they are first needed."""
        with self._operation("reshard") as operation:
            store = self._store
            widths, wraps = store.halo
            border = Halo.of(self.ndim, widths if halo is None else halo, wraps if periodic is None else periodic)
            operation.depends_on(border)
            home = store.devices[0] if store.devices else None
            distribution = _maps.distribution_of(index_map, self.shape, operation, home)
            return self._of(store.converted(operation, lazy=True, distribution=distribution, halo=border))

    def change_mode(self, mode: Mode) -> DistributedArray:
        """A copy with the same map and value, in another mode."""
        with self._operation("change_mode") as operation:
            operation.depends_on(_modes.checked(mode, self.dtype))
            return self._of(self._store.converted(operation, lazy=True, mode=mode))

    def copy(self) -> DistributedArray:
        return self.change_mode(self.mode)

    def sum(self, axis: Axis = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False) -> Any:
        """Of everything, a NumPy scalar. Along axes, a distributed array in the mode `SUM`."""
        return self._reduce("sum", None, axis, dtype, out, keepdims)

    def prod(self, axis: Axis = None, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False) -> Any:
        """Of everything, a NumPy scalar. Along axes, a distributed array in the mode `PROD`."""
        return self._reduce("prod", None, axis, dtype, out, keepdims)

    def min(self, axis: Axis = None, out: None = None, keepdims: bool = False) -> Any:
        """Of everything, a NumPy scalar. Along axes, a distributed array in the mode `MIN`."""
        return self._reduce("min", None, axis, None, out, keepdims)

    def max(self, axis: Axis = None, out: None = None, keepdims: bool = False) -> Any:
        """Of everything, a NumPy scalar. Along axes, a distributed array in the mode `MAX`."""
        return self._reduce("max", None, axis, None, out, keepdims)

    def _reduce(self, op: Any, initial: Any, axis: Axis, dtype: Any, out: None, keepdims: bool) -> Any:
        with self._operation(op if isinstance(op, str) else "reduce") as operation:
            if out is not None:
                raise TypeError("a reduction of a distributed array takes no `out`")
            result = _reduce.reduce(operation, self._store, op, initial, axis, dtype, keepdims)
            return self._of(result) if isinstance(result, Store) else result

    __pykern_reduce__ = _reduce

    def __pykern_vectorize__(self, function: _native.Function, operands: Sequence[Any], out: Any) -> Any:
        given, targets = [_store_or(each) for each in operands], [_store_or(each) for each in outs_of(out)]
        stores = [each for each in given + targets if isinstance(each, Store)]
        with Operation(self._store.ranks, f"function `{function.name}`", stores) as operation:
            results, is_tuple = _elementwise.apply(operation, function, given, targets)
        if out is not None:
            return out
        return tuple(map(self._of, results)) if is_tuple else self._of(results[0])

    def __pykern_launch__(self, kernel: Form, args: Sequence[Any], keywords: dict[str, Any] | None) -> None:
        named = {name: _store_or(each) for name, each in keywords.items()} if keywords else {}
        _launch.launch(kernel, [_store_or(each) for each in args], named)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return bool(self._only_element())

    def __int__(self) -> int:
        return int(self._only_element())

    def __float__(self) -> float:
        return float(self._only_element())

    def __complex__(self) -> complex:
        return complex(self._only_element())

    def __eq__(self, other: object) -> bool:
        # Python would compare identities, and so call equal arrays unequal.
        if isinstance(other, int | float | complex) or hasattr(other, "shape"):
            raise TypeError("a distributed array has no `==` or `!=`\n  = help: use `pk.vectorize`, or its `.get()`")
        return NotImplemented

    __hash__ = object.__hash__

    def _only_element(self) -> Any:
        if self.size != 1:
            raise ValueError(f"a distributed array of shape {self.shape} is not one number")
        return self.get().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("a distributed array is never gathered implicitly\n  = help: call its `.get()`")

    def __copy__(self) -> DistributedArray:
        return self.copy()

    def __deepcopy__(self, _memo: object) -> DistributedArray:
        return self.copy()

    def __reduce__(self) -> str:
        raise TypeError("a distributed array cannot be pickled\n  = help: save its `.get()`, or its `.all_chunks()`")

    def __repr__(self) -> str:
        count = len(self._store.distribution.pieces)
        return f"DistributedArray(shape={self.shape}, dtype={self.dtype}, mode={self.mode!r}, chunks={count})"


def _store_or(value: Any) -> Any:
    return value._store if isinstance(value, DistributedArray) else value
