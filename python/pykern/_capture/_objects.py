"""Writes records, plain objects, and functions that have some of their arguments."""

from __future__ import annotations

import functools
import inspect
import numbers
from collections.abc import Callable, Collection
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from .. import _numbers
from .._errors import CompileError
from .._values._records import field_names
from .._values._tensors import Tensor
from . import _classes, _refusals, _spelling
from ._cutter import Argument
from ._notes import function_of, method_parts, word_of
from ._passing import is_array, is_used_as_array
from ._places import MISSING, Place, read_attribute
from ._source import definition_of
from ._uses import AT_ID, STORED, WHOLE, Reads, Uses, has_mark, members, merged

if TYPE_CHECKING:
    from ._capture import Capture

_ANY: Uses = {WHOLE: {}}


class NotAnObject(Exception):
    """An argument is of no use as an object. The launch may still know it, and otherwise refuses it."""


def tensor(place: Place) -> str:
    value = place.value
    place.watch.contents(memoryview(value).cast("B") if value.flags.c_contiguous else _Bytes(value))
    elements = [str(_spelling.value(each)) for each in value.ravel().tolist()]
    return f"{_spelling.type_name(type(value), _spelling.OURS)}({', '.join(elements)})"


class _Bytes:
    def __init__(self, array: Any) -> None:
        self._array = array

    def __iter__(self) -> Any:
        return iter(self._array.tobytes())


def bound_method(capture: Capture, place: Place, function: object) -> str:
    first = _with_first(capture, function, [place.attribute("__self__")], place.name.rpartition(".")[0] or place.name)
    return f"_pk_functools.partial({capture.expression(place.attribute('__func__'), _ANY)}, {first[0]})"


def partial(capture: Capture, place: Place) -> str:
    function, named = place.attribute("func"), place.attribute("keywords")
    given = _with_first(capture, function.value, place.attribute("args").items())
    given += [f"{key}={capture.expression(each, _ANY)}" for key, each in zip(named.value, named.items(), strict=True)]
    return f"_pk_functools.partial({', '.join([capture.expression(function, _ANY), *given])})"


def _with_first(capture: Capture, callee: object, places: list[Place], name: str = "") -> list[str]:
    """The first arguments of a function, with as much of each as it uses."""
    function, given = function_of(callee), []
    for at, place in enumerate(places):
        place.name = name or place.name
        given.append(capture.expression(place, capture.file_of(function).uses_of_parameter(at) if function else _ANY))
    return given


def record(capture: Capture, place: Place, uses: Uses) -> str | None:
    """None for a dataclass whose fields are not all that there is to it, which then counts as a plain object."""
    kind = type(place.value)
    names = field_names(kind) or ()
    is_tuple = isinstance(place.value, tuple)
    if not is_tuple:
        uses = _with_methods(capture, place.value, uses, lambda _: True)
        if any(name not in names and _is_of_the_instance(place.value, name) for name in members(uses)):
            return None
    if isinstance(place, Argument) and any(isinstance(getattr(place.value, name, None), int) for name in names):
        if capture.passing.is_needed_constant(place):
            return None
    spelled = capture.classes.type_name(kind)
    if isinstance(place, Argument) and capture.classes.is_concrete(kind):
        return capture.passing.parameter(place, spelled, uses)
    if _classes.has_own_constructor(kind):
        return None
    if isinstance(place, Argument) and not is_tuple:
        _refuse_stores(place, [*names], uses, capture.stored if WHOLE in uses else ())
    types, given = capture.classes.field_types(kind), dict[str, str]()
    for name in sorted(names, key=lambda name: not has_mark(uses.get(name, {}), AT_ID)):
        inner = merged(uses.get(name, {}), _ANY if is_tuple else {})
        if capture.classes.is_concrete(types[name]):
            given[name] = _typed_field(capture, place, name, inner, types[name])
        elif is_tuple or name in uses or capture.classes.type_name(types[name]):
            given[name] = capture.expression(place.attribute(name), inner)
        else:
            given[name] = "None"
    return f"{spelled}({', '.join(f'{name}={given[name]}' for name in names)})"


def _is_of_the_instance(value: object, name: str) -> bool:
    """Whether its class's file would lack this attribute, or give it another value."""
    if name in getattr(value, "__dict__", ()):
        return True
    member = inspect.getattr_static(type(value), name, MISSING)
    return isinstance(member, functools.cached_property) or inspect.ismemberdescriptor(member)


def _refuse_stores(place: Place, names: list[str], uses: Uses, stored: Collection[str] = ()) -> None:
    """The compiler would take the copy that its caller makes for a variable of the kernel's own."""
    for name in names:
        if STORED in uses.get(name, {}) or name in stored:
            raise CompileError(
                f"`{place.name}.{name}` is assigned, but a kernel has only a copy of `{place.name}`\n"
                "  = help: use a variable, or keep the value in an array"
            )


def _with_methods(capture: Capture, value: object, uses: Uses, is_compiled: Callable[[str], bool]) -> Uses:
    """Adds what is used of an object by its methods and compiled properties, and by whatever it is handed to."""
    done = set[str]()
    while True:
        if WHOLE in uses and WHOLE not in done:
            done.add(WHOLE)
            named = [name for name in dir(value) if _may_be_used(capture, value, name)]
            uses = merged(uses, dict.fromkeys(named, _ANY))
        if not (new := [name for name in members(uses) if name not in done]):
            return uses
        done.update(new)
        for name in new:
            member = inspect.getattr_static(value, name, None)
            function = function_of(member.fget if isinstance(member, property) and is_compiled(name) else member)
            if function and name not in getattr(value, "__dict__", ()) and _classes.has_source(function):
                uses = merged(uses, capture.file_of(function).uses_of_parameter(0))


