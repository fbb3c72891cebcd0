"""Numba's names for errors and warnings. pykern gives none of the warnings, but programs filter them."""

from .._errors import CompileError, Error

# fmt: off
__all__ = [
    "NumbaError", "TypingError", "UnsupportedError",
    "NumbaWarning", "NumbaDeprecationWarning", "NumbaPendingDeprecationWarning", "NumbaPerformanceWarning",
]
# fmt: on

NumbaError = Error
TypingError = UnsupportedError = CompileError


class NumbaWarning(Warning):
    pass


class NumbaDeprecationWarning(NumbaWarning, DeprecationWarning):
    pass


class NumbaPendingDeprecationWarning(NumbaWarning, PendingDeprecationWarning):
    pass


class NumbaPerformanceWarning(NumbaWarning):
    pass
