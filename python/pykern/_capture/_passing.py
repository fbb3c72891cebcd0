"""Decides which values a launch passes, so that they are no part of the code."""

from __future__ import annotations

import contextlib
import enum
import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native, _numbers
from .._arrays import _protocols
from .._errors import CompileError
from .._values._tensors import MOST_ELEMENTS, TensorType
from . import _refusals, _spelling
from ._cutter import Argument, Cutter
from ._heading import Parameter
from ._notes import word_of
from ._numba import Element
from ._places import Changes, Key, Place
from ._snapshot import Passed
from ._uses import AT_ID, WHOLE, Uses, members

if TYPE_CHECKING:
    from ._capture import Capture

#: Stands for a dot in a parameter's name. It may be part of an identifier, and the compiler shows it as a dot.
DOT = "\N{MIDDLE DOT}"
_INTERFACES = "__array_interface__", "__cuda_array_interface__"
_PROTOCOLS = (*_INTERFACES, "__array__", "__dlpack__")
_OF_THE_LAYOUT = {"shape", "size", "ndim", "dtype", "itemsize", "nbytes", "strides"}


def is_array(value: Any) -> bool:
    """It touches no elements, and does not use up a capsule."""
    kind = type(value)
    if isinstance(value, np.generic | type):
        return isinstance(value, np.void)
    if any(hasattr(kind, name) for name in _PROTOCOLS) or kind.__name__ == "PyCapsule":
        return True
    with contextlib.suppress(TypeError, BufferError, ValueError), memoryview(value):
        return True
    return not getattr(value, "__dict__", {}).keys().isdisjoint(_PROTOCOLS)


def is_structured(value: object) -> bool:
    return isinstance(dtype := getattr(value, "dtype", None), np.dtype) and dtype.names is not None


def is_used_as_array(value: Any, uses: Uses) -> bool:
    """Rather than for its layout alone, or for attributes that only its own class has."""
    fields = value.dtype.names if is_structured(value) else ()
    return WHOLE in uses or any(
        name in fields or hasattr(np.ndarray, name) and name not in _OF_THE_LAYOUT for name in members(uses)
    )


