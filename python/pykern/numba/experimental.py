"""Numba's classes, which are refused by name."""

from ._lacking import Lacking as _Lacking

__all__ = ["jitclass", "structref"]

_ADVICE = "pass a `NamedTuple`, a dataclass or a plain object, whose methods pykern compiles"
jitclass = _Lacking("numba.experimental.jitclass", _ADVICE)
structref = _Lacking("numba.experimental.structref", _ADVICE)
