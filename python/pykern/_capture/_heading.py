"""Defaults that a launch cannot pass, such as `None`, a tuple or a function.

The compiler gives those only to a helper. So a call that relies on one runs a function that has the other parameters,
and calls the user's as a helper.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _numbers
from . import _spelling

Files = tuple[tuple[str, str], ...]
#: For each parameter that a call passes nothing for, whether that is because it says `None`.
Dropped = tuple[tuple[str, bool], ...]


class Parameter:
    def __init__(self, name: str, annotation: str | None, *default: object) -> None:
        self.name, self.annotation = name, annotation
        #: Its default, if it has one that can be passed.
        self.number = default[0] if default and _numbers.is_number(default[0]) else None
        #: Whether it has one that cannot.
        self.is_optional = bool(default) and self.number is None
        #: Whether a launch can fill in its default, if any. It would take a NumPy scalar for a Python one.
        self.is_plain = not default or type(default[0]) in _numbers.PLAIN

    def __str__(self) -> str:
        default = _spelling.value(self.number) if self.is_plain and self.number is not None else None
        return self.name + (f": {self.annotation}" if self.annotation else "") + (f"={default}" if default else "")


class Heading:
    """What is needed of a captured function to call it from another. It holds nothing live, so it can be pickled."""

    def __init__(
        self, parameters: list[Parameter], positional: int, line: int, returns: bool, decorators: list[str]
    ) -> None:
        self.parameters, self.positional, self.line = parameters, positional, line
        self.returns, self.decorators = returns, decorators
        self.is_plain = all(each.is_plain for each in parameters)

    def bind(
        self, what: str, args: Sequence[Any], named: Mapping[str, Any], first: int = 0
    ) -> tuple[Dropped, list[Any], dict[str, Any]]:
        """Splits a call into what it drops, the other arguments from parameter `first` on, and other keywords."""
        parameters, rest = self.parameters[first:], dict(named)
        if len(args) > len(parameters):
            raise TypeError(f"{what} was given {len(args)} arguments, but takes {len(parameters)}")
        dropped, values = [], []
        for at, each in enumerate(parameters):
            if at < len(args) and each.name in rest and each.name not in ("global_size", "local_size", "backend"):
                raise TypeError(f"parameter `{each.name}` of {what} was given twice")
            value = args[at] if at < len(args) else rest.pop(each.name, ...)
            if each.is_optional and (value is ... or value is None):
                dropped.append((each.name, value is None))
            elif value is ... and each.number is None:
                raise TypeError(f"{what} was given no argument for parameter `{each.name}`")
            else:
                values.append(each.number if value is ... else value)
        return tuple(dropped), values, rest

    def left_out(self, named: Mapping[str, Any]) -> Dropped:
        """What a call drops that has these keywords, and no other argument for a parameter with a default."""
        names = [each.name for each in self.parameters if not each.is_plain and named.get(each.name) is None]
        return tuple((name, name in named) for name in names)

    def without(self, dropped: Dropped, files: Files, name: str) -> Files:
        """The captured `files` of the function `name`, behind one of that name that lacks these parameters."""
        if not dropped:
            return files
        is_none, passed = dict(dropped), list[str]()
        kept = [each for each in self.parameters if each.name not in is_none]
        for at, each in enumerate(self.parameters):
            if is_none.get(each.name, True):
                value = "None" if each.name in is_none else each.name
                passed.append(value if at == len(passed) < self.positional else f"{each.name}={value}")
        # A launch gives even these by position, and they may have defaults in any order.
        heading = ", ".join(["*"] * bool(kept) + [str(each) for each in kept])
        call = f"{'return ' * self.returns}_captured_{len(files)}.{name}({', '.join(passed)})"
        decorators = [re.sub(rf"\b({'|'.join(is_none)}|return_)='[^']*'(, )?", "", line) for line in self.decorators]
        above = [f"{_spelling.IMPORTS}, _captured_{len(files)}", *decorators]
        lines = [*[""] * (self.line - 1 - len(above)), *above, f"def {name}({heading}): {call}"]
        caller = files[0][0], "\n".join(lines)
        # The first file is the one that is compiled, so the function's own goes to the end.
        own, *others = renumbered(files, [len(files), *range(1, len(files))])
        return caller, *others, own


def renumbered(files: Files, numbers: Sequence[int]) -> Files:
    """Captured files as they must import each other when they have these places."""
    return tuple(
        (name, re.sub(r"\b_captured_(\d+)\b", lambda found: f"_captured_{numbers[int(found[1])]}", text))
        for name, text in files
    )
