"""The values of the annotations that are written on a function."""

from __future__ import annotations
import __future__

import re
import sys
import typing
from collections.abc import Mapping
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .._values._hints import type_parameters_of, unaliased
from . import _spelling
from ._bytecode import nested
from ._notes import is_wrapper, notes_of, word_of

_FOREIGN = re.compile(
    r"['\"]?((np|numpy|npt|torch|jax|jnp|cp|cupy|tf|typing)\.(\w+\.)*(ndarray|[A-Z])"
    r"|(ndarray|NDArray|ArrayLike|Tensor|Callable|Any|Self)\b)"
)


def recorded(function: FunctionType) -> dict[str, Any] | None:
    """What Python has kept of them; or None if that is lost, as when `functools.wraps` has put another's there."""
    try:
        return None if is_wrapper(function) else function.__annotations__
    except Exception:  # From Python 3.14, this evaluates them.
        return None


def evaluate(annotation: object, function: FunctionType, types_around: Mapping[str, object]) -> object:
    """The value of one that may be text, or None if it has none."""
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    around = {**types_around, **type_parameters(function)}
    return evaluate_in(annotation, function.__globals__, around, cells)


def type_parameters(function: FunctionType) -> dict[str, object]:
    """Its own, and those of the classes and functions around it that its module names."""
    owners, names = list[object](), function.__globals__
    for name in function.__code__.co_qualname.split(".")[:-1]:
        owners.append(owner := names.get(name))
        names = dict(vars(owner)) if isinstance(owner, type) else {}
    return {name: each for owner in [*owners, function] for name, each in type_parameters_of(owner).items()}


def evaluate_in(
    annotation: object, scope: dict[str, Any], around: Mapping[str, object], cells: Mapping[str, CellType] = {}
) -> object:
    try:
        # A string that was postponed is quoted twice.
        for _ in range(2):
            annotation = annotation.__forward_arg__ if isinstance(annotation, typing.ForwardRef) else annotation
            if isinstance(annotation, str):
                code = compile(f"({annotation})", "<annotation>", "eval")
                # As in a kernel, a name that nothing binds may be one of the language's.
                names = {name: each for name in code.co_names if name not in scope and (each := _our_type(name))}
                names |= {**around, **{name: cells[name].cell_contents for name in code.co_names if name in cells}}
                annotation = eval(code, scope, names)
        # As in `Array["Particle"]`.
        origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
        if (origin is tuple or word_of(origin)) and any(isinstance(each, str | typing.ForwardRef) for each in inner):
            return typing.cast(Any, origin)[tuple(evaluate_in(each, scope, around, cells) for each in inner)]
    except Exception:
        return None
    return unaliased(annotation)


def _our_type(name: str) -> object:
    found = vars(sys.modules["pykern"]).get(name)
    return found if _is_type(found) else None


def is_foreign(annotation: object, value: object) -> bool:
    """Whether one that names none of our types is another library's, rather than a mistake. `value` is its value."""
    if value is None:
        # Such names are often imported for type checkers alone.
        return isinstance(annotation, str) and bool(_FOREIGN.match(annotation))
    origin = typing.get_origin(value)
    if origin is typing.Annotated or origin is typing.Final:
        return is_foreign(None, typing.get_args(value)[0])
    if word_of(origin or value) or any(value is each for each in (np.longdouble, np.clongdouble)):
        return False
    is_of_typing = type(value).__module__ in ("typing", "typing_extensions")
    return isinstance(value, type) or origin is not None or is_of_typing


def note_enclosing_types(function: FunctionType) -> None:
    """For decorators: an annotation's text may name a variable of an enclosing function, which no closure keeps."""
    inner, names, values = function.__code__, dict[str, object](), recorded(function)
    postponed = inner.co_flags & __future__.annotations.compiler_flag
    if "." not in inner.co_qualname or not (postponed or values is None or str in map(type, values.values())):
        return
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if frame.f_locals is not frame.f_globals and any(each is inner for each in nested(frame.f_code)):
            inner, names = frame.f_code, {**frame.f_locals, **names}
    if found := {name: value for name, value in names.items() if isinstance(value, ModuleType) or _is_type(value)}:
        notes_of(function, keep=True).types_around = found


def _is_type(value: object) -> bool:
    value = unaliased(value)
    return isinstance(value, type) or bool(_spelling.type_name(value) or word_of(typing.get_origin(value)))
