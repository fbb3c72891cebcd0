"""Sorting by integer keys."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from . import array
from ._growable import Array, checked

__all__ = ["radix_sort"]


def radix_sort(
    ary_list: Sequence[Array],
    out_list: Sequence[Array] | None = None,
    max_key_bits: int | None = None,
    backend: str | None = None,
) -> tuple[list[Array], Array]:
    """What `array.sort_by_keys` gives, and the index that each element came from."""
    if not len(ary_list):
        raise ValueError("`ary_list` needs an array of keys")
    keys = checked(ary_list[0])
    if keys.dtype.kind not in "iu":
        raise ValueError(f"a radix sort takes integer keys, but these are {keys.dtype}")
    indices = array.arange(0, keys.length, 1, np.int32, backend or keys.backend)
    outs = [*out_list, array.empty_like(indices)] if out_list else None
    *arrays, order = array.sort_by_keys([*ary_list, indices], outs, backend=backend)
    return arrays, order
