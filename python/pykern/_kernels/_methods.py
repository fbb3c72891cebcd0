"""Kernels and compiled functions as methods."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any

from .._capture import _annotations, _spelling
from .._capture._snapshot import Subject
from .._notebooks import Text


class Method(functools.partial[Any]):
    """A kernel or a compiled function that is given its instance first."""

    __slots__ = ()
    __pykern_method__ = True

    @property
    def __func__(self) -> Any:
        return self.func

    @property
    def __self__(self) -> Any:
        return self.args[0]

    def explain(self, /, *args: object, **named: object) -> str:
        return Text(self.__func__.explain(self.__self__, *args, **named))

    def source(self, *args: object, **named: object) -> str:
        return Text(self.__func__._source_for(self.__self__, *args, **named))

    def __getattr__(self, name: str) -> Any:
        if name not in ("__name__", "__qualname__"):
            raise AttributeError(f"a method has no attribute {name!r}")
        return getattr(self.func, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and self.func is other.func and self.__self__ is other.__self__

    def __hash__(self) -> int:
        return hash((self.func, id(self.__self__)))

    def __repr__(self) -> str:
        return f"<{self.func!r} of {self.__self__!r}>"


def is_method(subject: Subject) -> bool:
    """Whether its first parameter is for an instance. A class may also merely hold a kernel."""
    if not isinstance(subject, FunctionType):
        return bool(subject.heading and [each.name for each in subject.heading.parameters[:1]] == ["self"])
    code = subject.__code__
    if not code.co_argcount:
        return False
    is_in_a_class = not f"<locals>.{code.co_qualname}".rpartition(".")[0].endswith(">")
    annotation = (_annotations.recorded(subject) or {}).get(code.co_varnames[0])
    is_typed = _spelling.type_name(_annotations.evaluate(annotation, subject, {}))
    return code.co_varnames[0] == "self" or is_in_a_class and not is_typed
