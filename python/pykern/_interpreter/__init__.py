"""The `python` back end: CPython runs each work-item in turn, so that `pdb` and `print` work.

The compiler still checks the kernel and its arguments, and chooses the sizes.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import linecache
import math
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from types import TracebackType
from typing import Any

import numpy as np

from .. import _native
from .._capture._heading import Files
from .._errors import KernelFault
from .._notebooks import title_of
from .arithmetic import Fault
from .barriers import Meeting, in_steps
from .leaves import count_of, joined
from .memory import Elements, OutOfBounds
from .program import Program
from .program import without_debugging as without_debugging
from .records import declared, subclass_for
from .vocabulary import INTERPRETED, global_id
from .work_item import Axes, item

_load = functools.lru_cache(maxsize=64)(Program)
#: What CPython, NumPy and the libraries raise where compiled code faults.
_FAULTS = Fault, NameError, ArithmeticError, LookupError, ValueError


def launch(
    files: Files, name: str, refused: Mapping[str, object], checked: _native.CheckedLaunch, objects: list[Any]
) -> None:
    """`objects` are the leaves of the launch's arguments. A graph may record the launch, and run it later."""
    checked.launch(_Launch(files, name, refused, checked, objects).run)


def _maker(structure: Any, leaves: list[Any]) -> Callable[[Any], Any]:
    return lambda kind: joined(structure, kind, iter(leaves))


def _indices(shape: Axes) -> Iterator[Axes]:
    """With axis 0 slowest. Unlike `itertools.product`, it holds none of them."""
    return ((i, j, k) for i in range(shape[0]) for j in range(shape[1]) for k in range(shape[2]))


def _ending_in_the_kernel(frames: TracebackType | None) -> TracebackType | None:
    """Cuts off the interpreter's own last frames, so that `pdb.pm()` opens the one that faulted."""
    if frames is None:
        return None
    frames.tb_next = _ending_in_the_kernel(frames.tb_next)
    return frames if frames.tb_next or INTERPRETED in frames.tb_frame.f_globals else None


