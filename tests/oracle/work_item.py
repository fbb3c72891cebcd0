"""The work-item that is running."""

from dataclasses import dataclass, field


@dataclass
class Group:
    group_id: tuple
    local_size: tuple
    num_groups: tuple
    output: list
    local_arrays: dict = field(default_factory=dict)


class Running:
    group: Group
    local_id: tuple
    # Whether any `int` of the launch has.
    passed_64_bits: bool = False
    # Whether one that does is a fault.
    keeps_to_64_bits: bool = False
