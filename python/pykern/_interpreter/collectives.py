"""The collectives. At each, a work-item yields its value, and is resumed with those of all its group or sub-group."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator
from typing import Any

import numpy as np

from .. import _native
from . import tensors
from .barriers import Meeting, resumable
from .memory import OutOfBounds
from .work_item import item

LANES = _native.SUBGROUP

_Steps = Generator[Meeting, list[Any], Any]


def _among(is_for_subgroup: bool, choose: Callable[..., Any]) -> Callable[..., Any]:
    """`choose` takes the values of all, this work-item's place among them, and the collective's other arguments."""

    @resumable
    def collective(value: Any = None, *args: Any, **named: Any) -> _Steps:
        value = named.pop("condition", value)
        own = tensors.as_value(np.array(value)) if isinstance(value, tensors.ARRAYS) else value
        values = yield Meeting(is_for_subgroup, own)
        chosen = choose(values, _lane() if is_for_subgroup else item.local_index, *args, **named)
        return chosen.copy() if isinstance(chosen, np.ndarray) else chosen

    return collective


def _lane() -> int:
    return item.local_index % LANES


def _fold(combine: np.ufunc, values: list[Any]) -> Any:
    """A tree within each sub-group, and then the sub-groups in order."""
    first = values[0]
    if isinstance(first, tuple):
        return tuple(_fold(combine, list(parts)) for parts in zip(*values, strict=True))
    stacked = np.array(values)
    own = stacked.dtype
    if own.itemsize < 4:
        stacked = stacked.astype(np.float32 if own.kind == "f" else np.int32)
    runs = [stacked[start : start + LANES] for start in range(0, len(stacked), LANES)]
    for run in runs:
        for distance in (16, 8, 4, 2, 1):
            others = run[distance : 2 * distance]
            combine(run[: len(others)], others, out=run[: len(others)])
    total = functools.reduce(combine, (run[0] for run in runs))
    total = total.astype(own) if combine is not np.add or own.kind == "f" else total
    if isinstance(first, np.ndarray):
        return tensors.as_value(total)
    return total if any(isinstance(each, np.generic) for each in values) else total.item()


def _broadcast(values: list[Any], _: int, local_index: int) -> Any:
    if not -len(values) <= local_index < len(values):
        raise OutOfBounds(local_index, None, len(values))
    return values[local_index]


def _from(values: list[Any], own: int, lane: int) -> Any:
    return values[lane if 0 <= lane < len(values) else own]


WORDS: dict[str, Any] = {
    "group_sum": _among(False, lambda values, _: _fold(np.add, values)),
    "group_min": _among(False, lambda values, _: _fold(np.minimum, values)),
    "group_max": _among(False, lambda values, _: _fold(np.maximum, values)),
    "group_any": _among(False, lambda values, _: any(values)),
    "group_all": _among(False, lambda values, _: all(values)),
    "group_scan": _among(False, lambda values, own: _fold(np.add, values[: own + 1])),
    "group_broadcast": _among(False, _broadcast),
    "subgroup_lane": _lane,
    "subgroup_shuffle": _among(True, lambda values, own, lane: _from(values, own, int(lane) % LANES)),
    "subgroup_shuffle_xor": _among(True, lambda values, own, mask: _from(values, own, own ^ int(mask))),
    "subgroup_shuffle_up": _among(True, lambda values, own, delta: _from(values, own, own - int(delta))),
    "subgroup_shuffle_down": _among(True, lambda values, own, delta: _from(values, own, own + int(delta))),
    "subgroup_ballot": _among(
        True, lambda values, _: np.uint32(sum(1 << at for at, each in enumerate(values) if each))
    ),
    "subgroup_any": _among(True, lambda values, _: any(values)),
    "subgroup_all": _among(True, lambda values, _: all(values)),
    "subgroup_sum": _among(True, lambda values, _: _fold(np.add, values)),
    "subgroup_barrier": _among(True, lambda values, _: None),
}
