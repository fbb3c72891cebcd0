"""Writes the values that a function reaches as expressions, and as files where they need one."""

from __future__ import annotations

import enum
import functools
import re
import typing
from collections import OrderedDict
from collections.abc import Callable, Mapping
from types import BuiltinMethodType, FunctionType, MethodWrapperType, ModuleType

import numpy as np

from .. import _notebooks, _numbers
from .._errors import CompileError
from .._values._records import field_names
from .._values._tensors import MOST_ELEMENTS, TensorType
from . import _numba, _objects, _refusals, _spelling
from ._classes import Classes
from ._cutter import Argument
from ._functions import FunctionFile
from ._notes import function_of, method_parts, notes_of, subject_of, word_of
from ._passing import Passing, is_array, is_used_as_array
from ._places import MISSING, Changes, Place, Watch, read_attribute
from ._snapshot import Snapshot, renumbered
from ._uses import WHOLE, Uses, members

_OF_A_NUMBER = {"real", "imag", "conjugate"}
_MAX_FILES = 1000
_MAX_DEPTH = 32
#: The names in `numba` whose values only the running program has.
_SETTINGS = frozenset({"config", "get_num_threads"})


class Capture:
    """One attempt. It is made again, with what this one has learnt, if it has left out something that is used.

    With no `changes`, every number is a constant. Unless it `passes` them, it refuses arrays.
    """

    def __init__(self, changes: Changes | None, passes: bool, earlier: Capture | None = None) -> None:
        self.watch = Watch()
        self.files: list[tuple[str, str]] = []
        #: The attributes that any of the code names, and those that it assigns.
        self.attributes: set[str] = earlier.attributes if earlier else set()
        self.stored: set[str] = earlier.stored if earlier else set()
        self.classes: Classes = Classes(self, earlier.classes if earlier else None)
        self.passing = Passing(self, changes, passes)
        self.refused: dict[str, object] = {}
        self._functions: dict[FunctionType, FunctionFile] = {}
        self._unwritten: list[FunctionFile] = []
        self._skipped: set[str] = set()
        self._within: list[object] = []

    def may_name(self, attribute: str) -> bool:
        """Whether any of the code names it, as far as is known yet."""
        if attribute not in self.attributes:
            self._skipped.add(attribute)
        return attribute in self.attributes

    def is_complete(self) -> bool:
        return self._skipped.isdisjoint(self.attributes) and self.classes.are_complete()

    def add_file(self, name: str = "", text: str = "") -> int:
        self.files.append((name, text))
        return len(self.files) - 1

    def file_of(self, function: FunctionType) -> FunctionFile:
        if function not in self._functions:
            file = self._functions[function] = FunctionFile(self, function, len(self.files))
            self.add_file()
            self._unwritten.append(file)
            self.attributes |= file.reads.attributes
            self.stored |= file.reads.stored
        return self._functions[function]

    def write_functions(self) -> None:
        while self._unwritten:
            file = self._unwritten.pop()
            title = _notebooks.title_of(file.definition.filename)
            self.files[file.number] = title.encode(errors="replace").decode(), file.text()
        if any(file.reads.tests_classes for file in self._functions.values()):
            self.classes.refuse_relatives()

    def include(self, snapshot: Snapshot) -> str:
        """Adds the files of a function that was captured in another process, and gives the expression for it."""
        first, passed = len(self.files), len(self.passing.passed)

        def moved(text: str) -> str:
            text = re.sub(r"(__passed__\(|_pk_passed_)(\d+)", lambda found: f"{found[1]}{int(found[2]) + passed}", text)
            return renumbered(text, lambda number: number + first)

        self.files += [(name, moved(text)) for name, text in snapshot.parts]
        for each in snapshot.passed:
            self.passing.add(each.place, moved(each.annotation), each.shape)
        self.attributes |= snapshot.attributes
        self.stored |= snapshot.stored
        self.classes.included_kinds += snapshot.kinds
        self.classes.included |= {name: moved(expression) for name, expression in snapshot.classes.items()}
        return f"_captured_{first}.{snapshot.name}"

    def types_around(self, function: FunctionType | None = None) -> dict[str, object]:
        """What `note_enclosing_types` found for it and for functions defined in the same place, or else for any."""
        found = list(self._functions)
        if function:
            parent = function.__code__.co_qualname.rpartition(".")[0]
            found = [*(each for each in found if each.__code__.co_qualname.rpartition(".")[0] == parent), function]
        return {name: kind for each in found for name, kind in notes_of(each).types_around.items()}

    def close(self) -> None:
        """Lets go of the functions at once, though the parts of a capture refer to each other."""
        vars(self).clear()

    def bindings(self, values: list[tuple[str, Place, Uses]], types: Mapping[str, object] = {}) -> list[str]:
        """Statements that bind each name to its value, or to the reason why a kernel cannot use it.

        Among `types`, that of an array says what its elements are.
        """
        statements = []
        for name, place, uses in values:
            # An id such as `LID_0` is no constant, so it can be imported but not assigned.
            if isinstance(place.value, int) and (word := word_of(place.value)):
                statements.append(f"from pykern import {word} as {name}")
                continue
            bound = self.or_refusal(place, functools.partial(self._bound, place, uses, types.get(name)))
            statements.append(f"{name} = " + re.sub(rf"^{_spelling.PASSED}(\d+)$", r"__passed__(\1)", bound))
        return [*_spelling.preamble(statements), *statements]

    def or_refusal(self, place: Place, spell: Callable[[], str]) -> str:
        """What to bind a name to. The compiler refuses a kernel only if it uses that."""
        try:
            return spell()
        except CompileError as refusal:
            message = str(refusal).replace("\n  = help: ", "\n")
            if place.value is not MISSING and not isinstance(place, Argument):
                self.refused[message] = place.value
            return f"__uncaptured__({message!a})"

    def _bound(self, place: Place, uses: Uses, kind: object) -> str:
        """An object of which only attributes are read becomes a file of those."""
        if word_of(typing.get_origin(kind)) and is_array(place.value) and self.classes.is_concrete(kind):
            return self.passing.add(place, str(self.classes.type_name(kind)))
        if self._is_needed_whole(place.value, uses):
            return self.expression(place, uses)
        self._check_room(place)
        parts = [(name, place.attribute(name), uses[name]) for name in members(uses)]
        text = "\n".join(self.bindings(parts, self.classes.field_types(type(place.value))))
        return f"_captured_{self.add_file(f'<{place.name}>', text)}"

    @staticmethod
    def _is_needed_whole(value: object, uses: Uses) -> bool:
        if WHOLE in uses or value is MISSING or isinstance(type(value), TensorType):
            return True
        if path := _numba.word_for(value):
            return path != "numba" or _SETTINGS.isdisjoint(members(uses))
        if _spelling.value(value):
            is_ours = isinstance(value, ModuleType) or word_of(value)
            if is_ours or value is None or _OF_A_NUMBER.issuperset(members(uses)):
                return True
        if is_array(value):
            return is_used_as_array(value, uses)
        if _objects.may_change_a_property(value, uses):
            return True
        # Methods such as `dict.get` have no source, so the compiler must have the value.
        return (_numbers.is_number(value) or isinstance(value, tuple | list | dict | str | set | frozenset)) and any(
            isinstance(read_attribute(value, name), BuiltinMethodType | MethodWrapperType) or name == "_replace"
            for name in members(uses)
        )

    def _check_room(self, place: Place) -> None:
        if len(self.files) >= _MAX_FILES:
            raise CompileError(f"`{place.name}` is past the limit of {_MAX_FILES} functions and objects for one kernel")

    def expression(self, place: Place, uses: Uses) -> str:
        """The value itself, with as much of it as these uses need."""
        value = place.value
        _refusals.check(place)
        if passed := self.passing.expression(place, uses):
            return passed
        is_member = isinstance(value, enum.Enum) and not isinstance(value, str)
        if is_member and (not _numbers.is_number(value) or self.classes.has_more_than_a_number(value, uses)):
            return self.classes.member(place.fixed())
        if spelled := _spelling.value(value):
            place.fixed()
            return spelled
        self._check_room(place)
        if (dtype := value if isinstance(value, np.dtype) else _numba.dtype_of(value)) is not None and dtype.names:
            return self.classes.of_dtype(dtype, place.fixed())
        if len(self._within) >= _MAX_DEPTH or sum(value is each for each in self._within) > 1:
            raise CompileError(f"`{place.name}` holds itself, or lies more than {_MAX_DEPTH} objects deep")
        self._within.append(value)
        try:
            return self._container(place, uses) or self._code(place) or _objects.plain_object(self, place, uses)
        finally:
            self._within.pop()

    def _container(self, place: Place, uses: Uses) -> str | None:
        value = place.value

        def listed(places: list[Place]) -> list[str]:
            return [self.expression(each, {WHOLE: {}}) for each in places]

        if isinstance(type(value), TensorType):
            return _objects.tensor(place)
        if field_names(type(value)) is not None:
            return _objects.record(self, place, uses)
        if isinstance(place, Argument) and isinstance(value, tuple | list) and len(value) > MOST_ELEMENTS:
            raise CompileError(f"`{place.name}` has more than {MOST_ELEMENTS} items\n  = help: make it an array")
        if isinstance(value, tuple):
            return f"({''.join(item + ', ' for item in listed(place.items()))})"
        if type(value) is list:
            return f"[{', '.join(listed(place.items()))}]"
        if type(value) in (dict, OrderedDict):
            keys = listed([self.watch.constant(f"a key of {place.name}", key) for key in value])
            return f"{{{', '.join(map('{}: {}'.format, keys, listed(place.items())))}}}"
        if type(value) is range:
            place.fixed()
            return f"_pk_builtins.range({value.start}, {value.stop}, {value.step})"
        if type(value) in (set, frozenset):
            self.watch.contents(place.fixed().value)
            items = sorted(listed([self.watch.constant(f"an item of {place.name}", item) for item in value]))
            return f"{{{', '.join(items)}}}" if items else "()"
        if parts := method_parts(value):
            return _objects.bound_method(self, place, parts[0])
        return _objects.partial(self, place) if type(value) is functools.partial else None

    def _code(self, place: Place) -> str | None:
        """A function or a class."""
        value = place.value
        if spell := getattr(type(value), "__pykern_foreign__", None):
            text = f"foreign = {spell(place.fixed().value, place.name.rpartition('.')[2])}"
            return f"_captured_{self.add_file(f'<extern {place.name}>', text)}.foreign"
        if found := _spelling.library_name(value):
            place.fixed()
            raise CompileError(
                "`{}.{}` is not part of the kernel language\n  = help: write it as a helper".format(*found)
            )
        if function := function_of(value):
            place.fixed()
            return self.file_of(function).expression
        if isinstance(snapshot := subject_of(value), Snapshot) and snapshot.heading:
            place.fixed()
            return self.include(snapshot)
        if spelled := self.classes.type_name(value):
            place.fixed()
        return spelled
