"""Waiting at a barrier. In a kernel that has one, each function is a generator, which yields there."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from .._errors import Error
from .stand_ins import stand_in


class Meeting(NamedTuple):
    """What a work-item yields at a barrier."""

    is_for_subgroup: bool
    value: Any


Steps = Callable[..., Generator[Meeting, Any, Any]]
_STEPS = "<steps>"


def resumable(steps: Steps) -> Callable[..., Any]:
    """Makes it a plain function again, for the callers that cannot yield, such as an operator or a comprehension."""

    @functools.wraps(steps)
    def run_through(*arguments: Any, **named: Any) -> Any:
        try:
            next(steps(*arguments, **named))
        except StopIteration as end:
            return end.value
        raise Error(
            f"the `python` back end cannot wait at the barrier in `{steps.__name__}`, since a comprehension, an "
            "operator or a property calls it\n  = help: call it in a statement of its own"
        )

    setattr(run_through, _STEPS, steps)
    return run_through


def in_steps(function: Any) -> Steps:
    """What to call, and yield from, in place of a function."""
    if isinstance(function, functools.partial):
        return functools.partial(in_steps(function.func), *function.args, **function.keywords)
    if isinstance(function, types.MethodType) and hasattr(function, _STEPS):
        return functools.partial(in_steps(function.__func__), function.__self__)
    if not isinstance(function, type) and hasattr(type(function).__call__, _STEPS):
        return in_steps(function.__call__)
    return getattr(function, _STEPS, None) or functools.partial(_at_once, stand_in(function))


def _at_once(function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Generator[Meeting, Any, Any]:
    yield from ()
    return function(*arguments, **named)


@resumable
def local_barrier() -> Generator[Meeting, Any, None]:
    """The launch resumes each work-item once all have come here."""
    yield Meeting(False, None)
