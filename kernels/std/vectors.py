"""`pk.normalize` and `pk.lerp`. The compiler and the host run this same text."""

from __future__ import annotations

from typing import Any

import numpy as np


def normalize(v: Any) -> Any:
    """`v / np.linalg.norm(v)`, the unit vector along `v`. A vector of zeros gives NaNs."""
    return v / np.linalg.norm(v)


def lerp(a: Any, b: Any, t: Any) -> Any:
    """`a + (b - a) * t`, for numbers, vectors or matrices."""
    return a + (b - a) * t