def _may_be_used(capture: Capture, value: object, name: str) -> bool:
    if not name.startswith("__"):
        return capture.may_name(name)
    member = inspect.getattr_static(type(value), name, None)
    return _classes.is_operator(name) and type(member) is FunctionType and _classes.has_source(member)


def _is_plain(value: Any, uses: Uses) -> bool:
    """Whether its attributes are all that a kernel could want of it."""
    if isinstance(value, type | ModuleType):
        return WHOLE not in uses
    if type(value).__module__ == "builtins" or isinstance(value, numbers.Number | list | dict | set):
        return False
    # A wrapper's attributes may be those of what it wraps.
    is_wrapper = hasattr(type(value), "__getattr__") or hasattr(value, "__wrapped__") or word_of(type(value))
    is_written_in_python = type(inspect.getattr_static(type(value), "__call__", None)) is FunctionType
    return not callable(value) or WHOLE not in uses or is_written_in_python and not is_wrapper


def plain_object(capture: Capture, place: Place, uses: Uses) -> str:
    """An instance of a class that is made for it, with only the attributes that are used."""
    value = place.value
    is_an_argument = isinstance(place, Argument) and place.is_whole
    if not _is_plain(value, uses):
        raise NotAnObject if is_an_argument else _refusals.of_its_type(place)
    is_compiled = functools.partial(_is_a_compiled_property, value)
    uses = _with_methods(capture, value, uses, is_compiled)
    if WHOLE in uses and not members(uses) and place.name != "self" and not field_names(type(value)):
        raise NotAnObject if is_an_argument else _refusals.of_its_type(place)
    stored = [name for name in members(uses) if STORED in uses[name]]
    _refuse_stores(place, [name for name in stored if not is_array(getattr(value, name, None))], uses)
    types, fields, others = dict[str, str](), dict[str, str](), dict[str, str]()
    for name in members(uses):
        if is_compiled(name):
            getter = capture.watch.attribute(type(value), name, f"{place.name}.{name}")
            others[name] = capture.classes.attribute(getter, getter.value)
            continue
        member = place.attribute(name)
        parts = method_parts(member.value)
        if parts and parts[1] is value and function_of(parts[0]):
            if isinstance(member, Argument):
                member.require("{0}.__self__ is " + getattr(place, "variable", ""))
            others[name] = capture.or_refusal(member, functools.partial(_method, capture, member))
            continue
        spell = functools.partial(capture.expression, member, uses[name])
        # Python's own types are written loosely, and an integer may be needed as a constant.
        kind = capture.classes.field_types(type(value)).get(name)
        is_set = member.value is not None and member.value is not MISSING
        if is_typed := is_set and kind not in _numbers.PLAIN and capture.classes.is_concrete(kind):
            spell = functools.partial(_typed_field, capture, place, name, uses[name], kind)
        spelled = capture.or_refusal(member, spell)
        # The compiler takes a class's attribute for a constant, where it would pass a field.
        is_constant = not is_typed and isinstance(member.value, int) and spelled == _spelling.value(member.value)
        if is_constant or spelled.startswith("__uncaptured__"):
            others[name] = spelled
        else:
            fields[name], types[name] = spelled, str(capture.classes.type_name(kind)) if is_typed else "object"
    return f"{capture.classes.of_object(value, types, others)}({', '.join(fields.values())})"


def _is_a_compiled_property(value: object, name: str) -> bool:
    """CPython evaluates the others before the launch, which is too soon if the code writes what they read."""
    member = inspect.getattr_static(type(value), name, None)
    return isinstance(member, property) and _reads_elements(value, {name: {}}, ())


def may_change_a_property(value: object, uses: Uses) -> bool:
    """Whether these uses reach its arrays both through a property and in another way."""
    others = {name: uses[name] for name in members(uses) if not _is_a_compiled_property(value, name)}
    return len(others) < len(members(uses)) and _reads_elements(value, others, ())


def _reads_elements(value: Any, uses: Uses, within: tuple[FunctionType, ...]) -> bool:
    """Whether these uses of it may read those of an array."""
    if isinstance(value, Tensor) or _spelling.value(value):
        return False
    if is_array(value):
        return is_used_as_array(value, uses)
    for name in members(uses):
        member = inspect.getattr_static(type(value), name, None)
        function = function_of(member.fget if isinstance(member, property) else member)
        if not function or not _classes.has_source(function):
            if _reads_elements(read_attribute(value, name), uses[name], within):
                return True
        elif function not in within and function.__code__.co_argcount:
            own = Reads(definition_of(function).node).uses.get(function.__code__.co_varnames[0], {})
            if _reads_elements(value, own, (*within, function)):
                return True
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return WHOLE in uses and any(is_array(each) and not isinstance(each, Tensor) for each in parts)


def _method(capture: Capture, member: Place) -> str:
    return capture.expression(member.attribute("__func__"), _ANY)


def _typed_field(capture: Capture, owner: Place, name: str, uses: Uses, kind: object) -> str:
    annotation = capture.classes.type_name(kind)
    if isinstance(owner, Argument):
        return capture.passing.parameter(owner.attribute_of_any_type(name), annotation, uses)
    member = owner.attribute(name)
    return capture.passing.captured(member, annotation) or capture.expression(member, merged(uses, _ANY))
