"""Writes random statements and helpers."""

import itertools
from dataclasses import replace

from harness.values import BOOLS, COMPLEXES, FLOATS, INTEGERS, SIGNED, STORAGE, UNSIGNED

from .expressions import REAL, Expressions, converted
from .scope import Cell, Helper, Scope, Table, Variable
from .tree import Block, Statement

ATOMIC_INTEGERS = ["i32", "i64", "u32", "u64"]


class Statements(Expressions):
    def __init__(self, random, palette, daring):
        super().__init__(random, palette, daring)
        self.numbers = itertools.count()
        self.bins_type = random.choice([*ATOMIC_INTEGERS, "f32", "f64"])
        self.bins_atomic = random.choice(["add", "min", "max"])
        self.sums_type = random.choice([*SIGNED, *UNSIGNED, "f32", "f64", "c64"])
        self.sums_symbols = random.choice([["+", "-"]] * 3 + [["^"], ["|"], ["*"]] * (self.sums_type in INTEGERS))
        self.tile_type = self.some_type([kind for kind in REAL if kind not in STORAGE])

    def fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def depth(self):
        return self.random.choice([1, 1, 2, 2, 3])

    def statements(self, scope, count):
        forms = {
            self.define: 14 if scope.depth == 0 else 4,
            self.assign: 16,
            self.swap: 2,
            self.rebind: 2,
            self.accumulate: 1 if scope.depth else 3,
            self.store: 9,
            self.private_array: 0 if scope.depth else 5,
            self.call_statement: 6,
            self.atomic: 3,
            self.scatter: 0 if scope.in_helper else 3,
            self.define_sometimes: 2,
            self.jump: 12,
            self.early_return: 3,
        }
        if scope.depth < 3:
            forms |= {self.branch: [12, 7, 2][scope.depth], self.loop: [18, 8, 1][scope.depth]}
        if scope.together:
            forms |= {self.exchange: 8, self.uniform_update: 8, self.uniform_control: 6 if scope.depth < 2 else 0}
        written = []
        while len(written) < count:
            if statement := self.random.choices(list(forms), list(forms.values()))[0](scope):
                written.append(statement)
        return written

    def block(self, scope, most=2):
        known = len(scope.variables)
        statements = self.statements(scope, self.random.randint(1, most))
        # What the block defines would be dead code unless it reached a variable outside.
        outer = [each for each in scope.variables[: scope.inherited] if each in self.targets(scope)]
        if outer and len(scope.variables) > known:
            target = self.random.choice(outer)
            value = converted(self.read(scope.variables[-1]), target.type)
            statements.append(Statement(self.updating(target.name, target.type, "{}"), (value,)))
        return Block(tuple(statements))

    def bindable(self, scope):
        value = self.any(scope, self.depth())
        return converted(value, "bool") if value.type in BOOLS else value

    def define(self, scope):
        name = self.fresh("v")
        if self.chance(0.3):
            kind = self.some_type()
            value = self.stored(scope, kind, self.depth())
            scope.variables.append(Variable(name, kind, declared=True))
            return Statement(f"{name}: {kind} = {{}}", (value,), (name,))
        value = self.bindable(scope)
        scope.variables.append(Variable(name, value.type))
        return Statement(f"{name} = {{}}", (value,), (name,))

    def define_sometimes(self, scope):
        """A variable that is assigned on one path, and then read on that one, or perhaps on another."""
        if not (targets := self.targets(scope)):
            return None
        name, flag, target = self.fresh("v"), self.fresh("c"), self.random.choice(targets)
        # The compiler cannot fold this test, and so must keep both paths.
        parts = [self.of(scope, INTEGERS, 0), self.typed(scope, target.type, 1)]
        parts += [self.condition(scope, 1)] * self.dares()
        lines = [f"{flag} = {{}} % 3 > 0", f"if {flag}:", f"    {name} = {{}}", f"if {'{}' if parts[2:] else flag}:"]
        return Statement("\n".join([*lines, "    " + self.updating(target.name, target.type, name)]), tuple(parts))

    def targets(self, scope):
        return [each for each in scope.variables if each.assignable and not each.uniform]

    def update_symbol(self, kind):
        if kind in BOOLS:
            return self.random.choice(["=", "&=", "|=", "^="])
        return self.random.choice(["=", "=", "+=", "+=", "-=", "*="] + ["^=", "|="] * (kind in INTEGERS))

    def updating(self, name, kind, value, symbol=None):
        """The text of an assignment of `value`, or of an update by it."""
        symbol = symbol or self.update_symbol(kind)
        if kind == "int" and symbol in ("+=", "-=", "*=") and not self.dares():
            return f"{name} = int(i64({name} {symbol[0]} {value}))"
        return f"{name} {symbol} {value}"

    def update(self, scope, target, parts, kind, converts):
        symbol = self.update_symbol(kind)
        if converts and symbol == "=":
            value = self.stored(scope, kind, self.depth())
        elif (
            converts
            and symbol == "+="
            and kind != "u64"
            and self.chance(0.3 * self.daring if kind in INTEGERS else 0.3)
        ):
            value = self.of(scope, FLOATS, self.depth())
        else:
            value = self.typed(scope, "bool" if kind in BOOLS else kind, self.depth())
        return Statement(self.updating(target, kind, "{}", symbol), (*parts, value))

    def assign(self, scope):
        if not (targets := self.targets(scope)):
            return None
        target = self.random.choice(targets)
        return self.update(scope, target.name, (), target.type, target.declared)

    def swap(self, scope):
        if len(targets := self.targets(scope)) < 2:
            return None
        first, second = self.random.sample(targets, 2)
        values = (converted(self.read(second), first.type), self.typed(scope, second.type, 1))
        return Statement(f"{first.name}, {second.name} = {{}}, {{}}", values)

    def rebind(self, scope):
        """Gives a name another type. It is a name of this block, so no use is reached by both types."""
        own = [each for each in scope.variables[scope.inherited :] if each in self.targets(scope) and not each.declared]
        if not own:
            return None
        old, value = self.random.choice(own), self.bindable(scope)
        scope.variables[scope.variables.index(old)] = Variable(old.name, value.type)
        return Statement(f"{old.name} = {{}}", (value,), (old.name,))

    def accumulate(self, scope):
        """A sum that starts as a literal and is promoted by what is added to it."""
        name, index, kind = self.fresh("s"), self.fresh("k"), self.some_type([*INTEGERS, *FLOATS])
        term = self.typed(scope.inner(Variable(index, "int")), kind, 2)
        parts = (self.of(scope, INTEGERS, 1), term)
        scope.variables.append(Variable(name, kind, joined=True))
        update = self.updating(name, kind, "{}", "+=")
        return Statement(f"{name} = 0\nfor {index} in range({{}} % 4):\n    {update}", parts, (name,))

    def store(self, scope):
        if not (places := scope.cells + [table for table in scope.tables if table.private]):
            return None
        place = self.random.choice(places)
        target = (place.element, ()) if isinstance(place, Cell) else self.element(scope, place, 1)
        return self.update(scope, *target, place.type, converts=True)

    def private_array(self, scope):
        name, index, length = self.fresh("p"), self.fresh("k"), self.random.randint(5, 7)
        kind = self.some_type([kind for kind in REAL if kind not in STORAGE])
        value = self.stored(scope.inner(Variable(index, "int")), kind, 1)
        scope.tables.append(Table(name, kind, ("0", "-1", "3"), private=True))
        fill = f"for {index} in range({self.random.randint(2, length)}):\n    {name}[{index}] = {{}}"
        return Statement(f"{name} = private_array({length}, {kind})\n{fill}", (value,), (name,))

    def call_statement(self, scope):
        helper = self.random.choice(scope.helpers) if scope.helpers else None
        if not (call := helper and self.arguments(scope, helper, 1)):
            return None
        names = tuple(self.fresh("v") for _ in helper.results)
        scope.variables += map(Variable, names, helper.results)
        return Statement(f"{', '.join(names)} = {call[0]}" if names else call[0], call[1], names)

    def atomic(self, scope):
        own = [cell for cell in scope.cells if cell.type in ATOMIC_INTEGERS]
        if own and self.chance(0.5):
            # No one else uses the element, so the old value is known.
            cell, name = self.random.choice(own), self.fresh("v")
            operation = self.random.choice(["add", "min", "max", "exchange", "cas"])
            values = tuple(self.typed(scope, cell.type, 1) for _ in range(1 + (operation == "cas")))
            scope.variables.append(Variable(name, cell.type))
            call = f"atomic_{operation}({cell.row}, {cell.index}{', {}' * len(values)})"
            return Statement(f"{name} = {call}", values, (name,))
        if scope.in_helper:
            return None
        # Floats hold small whole numbers, so that the order of the additions does not matter.
        exact = self.bins_type in INTEGERS
        value = self.typed(scope, self.bins_type if exact else "i8", 2)
        call = f"atomic_{self.bins_atomic}(bins, {{}} % 5, {'{}' if exact else self.bins_type + '({})'})"
        return Statement(call, (self.of(scope, INTEGERS, 1), value))

    def scatter(self, scope):
        """A plain update of an element that others update too, in a way that their order cannot change."""
        value = self.typed(scope, self.sums_type if self.sums_type in INTEGERS else "i8", 2)
        index = self.random.choice(["{} % 5", "{} & 3", "{} % 1 + 2", "{} % 1 + i // 64"])
        update = f"sums[{index}] {self.random.choice(self.sums_symbols)}= {{}}"
        return Statement(update, (self.of(scope, INTEGERS, 1), value))

    def jump(self, scope):
        if not scope.may_jump or (scope.in_group_loop and not scope.together):
            return None
        condition = self.condition(scope.only_uniform() if scope.in_group_loop else scope, 1)
        return Statement(f"if {{}}:\n    {self.random.choice(['break', 'continue'])}", (condition,))

    def returning(self, scope):
        values = tuple(self.typed(scope, kind, self.depth()) for kind in scope.results)
        return "return " + ", ".join(["{}"] * len(values)), values

    def early_return(self, scope):
        if scope.results is None or (scope.depth == 0 and not scope.in_helper):
            return None
        template, values = self.returning(scope)
        return Statement(f"if {{}}:\n    {template}", (self.condition(scope, 1), *values))

    def branch(self, scope):
        headers = self.random.choice([["if {}"], ["if {}", "else"]] * 3 + [["if {}", "elif {}", "else"]])
        parts = []
        for header in headers:
            parts += [self.condition(scope, 1)] if header != "else" else []
            parts.append(self.block(scope.inner()))
        return Statement("\n".join(f"{header}:\n{{}}" for header in headers), tuple(parts))

    def loop_header(self, scope):
        """The first lines of a loop of a few turns, their parts, and the loop's variable."""
        name = self.fresh("k")
        counter = Variable(name, "int", assignable=False)
        roll = self.random.random()
        if roll < 0.25:
            test = self.condition(scope.inner(counter), 1)
            limit = self.random.randint(2, 5)
            if self.chance(0.5):
                return f"{name} = 0\nwhile {name} < {limit} and {{}}:\n    {name} += 1", (test,), counter
            header = f"{name} = 0\nwhile {{}} or {name} < 1:\n    {name} += 1\n    if {name} > {limit}: break"
            return header, (test,), counter
        if roll < 0.35 and (private := [table for table in scope.tables if table.private]):
            table = self.random.choice(private)
            return f"for {name} in {table.text}:", (), replace(counter, type=table.type)
        bounds = ["3", "{} % 5", "{} & 3", "{} % 3, {} % 6", "{} % 7, -1, -2", "{} % 3, 3, i64({}) % 2 * 3 - 1"]
        chosen = self.random.choice(bounds)
        parts = tuple(self.of(scope, INTEGERS, 1) for _ in range(chosen.count("{}")))
        return f"for {name} in range({chosen}):", parts, counter

    def loop(self, scope):
        header, parts, variable = self.loop_header(scope)
        body = self.block(scope.inner(variable, may_jump=True, in_group_loop=False), 3)
        if self.chance(0.25):
            return Statement(header + "\n{}\nelse:\n{}", (*parts, body, self.block(scope.inner(), 1)))
        return Statement(header + "\n{}", (*parts, body))

    def exchange(self, scope):
        """Each work-item offers a value through local memory, and takes another's."""
        value = self.stored(scope, self.tile_type, 2)
        source = self.random.choice(["int({}) % len(tile)", "lane - {} % 2", "(lane + int({} & 3)) % len(tile)"])
        index = self.typed(scope, "int", 1)
        target = self.random.choice(self.targets(scope))
        if self.chance(0.5):
            taken = f"{target.type}({'i64' * (target.type == 'int')}(pass_around(tile, lane, {{}}, {source})))"
            return Statement(self.updating(target.name, target.type, taken), (value, index))
        taken = self.updating(
            target.name, target.type, f"{target.type}({'i64' * (target.type == 'int')}(tile[{source}]))"
        )
        return Statement(f"tile[lane] = {{}}\nlocal_barrier()\n{taken}\nlocal_barrier()", (value, index))

    def group_block(self, scope):
        """A block that is sure to hold barriers."""
        exchange, statements = self.exchange(scope), list(self.block(scope).parts)
        statements.insert(self.random.randint(0, len(statements)), exchange)
        return Block(tuple(statements))

    def uniform_update(self, scope):
        return self.update(scope.only_uniform(), "u", (), "int", converts=False)

    def uniform_control(self, scope):
        uniform = scope.only_uniform()
        if self.chance(0.3):
            blocks = (self.group_block(scope.inner(together=True)), self.block(scope.inner(together=True)))
            return Statement("if {}:\n{}\nelse:\n{}", (self.condition(uniform, 1), *blocks))
        header, parts, variable = self.loop_header(uniform)
        inner = scope.inner(replace(variable, uniform=True), together=True, may_jump=True, in_group_loop=True)
        return Statement(header + "\n{}", (*parts, self.group_block(inner)))

    def helper(self, earlier, cell_types):
        """A helper's definition, and how to call it."""
        name, random = self.fresh("h"), self.random
        parameters = [Variable(self.fresh("a"), self.some_type(), declared=self.chance(0.4)) for _ in range(2)]
        # A typed parameter is not assigned to, and so converts only its argument.
        parameters = [replace(each, assignable=not each.declared) for each in parameters]
        results = tuple(self.some_type() for _ in range(random.choice([0, 1, 1, 1, 2])))
        cell_type = random.choice(cell_types) if not results or self.chance(0.6) else None
        scope = Scope(list(parameters), helpers=list(earlier), results=results, in_helper=True, depth=1)
        words = [f"{each.name}: {each.type}" if each.declared else each.name for each in parameters]
        has_default = parameters[-1].declared and parameters[-1].type not in [*STORAGE, *COMPLEXES]
        words[-1] += " = 3" * has_default
        body = []
        if cell_type:
            words = ["row", "at", *words]
            scope.cells, scope.loads = [Cell("row[at]", "row", "at", cell_type)], [("row[at]", cell_type)]
            body.append(self.store(scope))
        body += self.statements(scope, random.randint(0 if body else 1, 2))
        last, values = self.returning(scope)
        annotation = f" -> {results[0]}" if len(results) == 1 and self.chance(0.3) else ""
        template = f"def {name}({', '.join(words)}){annotation}:\n{{}}\n    {last}"
        definition = Statement(template, (Block(tuple(body)), *values), (name,))
        return definition, Helper(name, tuple(parameters), results, cell_type, has_default)
