"""Reads annotations alike in every version of Python."""

from __future__ import annotations

import inspect
import sys
import typing
from typing import Any

#: From Python 3.14, annotations are evaluated when they are read, and one may name what only a type checker imports.
FORGIVING: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    import annotationlib

    FORGIVING["annotation_format"] = annotationlib.Format.FORWARDREF


def annotations_of(owner: Any) -> dict[str, Any]:
    """Those of a function, or a class's own. One that names something undefined is a `ForwardRef`."""
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(owner)


def type_parameters_of(owner: object) -> dict[str, object]:
    """By name. An annotation that is still text cannot find them in its module."""
    return {each.__name__: each for each in getattr(owner, "__type_params__", ())}


def unaliased(hint: Any) -> Any:
    """What the name in a `type` statement stands for, with any arguments put in. Anything else is itself."""
    seen = []
    while type(alias := typing.get_origin(hint) or hint).__name__ == "TypeAliasType" and alias not in seen:
        seen.append(alias)
        try:
            given = dict(zip(alias.__type_params__, typing.get_args(hint), strict=False))
            hint = alias.__value__
        except Exception:  # It is evaluated now, and may name what only a type checker imports.
            break
        if given and isinstance(hint, typing.TypeVar):
            hint = given.get(hint, hint)
        elif given and (wanted := getattr(hint, "__parameters__", ())):
            hint = hint[tuple(given.get(each, each) for each in wanted)]
    return hint
