"""Writes a whole program: its launch, its arguments, its helpers and its kernel."""

from random import Random

import numpy as np

from harness import LocalMem
from harness.values import COMPLEXES, FLOATS, SIGNED, UNSIGNED, dtype, edges, element
from oracle import TYPES

from . import barriers
from .scope import Cell, Scope, Table, Variable
from .statements import Statements
from .tree import Block, Expr, Program, Statement

_SIZED = [*SIGNED, *UNSIGNED, "i32", "i64", "f16", "f32", "f32", "f32", "f64", "f64", "c64", "c128"]
_ARRAY = {1: "Array", 2: "Array2D", 3: "Array3D"}
_EXCHANGE = """\
def pass_around(tile, lane, value, source):
    tile[lane] = value
    local_barrier()
    taken = tile[source]
    local_barrier()
    return taken"""


def is_for_barriers(seed):
    return seed % 8 == 5


def generate(seed, daring=0.0):
    """`daring` is the chance that each operation which may overflow is left to."""
    return barriers.generate(seed) if is_for_barriers(seed) else Writer(seed, daring).program()


class Writer:
    statements = Statements

    def __init__(self, seed, daring):
        random = self.random = Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.sized = [random.choice(_SIZED) for _ in range(random.randint(2, 4))]
        self.code = self.statements(random, [*self.sized * 2, "int", "int", random.choice(["float", "bool"])], daring)
        self.parameters = {}
        self.size, self.group = self.launch()
        # Arrays cover the work-items that rounding adds.
        self.shape = tuple(-(-n // g) * g for n, g in zip(self.size, self.group or self.size, strict=True))
        self.ids = "ij"[: len(self.size)]
        self.here = ", ".join(self.ids)

    def launch(self):
        random = self.random
        long_axis = random.choice([random.randint(5, 40)] * 3 + [random.randint(60, 80), 16, 64])
        if random.random() < 0.65:
            group = random.choice([3, 7, 8, 16, 20, 32] + [70] * (long_axis > 40))
            return (long_axis,), (group,) if random.random() < 0.35 else None
        size = (random.randint(1, 5) if long_axis < 25 else 2, long_axis)
        if random.random() < 0.35:
            return (size[0], min(size[1], 20)), random.choice([(2, 4), (1, 7), (3, 5), (2, 16), (4, 2)])
        return size[::-1] if 5 <= size[0] and random.random() < 0.5 else size, None

    def values(self, kind, shape):
        """Mostly small values, so that branches go both ways and NaN does not swamp the results."""
        small = self.numbers.integers(0 if kind in UNSIGNED else -9, 10, shape)
        if kind in FLOATS or kind in COMPLEXES:
            small = small * np.where(self.numbers.random(shape) < 0.5, self.numbers.random(shape), 0.5)
        small = small + 1j * self.numbers.random(shape) if kind in COMPLEXES else small
        small = small > 0 if element(kind) == "bool" else small.astype(dtype(kind))
        return np.where(self.numbers.random(shape) < 0.2, self.numbers.choice(edges(kind), shape), small)

    def array(self, name, kind, values):
        self.parameters[name] = (f"{_ARRAY[values.ndim]}[{element(kind)}]", values)

    def scalar(self, name, kind):
        value = self.values(kind, (1,))[0]
        self.parameters[name] = (kind, TYPES[kind](value if np.isfinite(value) else 1))
        return Variable(name, kind, uniform=True, assignable=False)

    def inputs(self, scope):
        kinds = self.sized + ["np.bool_"] * self.code.chance(0.15)
        for number, kind in enumerate(kinds):
            name, last = f"x{number}", self.ids[-1]
            self.array(name, kind, self.values(kind, self.shape))
            row = name if last == "i" else f"{name}[{self.random.choice(['i', 'i - 1', '-1'])}]"
            scope.tables.append(Table(row, kind, (last, f"{last} - 1", f"-{last}", "-1", "2")))
            scope.tables += [Table(name, kind, ("0", "-2"), uniform=True)] if last == "i" else []
            scope.loads += [(f"{name}[{self.here}]", kind)] * 2

    def cells(self, scope):
        for number in range(self.random.randint(1, 2)):
            name, kind = f"y{number}", self.random.choice(self.sized)
            self.array(name, kind, self.values(kind, self.shape))
            row = name if self.ids == "i" else f"{name}[i]"
            scope.cells.append(Cell(f"{name}[{self.here}]", row, self.ids[-1], kind))
            scope.loads.append((f"{name}[{self.here}]", kind))

    def group_prologue(self, scope):
        kind = self.code.tile_type
        lines = ["lane = local_id(0)" if self.ids == "i" else "lane = local_id(0) * local_size(1) + local_id(1)"]
        lines.append(f"u = group_id({len(self.ids) - 1})")
        if self.code.chance(0.5):
            self.parameters["tile"] = (f"Local[{kind}]", LocalMem(1))
        else:
            lines.append(f"tile = local_array({int(np.prod(self.group))}, {kind})")
        scope.variables += [Variable("lane", "int", assignable=False), Variable("u", "int", uniform=True)]
        return lines

    def outputs(self, scope):
        """Statements that save the last value of each variable, and a sample of each private array."""
        rows = {"ints": [], "floats": [], "complexes": []}
        values = [self.code.read(variable) for variable in scope.variables if variable.assignable]
        values += [Expr(f"{table.text}[{self.ids[-1]} % 5]", (), table.type) for table in scope.tables if table.private]
        for value in values:
            name = "floats" if value.type in FLOATS else "complexes" if value.type in COMPLEXES else "ints"
            rows[name].append(Statement(f"{name}[{len(rows[name])}, {self.here}] = {{}}", (value,)))
        for name, kind in (("ints", "i64"), ("floats", "f64"), ("complexes", "c128")):
            self.array(name, kind, np.zeros((len(rows[name]), *self.shape), dtype(kind)))
        return [statement for statements in rows.values() for statement in statements]

    def program(self):
        code, random = self.code, self.random
        scalar_type = random.choice([kind for kind in code.palette if kind not in COMPLEXES])
        scope = Scope([self.scalar("n", "int"), self.scalar("m", scalar_type)])
        scope.variables += [Variable(name, "int", assignable=False) for name in self.ids]
        self.inputs(scope)
        self.cells(scope)
        self.array("bins", code.bins_type, np.arange(5).astype(dtype(code.bins_type)))
        self.array("sums", code.sums_type, np.arange(1, 10, 2).astype(dtype(code.sums_type)))
        prologue = [f"{name} = global_id({axis})" for axis, name in enumerate(self.ids)]
        definitions = []
        for _ in range(random.choice([0, 1, 1, 2])):
            definition, helper = code.helper(scope.helpers, [cell.type for cell in scope.cells])
            definitions.append(definition)
            scope.helpers.append(helper)
        prologue += self.group_prologue(scope) if self.group else []
        body = [code.define(scope) for _ in range(2)]
        if self.group:
            scope.together, scope.results = True, None
            body += code.statements(scope, random.randint(0, 2))
            body.append(random.choice([code.exchange, code.uniform_control, code.uniform_control])(scope))
            scope.together, scope.results = False, ()
            definitions.append(Statement(_EXCHANGE, (), ("pass_around",)))
        body += code.statements(scope, random.randint(0, 2) if self.group else random.randint(2, 4))
        for definition in definitions[::-1]:
            if not any(f"{definition.defines[0]}(" in str(each) for each in body + definitions if each != definition):
                definitions.remove(definition)
        parts = (Block(tuple(definitions)), Block((*body, *self.outputs(scope))))
        return Program(parts, "\n".join(prologue), self.parameters, self.size, self.group)
