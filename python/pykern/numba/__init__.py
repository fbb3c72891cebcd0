"""Numba's names, on pykern. Put `pykern.numba` for `numba` in a program's imports. Numba itself is not needed."""

from . import config, core, cuda, errors, experimental, extending, typed, types
from ._generated import keep_generated_texts as _keep_generated_texts
from ._lacking import Lacking as _Lacking
from ._njit import get_num_threads, jit, njit, prange, set_num_threads
from ._vectorize import vectorize
from .errors import NumbaError, NumbaPerformanceWarning, NumbaWarning, TypingError
from .types import *  # noqa: F403
from .types import from_dtype, typeof

#: The release of Numba that it follows. Programs compare it.
__version__ = "0.68.0"

guvectorize = _Lacking("numba.guvectorize", "write a `@cuda.jit` kernel, or loop over the rows in an `@njit` function")
stencil = _Lacking("numba.stencil", "write the loops out, with `prange`")
cfunc = _Lacking("numba.cfunc")
objmode = _Lacking("numba.objmode")

# fmt: off
__all__ = [
    "config", "core", "cuda", "errors", "experimental", "extending", "typed", "types",
    "jit", "njit", "prange", "vectorize", "get_num_threads", "set_num_threads", "from_dtype", "typeof",
    "NumbaError", "NumbaPerformanceWarning", "NumbaWarning", "TypingError",
    "guvectorize", "stencil", "cfunc", "objmode", *types.__all__,
]
# fmt: on

_keep_generated_texts()
