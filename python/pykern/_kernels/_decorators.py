"""What `kernel`, `function` and `vectorize` share."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, Literal

from .. import _native
from .._capture._notes import method_parts
from ._methods import Method

Fp = Literal["exact", "precise", "fused", "fast"]
Checks = Literal["bounds", "full", "off"]


def decorate(make: Callable[..., Any], function: object, fp: Fp | None, checks: Checks | None) -> Any:
    """`make` of the function; or with none, a decorator that has these options."""
    if function is None:
        _native.check_options(fp, checks)
        return functools.partial(decorate, make, fp=fp, checks=checks)
    if parts := method_parts(function):
        return Method(make(parts[0], fp=fp, checks=checks), parts[1])
    return make(function, fp=fp, checks=checks)


def found_by_name(thing: Any) -> object:
    """What `pickle` would find under the name of a function or of its decorated form, or None."""
    found: object = sys.modules.get(thing.__module__)
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    return found
