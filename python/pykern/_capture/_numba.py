"""Numba's typing for a live function, and what Numba's own objects stand for. It never imports Numba."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from .. import _native
from ._notes import Jit, notes_of

#: The modules whose functions and objects a kernel may import by name.
_MODULES = "numba", "numba.cuda", "numba.cuda.random"

NOT_ON_PYTHON = "the `python` back end does not have Numba's typing\n  = help: use `c`, and `print`"


def typed_copy(function: FunctionType, jit: Jit) -> FunctionType:
    """The same code and names, with no annotations, which Numba ignores. One function may have many such copies."""
    copy = FunctionType(
        function.__code__, function.__globals__, function.__code__.co_name, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__, copy.__doc__ = function.__kwdefaults__, function.__doc__
    notes_of(copy, keep=True).jit = jit
    return copy


def is_numbas(value: object) -> bool:
    return str(getattr(type(value), "__module__", "")).partition(".")[0] == "numba"


def dtype_of(value: Any) -> np.dtype[Any] | None:
    """That of a type of numbers or of records, whether it is Numba's or `pykern.numba`'s."""
    if hasattr(type(value), "__pykern_dtype__"):
        found: np.dtype[Any] | None = value.__pykern_dtype__
        return found
    types = sys.modules.get("numba.core.types") if is_numbas(value) else None
    if types and isinstance(value, types.Record):
        return np.dtype(value.dtype)
    return np.dtype(value.name) if types and isinstance(value, types.Number | types.Boolean) else None


def type_text(kind: Any) -> str:
    """As the compiler reads it in a signature. Any but a number or an array of them is left to its argument."""
    rank = getattr(kind, "ndim", 0)
    dtype = dtype_of(kind.dtype if rank else kind)
    if dtype is None or dtype.names:
        return "None"
    return f"{dtype.name}[{', '.join(':' * rank)}]" if rank else dtype.name


def signature_text(signature: Any) -> str:
    return f"{type_text(signature.return_type)}({', '.join(map(type_text, signature.args))})"


def locals_text(types: Mapping[str, Any]) -> str:
    return "{" + ", ".join(f"{name!a}: {type_text(kind)}" for name, kind in types.items()) + "}"


def function_behind(value: Any) -> FunctionType | None:
    """For what one of Numba's own decorators has made."""
    dispatcher = getattr(value, "_dispatcher", value)
    function = getattr(dispatcher, "py_func", None)
    if type(function) is not FunctionType:
        return None
    declared = [] if getattr(dispatcher, "_can_compile", True) else dispatcher.nopython_signatures
    jit = Jit(
        is_cuda=".cuda." in type(dispatcher).__module__,
        signature=signature_text(declared[0]) if len(declared) == 1 else None,
        locals=locals_text(getattr(dispatcher, "locals", None) or {}),
        parallel=getattr(dispatcher, "targetoptions", {}).get("parallel") is True,
    )
    copies = notes_of(function, keep=True).copies
    return copies.get(jit) or copies.setdefault(jit, typed_copy(function, jit))


def word_for(value: Any) -> str | None:
    """The path of one of Numba's modules, or of a name in one, such as `numba.cuda.atomic`, if the compiler has it."""
    if isinstance(value, ModuleType) and value.__name__.startswith("pykern.numba"):
        path = value.__name__.removeprefix("pykern.")
        return path if _native.vocabulary(path) else None
    if "numba" not in sys.modules or not str(getattr(value, "__module__", "numba")).startswith("numba"):
        return None
    for path in filter(sys.modules.__contains__, _MODULES):
        names = vars(sys.modules[path])
        if value is sys.modules[path]:
            return path
        if name := next((name for name in _native.vocabulary(path) if names.get(name, names) is value), None):
            return f"{path}.{name}"
    return None


class Element:
    """An argument that is the one element of an array, so that a kernel can write to the fields of a record."""

    def __init__(self, array: object) -> None:
        self.array = array
