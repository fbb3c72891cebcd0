"""Readies compyle's functions for the compiler, with the types that they declare in any of compyle's ways."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

from .. import _capture, _source
from .._errors import CompileError
from .types import TYPES, KnownType, _decorator_line

_TYPE_OF_DEFAULT = {int: TYPES["long"], float: TYPES["double"]}
_FLOATS = {"float": np.dtype(np.float32), "double": np.dtype(np.float64)}


def from_text(text: str, name: str, scope: dict[str, Any]) -> FunctionType:
    """The function that `text` defines, with `scope` itself as its globals."""
    # The blank lines are for decorators, so that messages have the right line numbers.
    made = _source.function_from_text("\n\n" + textwrap.dedent(text), name, scope)
    return FunctionType(made.__code__, scope, name, made.__defaults__)


def caller_of(function: FunctionType, name: str, leading: str, index: str) -> FunctionType:
    """A function of the parameters `leading` and all but the first of `function`'s, which it calls at `index`."""
    parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())
    if not parameters:
        raise TypeError(f"`{function.__name__}` needs a first parameter, for the index")
    others = parameters[1:]
    # Defaults are captured by their values, so any text will do for them.
    bare = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else 0) for each in others
    ]
    passed = [f"{each.name}={each.name}" if each.kind is each.KEYWORD_ONLY else each.name for each in others]
    text = f"def {name}({leading}, {str(inspect.Signature(bare))[1:]}:\n    function_({index}, {', '.join(passed)})\n"
    caller = from_text(text, name, {"function_": function})
    if caller.__defaults__ and function.__defaults__:
        caller.__defaults__ = function.__defaults__[-len(caller.__defaults__) :]
    caller.__kwdefaults__ = function.__kwdefaults__
    # Its defaults give it no types: those are the called function's to say.
    vars(caller)["is_jit"] = True
    return caller


def plain(func: object) -> FunctionType:
    """The Python function that `func` is or stands for, in a form whose text can be found."""
    function = _capture.function_of(func)
    if function is None:
        raise TypeError(f"expected a Python function, but was given {func!r}")
    try:
        _source.definition_of(function)
    except CompileError:
        if not isinstance(text := getattr(function, "source", None), str):
            raise
        return _alike(from_text(text, function.__name__, function.__globals__), function)
    return function


def _alike(new: FunctionType, old: FunctionType) -> FunctionType:
    new.__annotations__, new.__kwdefaults__, new.__qualname__ = (
        old.__annotations__,
        old.__kwdefaults__,
        old.__qualname__,
    )
    vars(new).update(vars(old))
    return new


def annotated_types(function: FunctionType) -> dict[str, KnownType]:
    return {name: kind for name, kind in function.__annotations__.items() if isinstance(kind, KnownType)}


def declared_types(function: FunctionType) -> dict[str, KnownType]:
    """A function with no decorator and no annotations is typed by its defaults. An array keeps its own type."""
    if function.__annotations__ or hasattr(function, "is_jit"):
        return annotated_types(function)
    defaults = {name: type(each.default) for name, each in inspect.signature(function).parameters.items()}
    return {name: _TYPE_OF_DEFAULT[kind] for name, kind in defaults.items() if kind in _TYPE_OF_DEFAULT}


def typed(func: object, overrides: Mapping[str, KnownType] | None = None, in_order: bool = False) -> FunctionType:
    """The function as the compiler should see it. It is copied rather than changed."""
    function = plain(func)
    types = declared_types(function) | dict(overrides or {})
    is_in_our_spelling = function.__annotations__ and not types and not hasattr(function, "is_jit")
    line = "@serial\n" * in_order + ("" if is_in_our_spelling else _decorator_line(function, types))
    if getattr(function, "__pykern_decorator__", "") == line:
        return function
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    vars(_alike(copy, function))["__pykern_decorator__"] = line
    return copy


def is_array(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0 and isinstance(getattr(value, "dtype", None), np.dtype)


def in_given_precision(function: FunctionType, arguments: Mapping[str, Any]) -> dict[str, KnownType]:
    """The types for those float arrays that come in the other precision than the one declared."""
    return {
        name: TYPES[f"g{ctype}p"]
        for name, kind in annotated_types(function).items()
        for ctype, dtype in _FLOATS.items()
        if _element(kind) in _FLOATS.keys() - {ctype}
        and is_array(arguments.get(name))
        and arguments[name].dtype == dtype
    }


def _element(kind: KnownType) -> str | None:
    words = kind.type.replace("*", " * ").split()
    return words[-2] if len(words) > 1 and words[-1] == "*" else None
