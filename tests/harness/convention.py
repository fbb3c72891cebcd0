"""Works out a plain C kernel's arguments from its prototype and the comment above it, as a reader would."""

import copy
import functools
import inspect
import itertools
import math
import re
import unittest
from dataclasses import dataclass

import numpy as np

import oracle
from oracle.memory import OutOfBounds, unspecified

_KERNEL = re.compile(r"^(// One call runs .*\n(?://.*\n)*)void (\w+)\(([^)]*)\)", re.MULTILINE)
_STRUCT = re.compile(r"^typedef struct \{([^}]*)} (\w+);", re.MULTILINE)
_AXES = {"one": 1, "two": 2, "three": 3}
_DTYPES = {"float": "f4", "double": "f8", "bool": "?", "pk_c64": "c8", "pk_c128": "c16"}
# What the oracle takes when a case gives no group.
_GROUP = (64,)


class NotAllowed(unittest.SkipTest):
    """The source's own comment rules this launch out. pytest reports a skip."""


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    is_pointer: bool
    # What the comment says of it.
    meaning: str
    dtype: np.dtype


def _dtypes(source):
    """A function that gives the dtype of each of the source's types. That of a vector or a matrix has a shape."""
    bodies = {name: body for body, name in _STRUCT.findall(source)}

    def dtype(name):
        if name in _DTYPES or name not in bodies:
            return np.dtype(_DTYPES.get(name, name.removesuffix("_t")))
        if re.fullmatch(r"\w*(vec|mat)[\dx]+(_\d+)?", name):
            part, members, length = re.fullmatch(r" (\w+) ([\w, ]+)(?:\[(\d+)])?; ", bodies[name]).groups()
            return np.dtype((dtype(part).base, (int(length or members.count(",") + 1), *dtype(part).shape)))
        return np.dtype([(field, dtype(kind)) for kind, field in re.findall(r"(\w+) (\w+);", bodies[name])], align=True)

    return dtype


def _numbers(array):
    """Views of the fields of an array, in order."""
    return [view for name in array.dtype.names for view in _numbers(array[name])] if array.dtype.names else [array]


def copy_fields(target, source):
    """Copies by position. C holds a `bool` and an `f16` as their bits."""
    for ours, theirs in zip(_numbers(target), _numbers(source), strict=True):
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or {ours.dtype.char, theirs.dtype.char} in ({"?", "B"}, {"e", "H"})
        ours[...] = theirs.view(ours.dtype)


