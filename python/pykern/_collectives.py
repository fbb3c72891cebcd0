"""The collectives that kernels use. As with the rest of the language, they exist for editors and type checkers.

A sub-group is 32 consecutive work-items of a group. The whole group or sub-group must reach a collective together.
"""

from __future__ import annotations

from typing import TypeVar

from ._language import outside_kernel, word

T = TypeVar("T")


@word
def group_sum(value: T) -> T:
    """The sum of the group's values."""
    raise outside_kernel("group_sum")


@word
def group_min(value: T) -> T:
    """The least of the group's values."""
    raise outside_kernel("group_min")


@word
def group_max(value: T) -> T:
    """The greatest of the group's values."""
    raise outside_kernel("group_max")


@word
def group_any(condition: object) -> bool:
    """Whether the condition holds for any work-item of the group."""
    raise outside_kernel("group_any")


@word
def group_all(condition: object) -> bool:
    """Whether the condition holds for every work-item of the group."""
    raise outside_kernel("group_all")


@word
def group_scan(value: T) -> T:
    """The sum of the values of this work-item and of those before it in the group."""
    raise outside_kernel("group_scan")


@word
def group_broadcast(value: T, local_index: int) -> T:
    """The value of one work-item of the group."""
    raise outside_kernel("group_broadcast")


@word
def subgroup_lane() -> int:
    """This work-item's place in its sub-group, from 0 to 31."""
    raise outside_kernel("subgroup_lane")


@word
def subgroup_shuffle(value: T, lane: int) -> T:
    """The value of the lane `lane % 32`."""
    raise outside_kernel("subgroup_shuffle")


@word
def subgroup_shuffle_xor(value: T, mask: int) -> T:
    """The value of the lane whose number differs from this one's in the bits of `mask`."""
    raise outside_kernel("subgroup_shuffle_xor")


@word
def subgroup_shuffle_up(value: T, delta: int) -> T:
    """The value of the lane `delta` before this one, or this one's if there is none."""
    raise outside_kernel("subgroup_shuffle_up")


@word
def subgroup_shuffle_down(value: T, delta: int) -> T:
    """The value of the lane `delta` after this one, or this one's if there is none."""
    raise outside_kernel("subgroup_shuffle_down")


@word
def subgroup_ballot(condition: object) -> int:
    """A `u32` with a bit for each lane in which the condition holds."""
    raise outside_kernel("subgroup_ballot")


@word
def subgroup_any(condition: object) -> bool:
    """Whether the condition holds for any lane."""
    raise outside_kernel("subgroup_any")


@word
def subgroup_all(condition: object) -> bool:
    """Whether the condition holds for every lane."""
    raise outside_kernel("subgroup_all")


@word
def subgroup_sum(value: T) -> T:
    """The sum of the sub-group's values."""
    raise outside_kernel("subgroup_sum")


@word
def subgroup_barrier() -> None:
    """Waits for the sub-group, and orders its local and global accesses."""
    raise outside_kernel("subgroup_barrier")
