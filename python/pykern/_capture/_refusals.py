"""Why a kernel cannot have some values, in words that say what to do."""

from __future__ import annotations

import sys

from .. import _numbers
from .._errors import CompileError
from ._notes import word_of
from ._places import MISSING, Place

_USE_OUR_RANDOM = "make a `pk.Random(seed, pk.global_id(0))` in the kernel, so that each work-item has its own stream"
#: Each module's classes of generators. Its functions are methods of one.
_GENERATORS = {"random": ["Random"], "numpy.random": ["Generator", "RandomState"]}


def check(place: Place) -> None:
    value = place.value
    if value is MISSING:
        raise CompileError(f"`{place.name}` is not defined\n  = help: set it before the launch")
    if hasattr(type(value), "__pykern_refusal__"):
        raise value.__pykern_refusal__()
    if _is_random(value):
        raise CompileError(f"`{place.name}` draws random numbers on the host\n  = help: {_USE_OUR_RANDOM}")


def _is_random(value: object) -> bool:
    if word_of(type(value)) == "Random":
        return True
    owner = getattr(value, "__self__", value) if callable(value) else value
    for module, names in _GENERATORS.items():
        scope = getattr(sys.modules.get(module), "__dict__", {})
        kinds = tuple(scope[name] for name in names if isinstance(scope.get(name), type))
        if isinstance(owner, kinds) or any(value is each for each in (*kinds, scope.get("default_rng", MISSING))):
            return True
    return False


def of_its_type(place: Place, advice: str = "") -> CompileError:
    name, value = place.name, place.value
    if _numbers.is_number(value) and (problem := _numbers.subclass_problem(value)):
        return CompileError(f"`{name}` is {problem}")
    if isinstance(value, type):
        return CompileError(
            f"`{name}` is a plain class, which a kernel cannot use\n  = help: make it a NamedTuple or a dataclass"
        )
    if not advice and callable(value):
        advice = "a helper is a plain function, written in Python"
    advice = advice or "a kernel can capture numbers, arrays, types, functions, and records and objects that hold these"
    return CompileError(
        f"`{name}` is of type `{type(value).__name__}`, which a kernel cannot capture\n  = help: {advice}"
    )
