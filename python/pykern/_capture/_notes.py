"""What pykern knows of a live object, apart from what a wrapper has copied or forwards from the one that it wraps.

These attributes let an object take part in a kernel:

- `__pykern_function__`, a slot of its class: it stands for this function or snapshot, as a `Kernel` does for its own.
- `__pykern_word__`: it is this name of the kernel language.
- `__pykern_method__`, of its class: it is a bound method, with a `__func__` and a `__self__`.
- `__pykern_record__`: it is an array of records of this class.
- `__pykern_dtype__`: it is a type of Numba's, for this dtype.
- `__pykern_refusal__()`, a method: no kernel can use it, and this gives the error.
- `__pykern_foreign__(name)`, a method: it is an extern, and this gives the compiler's expression for it.
"""

from __future__ import annotations

from types import FunctionType, MethodType
from typing import Any, NamedTuple


class Jit(NamedTuple):
    """What the compiler is told of a function that has Numba's typing."""

    is_cuda: bool
    signature: str | None = None
    locals: str = "{}"
    parallel: bool = False
    #: These two are a launch's.
    axes: int = 0
    shared_bytes: int = 0

    def decorator(self) -> str:
        given = [ascii(self.signature)] if self.signature else []
        given += [f"{name}={getattr(self, name)}" for name in ("locals", "parallel", "axes", "shared_bytes")]
        return f"@{'_cuda_jit' if self.is_cuda else '_njit'}({', '.join(given)})"


class Notes:
    """What decorators have said of one function."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        #: The types and modules among the variables of the functions around it.
        self.types_around: dict[str, object] = {}
        #: The annotations that compyle's `annotate` gave it, which may be none; or None if it has not been there.
        self.annotated: dict[str, Any] | None = None
        #: The keywords for the compiler's `@annotate`, or None for a function in our own spelling.
        self.c_types: dict[str, str] | None = None
        self.is_serial = False
        self.jit: Jit | None = None
        #: Those with Numba's typing, for a function that Numba itself has decorated.
        self.copies: dict[Jit, FunctionType] = {}

    def decorators(self, is_for_caller: bool = False) -> list[str]:
        """The lines to put above it, or above a function with other parameters that calls it."""
        if self.jit:
            return [(self.jit._replace(signature=None, locals="{}") if is_for_caller else self.jit).decorator()]
        given = ", ".join(f"{name}={kind!a}" for name, kind in (self.c_types or {}).items())
        annotate = [] if self.c_types is None else [f"@annotate({given})" if given else "@annotate"]
        return ["@serial"] * self.is_serial + annotate


def notes_of(function: FunctionType, keep: bool = False) -> Notes:
    """They lie in the function, to be pickled with it. `functools.wraps` copies them, so each has a key of its own."""
    for each in list(vars(function).values()):
        if type(each) is Notes and each.function is function:
            return each
    notes = Notes(function)
    if keep:
        vars(function)[f"__pykern_notes_{id(notes)}__"] = notes
    return notes


def is_wrapper(function: FunctionType) -> bool:
    """Whether its name, annotations and attributes may be another function's."""
    return "__wrapped__" in vars(function)


def subject_of(value: Any) -> object:
    """What `value` stands for, or else itself. A subclass with a `__call__` of its own stands for nothing."""
    if str(type(value).__module__).startswith("numba."):
        from ._numba import function_behind

        return function_behind(value) or value
    if not hasattr(type(value), "__pykern_function__"):
        return value
    caller = next((each for each in type(value).__mro__ if "__call__" in vars(each)), type(value))
    return value.__pykern_function__ if caller.__module__.partition(".")[0] == "pykern" else value


def function_of(value: object) -> FunctionType | None:
    """The Python function that `value` is, or stands for."""
    function = subject_of(value)
    return function if type(function) is FunctionType else None


def word_of(value: object) -> str | None:
    """The name of the kernel language that `value` is."""
    try:
        word = object.__getattribute__(value, "__pykern_word__")
    except (AttributeError, TypeError):
        return None
    return word if isinstance(word, str) and "__wrapped__" not in getattr(value, "__dict__", ()) else None


def method_parts(value: Any) -> tuple[object, object] | None:
    """The function and the instance of a bound method, or of a kernel that is one."""
    is_bound = type(value) is MethodType or hasattr(type(value), "__pykern_method__")
    return (value.__func__, value.__self__) if is_bound else None
