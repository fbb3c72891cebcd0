"""Cuts the argument of a parameter that holds several values into its leaves, as the compiler lists them."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import _protocols
from .._values._records import field_names
from .._values._tensors import Tensor
from . import _spelling
from ._cutter import Argument
from ._passing import is_array, is_structured, require_layout
from ._places import MISSING

if TYPE_CHECKING:
    from .._native import Structure


def describe(structure: Structure) -> str:
    """As the source would write it."""
    match structure:
        case ("tensor", dtype, shape):
            return _spelling.tensor_name(dtype, shape, "")
        case ("array", rank, element):
            return _spelling.array_name(describe(element), rank).removeprefix(_spelling.OURS)
        case ("record", None, fields):
            return f"tuple of {len(fields)}"
    return str(structure[1]) if structure else "number"


class Leaves:
    """Each method gives the cutter's variables for them. `what` is as in "kernel `step`".

    Where a call `broadcasts`, an array of vectors or of records may stand for one.
    """

    def __init__(self, what: str, broadcasts: bool = False) -> None:
        self._what, self._broadcasts = what, broadcasts

    def _refusal(
        self, place: Argument, structure: Structure, given: str, kind: type[Exception] = TypeError
    ) -> Exception:
        name = place.name.replace("[", ".").replace("]", "")
        return kind(f"parameter `{name}` of {self._what} is of type `{describe(structure)}`, but was given {given}")

    def of(self, place: Argument, structure: Structure) -> list[str]:
        if not place.is_whole and (structure or isinstance(place.value, Tensor)):
            place.of_its_type()
        match structure:
            case ("tensor", _, shape):
                return self._tensor(place, structure, shape)
            case ("enum", _, names):
                return [self._enum(place, structure, names)]
            case ("record", _, fields) if self._broadcasts and is_structured(place.value):
                return [leaf for part, inner in self._fields(place, structure, fields) for leaf in self.of(part, inner)]
            case ("record", name, fields):
                parts = zip(self._parts(place, structure, name, [field for field, _ in fields]), fields, strict=True)
                return [leaf for part, (_, inner) in parts for leaf in self.of(part, inner)]
            case ("array", _, element):
                return self._elements(place, structure, element)
        if isinstance(place.value, Tensor):
            return [place.derived(place.name, None, "{0}.view({1})", np.ndarray).variable]
        return [place.variable]

    def _tensor(self, place: Argument, structure: Structure, shape: tuple[int, ...]) -> list[str]:
        value = place.value
        if is_array(value) and not is_structured(value):
            if not hasattr(value, "shape") or not hasattr(value, "tolist") and not self._broadcasts:
                place = place.derived(place.name, np.asarray(value), "{1}({0})", np.asarray)
            return self._tensor_of_array(place, structure, shape)
        if not isinstance(value, Sequence) or isinstance(value, str):
            raise self._refusal(place, structure, _kind_of(value))
        if len(value) != shape[0]:
            parts = "rows" if len(shape) > 1 else "numbers"
            raise self._refusal(place, structure, f"{len(value)} {parts} in place of {shape[0]}", ValueError)
        if len(shape) == 1:
            return place.cutter.unpack(place.variable, shape[0])
        rows = place.items_of_any_type()
        return [leaf for row in rows for leaf in self._tensor(row.of_its_type(), structure, shape[1:])]

    def _tensor_of_array(self, place: Argument, structure: Structure, shape: tuple[int, ...]) -> list[str]:
        given = tuple(place.value.shape)
        if self._broadcasts and given[-len(shape) :] == shape != given:
            place.require("{0}.shape[{1}:] == {2} != {0}.shape", -len(shape), shape)
            whole = place.derived(place.name, None, "{1}({0}, {2})", _protocols.view, f"`{place.name}`")
            return [whole.derived("", None, "{0}[{1}]", (..., *at)).variable for at in np.ndindex(shape)]
        if given != shape:
            raise self._refusal(place, structure, f"an array of the shape {given}", ValueError)
        place.require("{0}.shape == {1}", shape)
        rows = place.cutter.unpack(f"{place.variable}.tolist()", shape[0])
        return rows if len(shape) == 1 else [leaf for row in rows for leaf in place.cutter.unpack(row, shape[1])]

    def _enum(self, place: Argument, structure: Structure, names: list[str]) -> str:
        value = place.value
        if self._broadcasts and is_array(value):
            return place.variable
        if not isinstance(value, enum.Enum) or [each.name for each in type(value)] != names:
            raise self._refusal(place, structure, _kind_of(value))
        return place.derived(place.name, None, "{1}[{0}._name_]", {name: at for at, name in enumerate(names)}).variable

    def _parts(self, place: Argument, structure: Structure, name: str | None, fields: list[str]) -> list[Argument]:
        value, kind = place.value, type(place.value)
        if isinstance(value, np.void):
            require_layout(place, None)
            self._check_names(place, structure, value.dtype.names or (), fields)
            return [place.derived(f"{place.name}.{each}", value[each], "{0}[{1}]", each) for each in fields]
        own = field_names(kind)
        if isinstance(value, tuple | list) and (own is None or name is None):
            if len(value) != len(fields):
                raise self._refusal(place, structure, f"{len(value)} values in place of {len(fields)}", ValueError)
            parts = place.items_of_any_type()
            for part, field in zip(parts, fields, strict=True):
                part.name = f"{place.name}.{field}"
            return parts
        if own is not None:
            self._check_names(place, structure, own, fields)
            if kind.__name__ != name and any(each.__name__ == name for each in kind.__mro__):
                advice = "\n  = help: remove the annotation, so that the kernel is compiled for the argument's class"
                raise self._refusal(place, structure, f"an instance of its subclass `{kind.__name__}`{advice}")
        parts = [] if is_array(value) else [place.attribute_of_any_type(field) for field in fields]
        if missing := [field for field, part in zip(fields, parts, strict=False) if part.value is MISSING]:
            raise self._refusal(place, structure, f"{_kind_of(value)}, which has no `{missing[0]}`")
        if len(parts) < len(fields):
            raise self._refusal(place, structure, "an array")
        return parts

    def _check_names(self, place: Argument, structure: Structure, given: Sequence[str], fields: Sequence[str]) -> None:
        what = "an array" if is_array(place.value) else f"a `{type(place.value).__name__}`"
        note = f"\n  = note: its fields are ({', '.join(given)}), and must be ({', '.join(fields)})"
        if missing := [field for field in fields if field not in given]:
            raise self._refusal(place, structure, f"{what} with no field `{missing[0]}`{note}")
        if extra := [field for field in given if field not in fields]:
            raise self._refusal(place, structure, f"{what} with the extra field `{extra[0]}`{note}")

    def _fields(
        self, place: Argument, structure: Structure, fields: list[tuple[str, Structure]]
    ) -> Iterator[tuple[Argument, Structure]]:
        """Views of the fields of a structured array."""
        value = place.value
        if _protocols.is_masked(value):
            raise self._refusal(place, structure, "a masked array\n  = help: pass its `.data`, or `.filled()`")
        self._check_names(place, structure, value.dtype.names, [name for name, _ in fields])
        require_layout(place, None)
        if isinstance(value, np.ndarray) and type(value) is not np.ndarray:
            place = place.derived(place.name, np.asarray(value), "{1}({0})", np.asarray)
        for name, inner in fields:
            wanted = inner[2] if inner and inner[0] == "tensor" else ()
            field = place.derived(f"{place.name}.{name}", place.value[name], "{0}[{1}]", name)
            if value.dtype[name].shape != wanted:
                raise self._refusal(field, inner, f"a field of the shape {value.dtype[name].shape}", ValueError)
            yield field, inner

    def _elements(self, place: Argument, structure: Structure, element: Structure) -> list[str]:
        """The launch itself checks each leaf's dtype and rank."""
        if not element or element[0] != "record":
            return self.of(place, None)
        if not is_structured(place.value) or isinstance(place.value, np.void):
            given = f"an array of {place.value.dtype}" if hasattr(place.value, "dtype") else _kind_of(place.value)
            advice = f"\n  = help: pass a structured array, such as `np.zeros(n, pk.dtype({element[1] or '...'}))`"
            raise self._refusal(place, structure, given + advice)
        assert structure and structure[0] == "array"
        if len(place.value.shape) != structure[1]:
            raise self._refusal(place, structure, f"an array of the shape {place.value.shape}")
        fields = self._fields(place, structure, element[2])
        return [leaf for part, inner in fields for leaf in self._elements(part, ("array", structure[1], inner), inner)]


def _kind_of(value: Any) -> str:
    return "None" if value is None else f"an object of type `{type(value).__name__}`"
