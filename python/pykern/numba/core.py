"""The other place from which Numba's programs import these modules."""

import sys as _sys

from . import config, errors, types

__all__ = ["config", "errors", "types"]

_sys.modules.update({f"{__name__}.{name}": globals()[name] for name in __all__})
