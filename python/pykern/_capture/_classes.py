"""Writes classes as files, with their bases' fields, and with only the members that the captured code can reach."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import inspect
import keyword
import re
import sys
import typing
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._errors import CompileError
from .._values import _records
from .._values._hints import annotations_of, type_parameters_of
from .._values._records import field_names
from .._values._tensors import is_element_type
from . import _annotations, _spelling
from ._notes import function_of, word_of
from ._places import Place
from ._source import definition_of
from ._uses import WHOLE, Uses, members

if TYPE_CHECKING:
    from ._capture import Capture

_ANY: Uses = {WHOLE: {}}
_BINARY = "add|sub|mul|matmul|truediv|floordiv|mod|divmod|pow|lshift|rshift|and|or|xor"
_OTHERS = "neg|pos|abs|invert|lt|le|eq|ne|gt|ge|bool|int|float|complex|index|round|len|iter|contains|[gs]etitem|call"
#: The compiler must know of these, since they change what making or using an instance means.
_CONSTRUCTORS = "__init__", "__new__", "__post_init__"
_HOOKS = (*_CONSTRUCTORS, "__getattr__", "__getattribute__", "__setattr__", "_missing_")
#: Its own operators are those that the compiler knows.
_BUILT_IN = "builtins", "enum", "collections", "dataclasses", "typing"


def is_operator(name: str) -> bool:
    return bool(re.fullmatch(f"__([ri]?({_BINARY})|{_OTHERS})__", name))


def has_source(function: FunctionType) -> bool:
    try:
        return bool(definition_of(function))
    except CompileError:
        return False


def _is_generated(member: object) -> bool:
    """Whether `dataclass`, `namedtuple` or `enum` put it there."""
    function = getattr(member, "__func__", member)
    if type(function) is not FunctionType:
        return False
    return function.__code__.co_filename == "<string>" or function.__globals__.get("__name__") in _BUILT_IN


def _own_members(kind: type) -> dict[str, object]:
    bases = [each for each in reversed(kind.__mro__) if each.__module__ not in _BUILT_IN or each is kind]
    found = {name: member for each in bases for name, member in vars(each).items()}
    return {name: member for name, member in found.items() if not _is_generated(member)}


def has_own_constructor(kind: type) -> bool:
    """Whether a call with an instance's fields might give another."""
    if dataclasses.is_dataclass(kind) and not all(field.init for field in dataclasses.fields(kind)):
        return True
    return not word_of(kind) and not _own_members(kind).keys().isdisjoint(_CONSTRUCTORS)


def _name_of(kind: type) -> str:
    return kind.__name__ if _is_a_name(kind.__name__) else "Object"


def _is_a_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)


def _layout(dtype: np.dtype[Any]) -> object:
    """All about it but the order and the offsets of its fields."""
    return dtype if dtype.names is None else {name: _layout(dtype[name]) for name in dtype.names}


