"""Where the time goes."""

from __future__ import annotations

from typing import NamedTuple, Self

from .. import _native
from ._scopes import observe


class ProfileRow(NamedTuple):
    """The operations of one name on one device. Times are in seconds."""

    #: As in `step/forces/kernel`. Fused launches have their names joined by ` + `.
    name: str
    scope: str
    kernel: str
    device: str
    calls: int
    device_time: float
    #: The sizes of the arrays read and of those written, over all calls.
    bytes: int
    compile_time: float


class Profile(_native.Profile):
    """What ran in a `with` block, which prints as a table. Entering it again adds to it."""

    __module__ = "pykern"

    _observer: _native.Observer | None = None

    @property
    def rows(self) -> list[ProfileRow]:
        """The rows of the table, with the longest time first."""
        return [ProfileRow(*row) for row in self._rows()]

    def __enter__(self) -> Self:
        if self._observer is not None:
            raise ValueError("this profile is open already")
        self._observer = self._new_observer()
        observe(self._observer)
        return self

    def __exit__(self, *_: object) -> None:
        if self._observer is not None:
            self._observer.stop()
        self._observer = None
        observe()


def profile() -> Profile:
    """Measures what this thread or task launches, copies and replays in a `with` block. Each one is waited for."""
    return Profile()
