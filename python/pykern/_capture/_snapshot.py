"""What a function meant at one moment, as files for the compiler."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _native
from . import _spelling
from ._heading import Files, Heading
from ._places import Key, Place, Watch

if TYPE_CHECKING:
    from .._native import Structure


class Passed(NamedTuple):
    """A captured value that each launch passes."""

    name: str
    annotation: str
    #: That of a small array, which is a constant.
    shape: tuple[int, ...] | None
    place: Place

    def __reduce__(self) -> tuple[Any, ...]:
        return _with_value, (*self[:-1], self.place.value)


def _with_value(name: str, annotation: str, shape: tuple[int, ...] | None, value: object) -> Passed:
    return Passed(name, annotation, shape, Watch().constant(name, value))


class Snapshot:
    """`_native.Module.of_captured(files)` has the function under `name`. Equal `files` mean equal code.

    `guards.hold()` tells whether the function still means that. It is pickled without what is live.
    """

    def __init__(self, parts: Files, name: str, heading: Heading | None = None) -> None:
        #: The files, without the list of what is passed.
        self.parts, self.name, self.heading = parts, name, heading
        self.passed: list[Passed] = []
        #: The attributes that the files name and assign, and the expression for each class by its full name.
        self.attributes: set[str] = set()
        self.stored: set[str] = set()
        self.classes: dict[str, str] = {}
        #: The classes of its records and enums.
        self.kinds: list[type] = []
        self.guards = _NO_GUARDS
        #: What no kernel can use, by the message that refuses it. The interpreter's `print` can.
        self.refused: dict[str, object] = {}
        #: The values that are passed, and could be constants if the compiler needs that. The likeliest is first.
        self.loose: list[Key] = []
        #: The parameters of the user's function that the one which is compiled lacks.
        self.dropped: Collection[str] = ()

    @functools.cached_property
    def files(self) -> Files:
        if not self.passed:
            return self.parts
        entries = [
            f"({each.name!r}, {each.annotation}{f', {each.shape}' * bool(each.shape)}), " for each in self.passed
        ]
        listed = f"__passed__ = ({''.join(entries)})"
        (name, text), *others = self.parts
        return (name, "\n".join([text, *_spelling.preamble([listed]), listed])), *others

    def count_passed(self, sources: Sequence[tuple[str, Structure]]) -> int:
        """Of the leaves of these parameters, which it was compiled to."""
        return sum(count_leaves(structure) for _, structure in sources[len(sources) - len(self.passed) :])

    def behind(self, caller: str, dropped: Collection[str]) -> Snapshot:
        """With this text for the function that is compiled. That is the first file, so the other goes to the end."""

        def renumber(text: str) -> str:
            return renumbered(text, lambda number: number or len(self.parts))

        own, *others = ((name, renumber(text)) for name, text in self.parts)
        form = Snapshot(((own[0], renumber(caller)), *others, own), self.name)
        form.guards, form.refused, form.loose, form.dropped = self.guards, self.refused, self.loose, dropped
        form.kinds = self.kinds
        form.passed = [each._replace(annotation=renumber(each.annotation)) for each in self.passed]
        return form

    def without(self, given: Mapping[str, str | None]) -> Snapshot:
        """The function for a call that passes nothing for these parameters. See `Heading.caller`."""
        if not given or not self.heading:
            return self
        kept = [each for each in self.heading.parameters if each.name not in given]
        return self.behind(self.heading.caller(self.name, kept, given), given)

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: getattr(self, name) for name in ("passed", "attributes", "stored", "classes")}
        state["kinds"] = [kind for kind in self.kinds if "<locals>" not in kind.__qualname__]
        return Snapshot, (self.parts, self.name, self.heading), state


#: What a kernel or another decorated object compiles. One that was unpickled has no function.
Subject = FunctionType | Snapshot

_NO_GUARDS: _native.Guards = Watch().guards()


def count_leaves(structure: Structure, is_element: bool = False) -> int:
    match structure:
        case ("tensor", _, shape) if not is_element:
            return math.prod(shape)
        case ("array", _, element):
            return count_leaves(element, is_element=True)
        case ("record", _, fields):
            return sum(count_leaves(inner, is_element) for _, inner in fields)
    return 1


def renumbered(text: str, number_of: Callable[[int], int]) -> str:
    """A captured file as it must import the others when they have new places."""
    return re.sub(r"\b_captured_(\d+)\b", lambda found: f"_captured_{number_of(int(found[1]))}", text)