class Classes:
    def __init__(self, capture: Capture, earlier: Classes | None) -> None:
        self._capture = capture
        #: The expression for each class that has a file.
        self._written: dict[type, str] = {}
        #: Likewise by their full names, for those that were captured in another process.
        self.included: dict[str, str] = {}
        self.included_kinds: list[type] = []
        #: The records that the code is known to have, and the dtypes for which none of those would do.
        self._records: list[type] = earlier._records if earlier else []
        self._unmatched: list[np.dtype[Any]] = []
        self._made: dict[tuple[object, str], str] = {}
        self._types: dict[type, dict[str, object]] = {}

    def by_full_name(self) -> dict[str, str]:
        return self.included | {_full_name(kind): expression for kind, expression in self._written.items()}

    def kinds(self) -> list[type]:
        return [*dict.fromkeys([*self._written, *self._records, *self.included_kinds])]

    def local(self) -> dict[str, object]:
        """Those that were defined in a function, where a postponed annotation cannot find them."""
        return {kind.__name__: kind for kind in self._written if "<locals>" in kind.__qualname__}

    def known(self, value: object) -> str | None:
        return self._written.get(value) if isinstance(value, type) else None

    def are_complete(self) -> bool:
        return not any(map(self._matching, self._unmatched))

    def refuse_relatives(self) -> None:
        """For code that tests classes. In their files, none is derived from another."""
        stand_ins = [kind for kind, _ in self._made if isinstance(kind, type)]
        for base in self._written:
            for kind in [*stand_ins, *(each for each in self._written if each is not base)]:
                if issubclass(kind, base):
                    raise CompileError(
                        f"a kernel cannot tell that this `{kind.__name__}` is an instance of `{base.__name__}`\n"
                        "  = help: call a method, or test a field, in place of `isinstance` and class patterns"
                    )

    def type_name(self, value: object) -> str | None:
        """The expression for any type of the language, a record's or an enum's too."""
        return _spelling.type_name(value, _spelling.OURS, self._of_class)

    def is_concrete(self, value: object, within: tuple[object, ...] = ()) -> bool:
        """Whether it is a type that leaves nothing to an argument."""

        def of_class(kind: Any) -> str | None:
            if field_names(kind) is None or kind in within:
                return "enum" if _is_enum(kind) else None
            types = self.field_types(kind).values()
            return "record" if all(self.is_concrete(each, (*within, kind)) for each in types) else None

        spelled = _spelling.type_name(value, "", of_class)
        return bool(spelled and not re.search(r"\b(Array(\dD)?|Local)\b(?!\[)", spelled))

    def field_types(self, kind: type) -> dict[str, object]:
        """The value of each field's annotation, or None. A plain class has a field for each annotation."""
        if kind not in self._types:
            around = {**self._capture.types_around(), **self.local(), kind.__name__: kind}
            found: dict[str, object] = dict.fromkeys(field_names(kind) or ())
            for owner in reversed(kind.__mro__):
                scope = getattr(sys.modules.get(owner.__module__), "__dict__", {})
                for name, annotation in annotations_of(owner).items():
                    if name in found or field_names(kind) is None:
                        names = (around if "<locals>" in owner.__qualname__ else {}) | type_parameters_of(owner)
                        found[name] = _annotations.evaluate_in(annotation, scope, names)
            self._types[kind] = found
        return self._types[kind]

    def _of_class(self, kind: Any) -> str | None:
        if field_names(kind) is None and not _is_enum(kind):
            return None
        if not _is_enum(kind) and kind not in self._records:
            self._records.append(kind)
        if "__pykern_word__" in vars(kind):
            return f"{_spelling.OURS}{word_of(kind)}"
        if _full_name(kind) in self.included:
            return self.included[_full_name(kind)]
        if kind not in self._written:
            number = self._capture.add_file()
            self._written[kind] = f"_captured_{number}.{_name_of(kind)}"
            above: list[str] = []
            heading, body = (self._enum if _is_enum(kind) else self._record)(kind, above)
            self._write(number, _name_of(kind), above, heading, body + self._members(kind, above))
        return self._written[kind]

    def _write(self, number: int, name: str, above: list[str], heading: list[str], body: list[str]) -> None:
        lines = [*above, *heading, *(f"    {line}" for line in body or ["pass"])]
        text = "\n".join([*_spelling.preamble(lines), *lines, "", _native.GENERATED_MARK, ""])
        self._capture.files[number] = f"<class {name}>", text

    def _value(self, place: Place, above: list[str], spell: typing.Callable[[], str] | None = None) -> str:
        spelled = self._capture.or_refusal(place, spell or functools.partial(self._capture.expression, place, _ANY))
        return _named_if_refused(spelled, above)

    def _record(self, kind: Any, above: list[str]) -> tuple[list[str], list[str]]:
        watch, name, body = self._capture.watch, _name_of(kind), []
        fields = {each.name: each for each in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
        for field, annotation in self.field_types(kind).items():
            options = {}
            if field in fields:
                found = fields[field]
                options = {key: getattr(found, key) for key in ("default", "default_factory")}
                options = {key: each for key, each in options.items() if each is not dataclasses.MISSING}
                usual = {"init": True, "compare": True, "kw_only": False}
                options |= {key: not each for key, each in usual.items() if getattr(found, key) != each}
            elif field in kind._field_defaults:
                options = {"default": kind._field_defaults[field]}
            texts = {key: self._value(watch.constant(f"{name}.{field}", each), above) for key, each in options.items()}
            listed = ", ".join(map("{0[0]}={0[1]}".format, texts.items()))
            default = texts.get("default") if texts.keys() <= {"default"} else f"_pk_dataclasses.field({listed})"
            body.append(f"{field}: {self.type_name(annotation) or 'object'}{f' = {default}' if default else ''}")
        if not dataclasses.is_dataclass(kind):
            return [f"class {name}(_pk_typing.NamedTuple):"], body
        given = inspect.getattr_static(kind, "__dataclass_params__")
        flags = [f"{key}={not usual}" for key, usual in _DATACLASS_FLAGS.items() if getattr(given, key) != usual]
        return [f"@_pk_dataclasses.dataclass({', '.join(flags)})", f"class {name}:"], body

    def _enum(self, kind: Any, above: list[str]) -> tuple[list[str], list[str]]:
        base = "Int" * issubclass(kind, int) + ("Flag" if issubclass(kind, enum.Flag) else "Enum")
        places = {name: Place(self._capture.watch, name, each.value) for name, each in kind.__members__.items()}
        body = [f"{name} = {self._value(place, above)}" for name, place in places.items() if _is_a_name(name)]
        return [f"class {_name_of(kind)}(_pk_enum.{base}):"], body

    def _members(self, kind: type, above: list[str]) -> list[str]:
        capture, lines = self._capture, []
        for each in kind.__mro__:
            if each.__module__ not in _BUILT_IN:
                capture.watch.contents(vars(each))
        fields = field_names(kind) or getattr(kind, "__members__", ())
        for name, member in _own_members(kind).items():
            if name in fields or name in ("_fields", "_field_defaults") or _is_enum(kind) and name in _CONSTRUCTORS:
                continue
            if is_operator(name) or name in _HOOKS or not name.startswith("__") and capture.may_name(name):
                place = capture.watch.attribute(kind, name, f"{kind.__name__}.{name}")
                lines.append(f"{name} = {self._value(place, above, functools.partial(self.attribute, place, member))}")
        if dataclasses.is_dataclass(kind):
            order = tuple(getattr(kind, "__match_args__", ()))
            if order != tuple(field.name for field in dataclasses.fields(kind) if field.init and not field.kw_only):
                lines.append(f"__match_args__ = {tuple(map(str, order))!r}")
        return lines

    def attribute(self, place: Place, member: Any) -> str:
        """What to bind in a class's body for this member of it."""
        if isinstance(member, property | staticmethod | classmethod):
            inner = member.fget if isinstance(member, property) else member.__func__
            function = self._capture.expression(place.watch.constant(place.name, inner), _ANY)
            return f"_pk_builtins.{next(each for each in _WRAPPERS if isinstance(member, each)).__name__}({function})"
        spelled = self._capture.expression(place, _ANY)
        # Only a function is given the instance.
        is_bound = function_of(member) or not callable(member) or isinstance(member, type)
        return spelled if is_bound else f"_pk_builtins.staticmethod({spelled})"

    def member(self, place: Place) -> str:
        """Of an enum."""
        value = place.value
        spelled = self.type_name(type(value))
        if not spelled:
            raise CompileError(f"`{place.name}` is of an enum that is also a `{type(value.value).__name__}`")
        return f"{spelled}.{value.name}" if _is_a_name(value.name or "") else f"{spelled}({value.value!r})"

    def has_more_than_a_number(self, member: Any, uses: Uses) -> bool:
        """Whether the code may use what an enum's member has beyond its value."""
        if not _is_enum(type(member)):
            return False
        own = {"value", "name", *(name for name in _own_members(type(member)) if not name.startswith("_"))}
        own -= type(member).__members__.keys()
        is_named = not own.isdisjoint(members(uses)) or WHOLE in uses and any(map(self._capture.may_name, own))
        return is_named or type(member) in self._written

    def _made_of(self, owner: object, name: str, above: list[str], heading: list[str], body: list[str]) -> str:
        key = owner, "\n".join(above + body)
        if key not in self._made:
            self._write(number := self._capture.add_file(), name, above, heading, body)
            self._made[key] = f"_captured_{number}.{name}"
        return self._made[key]

    def of_object(self, value: object, fields: dict[str, str], others: dict[str, str]) -> str:
        """A class that stands for that of a plain object, with these fields' types and these other members."""
        name, above = _name_of(value if isinstance(value, type) else type(value)), list[str]()
        body = [f"{field}: {annotation}" for field, annotation in fields.items()]
        body += [f"{key} = {_named_if_refused(spelled, above)}" for key, spelled in others.items()]
        heading = ["@_pk_dataclasses.dataclass(frozen=True, eq=False)", f"class {name}:"]
        return self._made_of(type(value), name, above, heading, body)

    def _matching(self, dtype: np.dtype[Any]) -> type | None:
        for kind in self._records:
            with contextlib.suppress(TypeError):
                if _layout(_records.dtype(kind)) == _layout(dtype):
                    return kind
        return None

    def of_dtype(self, dtype: np.dtype[Any], place: Place, path: str = "") -> str:
        """The type of a structured array's elements. It is one of the code's own records, if one has its fields."""
        if dtype.names is None:
            if not is_element_type(dtype.base) or len(dtype.shape) > 2:
                raise CompileError(f"the field `{path}` of `{place.name}` has the dtype {dtype}, which kernels lack")
            with contextlib.suppress(ValueError):
                return _spelling.tensor_name(dtype.base, dtype.shape) if dtype.shape else str(self.type_name(dtype))
            raise CompileError(f"the field `{path}` of `{place.name}` has the shape {dtype.shape}, which is too large")
        if kind := not path and getattr(place.value, "__pykern_record__", None) or self._matching(dtype):
            return str(self.type_name(kind))
        types = {name: self.of_dtype(dtype[name], place, f"{path}.{name}".lstrip(".")) for name in dtype.names}
        if list(types) == list(map(str, range(len(types)))):
            return f"tuple[{', '.join(types.values())}]"
        if wrong := [name for name in types if not _is_a_name(name)]:
            raise CompileError(f"`{place.name}` has a field {wrong[0]!r}, but a field's name must be an identifier")
        self._unmatched.append(dtype)
        is_private = any(name.startswith("_") for name in types)
        heading = _FROZEN_RECORD if is_private else ["class Record(_pk_typing.NamedTuple):"]
        return self._made_of(None, "Record", [], heading, [f"{name}: {each}" for name, each in types.items()])


_DATACLASS_FLAGS = {"frozen": False, "eq": True, "order": False}
_FROZEN_RECORD = ["@_pk_dataclasses.dataclass(frozen=True)", "class Record:"]
_WRAPPERS = property, staticmethod, classmethod


def _named_if_refused(spelled: str, above: list[str]) -> str:
    """The compiler takes a refusal only as the value of a module's name."""
    if not spelled.startswith("__uncaptured__"):
        return spelled
    above.append(f"{(name := f'_refused_{len(above)}')} = {spelled}")
    return name


def _is_enum(kind: object) -> bool:
    return isinstance(kind, enum.EnumMeta) and not issubclass(kind, str | float | complex | tuple)


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}".replace("__mp_main__", "__main__")
