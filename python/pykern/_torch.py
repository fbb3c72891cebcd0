"""Working beside PyTorch. It is never imported here: a program that has tensors has done that."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._tracebacks import MISTAKES, hide_own_frames

_F = TypeVar("_F", bound=Callable[..., Any])


def untraced(function: _F) -> _F:
    """Has `torch.compile` break its graph at a call, and leave all that runs within it alone.

    It marks where users enter pykern, so a mistake's traceback ends here too.
    """
    disabled: list[Callable[..., Any]] = []

    def call(*args: Any, **named: Any) -> Any:
        try:
            if "torch._dynamo" not in sys.modules:
                return function(*args, **named)
            if not disabled:
                disabled.append(sys.modules["torch._dynamo"].disable(function))
            return disabled[0](*args, **named)
        except MISTAKES as error:
            hide_own_frames(error)
            raise

    # Each needs code of its own, since there is a limit on how often one code object is traced.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    return cast(_F, functools.update_wrapper(call, function))


def tensor_type_and_mover(torch: Any) -> tuple[type, Callable[[tuple[Any, ...]], object]] | None:
    """`torch.Tensor`, and what moves tensors' version counters; or None while `torch` is still being imported."""
    tensor, graph = getattr(torch, "Tensor", None), getattr(getattr(torch, "autograd", None), "graph", None)
    if not isinstance(tensor, type) or graph is None:
        return None
    if not hasattr(tensor, "__dlpack_c_exchange_api__"):
        return tensor, _write_nothing
    # In every version that has the table, these take a tuple and pass over an inference tensor. The first is quicker.
    return tensor, getattr(torch._C, "_increment_version", None) or graph.increment_version


def _write_nothing(tensors: tuple[Any, ...]) -> None:
    """A view shares its tensor's counter. An inference tensor has none, and autograd never saves one."""
    for tensor in tensors:
        if not tensor.is_inference():
            tensor.detach()[None][:0].zero_()
