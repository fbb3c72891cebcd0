"""Conversions between Numba's types and NumPy's dtypes."""

from ..types import as_dtype, from_dtype

__all__ = ["as_dtype", "from_dtype"]
