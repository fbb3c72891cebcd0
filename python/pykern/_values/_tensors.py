"""Vectors and matrices: small NumPy arrays that are values, so that `p += d` leaves other names of `p` alone."""

from __future__ import annotations

import copyreg
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .._language import word

MOST_ELEMENTS = 256
COMPONENTS = "xyzw"
_PREFIXES = {"f32": "", "f64": "d", "i32": "i"}
#: Any other function that adds an axis, such as `np.tile`, is taken to make an array of tensors.
_MAKE_MATRICES = {np.outer, np.linalg.outer, np.diag}


def _component(at: int) -> property:
    def check(self: Tensor) -> int:
        if self.ndim != 1 or at >= len(self):
            raise AttributeError(f"a value of shape {self.shape} has no `{COMPONENTS[at]}`")
        return at

    return property(lambda self: self[check(self)], lambda self, value: self.__setitem__(check(self), value))


def _never_in_place(self: Tensor, other: object) -> Any:
    return NotImplemented


class Tensor(np.ndarray):
    """The base of every vector and matrix type. Each value has the type that its shape and dtype name."""

    x, y, z, w = map(_component, range(len(COMPONENTS)))
    __iadd__ = __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __ipow__ = _never_in_place
    __imatmul__ = __ilshift__ = __irshift__ = __iand__ = __ior__ = __ixor__ = _never_in_place

    def __array_finalize__(self, _: object) -> None:
        self.__class__ = _type_of(self.shape, self.dtype) or Tensor

    # NumPy gives a transpose its shape only after `__array_finalize__`.
    @property
    def T(self) -> Any:
        return self.transpose()

    def transpose(self, *axes: Any) -> Any:
        return np.asarray(self).transpose(*axes).view(Tensor)

    # Likewise, it gives a view its dtype only afterwards.
    def view(self, *args: Any, **named: Any) -> Any:
        viewed: Any = super().view(*args, **named)
        if isinstance(viewed, Tensor):
            viewed.__array_finalize__(self)
        return viewed

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False, /) -> Any:
        if not result.ndim:
            return result[()]
        return _typed(np.asarray(result), _rank_among(context[1]) if context else self.ndim)

    def __array_function__(self, function: Callable[..., Any], types: Any, args: Any, named: Any) -> Any:
        result = function(*_plain(args), **{name: _plain(value) for name, value in named.items()})
        return _typed(result, 2 if function in _MAKE_MATRICES else _rank_among((*args, *named.values())))

    def __reduce__(self) -> tuple[Any, ...]:
        return _typed, (np.array(self),)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return self.__reduce__()

    def __repr__(self) -> str:
        if type(self) is Tensor:
            return repr(np.asarray(self))
        parts = map(str, self) if self.ndim == 1 else (f"({', '.join(map(str, row))})" for row in self)
        return f"{type(self).__name__}({', '.join(parts)})"


