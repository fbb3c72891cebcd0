"""A device's memory for some elements of an array."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from .. import _native
from .._arrays._device_array import DeviceArray
from . import _boxes
from ._boxes import Box

#: A chunk forgets its views when it has made this many.
MOST_VIEWS = 64

backend_named = functools.cache(_native.Backend)


class Chunk:
    """`data` has the elements `held` of an array of this shape. A periodic halo takes `held` past the array's ends."""

    def __init__(self, data: DeviceArray, held: Box, shape: tuple[int, ...]) -> None:
        self.data, self.held, self._shape = data, held, shape
        self._views: dict[Box, DeviceArray] = {}

    @staticmethod
    def new(device: str, dtype: np.dtype[Any], held: Box, shape: tuple[int, ...], zeroed: bool = False) -> Chunk:
        return Chunk(_native.allocate(backend_named(device), dtype, _boxes.shape_of(held), zeroed), held, shape)

    def view(self, box: Box) -> DeviceArray:
        """Some of its elements, by the whole array's indices."""
        if box == self.held:
            return self.data
        if box not in self._views:
            if len(self._views) >= MOST_VIEWS:
                self._views.clear()
            self._views[box] = self.data[tuple(map(_within, box, self.held, self._shape))]
        return self._views[box]


def _within(run: range, held: range, extent: int) -> slice:
    first, step = (run.start - held.start) % extent // held.step, max(run.step // held.step, 1)
    return slice(first, first + (len(run) - 1) * step + 1, step)
