"""The values of the annotations that are written on a function."""

from __future__ import annotations
import __future__

import sys
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

from . import _spelling
from ._notes import is_wrapper, notes_of, word_of


def recorded(function: FunctionType) -> dict[str, Any] | None:
    """What Python has kept of them; or None if that is lost, as when `functools.wraps` has put another's there."""
    try:
        return None if is_wrapper(function) else function.__annotations__
    except NameError:  # From Python 3.14, this evaluates them.
        return None


def evaluate(annotation: object, function: FunctionType, types_around: Mapping[str, object]) -> object:
    """The value of one that may be text, or None if it has none."""
    cells = list(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    try:
        # A string that was postponed is quoted twice.
        for _ in range(2):
            if isinstance(annotation, str):
                code = compile(f"({annotation})", "<annotation>", "eval")
                closure = {name: cell.cell_contents for name, cell in cells if name in code.co_names}
                annotation = eval(code, function.__globals__, {**types_around, **closure})
    except Exception:
        return None
    return annotation


def note_enclosing_types(function: FunctionType) -> None:
    """For decorators: an annotation's text may name a variable of an enclosing function, which no closure keeps."""
    inner, names, values = function.__code__, dict[str, object](), recorded(function)
    postponed = inner.co_flags & __future__.annotations.compiler_flag
    if "." not in inner.co_qualname or not (postponed or values is None or str in map(type, values.values())):
        return
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if any(constant is inner for constant in frame.f_code.co_consts) and frame.f_locals is not frame.f_globals:
            inner, names = frame.f_code, {**frame.f_locals, **names}
    if found := {name: value for name, value in names.items() if isinstance(value, ModuleType) or _is_type(value)}:
        notes_of(function, keep=True).types_around = found


def _is_type(value: object) -> bool:
    return bool(_spelling.type_name(value) or (isinstance(value, type) and word_of(value)))
