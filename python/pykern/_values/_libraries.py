"""The classes and functions that are written in the kernel language. Their files link to the compiler's."""

from .._language import f32, word
from ._random import Random as Random
from ._records import convert_fields
from ._rotations import Quaternion as Quaternion
from ._rotations import Transform as Transform
from ._tensors import vec3
from ._vectors import lerp as lerp
from ._vectors import normalize as normalize

for _each in (Random, Quaternion, Transform, lerp, normalize):
    word(_each)

# So that NumPy leaves `f32(2) * q` to the quaternion, rather than taking it for a sequence.
Quaternion.__array_ufunc__ = None  # type: ignore[attr-defined]

# As typed fields do in a kernel.
convert_fields(Quaternion, lambda parts: map(f32, parts))
convert_fields(Transform, lambda parts: (parts[0] if type(parts[0]) is vec3 else vec3(parts[0]), parts[1]))
