"""Readies compyle's functions for the compiler, with the types that they declare in any of compyle's ways."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Mapping
from types import FunctionType
from typing import Any

import numpy as np

from .._capture import _annotations, _source
from .._capture._notes import Notes, function_of, is_wrapper, notes_of
from .._errors import CompileError
from .._values import _hints
from .types import TYPES, KnownType, _c_types

_TYPE_OF_DEFAULT = {int: TYPES["long"], float: TYPES["double"]}
_FLOATS = {"float": np.dtype(np.float32), "double": np.dtype(np.float64)}


def from_text(text: str, name: str, scope: dict[str, Any]) -> FunctionType:
    """The function that `text` defines, with `scope` itself as its globals."""
    # The blank lines are for decorators, so that messages have the right line numbers.
    made = _source.function_from_text("\n\n" + textwrap.dedent(text), name, scope)
    return FunctionType(made.__code__, scope, name, made.__defaults__)


def parameters_of(function: FunctionType) -> Mapping[str, inspect.Parameter]:
    """Its own, whatever `__wrapped__` and `__signature__` say."""
    bare = FunctionType(function.__code__, {}, None, function.__defaults__, function.__closure__)
    bare.__kwdefaults__ = function.__kwdefaults__
    return inspect.signature(bare).parameters


def caller_of(function: FunctionType, name: str, leading: str, index: str) -> FunctionType:
    """A function of the parameters `leading` and all but the first of `function`'s, which it calls at `index`."""
    parameters = list(parameters_of(function).values())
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
    notes_of(caller, keep=True).annotated = {}
    return caller


def plain(func: object) -> FunctionType:
    """The Python function that `func` is or stands for, in a form whose text can be found."""
    function = function_of(func)
    if function is None:
        raise TypeError(f"expected a Python function, but was given {func!r}")
    try:
        _source.definition_of(function)
    except CompileError:
        text = getattr(function, "source", None)
        if not isinstance(text, str) or text is getattr(vars(function).get("__wrapped__"), "source", None):
            raise
        return _alike(from_text(text, function.__name__, function.__globals__), function)
    return function


def _alike(new: FunctionType, old: FunctionType) -> FunctionType:
    new.__kwdefaults__, new.__qualname__ = old.__kwdefaults__, old.__qualname__
    new.__annotations__ = _hints.annotations_of(old)
    vars(new).update({name: value for name, value in vars(old).items() if not isinstance(value, Notes)})
    vars(notes_of(new, keep=True)).update(vars(notes_of(old)), function=new)
    return new


def annotations_of(function: FunctionType) -> dict[str, Any]:
    """Its own, and none that `functools.wraps` has copied to it."""
    notes = notes_of(function)
    if not is_wrapper(function):
        return _hints.annotations_of(function)
    if notes.annotated:
        return notes.annotated
    node = _source.definition_of(function).node
    written = [(each.arg, each.annotation) for each in ast.walk(node.args) if isinstance(each, ast.arg)]
    texts = {name: ast.unparse(each) for name, each in [*written, ("return", node.returns)] if each}
    return {name: _annotations.evaluate(text, function, notes.types_around) for name, text in texts.items()}


def annotated_types(function: FunctionType) -> dict[str, KnownType]:
    return {name: kind for name, kind in annotations_of(function).items() if isinstance(kind, KnownType)}


def declared_types(function: FunctionType) -> dict[str, KnownType]:
    """A function with no decorator and no annotations is typed by its defaults. An array keeps its own type."""
    if annotations_of(function) or notes_of(function).annotated is not None:
        return annotated_types(function)
    defaults = {name: type(each.default) for name, each in parameters_of(function).items()}
    return {name: _TYPE_OF_DEFAULT[kind] for name, kind in defaults.items() if kind in _TYPE_OF_DEFAULT}


def typed(func: object, overrides: Mapping[str, KnownType] | None = None, in_order: bool = False) -> FunctionType:
    """The function as the compiler should see it. It is copied rather than changed."""
    function = plain(func)
    notes, types = notes_of(function), declared_types(function) | dict(overrides or {})
    is_in_our_spelling = annotations_of(function) and not types and notes.annotated is None
    c_types = None if is_in_our_spelling else _c_types(function, types)
    if (notes.c_types, notes.is_serial) == (c_types, in_order):
        return function
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    notes = notes_of(_alike(copy, function))
    notes.c_types, notes.is_serial = c_types, in_order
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
