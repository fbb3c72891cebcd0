"""Chooses the tests of `pytest --quick`."""

import math
import zlib
from collections import Counter, defaultdict

ONE_IN = 8


def chosen(items):
    """All that are marked `cheap`, none that are marked `slow`, and a share of each other test's cases."""
    cases = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            cases[item.nodeid.partition("[")[0]].append(item)
    return {item for each in cases.values() for item in (each if each[0].get_closest_marker("cheap") else _share(each))}


def _share(cases):
    """At least one, with the configurations taking turns. The choice depends only on the cases' names."""
    turns, taken = {}, Counter()
    for item in sorted(cases, key=lambda item: zlib.crc32(item.nodeid.encode())):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        configuration = parameters.get("configuration") or parameters.get("backend")
        turns[item] = taken[configuration]
        taken[configuration] += 1
    return sorted(turns, key=turns.get)[: math.ceil(len(cases) / ONE_IN)]
