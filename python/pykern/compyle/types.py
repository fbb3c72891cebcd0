"""C's types, and the ways to give them to parameters and variables."""

from __future__ import annotations

import ast
import builtins
import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from .. import _native
from .._capture import _annotations, _source
from .._capture._notes import function_of, notes_of
from .._errors import CompileError
from ._words import word

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_F = TypeVar("_F", bound=Callable[..., Any])

C_NP_TYPE_MAP: dict[str, type] = {
    "bool": bool,
    "char": np.int8,
    "short": np.int16,
    "int": np.int32,
    "long": np.int64,
    "unsigned char": np.uint8,
    "unsigned short": np.uint16,
    "unsigned int": np.uint32,
    "unsigned long": np.uint64,
    "float": np.float32,
    "double": np.float64,
}
NP_C_TYPE_MAP: dict[np.dtype[Any], str] = {
    np.dtype(kind): "char" if kind is bool else name for name, kind in C_NP_TYPE_MAP.items()
}
NP_TYPE_LIST = list(C_NP_TYPE_MAP.values())


@word
@dataclasses.dataclass(frozen=True)
class KnownType:
    """A type as C writes it, such as `KnownType("float*", "float")`. The second part is a pointer's element."""

    type: str
    base_type: str

    def __init__(self, type_str: str, base_type: str = "") -> None:
        vars(self).update(type=type_str, base_type=base_type, __pykern_word__=f"KnownType({type_str!a})")

    def __repr__(self) -> str:
        return f'KnownType("{self.type}", "{self.base_type}")' if self.base_type else f'KnownType("{self.type}")'


def _short_name(ctype: str) -> str:
    return ctype.replace("unsigned ", "u")


#: Each type by its short name: `uint`, a pointer `uintp`, one to global memory `guintp`, and to local memory `luintp`.
TYPES = {_short_name(ctype): KnownType(ctype) for ctype in C_NP_TYPE_MAP} | {
    f"{prefix}{_short_name(ctype)}p": KnownType(f"{space}{ctype}*", ctype)
    for ctype in C_NP_TYPE_MAP
    for prefix, space in [("", ""), ("g", "GLOBAL_MEM "), ("l", "LOCAL_MEM ")]
}
_NAMED = {name + "_" * (name == "long" or hasattr(builtins, name)): kind for name, kind in TYPES.items()}
globals().update(_NAMED)

# fmt: off
__all__ = [
    "KnownType", "annotate", "declare", "TYPES", "C_NP_TYPE_MAP", "NP_C_TYPE_MAP", "NP_TYPE_LIST",
    "dtype_to_ctype", "ctype_to_dtype", "knowntype_to_ctype", "dtype_to_knowntype", "kwtype_to_annotation",
]
# fmt: on
__all__ += list(_NAMED)

if TYPE_CHECKING:

    def __getattr__(name: str) -> KnownType: ...


def dtype_to_ctype(dtype: DTypeLike, backend: str | None = None) -> str:
    if np.dtype(dtype) not in NP_C_TYPE_MAP:
        raise ValueError(f"compyle has no name for {np.dtype(dtype)}")
    return NP_C_TYPE_MAP[np.dtype(dtype)]


def ctype_to_dtype(ctype: str) -> np.dtype[Any]:
    name = TYPES[ctype].type if ctype in TYPES else ctype
    if name in C_NP_TYPE_MAP:
        return np.dtype(C_NP_TYPE_MAP[name])
    # The compiler knows more spellings, such as `long long`.
    match _native.type_named(name, True):
        case ("sized", dtype):
            return dtype
    raise ValueError(f"{ctype!r} is not the name of a scalar type")


def knowntype_to_ctype(knowntype: str) -> str:
    if knowntype not in TYPES:
        raise ValueError(f"{knowntype!r} is not the name of a type")
    return TYPES[knowntype].type


def dtype_to_knowntype(dtype: DTypeLike, address: str = "scalar", backend: str | None = None) -> str:
    """The short name of a dtype as a `"scalar"`, a `"ptr"`, or a `"global"` or `"local"` pointer."""
    forms = {"scalar": "{}", "ptr": "{}p", "global": "g{}p", "local": "l{}p"}
    if address not in forms:
        raise ValueError(f"`address` is {address!r}, but must be one of {', '.join(map(repr, forms))}")
    return forms[address].format(_short_name(dtype_to_ctype(dtype)))


@word
def declare(type: str, num: int = 1) -> Any:
    """Gives `num` variables a type, such as `"int"` or `'matrix((2, 2), "float")'`. They start at zero."""
    if num != 1:
        return tuple(declare(type) for _ in range(num))
    matrix = re.search(r"matrix\s*\((.*)\)", type)
    if matrix is None:
        return 0.0 if type.split()[-1] in ("float", "double") else 0
    *shape, last = ast.literal_eval(f"[{matrix[1]}]")
    shape, ctype = (shape, last) if isinstance(last, str) else ([*shape, last], "double")
    return np.zeros(np.ravel(shape), ctype_to_dtype(ctype))


def kwtype_to_annotation(kw: Mapping[str, str | KnownType]) -> dict[str, KnownType]:
    """The type of each name, from entries like `x="floatp"` and like `floatp="x, y"`."""
    types = {}
    for key, value in kw.items():
        if isinstance(value, KnownType) or (isinstance(value, str) and value in TYPES):
            names, kind = [key], value if isinstance(value, KnownType) else TYPES[value]
        elif isinstance(value, str) and key in TYPES:
            names, kind = value.replace(",", " ").split(), TYPES[key]
        else:
            raise TypeError(f"neither side of `{key}={value!r}` is a type, such as `int`, `doublep` or a `KnownType`")
        types.update({"return" if name == "return_" else name: kind for name in names})
    return types


@overload
def annotate(func: _F, **kw: str | KnownType) -> _F: ...
@overload
def annotate(func: None = None, **kw: str | KnownType) -> Callable[[_F], _F]: ...
@word
def annotate(func: Any = None, **kw: str | KnownType) -> Any:
    """Gives types to a function's parameters and to `return_`. Those that get none take their arguments'."""
    types = kwtype_to_annotation(kw)
    if func is None:
        return functools.partial(annotate, **kw)
    function = function_of(func)
    if function is None:
        raise TypeError(f"`annotate` takes a Python function, not {func!r}")
    # The file is read now, before it can be edited. A function with no file may yet be given its `source`.
    with contextlib.suppress(CompileError):
        _source.definition_of(function)
    _annotations.note_enclosing_types(function)
    _give_types(function, types)
    return func


def _give_types(function: FunctionType, types: dict[str, KnownType]) -> None:
    notes = notes_of(function, keep=True)
    notes.annotated, notes.c_types = types or notes.annotated or {}, _c_types(function, types)
    if types:
        function.__annotations__ = types
    vars(function)["is_jit"] = not types


def _parameter_names(function: FunctionType) -> tuple[str, ...]:
    code = function.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def _c_types(function: FunctionType, types: Mapping[str, KnownType]) -> dict[str, str]:
    """What tells the compiler of these types. compyle ignores those of names that are not parameters."""
    given = {name: types[name].type for name in _parameter_names(function) if name in types}
    if "return" in types and types["return"].type != "void":
        given["return_"] = types["return"].type
    return given
