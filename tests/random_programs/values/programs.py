"""Writes a whole program: its classes, its helpers, its arguments and its kernel."""

import re
from dataclasses import dataclass
from random import Random

import numpy as np

from harness.values import dtype, edges

from ..tree import Block, Program, Statement
from .expressions import LIBRARY
from .scope import ARRAY, FIXED, Kind, Record, Scope, Source, View
from .statements import Statements

_FLOATS, _INTEGERS = ["f32", "f32", "f64"], ["i32", "i32", "i64", "u8", "i16"]
_SHAPES = [(2,), (3,), (3,), (3,), (4,), (5,), (2, 2), (2, 2), (3, 3), (2, 3), (3, 2)]


@dataclass(frozen=True)
class ValuesProgram(Program):
    # It may write to an object that has two names.
    shares: bool = False


def generate(seed):
    return Writer(seed).program()


class Writer:
    statements = Statements

    def __init__(self, seed):
        random = self.random = Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.items, self.length = random.choice([5, 9, 17, 21, 35]), random.choice([4, 5, 6, 7, 9, 18])
        code = self.code = self.statements(random, self.length, daring=0.05 if seed % 10 == 3 else 0)
        code.dtypes = [random.choice(each) for each in (_FLOATS, _INTEGERS, _FLOATS + _INTEGERS)]
        code.shapes, code.records = [(), *random.sample(_SHAPES, 2) * 2], []
        code.may_share = code.chance(0.35)
        self.parameters = {"n": ("int", random.randrange(9))}
        self.definitions = [Statement(text, (), (name,)) for name, text in LIBRARY.items()]
        self.scope = Scope(["i", "i", "i", "n"])
        self.prologue = ["i = global_id(0)"]

    def dtype(self, kind, align):
        if isinstance(kind, Record):
            return np.dtype([(name, self.dtype(each, align)) for name, each in kind.fields], align)
        return np.dtype((dtype(kind.dtype), kind.shape))

    def values(self, kind, shape):
        """Mostly small values, so that branches go both ways and NaN does not swamp the results."""
        if isinstance(kind, Record):
            records = np.zeros(shape, self.dtype(kind, align=self.code.chance(0.5)))
            for name, each in kind.fields:
                records[name] = self.values(each, shape)
            return records
        shape = (*shape, *kind.shape)
        small = self.numbers.uniform(0 if kind.dtype == "u8" else -9, 10, shape).astype(dtype(kind.dtype))
        return np.where(self.numbers.random(shape) < 0.02, self.numbers.choice(edges(kind.dtype), shape), small)

    def array(self, name, kind, *shape):
        self.parameters[name] = (f"Array{f'{len(shape)}D' * (len(shape) > 1)}[{kind}]", self.values(kind, shape))

    def add_records(self):
        code = self.code
        pair = Record("Pair", (("one", code.kind()), ("two", code.kind())), is_dataclass=False)
        state = Record("State", (("own", code.kind()), ("pair", pair)), is_dataclass=True)
        for record, heading in ((pair, "class Pair(NamedTuple):"), (state, "@dataclass\nclass State:")):
            method, helper = code.helper([], method_of=record)
            self.scope.helpers.append(helper)
            lines = [heading, *(f"    {name}: {kind}" for name, kind in record.fields), "{}"]
            self.definitions.append(Statement("\n".join(lines), (Block((method,)),), (record.name,)))
            code.records.append(record)
        record = self.random.choice(code.records)
        self.array("q", record, self.items, self.length)
        name, kind = record.fields[0]
        self.scope.sources += [Source("q[i, ?]", record, ARRAY), Source(f"q.{name}[i][?]", kind, ARRAY)]

    def add_tensors(self):
        kind, given = (Kind(self.random.choice(self.code.dtypes), self.code.shapes[k]) for k in (1, 2))
        self.array("p", kind, self.items, self.length)
        value = np.nan_to_num(self.values(given, ())).tolist()
        self.parameters["g"] = (str(given), tuple(tuple(each) if given.shape[1:] else each for each in value))
        self.scope.sources += [Source("p[i, ?]", kind, ARRAY), Source("g", given, FIXED, assignable=False)]

    def add_views(self):
        """Each work-item has two squares of its own, and all read a third."""
        own, shared = self.random.choice(self.code.dtypes), self.code.dtypes[1]
        for name in "ab":
            self.array(name, Kind(own), self.items, self.length, self.length)
        self.array("x", Kind(shared), self.length, self.length)
        self.prologue.append("s, u, v = b[i], a[i, 0], b[i, 1]")
        self.scope.views += [View(name, own, 1) for name in "uv"] + [
            View(text, own, 2) for text in ("a[i]", "b[i]", "s")
        ]
        self.scope.views.append(View("x", shared, 2, own=False))
        self.scope.swaps += ["a, b = b, a", "u, v = v, u", "s = s.T", "s = a[i]", "s = s[::-1]"]
        return own

    def program(self):
        code, scope, random = self.code, self.scope, self.random
        has_views = code.chance(0.55)
        if not has_views or code.chance(0.4):
            self.add_tensors()
            if code.chance(0.5):
                self.add_records()
        row_dtype = self.add_views() if has_views else None
        for _ in range(random.choice([0, 1, 2])):
            definition, helper = code.helper(scope.helpers, row_dtype)
            self.definitions.append(definition)
            scope.helpers.append(helper)
        given = len(scope.sources)
        body = [code.define(scope) for _ in range(2 if given else 1)] + code.statements(scope, random.randint(3, 5))
        for source in scope.sources[given:]:
            self.array(f"last_{source.text}", source.kind, self.items)
            body.append(Statement(f"last_{source.text}[i] = {source.text}"))
        for definition in self.definitions[::-1]:
            others = "\n".join(str(each) for each in body + self.definitions if each is not definition)
            if not definition.defines[0].istitle() and not re.search(rf"\b{definition.defines[0]}\(", others):
                self.definitions.remove(definition)
        parts = (Block(tuple(self.definitions)), Block(tuple(body)))
        return ValuesProgram(parts, "\n".join(self.prologue), self.parameters, (self.items,), None, code.shares)