class Convention:
    def __init__(self, source):
        ((comment, self.name, declarations),) = _KERNEL.findall(source)
        meanings = dict(re.findall(r"^//   (\w+) +(.+)", comment, re.MULTILINE))
        self.prose = " ".join(re.findall(r"^// (\S.*)", comment, re.MULTILINE))
        self.axes = _AXES[re.search(r"in (\w+) dimension", self.prose)[1]]
        self.has_groups = "runs every group" in self.prose
        dtype = _dtypes(source)
        self.parameters = [
            Parameter(name, kind, bool(star), meanings.get(name, ""), dtype(kind))
            for kind, star, name in re.findall(r"(\w+) (\*?)(?:restrict )?(\w+)(?:,|$)", declarations)
        ]

    def size(self, case):
        return self._flatten(case.size or self._first_shape(case))

    def group(self, case):
        return self._flatten(case.group or _GROUP)

    def given(self, case):
        """The case's arguments, and then the defaults."""
        declared = inspect.signature(case.kernel).parameters
        defaults = {name: each.default for name, each in declared.items() if each.default is not each.empty}
        return case.arguments | {name: value for name, value in defaults.items() if name not in case.arguments}

    def arguments(self, case, is_checked=False):
        """An array for each parameter. The case's own come first, in order."""
        size, group, given = self.size(case), self.group(case), self.given(case)
        groups = [-(-wanted // each) for wanted, each in zip(size, group, strict=True)]
        own = len(given)
        values = {
            parameter.name: _argument(parameter, value, math.prod(group))
            for parameter, value in zip(self.parameters[:own], given.values(), strict=True)
        }
        if not is_checked:
            self._require_bounds(size, given)
        if self.has_groups:
            size, wanted = tuple(count * each for count, each in zip(groups, group, strict=True)), size
            if size != wanted and not is_checked:
                _require_ids_tested(case, size, group)
        launch = {"the number of work-items": size, "the number of groups": groups, "the size of a group": group}
        added = [np.array(_implied(each.meaning, values, launch), each.dtype) for each in self.parameters[own:]]
        return [*values.values(), *added]

    def _first_shape(self, case):
        """That of the first array, without its elements' axes."""
        first = next(
            parameter for parameter in self.parameters if parameter.is_pointer and "local" not in parameter.meaning
        )
        shape = case.arguments[case.arrays()[0]].shape
        return shape[: len(shape) - first.dtype.ndim]

    def _flatten(self, extents):
        """Axes that the kernel does not name are multiplied into its last."""
        extents = (*extents, 1, 1)
        return (*extents[: self.axes - 1], math.prod(extents[self.axes - 1 :]))

    def _require_bounds(self, size, given):
        def leaf(path):
            name, *fields = path.split(".")
            return functools.reduce(_field, fields, given[name])

        if bound := re.search(r"Sizes and lengths must be below 2\^(\d+)", self.prose):
            shapes = [value.shape for value in given.values() if isinstance(value, np.ndarray)]
            if max(itertools.chain(size, *shapes)) >= 2 ** int(bound[1]):
                raise NotAllowed(bound[0])
        for bound in re.finditer(r"((?:`\S+`(?:,| and)? )+)must (?:be below 2\^(\d+) in|not be empty)", self.prose):
            for value in map(leaf, re.findall(r"`(\S+)`", bound[1])):
                if abs(int(value)) >= 2 ** int(bound[2]) if bound[2] else value.size == 0:
                    raise NotAllowed(bound[0])


def _field(value, name):
    if name.isdigit():
        return np.ravel(value)[int(name)]
    return value[name] if isinstance(value, np.ndarray) else getattr(value, name)


def _argument(parameter, value, group_items):
    if isinstance(value, oracle.LocalMem):
        assert "room for one group's local memory" in parameter.meaning, parameter
        is_half = "the bits of half-precision floats" in parameter.meaning
        return unspecified(value.count * group_items, np.dtype(np.float16) if is_half else parameter.dtype).data
    assert parameter.is_pointer == isinstance(value, np.ndarray), parameter
    if not parameter.is_pointer:
        return np.array(value, parameter.dtype.base)
    rank = value.ndim - parameter.dtype.ndim
    assert rank == 1 or f"{rank} dimensions, in C order" in parameter.meaning, parameter
    assert "half-precision" in parameter.meaning or all(each.dtype != np.float16 for each in _numbers(value)), parameter
    laid_out = np.zeros(value.shape[:rank], parameter.dtype)
    copy_fields(laid_out, value)
    return laid_out


def _implied(meaning, values, launch):
    if found := re.fullmatch(r"the number of elements in (\w+)", meaning):
        return len(values[found[1]])
    if found := re.fullmatch(r"(\w+)\.shape\[(\d)]", meaning):
        return values[found[1]].shape[int(found[2])]
    found = re.fullmatch(r"(.+) along axis (\d)", meaning)
    assert found, f"the comment does not say what to pass: {meaning!r}"
    return launch[found[1]][int(found[2])]


def _require_ids_tested(case, rounded, group):
    """Asked for outright, the work-items that rounding adds are not stopped quietly at the end of an array."""
    try:
        oracle.launch(case.kernel, {name: copy.copy(value) for name, value in case.arguments.items()}, rounded, group)
    except OutOfBounds:
        raise NotAllowed("a work-item that rounding adds needs the checks to stop it") from None
