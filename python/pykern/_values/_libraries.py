"""The classes that are written in the kernel language. Their files are links to those that the compiler includes."""

from .._language import word
from ._random import Random as Random
from ._rotations import Quaternion as Quaternion
from ._rotations import Transform as Transform

for _kind in (Random, Quaternion, Transform):
    word(_kind)

# So that NumPy leaves `f32(2) * q` to the quaternion, rather than taking it for a sequence.
Quaternion.__array_ufunc__ = None  # type: ignore[attr-defined]
