"""Statements that keep each variable's kind, and write only to a work-item's own elements."""

import itertools

from ..tree import Block, Statement
from .expressions import ANYONES, NO_ONES, Expressions, expr
from .scope import ARRAY, FIXED, MUTABLE, Extent, Helper, Kind, Record, Scope, Source, View


class Statements(Expressions):
    records: list
    # Whether a mutable name's object may get a second name, and whether one has.
    may_share = shares = False

    def __init__(self, random, length, daring):
        super().__init__(random, length, daring)
        self.numbers = itertools.count()

    def any_kind(self):
        return self.random.choice(self.records) if self.records and self.chance(0.4) else self.kind()

    def bound(self, scope, kind, owner, depth=2):
        """A value for a name, or a field, that `owner` has."""
        owners = {ARRAY: ANYONES, FIXED: NO_ONES | {FIXED}, MUTABLE: NO_ONES}[owner]
        if owner != ARRAY and self.may_share and getattr(kind, "shape", True) and self.chance(0.25):
            self.shares = True
            return self.value(scope, kind, self.random.choice([0, 0, 0, 1]), owners | {MUTABLE})
        return self.value(scope, kind, depth, owners)

    def define(self, scope):
        kind, owner = self.any_kind(), self.random.choice([FIXED, MUTABLE, MUTABLE])
        name = f"{owner[0]}{next(self.numbers)}"
        value = self.bound(scope, kind, owner)
        scope.sources.append(Source(name, kind, owner))
        return Statement(f"{name} = {{}}", (value,), (name,))

    def symbol(self, kind):
        return self.random.choice(["=", "=", "=", "+=", "-=", "*=" if kind.is_float else "^="])

    def assign(self, scope):
        """To the whole of a variable, a field or an element."""
        writable = [each for each in self.with_fields(scope.sources) if each.owner != FIXED or "." not in each.text]
        if not (targets := [each for each in writable if each.assignable]):
            return None
        target = self.random.choice(targets)
        symbol = "=" if isinstance(target.kind, Record) else self.symbol(target.kind)
        value = self.bound(scope, target.kind, target.owner if symbol == "=" else ARRAY)
        return Statement(f"{self.filled_in(scope, target.text)} {symbol} {{}}", (value,))

    def exchange(self, scope):
        names = [each for each in scope.sources if each.assignable and "." not in each.text]
        pairs = [(a, b) for a, b in itertools.product(names, repeat=2) if (a.kind, a.owner) == (b.kind, b.owner)]
        if not (pairs := [(a, b) for a, b in pairs if a != b or "?" in a.text]):
            return None
        a, b = (self.filled_in(scope, each.text) for each in self.random.choice(pairs))
        # After a swap on some paths only, the compiler cannot tell the two objects apart.
        self.shares |= scope.depth > 0 and a.isidentifier() and a[0] == MUTABLE[0]
        return Statement(f"{a}, {b} = {b}, {a}")

    def stored(self, scope, kind, symbol):
        """A value that elements of this kind can take, often of another dtype or shape."""
        dtypes = self.view_dtypes(scope) if kind.is_view else self.dtypes
        dtypes = [each for each in dtypes if kind.is_float or each[0] != "f"]
        # NumPy refuses to update unsigned elements by signed ones.
        mixes = symbol == "=" or kind.dtype[0] != "u"
        dtype = self.random.choice(dtypes) if mixes and self.chance(0.3) else kind.dtype
        return self.value(scope, Kind(dtype, self.narrower(kind.shape)), self.random.choice([0, 1, 2]))

    def write_part(self, scope):
        shape = self.random.choice([(), (), (2,), self.random.choice(self.shapes)])
        sources = [each for each in self.with_fields(scope.sources) if each.owner != FIXED]
        if not (target := self.part(scope, [each for each in sources if getattr(each.kind, "shape", ())], shape)):
            return None
        whole = self.random.choice(["[:]", "[...]"]) if shape and not target.text.endswith("]") else ""
        symbol = self.symbol(target.kind)
        return Statement(f"{target.text}{whole} {symbol} {{}}", (self.stored(scope, target.kind, symbol),))

    def write_view(self, scope):
        if not (views := [each for each in scope.views if each.own]):
            return None
        view = self.random.choice(views)
        extents = tuple(self.extent(scope) for _ in range(view.rank if self.chance(0.25) else 1))
        kind = Kind(view.dtype, extents)
        if self.chance(0.15):
            length = self.random.randint(2, min(self.length // 2, 4))
            extents, kind = [Extent(str(length), is_count=True)], Kind(view.dtype, (length,))
        target, symbol = self.view(scope, view, extents), self.symbol(kind)
        value = self.stored(scope, kind, symbol)
        if kind.is_view and self.chance(self.daring * 5):
            value = self.value(scope, Kind(view.dtype, (self.extent(scope),)), 0)
        return Statement(f"{target}{'[:]' * target.endswith('.T')} {symbol} {{}}", (value,))

    def write_elements(self, scope):
        """A slice of an array of vectors or of records."""
        if not (arrays := [each for each in scope.sources if each.text.endswith("[i, ?]")]):
            return None
        array, extent = self.random.choice(arrays), self.extent(scope)
        target, other = (self.view(scope, View(array.text[:-4] + "]", "", 1), [extent]) for _ in range(2))
        symbol = "=" if isinstance(array.kind, Record) else self.symbol(array.kind)
        value = expr("a view", other) if self.chance(0.5) else self.value(scope, array.kind, 1)
        return Statement(f"{target} {symbol} {{}}", (value,))

    def rename(self, scope):
        if not scope.swaps:
            return None
        row = self.row(scope, self.random.choice([each for each in scope.views if each.own]))
        options = [f"{self.random.choice('uv')} = {row}{self.random.choice(['', '[::-1]'])}", f"u += {row}"]
        return Statement(self.random.choice(scope.swaps + options))

    def call_to_write(self, scope):
        if not (helpers := [each for each in scope.helpers if each.result is None]):
            return None
        helper = self.random.choice(helpers)
        first, *rest = helper.parameters
        if isinstance(first, View):
            target = self.argument(scope, first, 0, ANYONES)
        else:
            found = [each for each in self.with_fields(scope.sources) if (each.kind, each.owner) == (first, MUTABLE)]
            if not found:
                return None
            self.shares, target = True, expr("a place", self.random.choice(found).text)
        others = [self.bound(scope, each, FIXED, 1) for each in rest]
        return Statement(f"{helper.name}({', '.join(['{}'] * len(helper.parameters))})", (target, *others))

    def block(self, scope):
        return Block(tuple(self.statements(scope, self.random.randint(1, 2))))

    def branch(self, scope):
        condition, blocks = self.condition(scope), [self.block(scope.inner())]
        if scope.in_loop and self.chance(0.3):
            blocks[0] = Block((*blocks[0].parts, Statement(self.random.choice(["break", "continue"]))))
        blocks += [self.block(scope.inner()) for _ in range(self.chance(0.4))]
        return Statement("if {}:\n" + "\nelse:\n".join(["{}"] * len(blocks)), (condition, *blocks))

    def loop(self, scope):
        name, inner, kind = f"t{next(self.numbers)}", scope.inner(in_loop=True), self.kind()
        if scope.views and self.chance(0.25):
            view = self.random.choice(scope.views)
            items, kind = expr("a view", self.view(scope, view, [self.extent(scope)])), Kind(view.dtype, (1,))
        elif kind.shape and self.chance(0.3):
            items = self.bound(scope, kind, FIXED, 0)
        else:
            inner.integers.append(name)
            return Statement(f"for {name} in range({self.integer(scope)} % 4):\n{{}}", (self.block(inner),))
        inner.sources.append(Source(name, Kind(kind.dtype, kind.shape[1:]), FIXED, assignable=False))
        return Statement(f"for {name} in {{}}:\n{{}}", (items, self.block(inner)))

    def statements(self, scope, count):
        makers = [self.define, self.assign, self.assign, self.exchange, self.write_elements, self.call_to_write]
        makers += [self.write_part] * 3 + [self.write_view] * 5 + [self.rename] * 2 + [self.call_to_write]
        makers += [self.branch, self.loop] * (2 - scope.depth)
        found = (self.random.choice(makers)(scope) for _ in itertools.count())
        return list(itertools.islice(filter(None, found), count))

    def helper(self, helpers, row_dtype=None, method_of=None):
        """Its definition, and how to call it. It writes to its first parameter, or else only to its own variables."""
        name, first = f"h{next(self.numbers)}", method_of or self.any_kind()
        writes = not method_of and self.chance(0.5)
        if row_dtype and self.chance(0.5):
            first = View("first", row_dtype, 1, own=writes)
        writes &= isinstance(first, View) or (self.may_share and bool(getattr(first, "shape", True)))
        second, scope = self.kind(), Scope(["k"], helpers=[each for each in helpers if each.result], depth=1)
        scope.helpers = [each for each in scope.helpers if not isinstance(each.parameters[0], View)]
        scope.sources.append(Source("second", second, FIXED))
        if isinstance(first, View):
            scope.views.append(first)
        else:
            scope.sources.append(Source("first", first, MUTABLE if writes else FIXED, assignable=not method_of))
        typed = f": {second}" * self.chance(0.3)
        opening = f"def {name}(first, second{typed}):\n    k = global_id(0) // 2\n{{}}"
        if writes:
            write = self.write_view if isinstance(first, View) else self.write_part
            body = Block((*filter(None, [write(scope)]), *self.statements(scope, self.random.randint(0, 1))))
            return Statement(opening, (body,), (name,)), Helper(name, (first, second), None)
        body = Block(tuple(self.statements(scope, self.random.randint(0, 1))))
        result, passes = self.kind() if method_of else self.any_kind(), self.chance(0.5)
        value = self.value(scope, result, 1, NO_ONES | {FIXED} if passes else NO_ONES)
        helper = Helper("." * bool(method_of) + name, (first, second), result, passes)
        return Statement(opening + "\n    return {}", (body, value), (name,)), helper