class _Launch:
    def __init__(
        self, files: Files, name: str, refused: Mapping[str, object], checked: _native.CheckedLaunch, objects: list[Any]
    ) -> None:
        self.files, self.name, self.refused, self.checked, self.objects = files, name, refused, checked, objects
        self.size = tuple(checked.size)
        # A kernel that cannot tell one group from another runs as a single one.
        self.group = tuple(checked.local_size or self.size)
        structures = [structure for _, structure in checked.sources]
        own = len(structures) - checked.captured
        self.structures, self.passed = structures[:own], structures[own:]

    def run(self, scalars: list[complex | None], operation: _native.Operation | None) -> None:
        """`scalars` has a place for each leaf. A fault names `operation`."""
        if not all(self.size):
            return
        item.local_size = self.group
        item.num_groups = tuple(-(-size // group) for size, group in zip(self.size, self.group, strict=True))
        self._load(scalars)
        try:
            # Compiled code reports no float error, but a user who has asked NumPy to raise at a NaN wants its line.
            with np.errstate(all="ignore", invalid="raise" if np.geterr()["invalid"] == "raise" else "ignore"):
                for group_id in _indices(item.num_groups):
                    item.group_id, item.local_arrays = group_id, {}
                    (self._run_in_step if self.checked.has_barriers else self._run_in_turn)(self._arguments(scalars))
        except _FAULTS as fault:
            if not (frames := _ending_in_the_kernel(fault.__traceback__)):
                raise
            raise KernelFault(self._explain(fault, operation)).with_traceback(frames) from None

    def _load(self, scalars: list[complex | None]) -> None:
        if self.passed:
            # Any constant of the files may hold what is passed, so they are run again.
            leaves = itertools.islice(self._leaves(scalars), sum(map(count_of, self.structures)), None)
            passed = [_maker(each, list(itertools.islice(leaves, count_of(each)))) for each in self.passed]
            program = Program(self.files, self.name, self.checked.has_barriers, passed)
        else:
            program = _load(self.files, self.name, self.checked.has_barriers)
        program.bind(self.refused)
        self.kernel = program.kernel
        self.parameters = list(inspect.signature(self.kernel).parameters.values())

    def _arguments(self, scalars: list[complex | None]) -> list[Any]:
        leaves, parameters = self._leaves(scalars), self.parameters[len(self.parameters) - len(self.structures) :]
        kinds = (None if each.annotation is each.empty else declared(each.annotation) for each in parameters)
        return [
            joined(structure, kind, leaves) if structure else next(leaves)
            for structure, kind in zip(self.structures, kinds, strict=True)
        ]

    def _leaves(self, scalars: list[complex | None]) -> Iterator[Any]:
        def value(kind: str, dtype: np.dtype[Any], number: Any, given: Any) -> Any:
            if kind == "array":
                return Elements(np.asarray(given))
            if kind == "local":
                return Elements(np.zeros(given.elements * math.prod(self.group), dtype))
            if kind in ("subclass", "flag"):
                return subclass_for(kind, dtype)(number)
            return dtype.type(number) if kind == "sized" else dtype.type(number).item()

        given = itertools.chain(self.objects, itertools.repeat(None))
        return (value(*ty, *rest) for ty, *rest in zip(self.checked.types, scalars, given, strict=False))

    def _start(self, kernel: Callable[..., Any], arguments: list[Any]) -> Any:
        # An elementwise kernel has one more parameter than its launch has arguments.
        values = [global_id(0), *arguments] if len(self.parameters) > len(arguments) else arguments
        count = sum(parameter.kind is not parameter.KEYWORD_ONLY for parameter in self.parameters)
        named = {
            parameter.name: value for parameter, value in zip(self.parameters[count:], values[count:], strict=True)
        }
        return kernel(*values[:count], **named)

    def _run_in_turn(self, arguments: list[Any]) -> None:
        for item.local_id in _indices(self.group):
            try:
                self._start(self.kernel, arguments)
            except OutOfBounds as fault:
                if fault.index < 0 or not self._was_added():
                    raise

    def _run_in_step(self, arguments: list[Any]) -> None:
        running, waiting = dict[Axes, Any](), dict[Axes, Meeting]()

        def resume(ids: list[Axes], values: list[Any] | None) -> None:
            for item.local_id in sorted(ids):
                waiting.pop(item.local_id, None)
                with contextlib.suppress(StopIteration):
                    waiting[item.local_id] = running[item.local_id].send(values)

        for item.local_id in _indices(self.group):
            running[item.local_id] = self._start(in_steps(self.kernel), arguments)
        group = sorted(running, key=lambda local_id: local_id[::-1])
        subgroups = [group[first : first + _native.SUBGROUP] for first in range(0, len(group), _native.SUBGROUP)]
        resume(group, None)
        while waiting:
            ready = [each for each in subgroups if each[0] in waiting and waiting[each[0]].is_for_subgroup]
            for team in ready or [group]:
                present = [each for each in team if each in waiting]
                resume(present, [waiting[each].value for each in present])

    def _was_added(self) -> bool:
        """Whether the work-item exists because the size was rounded up."""
        return any(global_id(axis) >= self.size[axis] for axis in range(_native.MAX_AXES))

    def _explain(self, fault: Exception, operation: _native.Operation | None) -> str:
        place = traceback.extract_tb(fault.__traceback__)[-1]
        number, column = place.lineno or 0, place.colno or 0
        line = linecache.getline(place.filename, number).rstrip()
        problem = str(fault) if isinstance(fault, Fault) else f"{type(fault).__name__}: {fault}"
        if isinstance(fault, NameError):
            name = re.findall("'(.*?)'", problem)[0]
            problem = f"`{name}` is read before it is assigned"
        elif isinstance(fault, OutOfBounds):
            array = line.encode()[column : place.end_colno].decode(errors="replace").partition("[")[0]
            axis = "" if fault.axis is None else f"axis {fault.axis} of "
            problem = f"index {fault.index} is out of bounds for {axis}`{array}`, which has length {fault.length}"
        ids = tuple(map(global_id, range(self.checked.axes)))
        margin = " " * len(str(number))
        lines = [
            problem,
            f"{margin}--> {title_of(place.filename)}:{number}:{column + 1}",
            f"{number} | {line}",
            f"{margin} = note: in work-item {ids if ids[1:] else ids[0]} of kernel `{self.kernel.__name__}`",
        ]
        if self._was_added():
            lines.append(f"{margin} = help: this work-item exists because the size was rounded up to whole groups")
        if operation:
            lines.append(f"{margin} = note: in {operation}")
            lines.append(f"{margin} = note: launched at {title_of(operation.file)}:{operation.line}")
        return "\n".join(lines)
