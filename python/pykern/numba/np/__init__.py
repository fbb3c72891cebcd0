"""Where Numba keeps its conversions between types and dtypes."""

from . import numpy_support

__all__ = ["numpy_support"]
