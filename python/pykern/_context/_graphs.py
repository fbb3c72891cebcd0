"""Recording a time step once, and replaying it."""

from __future__ import annotations

import enum
import operator
from collections.abc import Iterator, Mapping
from typing import Any, Self, SupportsIndex

import numpy as np

from .. import _native
from .._torch import untraced
from .._values._records import field_names
from .._values._tensors import Tensor
from ._scopes import scope


class Graph(_native.Graph):
    """The launches, copies and fills of a `with` block, checked once and not yet run. It keeps its arrays alive."""

    __module__ = "pykern"
    #: PyTorch's tensors that a run writes, by their ids.
    _tensors: Mapping[int, object] = {}
    #: Each that a run uses, by its id and the addresses that must still be its own.
    _storages: Mapping[tuple[int, int, int], object] = {}

    def __enter__(self) -> Self:
        self._token = scope.set(scope.get().recording(self))
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        scope.reset(vars(self).pop("_token"))
        self._close(raised is None)

    @untraced
    def run(self, times: SupportsIndex = 1, **scalars: Any) -> None:
        """Runs the operations `times` times, after `set(**scalars)`. Inside another recording, that is recorded."""
        count = operator.index(times)
        if not 0 <= count < 1 << 64:
            raise ValueError(f"`times` cannot be {count}: it is negative or too large")
        if scalars:
            self.set(scalars)
        for (_, start, end), tensor in self._storages.items():
            _native.check_storage(tensor, start, end)
            if _native.is_recording():
                note_storage(tensor, start, end)
        try:
            self._run(count)
        finally:
            for tensor in self._tensors.values() if count else ():
                _native.note_written(tensor)

    def set(self, values: Mapping[str, Any] = {}, /, **scalars: Any) -> None:
        """Gives new values to the scalar parameters of these names, for the runs to come.

        Scopes or a kernel before a name, as in `{"forces/dt": 0.1}`, narrow the choice.
        """
        self._set([part for name, value in [*values.items(), *scalars.items()] for part in _parts(name, value)])

    def __repr__(self) -> str:
        return f"<Graph of {len(self.operations)} operations>"


def _parts(name: str, value: Any) -> Iterator[tuple[str, object]]:
    """The numbers in a record, by their paths. A vector's are cut out later, where its length is checked."""
    if fields := field_names(type(value)):
        for field in fields:
            yield from _parts(f"{name}.{field}", getattr(value, field))
    elif isinstance(value, enum.Enum) and not isinstance(value, int | float):
        yield name, list(type(value)).index(value)
    else:
        yield name, np.asarray(value) if isinstance(value, Tensor | tuple | list) else value


def graph(*, fuse: bool = True) -> Graph:
    """A graph for a `with` block to record. With `fuse=False`, each launch stays a pass of its own."""
    return Graph(fuse=fuse)


def get_current_graph() -> Graph:
    """The innermost graph that this thread or task is recording."""
    found: Graph = scope.get().graph(outermost=False)
    return found


def get_main_graph() -> Graph:
    """The outermost graph that this thread or task is recording."""
    found: Graph = scope.get().graph(outermost=True)
    return found


def note_tensor(tensor: object) -> None:
    """The graph that is being recorded writes it."""
    vars(get_current_graph()).setdefault("_tensors", {})[id(tensor)] = tensor


def note_storage(tensor: object, start: int, end: int) -> None:
    """The graph that is being recorded uses these addresses of it."""
    vars(get_current_graph()).setdefault("_storages", {})[id(tensor), start, end] = tensor


gcg = get_current_graph
gmg = get_main_graph
