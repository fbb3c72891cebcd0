"""What `from pykern import ...` and `from compyle... import ...` find while the oracle loads a file."""

import ast
import inspect
import math
import sys
from dataclasses import dataclass

import numpy as np

from . import values
from .arithmetic import BINARY, convert, is_array, wrap
from .memory import Memory, filled, item, unspecified
from .values import Array, Tensor
from .work_item import Running

i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
f16, f32, f64, c64, c128 = np.float16, np.float32, np.float64, np.complex64, np.complex128

int_, long_, float_, double = "int", "long", "float", "double"
intp, longp, floatp, doublep = "intp", "longp", "floatp", "doublep"
gintp, glongp, gfloatp, gdoublep = "gintp", "glongp", "gfloatp", "gdoublep"

M_PI, M_PI_2, M_PI_4, M_1_PI, M_2_PI = math.pi, math.pi / 2, math.pi / 4, 1 / math.pi, 2 / math.pi
M_E, M_LN2, M_LN10, M_SQRT2 = math.e, math.log(2), math.log(10), math.sqrt(2)
INFINITY, NAN = math.inf, math.nan

_C_TYPES = {"char": i8, "short": i16, "int": i32, "long": i64, "uint": u32, "ulong": u64, "float": f32, "double": f64}
_C_TYPES |= {"unsigned char": u8, "unsigned short": u16, "unsigned int": u32, "unsigned long": u64}


Array2D = Array3D = Array4D = Array5D = Array6D = Array7D = Array8D = Local = Array
dtype = values.dtype
prange = range


def vector(length, kind):
    return Tensor((length,), np.dtype(kind).type)


def matrix(rows, columns, kind):
    return Tensor((rows, columns), np.dtype(kind).type)


vec2, vec3, vec4, dvec2, dvec3, dvec4, ivec2, ivec3, ivec4 = (vector(n, T) for T in (f32, f64, i32) for n in (2, 3, 4))
mat2, mat3, mat4, dmat2, dmat3, dmat4 = (matrix(n, n, T) for T in (f32, f64) for n in (2, 3, 4))


def normalize(v):
    return v / np.linalg.norm(v)


def lerp(a, b, t):
    return a + (b - a) * t


def kernel(function=None, **options):
    return function or kernel


function = kernel


def _c_type(name):
    if name in _C_TYPES:
        return _C_TYPES[name]
    return Array(_C_TYPES.get(name[:-1]) or _C_TYPES[name[1:-1]])


def annotate(function=None, **types):
    def record(function):
        parameters = inspect.signature(function).parameters
        for key, text in types.items():
            if key == "return_":
                function.__annotations__["return"] = _c_type(text)
            elif key in parameters:
                function.__annotations__[key] = _c_type(text)
            else:
                function.__annotations__.update({name.strip(): _c_type(key) for name in text.split(",")})
        return function

    return record(function) if function else record


def declared_type(text):
    """The type that `declare(text)` gives a scalar variable, or None for a matrix."""
    return _C_TYPES.get(text)


def _shared(caller, shape, dtype):
    arrays, site = Running.group.local_arrays, (caller.f_code, caller.f_lasti)
    if site not in arrays:
        arrays[site] = unspecified(shape, dtype)
    return arrays[site]


def local_array(shape, dtype):
    return _shared(sys._getframe(1), shape, dtype)


def private_array(shape, dtype):
    return filled(shape, dtype, 0)


def declare(text, count=1):
    if count > 1:
        return tuple(declare(text) for _ in range(count))
    if kind := declared_type(text):
        return kind(0)
    spec = ast.literal_eval(text[text.index("(") :])
    shape, name = spec if isinstance(spec, tuple) and isinstance(spec[-1], str) else (spec, "double")
    if text.startswith("LOCAL_MEM"):
        return _shared(sys._getframe(1), shape, _C_TYPES[name])
    return private_array(shape, _C_TYPES[name])


def cast(value, name):
    return wrap(value, _C_TYPES[name])


def local_id(axis):
    return Running.local_id[axis]


def group_id(axis):
    return Running.group.group_id[axis]


def local_size(axis):
    return Running.group.local_size[axis]


def num_groups(axis):
    return Running.group.num_groups[axis]


def global_id(axis):
    return group_id(axis) * local_size(axis) + local_id(axis)


def global_size(axis):
    return num_groups(axis) * local_size(axis)


@dataclass(frozen=True)
class Id:
    """One of the LID_0 family. Translation turns each use into a call."""

    query: object
    axis: int


LID_0, LID_1, LID_2 = (Id(local_id, axis) for axis in range(3))
GID_0, GID_1, GID_2 = (Id(group_id, axis) for axis in range(3))
LDIM_0, LDIM_1, LDIM_2 = (Id(local_size, axis) for axis in range(3))
GDIM_0, GDIM_1, GDIM_2 = (Id(num_groups, axis) for axis in range(3))


def local_barrier():
    """Hands control to the launcher, which resumes each work-item once all have come here."""
    yield


def _atomic(combine):
    def update(array, index, *operands):
        old = array[index]
        if is_array(old):
            place, operands = item(array, index).data, np.broadcast_arrays(old, *operands)[1:]
            each = [update(Memory(place), at, *(operand[at] for operand in operands)) for at in np.ndindex(place.shape)]
            return np.reshape(each, place.shape)
        array[index] = combine(old, *(convert(operand, type(old)) for operand in operands))
        return old

    return update


atomic_add, atomic_min, atomic_max = _atomic(BINARY["+"]), _atomic(min), _atomic(max)
atomic_and, atomic_or, atomic_xor = (_atomic(BINARY[sign]) for sign in "&|^")
atomic_exchange = _atomic(lambda _, new: new)
atomic_cas = _atomic(lambda old, expected, new: new if old == expected else old)


# These three are written with an element, `f(a[k])`, which translation turns into `f(a, k)`.
def atomic_inc(array, index):
    return atomic_add(array, index, 1)


def atomic_dec(array, index):
    return atomic_add(array, index, -1)


def address(array, index):
    return Memory(array.data[index:])


def printf(text, *values):
    Running.group.output.append(text % values)
