"""Numba's types, of which signatures are made."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

from .._capture import _numba
from ._lacking import Lacking

# fmt: off
__all__ = [
    "boolean", "bool_", "b1", "void", "none",
    "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "byte", "char", "uchar", "short", "ushort",
    "intc", "uintc", "int_", "uint", "intp", "uintp", "longlong", "ulonglong",
    "float16", "float32", "float64", "complex64", "complex128", "f2", "f4", "f8", "c8", "c16", "double",
]
# fmt: on


class Type:
    """Calling one with types makes a signature, and slicing one makes the type of an array."""

    def __call__(self, *args: Any) -> Any:
        if len(args) == 1 and not isinstance(args[0], Type | Lacking) and not _numba.is_numbas(args[0]):
            return self.cast_python_value(args[0])
        return Signature(self, args)

    def __getitem__(self, axes: slice | tuple[slice, ...]) -> Array:
        slices = axes if isinstance(axes, tuple) else (axes,)
        if not all(isinstance(each, slice) for each in slices):
            raise KeyError(f"the type of an array is written with slices, as in `{self}[:, :]`")
        return Array(self, len(slices), "C" if slices[-1].step == 1 else "F" if slices[0].step == 1 else "A")

    def cast_python_value(self, value: Any) -> Any:
        raise TypeError(f"a value cannot be converted to {self}")


@dataclasses.dataclass(frozen=True, repr=False, slots=True)
class Number(Type):
    """Also the type of a `bool`, or of a record."""

    __pykern_dtype__: np.dtype[Any]

    @property
    def name(self) -> str:
        return str(self.__pykern_dtype__)

    @property
    def bitwidth(self) -> int:
        return 8 * self.__pykern_dtype__.itemsize

    @property
    def signed(self) -> bool:
        return self.__pykern_dtype__.kind == "i"

    @property
    def minval(self) -> int:
        return np.iinfo(self.__pykern_dtype__).min

    @property
    def maxval(self) -> int:
        return np.iinfo(self.__pykern_dtype__).max

    @property
    def underlying_float(self) -> Number:
        return from_dtype(np.finfo(self.__pykern_dtype__).dtype)

    def cast_python_value(self, value: Any) -> Any:
        return self.__pykern_dtype__.type(value)

    def __repr__(self) -> str:
        return self.name


@dataclasses.dataclass(frozen=True, repr=False)
class Array(Type):
    """Its layout, and whether it may be written, are left to each argument."""

    dtype: Any
    ndim: int
    layout: str
    readonly: bool = False
    aligned: bool = True

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(':' * self.ndim)}]"


@dataclasses.dataclass(frozen=True, repr=False)
class _Loose(Type):
    """One that leaves the type to the value."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclasses.dataclass(frozen=True)
class Signature:
    return_type: Any
    args: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"({', '.join(map(str, self.args))}) -> {self.return_type}"


def from_dtype(dtype: Any) -> Number:
    return Number(np.dtype(dtype))


def as_dtype(kind: Any) -> np.dtype[Any]:
    """That of a type, or whatever else NumPy takes for one."""
    found = _numba.dtype_of(kind)
    return np.dtype(kind) if found is None else found


def typeof(value: Any) -> Type:
    if isinstance(value, tuple):
        return Tuple(tuple(map(typeof, value)))
    if value is None:
        return none
    element = from_dtype(value.dtype if hasattr(value, "dtype") else type(value))
    if not getattr(value, "ndim", 0):
        return element
    flags = getattr(value, "flags", {"C_CONTIGUOUS": False, "F_CONTIGUOUS": False})
    return Array(element, value.ndim, "C" if flags["C_CONTIGUOUS"] else "F" if flags["F_CONTIGUOUS"] else "A")


def Tuple(types: Any) -> Type:
    return _Loose(f"Tuple({', '.join(map(str, types))})")


def UniTuple(dtype: Any, count: int) -> Type:
    return Tuple([dtype] * count)


def Optional(kind: Any) -> Type:
    return _Loose(f"Optional({kind})")


def Omitted(default: Any) -> Type:
    return _Loose(f"Omitted({default!r})")


optional = Optional
void = none = _Loose("none")
boolean = bool_ = b1 = from_dtype(bool)
int8 = i1 = char = from_dtype("i1")
int16 = i2 = short = from_dtype("i2")
int32 = i4 = intc = from_dtype("i4")
int64 = i8 = int_ = intp = longlong = from_dtype("i8")
uint8 = u1 = byte = uchar = from_dtype("u1")
uint16 = u2 = ushort = from_dtype("u2")
uint32 = u4 = uintc = from_dtype("u4")
uint64 = u8 = uint = uintp = ulonglong = from_dtype("u8")
float16 = f2 = from_dtype("f2")
float32 = f4 = from_dtype("f4")
float64 = f8 = double = from_dtype("f8")
complex64 = c8 = from_dtype("c8")
complex128 = c16 = from_dtype("c16")

DictType = Lacking("numba.types.DictType", "use arrays of keys and of values")
ListType = Lacking("numba.types.ListType", "use an array that is large enough, and count what is put in it")
CPointer = Lacking("numba.types.CPointer", "pass an array")
string = unicode_type = Lacking("numba.types.unicode_type", "pass the bytes as an array of `uint8`")
