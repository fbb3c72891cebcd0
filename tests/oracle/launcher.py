"""Runs a function once for each work-item."""

import inspect
import itertools
import math
import threading

import numpy as np

from .memory import LocalMem, Memory, OutOfBounds, unspecified
from .translate import translate
from .work_item import Group, Running

# There is one `Running`, so launches take turns.
_turn = threading.RLock()
_ENDED = object()


def call_each(function, rows):
    """What `function` returns for each row of arguments. In it, an `int` past 64 bits is a fault."""
    with _turn, np.errstate(all="ignore"):
        Running.keeps_to_64_bits = True
        try:
            return [translate(function).function(*row) for row in rows]
        finally:
            Running.keeps_to_64_bits = False


def passes_64_bits(run):
    """What `run` returns, and whether an `int` has passed 64 bits in its launch."""
    with _turn:
        Running.passed_64_bits = False
        return run(), Running.passed_64_bits


def launch(function, arguments, size=None, group=None):
    """Runs a kernel on `arguments`, a dict whose arrays it changes in place, and returns what it printed.

    Without `group`, a kernel that uses groups gets 64 work-items along axis 0, so its answer must not depend on that.
    """
    kernel = translate(function)
    if size is None:
        size = next(value.shape for value in _bind(function, arguments, 1).values() if isinstance(value, Memory))
    size = _three_axes((*size[: kernel.axes - 1], math.prod(size[kernel.axes - 1 :])))
    if not math.prod(size):
        return ""
    group = _three_axes(group or (64,)) if kernel.uses_groups else size
    counts = tuple(-(-wanted // each) for wanted, each in zip(size, group, strict=True))
    run = _run_in_step if inspect.isgeneratorfunction(kernel.function) else _run_in_turn
    output = []
    with _turn, np.errstate(all="ignore"):
        for group_id in _indices(counts):
            Running.group = Group(group_id, group, counts, output)
            run(kernel.function, _bind(function, arguments, math.prod(group)), size)
    return "".join(output)


def _three_axes(size):
    return (*size, 1, 1)[:3]


def _indices(shape):
    return itertools.product(*map(range, shape))


def _bind(function, arguments, group_items):
    kinds = inspect.get_annotations(function, eval_str=True)

    def bind(name, value):
        element = getattr(kinds.get(name), "element", None)
        if isinstance(value, LocalMem):
            return unspecified(value.count * group_items, element)
        return Memory(value, element) if isinstance(value, np.ndarray) else value

    return {name: bind(name, value) for name, value in arguments.items()}


def _run_in_turn(function, arguments, size):
    group = Running.group
    for local_id in _indices(group.local_size):
        Running.local_id = local_id
        try:
            function(**arguments)
        except OutOfBounds:
            added_by_rounding = any(group.group_id[k] * group.local_size[k] + local_id[k] >= size[k] for k in range(3))
            if not added_by_rounding:
                raise


def _run_in_step(function, arguments, size):
    items = {local_id: function(**arguments) for local_id in _indices(Running.group.local_size)}
    ended = 0
    while not ended:
        for local_id, item in items.items():
            Running.local_id = local_id
            ended += next(item, _ENDED) is _ENDED
    if ended != len(items):
        raise RuntimeError("only some work-items of a group reached a barrier")
