"""Where captured values were found, so that a launch can check them or read them again."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from .. import _native

MISSING = object()
#: A value is passed, and no longer compiled in, once it has had this many.
_MOST_VALUES = 3

#: What tells a value from the others that a function captures, from one capture to the next.
Key = tuple[str, int]


class Place:
    """A value, and its name in messages. With an `owner`, it is that object's attribute or item `key`."""

    def __init__(
        self, watch: Watch, name: str, value: Any, owner: Any = None, key: Any = None, is_item: bool = False
    ) -> None:
        self.watch, self.name, self.value = watch, name, value
        self.owner, self.key, self.is_item = owner, key, is_item
        #: A launch reads it afresh, so it may change.
        self.is_passed = False

    def attribute(self, name: str) -> Place:
        return self.watch.attribute(self.value, name, f"{self.name}.{name}")

    def items(self) -> list[Place]:
        """Of a tuple or a list, or the values of a dict."""
        return self.watch.items(self.value, self.name)

    def fixed(self) -> Place:
        """Itself as a constant."""
        return self


def read_attribute(owner: object, name: str) -> Any:
    try:
        return getattr(owner, name)
    except (AttributeError, ValueError):  # The second is an empty cell's.
        return MISSING


class Watch:
    """All that one capture has read."""

    def __init__(self) -> None:
        self._places: dict[tuple[int, Hashable, bool], Place] = {}
        self._contents: list[tuple[Iterable[object], list[object]]] = []
        self._keys: dict[Place, Key] = {}
        self._counts = Counter[str]()

    def constant(self, name: str, value: object) -> Place:
        return Place(self, name, value)

    def item(self, owner: Any, key: Any, name: str) -> Place:
        if (id(owner), key, True) not in self._places:
            value = owner.get(key, MISSING) if isinstance(owner, dict) else owner[key]
            self._places[id(owner), key, True] = Place(self, name, value, owner, key, is_item=True)
        return self._places[id(owner), key, True]

    def attribute(self, owner: object, key: str, name: str = "") -> Place:
        if (id(owner), key, False) not in self._places:
            self._places[id(owner), key, False] = Place(self, name or key, read_attribute(owner, key), owner, key)
        return self._places[id(owner), key, False]

    def items(self, owner: Any, name: str) -> list[Place]:
        keys = owner if isinstance(owner, dict) else range(len(owner))
        places = [self.item(owner, key, f"{name}[{key!r}]") for key in keys]
        if not isinstance(owner, tuple):
            self._contents.append((owner, [*(owner if isinstance(owner, dict) else places)]))
        return places

    def contents(self, container: Iterable[object]) -> None:
        """Notes what iterating over it gives."""
        self._contents.append((container, list(container)))

    def key_of(self, place: Place) -> Key:
        """Two closures may each have a variable of one name."""
        if place not in self._keys:
            self._keys[place] = place.name, self._counts[place.name]
            self._counts[place.name] += 1
        return self._keys[place]

    def guards(self) -> _native.Guards:
        def expected(each: object) -> object:
            return each if type(each) is not Place else MISSING if each.is_passed else each.value

        fixed = [place for place in self._places.values() if not place.is_passed]
        return _native.Guards(
            [(each.owner, _interned(each.key), each.value) for each in fixed if _is_in_a_dict(each)],
            [(each.owner, _interned(each.key), each.value) for each in fixed if not each.is_item],
            [(container, list(map(expected, items))) for container, items in self._contents],
            MISSING,
        )


def _is_in_a_dict(place: Place) -> bool:
    return place.is_item and isinstance(place.owner, dict)


def _interned(key: Any) -> Any:
    return sys.intern(key) if type(key) is str else key


class Changes:
    """The values that one function's captured numbers have had, and the shapes of its small arrays."""

    def __init__(self) -> None:
        self._seen: dict[Key, set[Hashable]] = {}
        #: Those that the compiler needs as constants.
        self.needed: set[Key] = set()

    def keeps_changing(self, key: Key, value: Hashable) -> bool:
        seen = self._seen.setdefault(key, set())
        if len(seen) < _MOST_VALUES:
            seen.add(value)
        return len(seen) == _MOST_VALUES and key not in self.needed
