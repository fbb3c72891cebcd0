"""Remembers how each kind of call of one function is run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from .._capture._call import Call, Manner, snapshot_of
from .._capture._cutter import Cut
from .._capture._places import Changes, Key
from .._capture._snapshot import Snapshot, Subject
from .._errors import CompileError

#: For arguments of one set of types, which may still differ in a function, a string or a field's type.
_MOST_PLANS = 32
_MOST_SETS_OF_TYPES = 256
#: After this many numbers have been made constants one at a time, all the rest are.
_MOST_TRIES = 12

_Form = TypeVar("_Form")
_Result = TypeVar("_Result")


class Plan(NamedTuple, Generic[_Form]):
    holds: Callable[[], bool]
    cut: Cut
    #: What is compiled, and takes the leaves.
    form: _Form
    #: Whether the leaves are the call's own arguments.
    is_as_given: bool
    #: Whether it passes numbers that could be constants.
    is_loose: bool
    #: The classes that a result may have.
    kinds: list[type]


class Plans(Generic[_Form]):
    """`build` gives the form for a snapshot, and something with its `sources` and `parameters`."""

    def __init__(self, subject: Subject, manner: Manner, build: Callable[[Snapshot], tuple[_Form, Any]]) -> None:
        self._subject, self._manner, self._build = subject, manner, build
        self._by_types: dict[tuple[object, ...], list[Plan[_Form]]] = {}
        self._changes = Changes()
        self._snapshots: dict[bool, Snapshot] = {}

    def snapshot(self, passes: bool = True) -> Snapshot:
        """The function as it now stands, for no call in particular."""
        found = self._snapshots.get(passes)
        if found is None or found.passed or not found.guards.hold():
            found = self._snapshots[passes] = snapshot_of(self._subject, passes)
        return found

    def run(
        self,
        args: Sequence[Any],
        named: Mapping[str, Any],
        action: Callable[[Plan[_Form], Sequence[Any], dict[str, Any]], _Result],
    ) -> _Result:
        """Calls `action` with the call's plan, its leaves and its other keywords."""
        key = (*map(type, args), *named, *map(type, named.values())) if named else (*map(type, args),)
        for plan in self._by_types.get(key, ()):
            if (call := plan.cut(args, named, True)) and plan.holds():
                try:
                    return action(plan, *call)
                except CompileError:
                    # A leaf's dtype may be new, and need as a constant what others did not.
                    if not plan.is_loose:
                        raise
                    self._by_types.pop(key, None)
                    break
        return self._run_new(key, args, named, action)

    def _run_new(
        self,
        key: tuple[object, ...],
        args: Sequence[Any],
        named: Mapping[str, Any],
        action: Callable[[Plan[_Form], Sequence[Any], dict[str, Any]], _Result],
    ) -> _Result:
        """If the compiler refuses it, the numbers that it passes by choice become constants, one at a time."""
        tried: list[Key] = []
        errors: list[CompileError] = []
        needed = self._changes.needed
        try:
            while True:
                call = Call(self._manner, args, named)
                snapshot = call.take(self._subject, self._changes)
                try:
                    form, compiled = self._build(snapshot)
                    cut, is_as_given = call.cut(snapshot, compiled)
                    plan = Plan(snapshot.guards.hold, cut, form, is_as_given, bool(snapshot.loose), snapshot.kinds)
                    self._keep(key, plan)
                    leaves = cut(args, named, False)
                    assert leaves
                    result = action(plan, *leaves)
                except CompileError as error:
                    errors.append(error)
                    if not (loose := [each for each in snapshot.loose if each not in needed]):
                        # With every constant that it may need, what is left is the true mistake.
                        raise errors[-1 if "constant" in str(errors[0]) else 0] from None
                    self._by_types.pop(key, None)
                    tried += loose[:1] if len(tried) < _MOST_TRIES else loose
                    needed.update(tried)
                    continue
                # Only the last is known to be needed. The others get another chance when they next change.
                del tried[-1:]
                return result
        finally:
            needed.difference_update(tried)
            errors.clear()

    def _keep(self, key: tuple[object, ...], plan: Plan[_Form]) -> None:
        if len(self._by_types) >= _MOST_SETS_OF_TYPES:
            self._by_types.clear()
        others = [each for each in self._by_types.get(key, ()) if each.holds()]
        self._by_types[key] = [plan, *others[: _MOST_PLANS - 1]]
