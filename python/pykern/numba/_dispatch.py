"""What the decorators share: signatures, and the copies of a function that are compiled for them."""

from __future__ import annotations

import builtins
import functools
import re
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from .._capture import _numba
from .._capture._notes import Jit
from .._errors import KernelFault
from .._kernels._decorators import Checks, Fp, found_by_name, usual_checks
from . import types
from ._lacking import Lacking

#: The options that say only how Numba is to build, cache or debug a function.
_IGNORED = """_nrt boundscheck cache debug error_model extensions forceinline forceobj identity inline launch_bounds
    lineinfo link looplift lto max_registers no_cfunc_wrapper no_cpython_wrapper no_rewrites nogil nopython opt
""".split()
_USED = "device", "fastmath", "locals", "parallel", "target"

#: The exceptions that CPython has for the faults that are no `raise`, by how their messages start.
_FAULTS = {"index": IndexError, "assertion": AssertionError, "integer division": ZeroDivisionError}


def decorator(make: Callable[..., Any], given: Any, options: dict[str, Any]) -> Any:
    """For a decorator that is bare, or is called with signatures or options. `given` is its first argument."""
    if unknown := sorted(options.keys() - {*_IGNORED, *_USED}):
        raise TypeError(f"`{unknown[0]}` is not one of Numba's options")
    if isinstance(given, FunctionType) or hasattr(given, "py_func"):
        return make(given, [], options)
    signatures = [] if given is None else [_signature(each) for each in (given if type(given) is list else [given])]
    return lambda function: make(function, signatures, options)


def _signature(given: Any) -> types.Signature:
    found = (
        eval(given, {"__builtins__": {}}, vars(types) | {"bool": types.boolean}) if isinstance(given, str) else given
    )
    if not isinstance(found, tuple) and not hasattr(found, "return_type"):
        raise TypeError(f"expected a function or a signature, but was given {given!r}")
    result, args = (None, found) if isinstance(found, tuple) else (found.return_type, found.args)
    for lacking in (each for each in (result, *args) if isinstance(each, Lacking)):
        lacking()
    return types.Signature(result, tuple(args))


class Dispatcher:
    """A function with Numba's typing. Kernels of any spelling can call it as a helper."""

    __slots__ = ("__dict__", "__pykern_function__", "__weakref__")
    __name__: str
    __qualname__: str
    _is_cuda = False

    def __init__(self, function: Any, signatures: Sequence[types.Signature], options: Mapping[str, Any]) -> None:
        self.py_func = getattr(function, "py_func", function)
        if not isinstance(self.py_func, FunctionType):
            raise TypeError(f"expected a Python function, but was given {function!r}")
        functools.update_wrapper(self, self.py_func, updated=())  # type: ignore[arg-type]
        self.targetoptions, self._declared = dict(options), list(signatures)
        self._fp: Fp | None = "fast" if options.get("fastmath") else None
        self._checks: Checks | None = usual_checks()
        self._jit = Jit(
            is_cuda=self._is_cuda,
            locals=_numba.locals_text(options.get("locals") or {}),
            parallel=bool(options.get("parallel")),
        )
        self._compiled: dict[object, Any] = {}
        #: By the types of a call's arguments.
        self._chosen: dict[object, types.Signature] = {}
        self.__pykern_function__ = self._copy(signatures[0] if len(signatures) == 1 else None)

    @property
    def signatures(self) -> list[tuple[Any, ...]]:
        """The types of the parameters in each signature that it was given."""
        return [each.args for each in self._declared]

    def _copy(self, signature: types.Signature | None, **launch: int) -> FunctionType:
        text = _numba.signature_text(signature) if signature else None
        return _numba.typed_copy(self.py_func, self._jit._replace(signature=text, **launch))  # type: ignore[arg-type]

    def _choose(self, args: Sequence[Any]) -> types.Signature | None:
        """The first of the signatures that need the fewest and the safest conversions."""
        if not self._declared:
            return None
        kinds = tuple((type(each), getattr(each, "dtype", None), getattr(each, "ndim", 0)) for each in args)
        if (chosen := self._chosen.get(kinds)) is None:
            chosen = self._chosen[kinds] = self._cheapest(args)
        return chosen

    def _cheapest(self, args: Sequence[Any]) -> types.Signature:
        costs = [sorted(map(_cost, each.args, args), reverse=True) for each in self._declared]
        fitting = [
            (cost, at)
            for at, cost in enumerate(costs)
            if len(self._declared[at].args) == len(args) and _IMPOSSIBLE not in cost
        ]
        if not fitting:
            given = ", ".join(map(_describe, args))
            raise TypeError(f"No matching definition for argument type(s) {given}\n  = note: `{self.__name__}` takes "
                            + " or ".join(f"({', '.join(map(str, each))})" for each in self.signatures))  # fmt: skip
        return self._declared[min(fitting)[1]]

    def _as_raised(self, fault: KernelFault) -> KernelFault:
        """The same fault, which is also an instance of the exception that the source raised, or that CPython would."""
        message = str(fault).removeprefix("error: ")
        name = re.split(r"\W", message, maxsplit=1)[0]
        kind = self.py_func.__globals__.get(name, getattr(builtins, name, None))
        if not (isinstance(kind, type) and issubclass(kind, Exception)):
            kind = next((kind for start, kind in _FAULTS.items() if message.startswith(start)), Exception)
        raised = _fault_class(kind).__new__(_fault_class(kind))
        raised.args = fault.args
        return raised

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)  # type: ignore[arg-type]

    def __reduce__(self) -> str | tuple[Any, ...]:
        if found_by_name(self) is self:
            return self.__qualname__
        return type(self), (self.py_func, self._declared, self.targetoptions)

    def __repr__(self) -> str:
        return f"<pykern.numba.{type(self).__name__} {self.__qualname__}>"


