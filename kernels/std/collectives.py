"""The collectives that are written on others. A lane that has none to read from keeps its own value."""

import native

LANES = 32


def subgroup_lane():
    return native.lane


def lane_or_own(lane):
    """`lane`, if this sub-group has it."""
    exists = 0 <= lane < LANES and native.local_index - native.lane + lane < native.group_items
    return lane if exists else native.lane


def subgroup_shuffle(value, lane):
    return native.shuffle(value, lane_or_own(int(lane % LANES)))


def subgroup_shuffle_xor(value, mask):
    return native.shuffle(value, lane_or_own(native.lane ^ int(mask)))


def subgroup_shuffle_up(value, delta):
    return native.shuffle(value, lane_or_own(native.lane - int(delta)))


def subgroup_shuffle_down(value, delta):
    return native.shuffle(value, lane_or_own(native.lane + int(delta)))


def subgroup_ballot(condition):
    return native.ballot(condition)


def subgroup_any(condition):
    return native.ballot(condition) != 0


def subgroup_all(condition):
    return native.ballot(not condition) == 0


def group_any(condition):
    return native.count(condition) != 0


def group_all(condition):
    return native.count(not condition) == 0
