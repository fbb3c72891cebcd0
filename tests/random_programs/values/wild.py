"""Wild programs of vectors, records, views, collectives and random numbers, which may fault and race."""

from dataclasses import replace

from ..tree import Statement
from ..wild import INDICES
from .programs import Writer
from .scope import FIXED, Extent, Kind, Source
from .statements import Statements

# `{0}` is a value of any kind, and LANE any integer.
_COLLECTIVES = [
    "group_max({0})",
    "group_sum({0})",
    "group_scan({0})",
    "group_broadcast({0}, n)",
    "subgroup_sum({0})",
    "subgroup_shuffle({0}, LANE)",
    "subgroup_shuffle_xor({0}, LANE)",
    "subgroup_shuffle_up({0}, LANE)",
    "subgroup_shuffle_down({0}, LANE)",
]
# Integers from `{0}`, a vector of three floats that may hold NaNs, and from LANE.
_FROM_DATA = [
    "np.searchsorted(np.sort({0}), LANE)",
    "np.argmax({0})",
    "i32(np.interp(LANE, {0}, {0}))",
    "i32(np.linalg.solve(np.outer({0}, {0}) + np.eye(3), {0})[0])",
    "Random(LANE, i).integers(0, LANE)",
    "i32(Random(n, LANE).normal() * {0}.x)",
    "subgroup_ballot({0}.y > LANE)",
]


class WildStatements(Statements):
    def __init__(self, random, length, daring):
        super().__init__(random, length, daring)
        # The first fault ends a launch, so most programs take few risks, and get far.
        self.risk = random.choice([0.01, 0.04, 0.15])

    def wild(self, scope, length):
        value = f"{self.integer(scope)} - {self.random.randrange(4)}"
        return self.random.choice(INDICES).replace("LENGTH", str(length)).format(value)

    def index(self, scope, length):
        return self.wild(scope, length) if self.chance(self.risk) else super().index(scope, length)

    def extent(self, scope):
        """Any bounds are allowed, since a slice is clamped."""
        if not self.chance(0.3):
            return super().extent(scope)
        start, stop, step = (self.wild(scope, self.length) if self.chance(0.6) else "" for _ in range(3))
        return Extent(f"{start}:{stop}:{step if self.chance(10 * self.risk) else ''}")

    def collective(self, scope):
        kind, name = self.kind(), f"f{next(self.numbers)}"
        call = self.random.choice(_COLLECTIVES).replace("LANE", self.wild(scope, 32))
        call = f"{call}.astype({kind.dtype})" if kind.shape else f"{kind.dtype}({call})"
        statement = Statement(f"{name} = {call}", (self.value(scope, kind, 1),), (name,))
        scope.sources.append(Source(name, kind, FIXED))
        return statement

    def integer_from_data(self, scope):
        name, form = f"k{next(self.numbers)}", self.random.choice(_FROM_DATA)
        while "LANE" in form:
            form = form.replace("LANE", f"({self.integer(scope)} + 1)", 1)
        vector = self.value(scope, Kind("f32", (3,)), 0)
        scope.integers.append(name)
        return Statement(f"{name} = int({form})", (vector,), (name,))

    def exchange_in_group(self, scope):
        """Through a local array of vectors, perhaps with no barrier."""
        kind, number = self.kind(), next(self.numbers)
        to, source = (self.index(scope, 8) for _ in range(2))
        lines = [f"tile{number} = local_array(8, {kind})", f"tile{number}[{to}] = {{}}"]
        lines += ["local_barrier()"] * self.chance(0.7) + [f"f{number} = tile{number}[{source}]"]
        statement = Statement("\n".join(lines), (self.value(scope, kind, 1),), (f"f{number}",))
        scope.sources.append(Source(f"f{number}", kind, FIXED))
        return statement

    def scatter(self, scope):
        """Into a grid of vectors that all work-items share."""
        cell = ", ".join(self.index(scope, 3) for _ in range(3))
        forms = ["grid[CELL] += {}", "grid[*ivec3(CELL)] = {}", "atomic_add(grid, (CELL), {})", "grid[CELL] *= {}"]
        return Statement(self.random.choice(forms).replace("CELL", cell), (self.value(scope, Kind("f32", (2,)), 0),))

    def statements(self, scope, count):
        if scope.depth > 0:
            return super().statements(scope, count)
        makers = [self.collective, self.collective, self.integer_from_data, self.exchange_in_group, self.scatter]
        return [self.random.choice(makers)(scope), *super().statements(scope, count - 2), self.scatter(scope)]


class WildWriter(Writer):
    statements = WildStatements

    def __init__(self, seed):
        super().__init__(seed)
        self.code.may_share, self.items = False, self.random.choice([9, 21, 35, 64, 70, 96])
        self.array("grid", Kind("f32", (2,)), 3, 3, 3)
        # Work-items may share their rows, or run past the last.
        self.prologue = [
            "i = global_id(0)" + self.random.choice(["", "", "", " // 2", " // 2", " % 3", " - 3", " + 3"])
        ]

    def array(self, name, kind, *shape):
        if name != "grid" and self.code.chance(self.code.risk):
            shape = [self.random.choice([0, 1, length - 1, length, length]) for length in shape]
        super().array(name, kind, *shape)

    def program(self):
        group = self.random.choice([size for size in range(2, self.items + 1) if self.items % size == 0])
        return replace(super().program(), group=(group,))


def generate(seed):
    return WildWriter(seed).program()
