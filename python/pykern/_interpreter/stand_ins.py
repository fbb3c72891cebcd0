"""What a kernel's call of each function of Python's or NumPy's really calls."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .._values._tensors import MOST_ELEMENTS, TensorType
from . import arithmetic, records, tensors
from .memory import Elements
from .tensors import ARRAYS, BINARY, as_value, plain

Function = Callable[..., Any]
_MAKERS = {np.zeros, np.ones, np.empty, np.full, np.zeros_like, np.ones_like, np.empty_like, np.full_like}


def _by_element(function: Function) -> Function:
    """A function of numbers, which takes tensors and views too."""

    def apply(*values: Any) -> Any:
        has_arrays = any(isinstance(value, ARRAYS) for value in values)
        return tensors.by_element(function, *values) if has_arrays else function(*values)

    return apply


def _of_numpy(function: Function) -> Function:
    is_by_element = function in (np.where, np.clip) or isinstance(function, np.ufunc) and not function.signature

    def apply(*arguments: Any, **options: Any) -> Any:
        arguments = plain(arguments)
        if is_by_element and any(isinstance(each, np.ndarray) for each in arguments):
            tensors.require_broadcast(*arguments)
        result = as_value(function(*arguments, **{name: plain(value) for name, value in options.items()}))
        # One that is too large for a tensor is a private array.
        return Elements(np.asarray(result)) if function in _MAKERS and np.size(result) > MOST_ELEMENTS else result

    return apply


@functools.cache
def _linalg() -> dict[str, Any]:
    """The library that compiled code runs, so that singular vectors have the same signs here."""
    path = Path(__file__).with_name("linalg.py")
    names = {"__name__": __name__}
    # The compiler has already made the refusals that need `native`.
    exec(compile(path.read_text().replace("import native\n", "\n"), path, "exec"), names)
    return names


def _of_linalg(name: str) -> Function:
    def apply(*arguments: Any, **options: Any) -> Any:
        # A `print` may ask more than the library takes.
        is_taken = np.ndim(arguments[0]) == 2 and max(np.shape(arguments[0])) <= (4 if name in _ELIMINATING else 3)
        return (_linalg()[name] if is_taken else getattr(np.linalg, name))(*arguments, **options)

    return _of_numpy(apply)


def _array(copies: bool, object: Any, dtype: Any = None) -> Any:
    if not isinstance(object, ARRAYS):
        return as_value(np.array(plain(object) if dtype is None else tensors.stored(object, np.dtype(dtype))))
    if dtype is not None and dtype != (array := np.asarray(object)).dtype:
        return tensors.astype(array, dtype)
    return as_value(np.array(object)) if copies else object


def _isinstance(value: Any, kind: Any) -> bool:
    return isinstance(value.data if isinstance(value, Elements) else value, kind)


def _taking_a_function(function: Function) -> Function:
    return lambda first, *rest, **options: function(stand_in(first), *rest, **options)


_ELIMINATING = "det", "inv", "solve"
_STAND_INS: dict[Any, Function] = {
    **{function: _by_element(ours) for function, ours in arithmetic.STAND_INS.items()},
    **{getattr(operator, function): BINARY[name] for name, function in tensors.FUNCTIONS.items()},
    **{getattr(np.linalg, name): _of_linalg(name) for name in (*_ELIMINATING, "svd", "svdvals", "eigh", "eigvalsh")},
    **{function: _taking_a_function(function) for function in (map, functools.reduce)},
    range: arithmetic.STAND_INS[range],
    divmod: lambda a, b: (BINARY["FloorDiv"](a, b), BINARY["Mod"](a, b)),
    pow: lambda a, b, modulus=None: tensors.constant_power(a, b) if modulus is None else pow(a, b, modulus),
    # From Python 3.12, its own `sum` makes up for rounding.
    sum: lambda items, start=0: functools.reduce(BINARY["Add"], items, start),
    math.prod: lambda items, start=1: functools.reduce(BINARY["Mult"], items, start),
    isinstance: _isinstance,
    np.dot: tensors.dot,
    np.matmul: tensors.dot,
    np.astype: tensors.astype,
    np.linalg.norm: tensors.norm,
    np.array: functools.partial(_array, True),
    np.asarray: functools.partial(_array, False),
    np.transpose: lambda a, axes=None: _array(False, a).transpose(axes),
    **{getattr(np, name): getattr(np, name) for name in ("shape", "ndim", "size")},
    np.zeros: lambda shape, dtype=float: (
        records.zeros(shape, dtype) if isinstance(dtype, TensorType) else _of_numpy(np.zeros)(shape, dtype)
    ),
}
_METHODS: dict[str, Function] = {
    "astype": tensors.astype,
    "dot": tensors.dot,
    "fill": lambda a, value: Elements(a).fill(value),
}


def stand_in(function: Any) -> Any:
    try:
        return _STAND_INS[function]
    except (KeyError, TypeError):  # A record that can be called need not be hashable.
        pass
    if isinstance(function, TensorType):
        return functools.partial(tensors.make, function)
    if isinstance(function, functools.partial):
        return functools.partial(stand_in(function.func), *function.args, **function.keywords)
    if isinstance(array := getattr(function, "__self__", None), np.ndarray):
        method = _METHODS.get(function.__name__)
        return functools.partial(method, array) if method else _of_numpy(function)
    if isinstance(function, np.ufunc) or str(getattr(function, "__module__", "")).partition(".")[0] == "numpy":
        return function if isinstance(function, type) else _STAND_INS.setdefault(function, _of_numpy(function))
    return function
