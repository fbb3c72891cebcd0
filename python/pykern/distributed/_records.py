"""Distributed arrays of records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays._device_records import DeviceRecords
from .._arrays._fields import Fields
from ._maps import IndexMap


def along_elements(index_map: IndexMap, halo: Any, periodic: Any, ndim: int, axes: int) -> tuple[Any, Any, Any]:
    """The same for an array whose `ndim` axes are followed by `axes` more, which stay whole."""

    def by_axis(given: Any, more: object) -> Any:
        if given is None or not axes:
            return given
        values = list(given) if np.iterable(given) else [given] * ndim
        return values + [more] * axes if len(values) == ndim else given

    def whole(index: Any) -> Any:
        if isinstance(index, list):
            return [whole(each) for each in index]
        items = index if isinstance(index, tuple) else (index,)
        return (*items, *[slice(None)] * axes) if any(item is ... for item in items) else index

    if isinstance(index_map, dict):
        index_map = {key: whole(index) for key, index in index_map.items()}
    return index_map, by_axis(halo, 0), by_axis(periodic, False)


class DistributedRecords(Fields):
    """An array of records, with a distributed array for each field. They share one map and one halo.

    `a["mass"]` is a field, which has the reductions.
    """

    __module__ = "pykern.distributed"

    @property
    def comm(self) -> Any:
        """Its communicator, or None."""
        return next(self._leaves()).comm

    @property
    def halo(self) -> tuple[int, ...]:
        """Along each axis, how far past a chunk a kernel can read."""
        return tuple(next(self._leaves()).halo[: self.ndim])

    @property
    def periodic(self) -> tuple[bool, ...]:
        """Along each axis, whether the halo goes on from the array's other end."""
        return tuple(next(self._leaves()).periodic[: self.ndim])

    @property
    def index_map(self) -> dict[Any, list[tuple[slice, ...]]]:
        """The indices of each device's or rank's chunks, with a slice for every axis."""
        found = next(self._leaves()).index_map
        return {key: [index[: self.ndim] for index in indices] for key, indices in found.items()}

    def all_chunks(self) -> dict[Any, list[DeviceRecords]]:
        """This process's chunks, as `index_map` lists them. They are views: whoever writes keeps replicas equal."""
        chunks = {name: field.all_chunks() for name, field in self._fields.items()}

        def chunk(key: Any, at: int) -> DeviceRecords:
            return DeviceRecords._made(self.dtype, self.__pykern_record__, lambda name, _: chunks[name][key][at])

        return {key: [chunk(key, at) for at in range(len(own))] for key, own in next(iter(chunks.values())).items()}

    def get(self, root: int | None = None) -> Any:
        """The whole structured array in NumPy. Every rank gets it; or only the rank `root`, and the others None."""
        fields = {name: field.get(root) for name, field in self._fields.items()}
        if any(field is None for field in fields.values()):
            return None
        whole = np.zeros(self.shape, self.dtype)
        for name, field in fields.items():
            whole[name] = field
        return whole

    def reshard(
        self,
        index_map: IndexMap = None,
        *,
        halo: int | Sequence[int] | None = None,
        periodic: bool | Sequence[bool] | None = None,
    ) -> DistributedRecords:
        """A copy with another map, and by default the same halo."""

        def change(field: Any, axes: int) -> Any:
            indices, widths, wraps = along_elements(index_map, halo, periodic, self.ndim, axes)
            return field.reshard(indices, halo=widths, periodic=wraps)

        return self._changed(change)

    def copy(self) -> DistributedRecords:
        return self._changed(lambda field, _: field.copy())

    __copy__ = copy

    def __getitem__(self, name: str) -> Any:
        if not isinstance(name, str):
            raise TypeError("a distributed array of records takes only a field's name as an index")
        return self._field(name)

    def __array__(self, dtype: object = None, copy: bool | None = None) -> np.ndarray:
        raise TypeError("a distributed array is never gathered implicitly\n  = help: call its `.get()`")

    def __repr__(self) -> str:
        return f"DistributedRecords(shape={self.shape}, dtype={self.dtype})"
