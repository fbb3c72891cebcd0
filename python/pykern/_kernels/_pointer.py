"""A CPU function behind a C function pointer, whose parameters a C prototype describes."""

from __future__ import annotations

import ctypes
import re
from typing import Any, NamedTuple

import numpy as np

from .. import _native

_TYPES: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "signed char": ctypes.c_byte,
    "unsigned char": ctypes.c_ubyte,
    "short": ctypes.c_short,
    "unsigned short": ctypes.c_ushort,
    "int": ctypes.c_int,
    "unsigned": ctypes.c_uint,
    "unsigned int": ctypes.c_uint,
    "long": ctypes.c_long,
    "unsigned long": ctypes.c_ulong,
    "long long": ctypes.c_longlong,
    "unsigned long long": ctypes.c_ulonglong,
    "size_t": ctypes.c_size_t,
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t", "npy_intp"), ctypes.c_ssize_t),
    **{f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "void": None,
}
_TYPE = "|".join(sorted(_TYPES, key=len, reverse=True))
_PROTOTYPE = re.compile(rf"({_TYPE})\b ?\w* ?\((.*)\) ?;?")
_PARAMETER = re.compile(rf"(const )?({_TYPE})\b ?(\*)? ?([^\W\d]\w*)? ?((?:\[ ?\w+ ?\] ?)*)")


class Parameter(NamedTuple):
    name: str | None
    kind: Any
    """The `ctypes` type of the number or of the elements, which is `None` for `void *`."""
    shape: tuple[str, ...]
    is_const: bool

    def c_type(self) -> Any:
        if not self.shape:
            return self.kind
        return ctypes.POINTER(self.kind) if self.kind else ctypes.c_void_p


def parse(prototype: str) -> tuple[Any, list[Parameter]]:
    """The `ctypes` type of a prototype's result, and its parameters."""
    found = _PROTOTYPE.fullmatch(" ".join(prototype.split()))
    if not found:
        raise ValueError(f"{prototype!r} is not a C prototype, such as 'double (int n, double x[n])'")
    listed = found[2].strip()
    return _TYPES[found[1]], [] if listed in ("", "void") else [_parameter(text.strip()) for text in listed.split(",")]


def _parameter(text: str) -> Parameter:
    found = _PARAMETER.fullmatch(text)
    if not found or found[4] in _TYPES or (found[3] and found[5]) or (found[2] == "void" and not found[3]):
        raise ValueError(f"{text!r} is not a C parameter that a function can take, such as 'double x' or 'double x[n]'")
    shape = ("1",) if found[3] else tuple(re.findall(r"\w+", found[5]))
    return Parameter(found[4], _TYPES[found[2]], shape, bool(found[1]))


def own_parameters(function: _native.Function, count: int) -> list[Parameter]:
    """For a function that is given no prototype: those of its first parameters that have no default."""
    declared = [(name, *rest) for name, rest in zip(function.parameters[:count], function.declared, strict=False)]
    if any(function.are_arrays[:count]) or any(rank for _, _, rank, _ in declared):
        raise TypeError(
            f"`{function.name}` takes an array, so it needs a prototype, such as 'void (int n, double x[n])'"
        )
    dtypes = {name: np.dtype(dtype) for name, dtype, _, has_default in declared if not has_default}
    if any(dtype.kind == "c" or dtype == np.float16 for dtype in dtypes.values()):
        raise TypeError(f"C cannot pass `{function.name}` a complex number or an `f16`")
    return [Parameter(name, np.ctypeslib.as_ctypes_type(dtype), (), False) for name, dtype in dtypes.items()]


def by_name(params: list[Parameter], names: list[str]) -> dict[str, int]:
    """The position in the prototype of each of the function's parameters that it has."""
    if not any(param.name for param in params):
        return {name: at for at, name in enumerate(names[: len(params)])}
    return {param.name: at for at, param in enumerate(params) if param.name in names}


def sample_for(param: Parameter) -> Any:
    """An argument of the kind that C passes."""
    if param.kind is None:
        raise TypeError("a function cannot take a pointer that has no element type")
    return np.zeros((0,) * len(param.shape), param.kind) if param.shape else param.kind().value


def pointer_to(
    function: _native.Function, result: Any, params: list[Parameter], used: dict[str, int], values: list[Any]
) -> Any:
    """`result` is a `ctypes` type, `None`, or an ellipsis for the function's own.

    `values` are the arguments of a call. Those for the parameters that C does not pass are kept.
    """
    names = [param.name for param in params]

    def length(text: str) -> tuple[int, bool]:
        if text.isdecimal() and int(text) < 2**63:
            return int(text), False
        source = params[names.index(text)] if text in names else None
        if source is None or source.shape or np.dtype(source.kind).kind not in "iu":
            raise ValueError(f"the length `{text}` is neither a number nor an integer parameter of the prototype")
        return names.index(text), True

    def dtype_of(kind: Any) -> Any:
        return kind if kind in (None, ...) else np.dtype(kind)

    described: list[Any] = [(dtype_of(each.kind), [*map(length, each.shape)], each.is_const, None) for each in params]
    kept, used = [], dict(used)
    for name, value in zip(function.parameters, values, strict=False):
        if name not in used and value is not ...:
            kept.append(np.array(value, order="C"))
            used[name] = len(described)
            described.append((kept[-1].dtype, [(each, False) for each in kept[-1].shape], True, _word(kept[-1], name)))
    native = _native.Pointer(function, described, [used.get(name) for name in function.parameters], dtype_of(result))
    if result is ...:
        result = None if native.result is None else np.ctypeslib.as_ctypes_type(native.result)
    pointer: Any = ctypes.CFUNCTYPE(result, *(param.c_type() for param in params))(native.address)
    pointer._keeps_alive = native, kept
    return pointer


def _word(value: np.ndarray, name: str) -> int:
    """An array's address, or the bits of a number."""
    if value.ndim:
        return int(value.ctypes.data)
    if value.dtype.kind not in "biuf":
        raise TypeError(f"a pointer cannot keep the value of `{name}`, which is neither an array nor a real number")
    return int(value.astype(float).view(np.uint64)) if value.dtype.kind == "f" else int(value) % 2**64
