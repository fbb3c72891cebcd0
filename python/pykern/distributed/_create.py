"""The ways to make a distributed array."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import _native
from .._arrays import _fields, _protocols
from .._arrays._device_array import DeviceArray, Shape, _copy
from .._context import _backends
from . import _boxes, _maps, _modes
from ._array import DistributedArray
from ._distribution import Piece
from ._halo import Halo
from ._maps import IndexMap
from ._modes import Mode
from ._operation import Operation
from ._ranks import Ranks, ranks_of
from ._records import DistributedRecords, along_elements
from ._store import Form, Store

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


def distributed_array(
    array: Any,
    index_map: IndexMap = None,
    mode: Mode = Mode.REPLICA,
    comm: Any = None,
    *,
    halo: int | Sequence[int] = 0,
    periodic: bool | Sequence[bool] = False,
) -> DistributedArray:
    """A copy of `array` in chunks. With `comm`, every rank gives the same array, and reads only its own chunks of it.

    `index_map` gives each device, or with `comm` each rank, an index or a list of them. A list of devices or ranks
    splits the first axis evenly among them, and the default does so among all. `mode` says what overlaps mean; the
    array's value is `array` in any. Kernels can read `halo` elements around a chunk, past the ends too if `periodic`.
    """
    if isinstance(dtype := getattr(array, "dtype", None), np.dtype) and dtype.names is not None:

        def field(name: str, element: np.dtype[Any]) -> Any:
            indices, widths, wraps = along_elements(index_map, halo, periodic, array.ndim, element.ndim)
            return distributed_array(array[name], indices, mode, comm, halo=widths, periodic=wraps)

        return _records("`distributed_array`", dtype, getattr(array, "__pykern_record__", None), field)
    source = array._store if isinstance(array, DistributedArray) else None
    ranks = source.ranks if source and comm is None else ranks_of(comm)
    with Operation(ranks, "`distributed_array`", [source] if source else []) as operation:
        whole = source or _elements(array, "`distributed_array`")
        store = Store(ranks, _form(operation, whole.shape, whole.dtype, index_map, mode, halo, periodic))
        if isinstance(whole, Store):
            return DistributedArray._of(store.assign(whole, operation, lazy=True))
        distribution, chunks = store.pad()
        for number, chunk in chunks.items():
            box = distribution.pieces[number].box
            _copy(chunk.view(box), whole[_boxes.slices_of(box)] if box else whole)
        return DistributedArray._of(store)


def zeros(
    shape: Shape,
    dtype: DTypeLike = float,
    index_map: IndexMap = None,
    mode: Mode = Mode.REPLICA,
    comm: Any = None,
    *,
    halo: int | Sequence[int] = 0,
    periodic: bool | Sequence[bool] = False,
) -> DistributedArray:
    """A distributed array of zeros, of which no rank holds more than its chunks. See `distributed_array`."""
    kind, dtype = _fields.record_class(dtype), _fields.dtype_of(dtype)
    if dtype.names is not None:
        return _records(
            "`zeros`",
            dtype,
            kind,
            lambda _, each: zeros(shape, each, index_map, mode, comm, halo=halo, periodic=periodic),
        )
    if dtype.shape:
        extents = _extents(shape)
        index_map, halo, periodic = along_elements(index_map, halo, periodic, len(extents), dtype.ndim)
        shape, dtype = extents + dtype.shape, dtype.base
    with Operation(ranks_of(comm), "`zeros`") as operation:
        _protocols.check_dtype(np.dtype(dtype), "`zeros`")
        form = _form(operation, _extents(shape), np.dtype(dtype), index_map, mode, halo, periodic)
        return DistributedArray._of(Store(operation.ranks, form, zeroed=True))


def from_chunks(
    chunks: Any,
    index_map: Mapping[Any, Any] | None = None,
    mode: Mode = Mode.REPLICA,
    comm: Any = None,
    *,
    shape: Shape | None = None,
    halo: int | Sequence[int] = 0,
    periodic: bool | Sequence[bool] = False,
) -> DistributedArray:
    """A distributed array made of copies of each rank's own chunks.

    `chunks` is an array, a list of them, or a dict of those as `all_chunks` gives it. With no `index_map` they are
    joined along the first axis, in the order of the ranks. Otherwise `shape` is needed, and a rank's map needs only its
    own entries. In `REPLICA`, chunks must be equal where they overlap.
    """
    listed = {key: _listed(each) for key, each in (chunks if isinstance(chunks, Mapping) else {None: chunks}).items()}
    first: Any = next((array for arrays in listed.values() for array in arrays), None)
    if isinstance(record := getattr(first, "dtype", None), np.dtype) and record.names is not None:

        def field(name: str, element: np.dtype[Any]) -> Any:
            parts = {key: [array[name] for array in arrays] for key, arrays in listed.items()}
            indices, widths, wraps = along_elements(index_map, halo, periodic, first.ndim, element.ndim)
            extents = None if shape is None else _extents(shape) + element.shape
            return from_chunks(parts, indices, mode, comm, shape=extents, halo=widths, periodic=wraps)

        return _records("`from_chunks`", record, getattr(first, "__pykern_record__", None), field)
    with Operation(ranks_of(comm), "`from_chunks`") as operation:
        ranks = operation.ranks
        own = _own_chunks(chunks, ranks)
        outlines = operation.gather([(array.shape, array.dtype) for _, array in own])
        dtypes = {dtype for outline in outlines for _, dtype in outline}
        if len(dtypes) != 1:
            raise ValueError(f"`from_chunks` needs chunks of one dtype, but was given {sorted(map(str, dtypes))}")
        if index_map is None:
            extents, indices = _stacked([[shape for shape, _ in outline] for outline in outlines], ranks.rank)
            if shape is not None and _extents(shape) != extents:
                raise ValueError(f"the chunks make an array of shape {extents}, not {shape}")
        elif shape is None or not isinstance(index_map, Mapping):
            raise TypeError("`from_chunks` takes a dict as its `index_map`, and then needs the whole array's `shape`")
        else:
            extents, indices = _extents(shape), _own_indices([key for key, _ in own], index_map, ranks)

        pieces = [_piece(key, array, index, extents, ranks) for (key, array), index in zip(own, indices, strict=True)]
        dtype, border = dtypes.pop(), Halo.of(len(extents), halo, periodic)
        operation.depends_on(extents, _modes.checked(mode, dtype), border)
        store = Store(ranks, Form(_maps.gathered(pieces, extents, operation), dtype, mode, border))
        for number, piece, (_, array) in zip(store.chunks, pieces, own, strict=True):
            _copy(store.own(number), _maps.turned(array, piece))
        return DistributedArray._of(store)


def _records(
    what: str, dtype: np.dtype[Any], kind: type | None, field: Callable[[str, np.dtype[Any]], Any]
) -> DistributedArray:
    _fields.check_element(dtype, what)
    return cast(DistributedArray, DistributedRecords._made(dtype, kind, field))


def _form(
    operation: Operation, shape: tuple[int, ...], dtype: np.dtype[Any], index_map: IndexMap, mode: Any, *halo: Any
) -> Form:
    options = dtype, _modes.checked(mode, dtype), Halo.of(len(shape), *halo)
    operation.depends_on(*options)
    return Form(_maps.distribution_of(index_map, shape, operation), *options)


def _elements(array: Any, what: str) -> Any:
    found = _protocols.view(array, what)
    return _protocols.view(np.asarray(array), what) if found is None else found


def _extents(shape: Any) -> tuple[int, ...]:
    extents = tuple(operator.index(extent) for extent in (shape if np.iterable(shape) else [shape]))
    if len(extents) > _native.MAX_RANK or not all(0 <= extent <= 1 << 47 for extent in extents):
        raise ValueError(f"an array has up to {_native.MAX_RANK} extents from 0 to 2**47, so cannot have {shape}")
    return extents


def _own_chunks(chunks: Any, ranks: Ranks) -> list[tuple[Any, Any]]:
    """Each with its key, which is by default its rank or else its device."""
    own = []
    for key, arrays in chunks.items() if isinstance(chunks, Mapping) else [(None, chunks)]:
        if key is not None and _maps.parts_of(key, ranks)[0] != ranks.rank:
            raise ValueError(f"rank {ranks.rank} was given chunks for {key!r}, but each rank gives only its own")
        for array in (_elements(each, "`from_chunks`") for each in _listed(arrays)):
            default = ranks.rank if ranks.comm is not None else _home(array) or str(_backends.get_backend())
            own.append((default if key is None else key, array))
    return own


def _listed(arrays: Any) -> Sequence[Any]:
    """Unlike a tuple in an index map, a tuple of arrays is several, which NumPy would stack."""
    return arrays if isinstance(arrays, list | tuple) else [arrays]


def _home(array: Any) -> str | None:
    return array._backend.name if isinstance(array, DeviceArray) else None


def _stacked(shapes: list[list[tuple[int, ...]]], rank: int) -> tuple[tuple[int, ...], list[Any]]:
    """The shape of all ranks' chunks one after another, and the indices of this rank's."""
    everyone = [shape for own in shapes for shape in own]
    if not all(everyone) or len({shape[1:] for shape in everyone}) != 1:
        raise ValueError(f"chunks of the shapes {sorted(set(everyone))} cannot be joined along their first axis")
    edges = [0, *itertools.accumulate(shape[0] for shape in everyone)]
    first = sum(map(len, shapes[:rank]))
    indices = [slice(*edges[at : at + 2]) for at in range(first, first + len(shapes[rank]))]
    return (edges[-1], *everyone[0][1:]), indices


def _own_indices(keys: list[Any], index_map: Mapping[Any, Any], ranks: Ranks) -> list[Any]:
    """The index of each chunk, given its key."""
    own = {key: _maps.listed(each) for key, each in index_map.items() if _maps.parts_of(key, ranks)[0] == ranks.rank}
    for key in [*own, *keys]:
        if (wanted := len(own.get(key, []))) != keys.count(key):
            raise ValueError(
                f"the index map has {wanted} indices for {key!r}, which was given {keys.count(key)} chunks"
            )
    indices = {key: iter(each) for key, each in own.items()}
    return [next(indices[key]) for key in keys]


def _piece(key: Any, array: Any, index: Any, shape: tuple[int, ...], ranks: Ranks) -> Piece:
    box, backwards = _maps.parse_index(index, shape, key)
    if _boxes.shape_of(box) != array.shape:
        raise ValueError(
            f"the chunk of {key!r} at {index!r} needs the shape {_boxes.shape_of(box)}, but has {array.shape}"
        )
    return Piece(_maps.place_of(key, ranks, _home(array)), box, key, backwards)
