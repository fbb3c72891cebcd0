"""Writes the Python function that takes the leaves out of each call of one kind, and knows a call of another."""

from __future__ import annotations

import enum
import functools
import keyword
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any

import numpy as np

from ._places import MISSING, Place, Watch, read_attribute

#: From a call's arguments and keywords to those of a call by leaves. If the third is true, a call of another kind
#: gives None.
Cut = Callable[[Sequence[Any], Mapping[str, Any], bool], tuple[Sequence[Any], dict[str, Any]] | None]


class Cutter:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self._lines: list[str] = []
        self._names: dict[str, object] = {}

    def known(self, value: object) -> str:
        """The name by which the function has this object."""
        self._names[name := f"c{len(self._names)}"] = value
        return name

    def assign(self, expression: str) -> str:
        self._lines.append(f"{(variable := f'v{len(self._lines)}')} = {expression}")
        return variable

    def unpack(self, expression: str, count: int) -> list[str]:
        variables = [f"v{len(self._lines)}_{at}" for at in range(count)]
        self._lines.append(f"[{', '.join(variables)}] = {expression}")
        return variables

    def require(self, condition: str) -> None:
        self._lines.append(f"if not ({condition}) and checks: return None")

    def read(self, name: str, value: object, expression: str) -> Argument:
        return Argument(self, name, value, self.assign(expression))

    def read_again(self, place: Place) -> Argument:
        """A captured value, as it is at each call."""
        if place.owner is None:
            return Argument(self, place.name, place.value, self.known(place.value))
        owner = self.known(place.owner)
        expression = f"{owner}[{self.known(place.key)}]" if place.is_item else _attribute(owner, place.key)
        return self.read(place.name, place.value, expression).of_its_type()

    def finish(self, result: str) -> Cut:
        lines = "".join(f"\n        {line}" for line in [*self._lines, f"return {result}"])
        handler = "    except (AttributeError, LookupError, ValueError):\n        if not checks: raise"
        exec(_compiled(f"def cut(args, named, checks):\n    try:{lines}\n{handler}"), self._names)
        cut: Any = self._names.pop("cut")
        return cut  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=64)
def _compiled(text: str) -> CodeType:
    return compile(text, "<pykern arguments>", "exec")


def _attribute(variable: str, name: str) -> str:
    is_plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
    return f"{variable}.{name}" if is_plain else f"getattr({variable}, {name!r})"


class Argument(Place):
    """A part of one call, which the cutter's `variable` holds for any other."""

    def __init__(self, cutter: Cutter, name: str, value: Any, variable: str) -> None:
        super().__init__(cutter.watch, name, value)
        self.cutter, self.variable = cutter, variable
        #: It is an argument itself, and no part of one.
        self.is_whole = False

    def require(self, condition: str, *objects: object) -> None:
        """`{0}` in the condition stands for the value, and the following numbers for the objects."""
        self.cutter.require(condition.format(self.variable, *map(self.cutter.known, objects)))

    def of_its_type(self) -> Argument:
        self.require("type({0}) is {1}", type(self.value))
        return self

    def derived(self, name: str, value: object, expression: str, *objects: object) -> Argument:
        return self.cutter.read(name, value, expression.format(self.variable, *map(self.cutter.known, objects)))

    def attribute(self, name: str) -> Argument:
        if (part := self.attribute_of_any_type(name)).value is MISSING:
            return part
        return part.of_its_type()

    def attribute_of_any_type(self, name: str) -> Argument:
        if (value := read_attribute(self.value, name)) is MISSING:
            self.require("not hasattr({0}, {1})", name)
            return Argument(self.cutter, f"{self.name}.{name}", value, "None")
        return self.cutter.read(f"{self.name}.{name}", value, _attribute(self.variable, name))

    def items(self) -> list[Place]:
        return [each.of_its_type() for each in self.items_of_any_type()]

    def items_of_any_type(self) -> list[Argument]:
        if is_dict := isinstance(self.value, dict):
            self.require("[*{0}] == {1}", list(self.value))
        pairs = list(self.value.items() if is_dict else enumerate(self.value))
        variables = self.cutter.unpack(self.variable + ".values()" * is_dict, len(pairs))
        return [
            Argument(self.cutter, f"{self.name}[{key!r}]", item, variable)
            for (key, item), variable in zip(pairs, variables, strict=True)
        ]

    def fixed(self) -> Place:
        value = self.value
        is_by_value = isinstance(value, int | str | range | np.integer | np.dtype) and not isinstance(value, enum.Enum)
        self.require("{0} == {1}" if is_by_value else "{0} is {1}", value)
        return self.watch.constant(self.name, value)
