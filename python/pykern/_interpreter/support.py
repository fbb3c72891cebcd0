"""What rewritten code calls."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import barriers, memory, records, tensors, vocabulary
from .arithmetic import SCALAR_TYPES, Binary, Fault
from .stand_ins import stand_in


def _asked(value: Any) -> Any:
    return value.__index__() if isinstance(value, vocabulary.Query) else value


def _truth(value: Any) -> Any:
    return bool(value) if isinstance(value, np.bool_) else value


def _updated(operator: str, operation: Binary, old: Any, operand: Any) -> Any:
    """`old += operand` and the like. It writes a view, and makes a new value of a tensor."""
    if isinstance(old, memory.Elements):
        old[...] = operation(old, operand)
        return old
    if isinstance(old, list):
        old += operand
        return old
    is_record = type(old) not in SCALAR_TYPES and not isinstance(old, np.ndarray | dict)
    method = is_record and getattr(old, f"__i{tensors.FUNCTIONS[operator].rstrip('_')}__", None)
    return method(operand) if method else operation(old, operand)


def _exception(name: str, *arguments: tuple[Any, str]) -> Fault:
    """Each argument comes with its text, which is quoted unless its value is a string."""
    message = ", ".join(value if isinstance(value, str) else text for value, text in arguments)
    return Fault(f"{name}: {message}" if arguments else name)


#: The names that rewritten code calls, which no source can spell.
SUPPORT: dict[str, Any] = {
    f"<{name}>": function
    for name, function in {
        **tensors.BINARY,
        "constant power": tensors.constant_power,
        "updated": _updated,
        "convert": records.convert,
        "declared": records.declared,
        "finished": records.finished,
        "truth": _truth,
        "indexed": memory.indexed,
        "as index": np.s_,
        "places": memory.places,
        "with components": memory.with_components,
        "fault": Fault,
        "exception": _exception,
        "stand in": stand_in,
        "in steps": barriers.in_steps,
        "resumable": barriers.resumable,
        "asked": _asked,
    }.items()
}