@functools.cache
def _fault_class(kind: type[Exception]) -> type[KernelFault]:
    def reduced(fault: KernelFault) -> tuple[Any, ...]:
        return KernelFault, fault.args

    members = {"__module__": "pykern", "__str__": KernelFault.__str__, "__reduce__": reduced}
    return KernelFault if issubclass(KernelFault, kind) else type("KernelFault", (KernelFault, kind), members)


_EXACT, _WIDER, _SAFE, _UNSAFE, _IMPOSSIBLE = range(5)


def _cost(kind: Any, value: Any) -> int:
    """Of passing a value for a parameter of this type."""
    rank = getattr(kind, "ndim", 0)
    wanted = _numba.dtype_of(kind.dtype if rank else kind)
    if wanted is None:
        return _EXACT
    if getattr(value, "ndim", 0) != rank or not (hasattr(value, "dtype") or isinstance(value, int | float | complex)):
        return _IMPOSSIBLE
    given = getattr(value, "dtype", None) or np.result_type(type(value))
    if not isinstance(given, np.dtype):
        return _EXACT if str(given).endswith(f".{wanted}") else _IMPOSSIBLE  # As PyTorch names its own.
    if given == wanted:
        return _EXACT
    if rank or wanted.names or given.kind == "c" != wanted.kind:
        return _IMPOSSIBLE
    return _UNSAFE if not np.can_cast(given, wanted) else _WIDER if given.kind == wanted.kind else _SAFE


def _describe(value: Any) -> str:
    rank, name = getattr(value, "ndim", 0), getattr(value, "dtype", type(value).__name__)
    return f"{name}[{', '.join(':' * rank)}]" if rank else str(name)


def converted(value: Any, kind: Any = None) -> Any:
    """A number as its parameter's type has it. With no type, an integer past `int64` is a `uint64`."""
    rank = getattr(kind, "ndim", 0)
    dtype = None if rank or kind is None else _numba.dtype_of(kind)
    if dtype is not None and not dtype.names:
        return np.asarray(value).astype(dtype)[()]
    return np.uint64(value) if type(value) is int and 1 << 63 <= value < 1 << 64 else value
