"""A captured function's parameters, and the function that calls it with what a launch cannot pass.

A launch passes only numbers and arrays, and the compiler gives `None`, a function or an object only to a helper. So a
call with such an argument, or that relies on such a default, runs a function that has the other parameters and calls
the user's as a helper.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _native, _numbers
from . import _spelling
from ._uses import Uses

Files = tuple[tuple[str, str], ...]


class Parameter:
    def __init__(self, name: str, annotation: str | None, *default: object) -> None:
        self.name, self.annotation = name, annotation
        #: Its default, if it has one that can be passed.
        self.number = default[0] if default and _numbers.is_number(default[0]) else None
        #: Whether it has one that cannot.
        self.is_optional = bool(default) and self.number is None
        #: Whether a launch can fill in its default, if any. It would take a NumPy scalar for a Python one.
        self.is_plain = not default or type(default[0]) in _numbers.PLAIN
        #: What the function does with it, if its argument decides its type.
        self.uses: Uses | None = None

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

    def left_out(self, named: Mapping[str, Any]) -> dict[str, str | None]:
        """`given` for a call that has these keywords, and no other argument for a parameter with a default."""
        names = [each.name for each in self.parameters if not each.is_plain and named.get(each.name) is None]
        return {name: "None" if name in named else None for name in names}

    def caller(self, name: str, parameters: Sequence[Parameter], given: Mapping[str, str | None]) -> str:
        """A function with these parameters that calls the one in file 0.

        `given` has the expression for each argument that is not the parameter of its name, or None to leave it out.
        """
        passed = list[str]()
        for at, each in enumerate(self.parameters):
            if value := given.get(each.name, each.name):
                passed.append(value if at == len(passed) < self.positional else f"{each.name}={value}")
        # A launch gives even these by position, and they may have defaults in any order.
        heading = ", ".join(["*"] * bool(parameters) + [str(each) for each in parameters])
        definition = f"def {name}({heading}): {'return ' * self.returns}_captured_0.{name}({', '.join(passed)})"
        decorators = [re.sub(rf"\b({'|'.join(given)}|return_)='[^']*'(, )?", "", line) for line in self.decorators]
        above = ["; ".join(_spelling.preamble([definition])), *decorators]
        return "\n".join([*[""] * (self.line - 1 - len(above)), *above, definition, "", _native.GENERATED_MARK])