def _plain(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    return np.asarray(value) if isinstance(value, Tensor) else value


def _rank_among(value: Any) -> int:
    """The most axes of any tensor in it."""
    if type(value) in (tuple, list):
        return max(map(_rank_among, value), default=0)
    return value.ndim if isinstance(value, Tensor) else 0


def _typed(value: Any, rank: int = 2) -> Any:
    """With a tensor for each array that could be one, and has at most `rank` axes."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(_typed(item, rank) for item in value)
    is_tensor = type(value) is np.ndarray and value.ndim <= rank and _type_of(value.shape, value.dtype)
    return value.view(Tensor) if is_tensor else value


def elements_for(kind: TensorType, parts: tuple[Any, ...]) -> list[Any]:
    """The numbers, in C order, that a call of a type gives it. They keep their own types."""
    shape, name = kind.shape, kind.__name__
    shapes, numbers = [], []
    for part in parts or (0,):
        part_shape, part_numbers = _flattened(part, name)
        shapes.append(part_shape)
        numbers += part_numbers
    size = math.prod(shape)
    if shapes == [()]:
        return numbers * size
    # A vector may be joined from pieces. A matrix takes whole rows, which a wrong length must not slip past.
    is_joined = all(len(each) <= 1 for each in shapes) if len(shape) == 1 else set(shapes) in ({()}, {shape[1:]})
    if len(numbers) == size and (is_joined or shapes in ([shape], [(size,)])):
        return numbers
    rows = f", {shape[0]} rows of {shape[1]}" if shape[1:] else ""
    given = f"{len(numbers)} numbers" if set(shapes) == {()} else f"parts of shape {', '.join(map(str, shapes))}"
    raise TypeError(f"`{name}` takes {size} numbers{rows} or one number for all, but was given {given}")


def _flattened(part: Any, name: str) -> tuple[tuple[int, ...], list[Any]]:
    if isinstance(part, int | float | complex | np.number | np.bool_):
        return (), [part]
    if isinstance(part, tuple | list | range):
        items = [_flattened(item, name) for item in part]
        if len(shapes := {shape for shape, _ in items} or {()}) > 1:
            raise TypeError(f"`{name}` was given rows of different lengths")
        return (len(items), *shapes.pop()), [number for _, numbers in items for number in numbers]
    array = np.asarray(part)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"`{name}` is made of numbers, but was given an object of type `{type(part).__name__}`")
    return array.shape, list(array.flat)


class TensorType(type):
    """The class of `vec3` and its kin. These attributes are the type's: a value has NumPy's own."""

    _shape: tuple[int, ...]
    _dtype: np.dtype[Any]

    @property
    def shape(cls) -> tuple[int, ...]:
        return cls._shape

    @property
    def dtype(cls) -> np.dtype[Any]:
        return cls._dtype

    @property
    def __numpy_dtype__(cls) -> np.dtype[Any]:
        return np.dtype((cls._dtype, cls._shape))

    @property
    def __pykern_word__(cls) -> str | None:
        return cls.__name__ if cls.__name__.isidentifier() else None

    def __call__(cls, *parts: Any) -> Any:
        made = np.empty(math.prod(cls._shape), cls._dtype)
        for at, number in enumerate(elements_for(cls, parts)):
            if np.iscomplexobj(number) and made.dtype.kind != "c":
                raise TypeError(f"`{cls.__name__}` cannot hold the complex number {number}")
            # NumPy's store would raise where a sized integer wraps in a kernel.
            made[at] = number.astype(made.dtype) if isinstance(number, np.integer) else number
        return made.reshape(cls._shape).view(Tensor)


copyreg.pickle(TensorType, lambda kind: (_type_of, (kind.shape, kind.dtype)))


def _name_of(shape: tuple[int, ...], dtype: np.dtype[Any]) -> str:
    element = "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    prefix, is_vector = _PREFIXES.get(element), len(shape) == 1
    if prefix is not None and 2 <= shape[0] == shape[-1] <= 4 and (is_vector or dtype.kind == "f"):
        return f"{prefix}{'vec' if is_vector else 'mat'}{shape[0]}"
    return f"{'vector' if is_vector else 'matrix'}({', '.join(map(str, shape))}, {element})"


_types: dict[tuple[tuple[int, ...], np.dtype[Any]], TensorType] = {}


def _type_of(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    """None if there is no such type."""
    if known := _types.get((shape, dtype)):
        return known
    if len(shape) not in (1, 2) or not 1 <= math.prod(shape) <= MOST_ELEMENTS or not is_element_type(dtype):
        return None
    what = "A vector" if len(shape) == 1 else "A matrix"
    members = {
        "_shape": shape,
        "_dtype": dtype,
        "__module__": "pykern",
        "__doc__": f"{what} of {dtype}, of shape {shape}.",
    }
    return _types.setdefault((shape, dtype), TensorType(_name_of(shape, dtype), (Tensor,), members))


def is_element_type(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "?bBhHiIlLqQefdFD" and dtype.isnative


def _checked_type(function: str, lengths: tuple[int, ...], dtype: Any) -> type[Any]:
    shape = tuple(map(operator.index, lengths))
    if min(shape) < 1 or math.prod(shape) > MOST_ELEMENTS:
        raise ValueError(f"a {function} has 1 to {MOST_ELEMENTS} elements, not {' x '.join(map(str, shape))}")
    if isinstance(dtype, TensorType) or not isinstance(dtype, type | np.dtype) or not is_element_type(np.dtype(dtype)):
        raise TypeError(f"a {function}'s elements are of a type of number, such as `f32`, not {dtype!r}")
    kind: type[Any] = _type_of(shape, np.dtype(dtype))
    return kind


@word
def vector(length: int, dtype: Any) -> type[Any]:
    """The type of vectors of this many numbers. `vector(3, f32)` is `vec3`."""
    return _checked_type("vector", (length,), dtype)


@word
def matrix(rows: int, columns: int, dtype: Any) -> type[Any]:
    """The type of matrices of this shape. `matrix(3, 3, f32)` is `mat3`."""
    return _checked_type("matrix", (rows, columns), dtype)


if TYPE_CHECKING:
    # NumPy's stubs say that `np.cross(a, b)` is a plain array, so any stricter type would reject right programs.
    vec2: TypeAlias = Any
    vec3: TypeAlias = Any
    vec4: TypeAlias = Any
    dvec2: TypeAlias = Any
    dvec3: TypeAlias = Any
    dvec4: TypeAlias = Any
    ivec2: TypeAlias = Any
    ivec3: TypeAlias = Any
    ivec4: TypeAlias = Any
    mat2: TypeAlias = Any
    mat3: TypeAlias = Any
    mat4: TypeAlias = Any
    dmat2: TypeAlias = Any
    dmat3: TypeAlias = Any
    dmat4: TypeAlias = Any
else:
    vec2, vec3, vec4 = (vector(n, np.float32) for n in (2, 3, 4))
    dvec2, dvec3, dvec4 = (vector(n, np.float64) for n in (2, 3, 4))
    ivec2, ivec3, ivec4 = (vector(n, np.int32) for n in (2, 3, 4))
    mat2, mat3, mat4 = (matrix(n, n, np.float32) for n in (2, 3, 4))
    dmat2, dmat3, dmat4 = (matrix(n, n, np.float64) for n in (2, 3, 4))
