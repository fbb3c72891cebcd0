"""Random kernels of vectors, matrices, records and views.

    PYTHONPATH=tests python -m random_programs.values COUNT FIRST_SEED CONFIGURATIONS

Each must give CPython's bits, or fault where CPython raises. Only one that writes to an object with two names may be
refused, with a hint to `.copy()`.
"""

from .programs import generate
from .trial import trial

__all__ = ["generate", "trial"]
