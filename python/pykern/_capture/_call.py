"""Captures a function, for one kind of call or for none."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from .. import _native, _numbers
from .._errors import CompileError
from .._torch import untraced
from . import _annotations, _leaves, _objects, _passing
from ._capture import Capture
from ._cutter import Argument, Cut, Cutter
from ._heading import Heading, Parameter
from ._notes import subject_of
from ._places import Changes, Watch
from ._snapshot import Snapshot, Subject, count_leaves
from ._source import definition_of
from ._uses import WHOLE, Uses

_LAUNCH_KEYWORDS = "global_size", "local_size", "backend"


@untraced
def take_subject(source: object) -> Subject | None:
    """For decorators. The text is read now, and names are looked up at each call, as Python would."""
    subject = subject_of(source)
    if type(subject) is FunctionType:
        definition_of(subject)
        _annotations.note_enclosing_types(subject)
        return subject
    return subject if isinstance(subject, Snapshot) else None


def snapshot_of(subject: Subject, passes: bool = True) -> Snapshot:
    """With every captured number as a constant. Unless it `passes` them, captured arrays are refused."""
    return subject if isinstance(subject, Snapshot) else _take(subject, None, passes, None)


def snapshot_of_method(subject: Subject, manner: Manner, instance: object) -> Snapshot:
    """With types for all the parts of its instance, and with its other parameters as they are."""
    return _take(subject, None, True, Call(manner._replace(is_for_source=True), [instance], {}))


def _take(subject: Subject, changes: Changes | None, passes: bool, call: Call | None) -> Snapshot:
    capture = Capture(changes, passes)
    while True:
        if isinstance(subject, Snapshot):
            name, heading = subject.name, subject.heading
            capture.passing.taken.update(each.name for each in (heading.parameters if heading else ()))
            capture.include(subject)
        else:
            first = capture.file_of(subject)
            capture.passing.taken.update(each.arg for each in first.parameters)
            capture.write_functions()
            name, heading = first.name, first.heading()
        caller = call.take_arguments(capture, name, heading) if call else None
        capture.write_functions()
        if capture.is_complete():
            break
        capture = Capture(changes, passes, capture)
    snapshot = Snapshot(tuple(capture.files), name, heading)
    snapshot.passed, snapshot.loose = capture.passing.passed, capture.passing.loose
    snapshot.attributes, snapshot.stored = capture.attributes, capture.stored
    snapshot.classes, snapshot.refused = capture.classes.by_full_name(), capture.refused
    snapshot.kinds = capture.classes.kinds()
    snapshot.guards = capture.watch.guards()
    capture.close()
    return snapshot.behind(*caller) if caller else snapshot


class Manner(NamedTuple):
    """How calls of one function are read."""

    #: As in "kernel `step`".
    what: str
    #: The number of parameters that come before those that a call gives.
    first: int = 0
    #: The parameters that have types, though no annotations.
    typed: Collection[str] = ()
    #: Each array stands for its elements, as in `vectorize`.
    broadcasts: bool = False
    #: Whether a call can pass what the function has captured.
    passes: bool = True
    #: The call gives only some of the arguments, and only for their types.
    is_for_source: bool = False


class Call:
    """One call, from which the function is written for all that are like it, and then what cuts them into leaves."""

    def __init__(self, manner: Manner, args: Sequence[Any], named: Mapping[str, Any]) -> None:
        self._manner, self._args, self._named = manner, args, named
        self._begin(Watch())

    def _begin(self, watch: Watch) -> None:
        self._cutter = Cutter(watch)
        #: By parameter of what is compiled. It is None until some list of them has been bound.
        self._places: dict[str, Argument] | None = None
        self._keywords = list(self._named)
        #: What is wrong with the call, if a launch would say so too.
        self._problem: str | None = None
        #: Whether the call cannot go to what is compiled as it is.
        self._is_changed = False

    def take(self, subject: Subject, changes: Changes) -> Snapshot:
        if isinstance(subject, Snapshot) and not subject.heading:
            return subject
        return _take(subject, changes if self._manner.passes else None, self._manner.passes, self)

    def _bind(self, names: list[str]) -> dict[str, Argument]:
        places, what = {}, self._manner.what
        if len(self._args) > len(names):
            self._problem = f"{what} was given {len(self._args)} arguments, but takes {len(names)}"
        for at, name in enumerate(names):
            if at < len(self._args):
                places[name] = self._cutter.read(name, self._args[at], f"args[{at}]")
                if name in self._named and name not in _LAUNCH_KEYWORDS:
                    self._problem = f"parameter `{name}` of {what} was given twice"
            elif name in self._named:
                places[name] = self._cutter.read(name, self._named[name], f"named[{name!r}]")
                self._keywords.remove(name)
        for place in places.values():
            place.is_whole = True
        return {name: place for name, place in places.items() if place.value is not ...}

    def take_arguments(self, capture: Capture, name: str, heading: Heading | None) -> tuple[str, set[str]] | None:
        """The text of the function that must call the captured one, if any must, and the parameters that it lacks."""
        assert heading
        self._begin(capture.watch)
        capture.passing.broadcasts = self._manner.broadcasts
        capture.passing.types_everything = self._manner.is_for_source
        before, own = heading.parameters[: self._manner.first], heading.parameters[self._manner.first :]
        places, given = self._bind([each.name for each in own]), dict[str, str | None]()
        listed = capture.passing.parameters
        for each in own:
            place = places.get(each.name)
            if place is None and self._manner.is_for_source and (each.annotation or not each.is_optional):
                listed.append((each, Argument(self._cutter, each.name, None, ""), True))
                continue
            if place is None and each.number is not None:
                place = Argument(self._cutter, each.name, each.number, self._cutter.known(each.number))
                self._is_changed |= not each.is_plain
            if place is None:
                given |= {each.name: None} if each.is_optional else {}
                if not each.is_optional:
                    self._problem = self._problem or self._missing(each.name)
            elif each.is_optional and place.value is None:
                given[each.name] = "None"
            elif each.uses is None or each.name in self._manner.typed or self._is_a_leaf(place, each.uses):
                listed.append((Parameter(each.name, each.annotation), place, True))
            else:
                spelled = self._spell(capture, place, each.uses)
                if spelled != each.name or listed[-1][0].annotation:
                    given[each.name] = spelled
        # The first array gives a launch its size, so those that an id indexes come before an object's others.
        listed.sort(key=lambda each: not each[2])
        self._places = {parameter.name.replace(_passing.DOT, "."): place for parameter, place, _ in listed}
        self._is_changed |= bool(given)
        if given and self._problem:
            raise TypeError(self._problem)
        parameters = [*before, *(each[0] for each in listed)]
        return (heading.caller(name, parameters, given), set(given)) if given else None

    def _missing(self, name: str) -> str:
        return f"{self._manner.what} was given no argument for parameter `{name}`"

    def _is_a_leaf(self, place: Argument, uses: Uses) -> bool:
        """Those that can be nothing else. The launch refuses what is no array or number."""
        value = place.value
        if not self._manner.passes or type(value) in _numbers.PLAIN:
            return True
        if isinstance(value, list) and not self._manner.broadcasts:
            place.require("{1}({0}) is {2}", _holds_numbers, _holds_numbers(value))
            return _holds_numbers(value)
        return isinstance(value, list | range) or self._manner.broadcasts and type(value) is tuple

    def _spell(self, capture: Capture, place: Argument, uses: Uses) -> str:
        try:
            return capture.expression(place, uses)
        except _objects.NotAnObject:
            return capture.passing.parameter(place, None, {WHOLE: {}})
        except CompileError as refusal:
            raise TypeError(f"{self._manner.what} cannot take its argument: {refusal}") from None

    def cut(self, snapshot: Snapshot, compiled: _native.Compiled | _native.Function) -> tuple[Cut, bool]:
        """What gives the leaves for `compiled`, and whether the call could do without that."""
        leaves = _leaves.Leaves(self._manner.what, self._manner.broadcasts)
        # An elementwise kernel does not list its index.
        first = self._manner.first if isinstance(compiled, _native.Function) else 0
        end = len(compiled.sources) - len(snapshot.passed)
        sources, captured = compiled.sources[first:end], compiled.sources[end:]
        places = self._bind([name for name, _ in sources]) if self._places is None else self._places
        names = iter(compiled.parameters[first:])
        positional, named, is_as_given = list[str](), {name: f"named[{name!r}]" for name in self._keywords}, True
        is_after_gap, is_native = False, True
        for name, structure in sources:
            if name not in places:
                is_after_gap = True
                for _ in range(count_leaves(structure)):
                    next(names)
                continue
            variables = leaves.of(places[name], structure)
            # Only a form hands a launch on to a distributed array.
            is_distributed = hasattr(type(places[name].value), "__pykern_launch__")
            is_as_given &= variables == [places[name].variable]
            is_native &= not is_distributed
            for variable in variables:
                leaf = next(names)
                named.update({leaf: variable}) if is_after_gap else positional.append(variable)
        if is_as_given and not self._is_changed and not snapshot.passed:
            return self._cutter.finish("args, named"), is_native
        if self._problem:
            raise TypeError(self._problem)
        leaves = _leaves.Leaves(self._manner.what)
        for passed, (_, structure) in zip(snapshot.passed, captured, strict=True):
            for variable in leaves.of(_passing.read_again(self._cutter, passed), structure):
                leaf = next(names)
                named.update({leaf: variable}) if is_after_gap else positional.append(variable)
        for passed in snapshot.passed:
            # The program may drop an array for another.
            if passed.place.owner is not None:
                passed.place.value = None
        keywords = ", ".join(f"{name!r}: {variable}" for name, variable in named.items())
        return self._cutter.finish(f"({''.join(each + ', ' for each in positional)}), {{{keywords}}}"), False


def _holds_numbers(value: object) -> bool:
    """Such a list was meant for an array."""
    return not value or _holds_numbers(value[0]) if isinstance(value, list) else _numbers.is_number(value)
