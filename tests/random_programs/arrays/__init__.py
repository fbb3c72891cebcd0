"""Writes functions of NumPy's array code, and compares `pk.function` with NumPy on each.

They have views, overlapping arguments and statements, broadcasting, empty arrays and mixed dtypes. Some are large
enough to be launched, and a few must fault.
"""

from .programs import generate
from .trial import trial

__all__ = ["generate", "trial"]
