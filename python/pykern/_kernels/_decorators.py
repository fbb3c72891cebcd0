"""What `kernel`, `function` and `vectorize` share."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, Literal, cast

from .. import _native
from .._capture._notes import method_parts
from ._methods import Method

Fp = Literal["exact", "precise", "fused", "fast"]
Checks = Literal["bounds", "full", "off"]


def usual_checks() -> Checks | None:
    """Those of a decorated function that asks for none."""
    checks = os.environ.get("PYKERN_CHECKS") or None
    if checks not in (None, "bounds", "full"):
        raise ValueError(f'PYKERN_CHECKS is {checks!r}, but must be "bounds" or "full"')
    return cast(Checks | None, checks)


def decorate(make: Callable[..., Any], function: object, fp: Fp | None, checks: Checks | None) -> Any:
    """`make` of the function; or with none, a decorator that has these options."""
    if function is None:
        _native.check_options(fp, checks)
        return functools.partial(decorate, make, fp=fp, checks=checks)
    # One that is decorated again keeps its own.
    checks = checks or (None if hasattr(function, "_options") else usual_checks())
    if parts := method_parts(function):
        return Method(make(parts[0], fp=fp, checks=checks), parts[1])
    return make(function, fp=fp, checks=checks)


def found_by_name(thing: Any) -> object:
    """What `pickle` would find under the name of a function or of its decorated form, or None."""
    found: object = sys.modules.get(thing.__module__)
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    return found