class Passing:
    def __init__(self, capture: Capture, changes: Changes | None, passes: bool) -> None:
        self._capture, self._changes, self._passes = capture, changes, passes
        #: What is captured. The parts of arguments are parameters of the caller instead.
        self.passed: list[Passed] = []
        self.parameters: list[tuple[Parameter, Argument, bool]] = []
        self.loose: list[Key] = []
        #: The names that parameters have.
        self.taken: set[str] = set()
        #: An argument that is an array stands for its elements, and one within an argument is passed whole.
        self.broadcasts = False
        #: The numbers and arrays within arguments get their types now, and not from each launch.
        self.types_everything = False

    def expression(self, place: Place, uses: Uses) -> str | None:
        """None unless the value is passed."""
        return self._argument(place, uses) if isinstance(place, Argument) else self.captured(place)

    def _unique(self, name: str, dot: str) -> str:
        name = dot.join(re.findall(r"\w+", name))
        while name.replace(DOT, ".") in self.taken:
            name += "_"
        self.taken.add(name.replace(DOT, "."))
        return name

    def add(self, place: Place, annotation: str, shape: tuple[int, ...] | None = None, prefix: str = "") -> str:
        if not self._passes:
            raise _refusals.of_its_type(place, "pass it as an array argument, or if it is short, make it a tuple")
        known = [(each.place, each.annotation) for each in self.passed]
        if (place, annotation) not in known:
            self.passed.append(Passed(self._unique(prefix + place.name, "."), annotation, shape, place))
        place.is_passed = True
        return f"{_spelling.PASSED}{[*known, (place, annotation)].index((place, annotation))}"

    def parameter(self, place: Argument, annotation: str | None, uses: Uses) -> str:
        name = place.name if place.is_whole else self._unique(place.name, DOT)
        self.parameters.append((Parameter(name, annotation), place, place.is_whole or AT_ID in uses))
        return name

    def _keeps_changing(self, place: Place, value: object) -> bool:
        key = self._capture.watch.key_of(place)
        if not (self._changes and place.owner is not None and self._changes.keeps_changing(key, repr(value))):
            return False
        self._loosen(key, is_likely=isinstance(value, int | np.integer | tuple))
        return True

    def is_needed_constant(self, place: Argument) -> bool:
        """For an integer within an argument, or a record that has one. A refusal has it tried."""
        if not self._changes:
            return False
        if not (is_needed := (key := self._capture.watch.key_of(place)) in self._changes.needed):
            self._loosen(key, is_likely=isinstance(place.value, int | np.integer))
        return is_needed

    def _loosen(self, key: Key, is_likely: bool) -> None:
        if key not in self.loose:
            self.loose.insert(0 if is_likely else len(self.loose), key)

    def captured(self, place: Place, declared: str | None = None) -> str | None:
        """`declared` is the type of the field that holds it."""
        value = place.value
        if _numbers.is_number(value) or isinstance(type(value), TensorType):
            kind = declared or _spelling.type_name(type(value), _spelling.OURS)
            is_wide = type(value) is int and value.bit_length() > 63
            if kind and not is_wide and not word_of(value) and self._keeps_changing(place, np.asarray(value).tolist()):
                # A graph lets no one set a scalar that has this prefix.
                return self.add(place, kind, prefix="pk_")
            return None
        if not is_array(value):
            return None
        if declared:
            return self.add(place, declared)
        element, shape = self._layout(place)
        is_small = 0 < math.prod(shape) <= MOST_ELEMENTS and not hasattr(value, "index_map")
        is_small = is_small and not self._keeps_changing(place, shape)
        return self.add(place, _spelling.array_name(element, len(shape)), shape if is_small else None)

    def _layout(self, place: Place) -> tuple[str, tuple[int, ...]]:
        """The type of an array's elements, and its shape."""
        array = place.value
        if is_structured(array):
            return self._capture.classes.of_dtype(array.dtype, place), array.shape
        if not hasattr(type(array), "__pykern_launch__"):
            try:
                array = _protocols.view(array, f"`{place.name}`")
            except (TypeError, ValueError) as error:
                raise CompileError(str(error)) from None
        return str(_spelling.type_name(array.dtype, _spelling.OURS)), array.shape

    def _argument(self, place: Argument, uses: Uses) -> str | None:
        value, classes = place.value, self._capture.classes
        if isinstance(value, enum.Enum) and not isinstance(value, str):
            if not _numbers.is_number(value) or classes.has_more_than_a_number(value, uses):
                return self.parameter(place, classes.type_name(type(value)), uses)
        if _numbers.is_number(value):
            if isinstance(value, int | np.integer) and not place.is_whole and self.is_needed_constant(place):
                return None
            return self.parameter(place, classes.type_name(type(value)) if self.types_everything else None, uses)
        if isinstance(type(value), TensorType):
            return self.parameter(place, classes.type_name(type(value)), uses)
        if isinstance(value, Element):
            array = place.attribute("array")
            array.name, array.is_whole = place.name, place.is_whole
            return f"{self._argument(array, {WHOLE: {}})}[0]"
        if isinstance(value, _native.LocalMem):
            return self.parameter(place, None, uses)
        if not is_array(value) or not isinstance(value, np.ndarray | np.void) and _has_own_members(value, uses):
            return None
        is_typed = self.types_everything or self.broadcasts and not place.is_whole
        if not is_structured(value) and not is_typed:
            if isinstance(value, np.ndarray):
                place.require("{0}.dtype.names is None")
            return self.parameter(place, None, uses)
        element, shape = self._layout(place)
        require_layout(place, None)
        rank = 0 if self.broadcasts and place.is_whole else len(shape)
        return self.parameter(place, _spelling.array_name(element, rank), uses)


def _has_own_members(value: Any, uses: Uses) -> bool:
    fields = value.dtype.names if is_structured(value) else ()
    return any(name not in fields and not hasattr(np.ndarray, name) and hasattr(value, name) for name in members(uses))


def require_layout(place: Argument, shape: tuple[int, ...] | None) -> None:
    """Later arrays must have this one's dtype, and this shape or else its rank."""
    if not (hasattr(place.value, "dtype") and hasattr(place.value, "shape")):
        place = place.derived(place.name, _protocols.view(place.value, ""), "{1}({0}, '')", _protocols.view)
    place.require("{0}.dtype is {1} or {0}.dtype == {1}", place.value.dtype)
    if shape:
        place.require("{0}.shape == {1}", place.value.shape)
    else:
        place.require("len({0}.shape) == {1}", len(place.value.shape))


def read_again(cutter: Cutter, passed: Passed) -> Argument:
    place = cutter.read_again(passed.place)
    if type(place.value) is int:
        place.require("{0}.bit_length() < 64")
    elif is_array(place.value) and not isinstance(type(place.value), TensorType):
        require_layout(place, passed.shape)
    return place
