"""The work-item that is running."""

from __future__ import annotations

import threading

from .memory import Elements

Axes = tuple[int, ...]


class _WorkItem(threading.local):
    group_id: Axes
    local_id: Axes
    local_size: Axes
    num_groups: Axes
    #: The group's, by the calls that led to each.
    local_arrays: dict[object, Elements]

    @property
    def local_index(self) -> int:
        """Its number in the group, with axis 0 the fastest."""
        (x, y, z), (width, height, _) = self.local_id, self.local_size
        return x + width * (y + height * z)


item = _WorkItem()
