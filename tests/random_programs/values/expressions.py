"""Expressions of a given kind, whose bits do not depend on the order of any sum that NumPy leaves open."""

import itertools

from harness.values import result_type

from ..tree import Expr
from .parts import Parts
from .scope import ARRAY, FIXED, MUTABLE, Extent, Kind, Record, View

# Whose objects an expression's value may be.
ANYONES, NO_ONES = frozenset({ARRAY, FIXED, MUTABLE}), frozenset({ARRAY})

# Products of small whole numbers add up exactly, and NumPy converts only floats that fit.
LIBRARY = {
    "small": "def small(v):\n    return np.clip(np.rint(v), -9, 9)",
    "fitting": "def fitting(v):\n    return np.where(abs(v) < 99, abs(v), 1)",
}


def expr(kind, template, *parts):
    return Expr(template, parts, str(kind))


class Expressions(Parts):
    dtypes: list
    shapes: list

    def kind(self):
        return Kind(self.random.choice(self.dtypes), self.random.choice(self.shapes))

    def value(self, scope, kind, depth=2, owners=ANYONES):
        if isinstance(kind, Record):
            return self.record(scope, kind, depth, owners)
        if depth <= 0 or self.chance(0.2):
            return self.leaf(scope, kind, owners)
        makers = [self.binary] * 4 + [self.unary, self.selection]
        makers += [] if kind.is_view else [self.reduction, self.product, self.call, self.call]
        return self.random.choice(makers)(scope, kind, depth - 1, owners) or self.leaf(scope, kind, owners)

    def literal(self, kind):
        return self.random.choice(["0.1", "-1.5", "2", "0.7"] if kind.is_float else ["1", "2", "3", "7"])

    def converted(self, value, source, kind):
        if source.dtype == kind.dtype:
            return value
        if not kind.shape:
            return expr(kind, f"{kind.dtype}({{}})", value)
        if source.is_float and not kind.is_float:
            return expr(kind, f"fitting({{}}).astype({kind.dtype})", value)
        by_type = not kind.is_view and self.chance(0.3)
        return expr(kind, f"{kind}(*{{}})" if by_type else f"{{}}.astype({kind.dtype})", value)

    def leaf(self, scope, kind, owners):
        if kind.is_view:
            return self.view_leaf(scope, kind)
        if not kind.shape and scope.views and self.chance(0.3):
            view = self.random.choice(scope.views)
            element = f"{self.row(scope, view)}[{self.index(scope, self.length)}]"
            return self.converted(expr(view.dtype, element), Kind(view.dtype), kind)
        alike = [each for each in self.with_fields(scope.sources) if getattr(each.kind, "dtype", "") == kind.dtype]
        found = self.part(scope, alike * self.chance(0.8), kind.shape) or self.part(scope, scope.sources, kind.shape)
        if not found or self.chance(0.1):
            return self.made(scope, kind)
        must_copy = kind.shape and found.owner not in owners and found.kind.dtype == kind.dtype
        return self.converted(expr(found.kind, found.text + ".copy()" * bool(must_copy)), found.kind, kind)

    def made(self, scope, kind):
        if not kind.shape:
            return expr(kind, f"{kind}({self.random.choice([self.literal(kind), self.integer(scope)])})")
        if kind.shape[0] > 4 or self.chance(0.3):
            return expr(kind, f"{kind}({{}})", self.leaf(scope, Kind(kind.dtype), ANYONES))
        items = [self.leaf(scope, Kind(kind.dtype, kind.shape[1:]), ANYONES) for _ in range(kind.shape[0])]
        slots = ", ".join(["{}"] * len(items))
        return expr(kind, self.random.choice([f"{kind}({slots})", f"np.array([{slots}])"]), *items)

    def view_leaf(self, scope, kind):
        extents = tuple(each for each in kind.shape if isinstance(each, Extent))
        views = [each for each in scope.views if each.rank >= len(extents)]
        views = [each for each in views if kind.is_float or each.dtype[0] != "f"]
        alike = [each for each in views if each.dtype == kind.dtype]
        view = self.random.choice(alike if alike and self.chance(0.9) else views)
        source = Kind(view.dtype, kind.shape)
        axis = "" if extents == kind.shape else "[None]" if kind.shape[0] == 1 else "[:, None]"
        return self.converted(expr(source, self.view(scope, view, extents) + axis), source, kind)

    def view_dtypes(self, scope):
        """The dtypes that views in this scope can be brought to."""
        has_integers = any(each.dtype[0] != "f" for each in scope.views)
        return [each for each in self.dtypes if has_integers or each[0] == "f"]

    def narrower(self, shape):
        """A shape that broadcasts to this one."""
        options = [shape] * 3 + [()]
        return self.random.choice(options + [shape[1:], (shape[0], 1), (1, shape[1])] if len(shape) == 2 else options)

    def operands(self, scope, kind, depth):
        """Two, whose promotion is `kind`."""
        dtypes = self.view_dtypes(scope) if kind.is_view else self.dtypes
        pairs = [pair for pair in itertools.product(dtypes, repeat=2) if result_type("+", *pair) == kind.dtype]
        left, right = self.random.choice(pairs) if self.chance(0.4) else (kind.dtype, kind.dtype)
        shapes = kind.shape, self.narrower(kind.shape)
        if len(kind.shape) == 2 and self.chance(0.15):
            shapes = (kind.shape[0], 1), kind.shape[1:]
        first, second = (self.value(scope, Kind(*each), depth) for each in zip((left, right), shapes, strict=True))
        if left == kind.dtype and shapes[0] == kind.shape and self.chance(0.2):
            second = expr("int", self.random.choice([self.literal(kind), f"{self.integer(scope)} % 9"]))
        elif len(kind.shape) == 1 and not kind.is_view and kind.shape[0] <= self.length // 2 and self.chance(0.3):
            if views := [each for each in scope.views if each.dtype == right]:
                extent = Extent(str(kind.shape[0]), is_count=True)
                second = expr("a view", self.view(scope, self.random.choice(views), [extent]))
        return self.random.sample([first, second], 2)

    def binary(self, scope, kind, depth, owners):
        forms = ["{} + {}", "{} - {}", "{} * {}"] * 2 + ["np.minimum({}, {}) + 0", "np.maximum({}, {}) + 0"]
        whole = ["{} ^ {}", "{} & {}", "{} | {}", "{} // ({} | 1)", "{} % ({} | 1)", "{} >> ({} & 3)"]
        form = self.random.choice(forms + (["{} / {}"] if kind.is_float else whole))
        return expr(kind, form, *self.operands(scope, kind, depth))

    def unary(self, scope, kind, depth, owners):
        forms = ["np.sqrt(abs({}))", "np.floor({})"] if kind.is_float else ["~{}"]
        form = self.random.choice([*forms, "-{}", "abs({})", "np.clip({}, 1, 5)", "np.square({})"])
        return expr(kind, form, self.value(scope, kind, depth))

    def comparison(self, scope, kind, depth):
        symbol = self.random.choice(["<", "<=", ">", ">=", "!="])
        return expr(f"mask of {kind}", f"{{}} {symbol} {{}}", *self.operands(scope, kind, depth))

    def condition(self, scope):
        if self.chance(0.4):
            return expr("a test", f"{self.integer(scope)} % {self.random.randint(2, 3)}")
        kind = self.view_kind(scope) if scope.views and self.chance(0.3) else self.kind()
        form = self.random.choice(["{}.any()", "np.all({})"]) if kind.shape else "{}"
        return expr("a test", form, self.comparison(scope, kind, 0))

    def selection(self, scope, kind, depth, owners):
        if kind.is_view or (kind.shape and self.chance(0.5)):
            other = self.value(scope, Kind(kind.dtype, self.narrower(kind.shape)), 0)
            mask = self.comparison(scope, kind, 0)
            return expr(kind, "np.where({}, {}, {})", mask, self.value(scope, kind, depth), other)
        return self.either(scope, kind, depth, owners)

    def either(self, scope, kind, depth, owners):
        first, second = (self.value(scope, kind, each, owners) for each in (depth, 0))
        return expr(kind, "{} if {} else {}", first, self.condition(scope), second)

    def view_kind(self, scope):
        rank = 2 if all(each.rank == 2 for each in scope.views[-1:]) and self.chance(0.3) else 1
        return Kind(self.random.choice(self.view_dtypes(scope)), tuple(self.extent(scope) for _ in range(rank)))

    def reduction(self, scope, kind, depth, owners):
        if len(kind.shape) == 2:
            return None
        if kind.shape:
            axis, other = self.random.randrange(2), self.random.randint(2, 3)
            source = Kind(kind.dtype, (other, *kind.shape) if axis == 0 else (*kind.shape, other))
            form = self.random.choice(["{}.max(axis=%d) + 0", "np.min({}, %d) + 0", "{}.sum(axis=%d)"]) % axis
            return expr(kind, f"({form}).astype({kind.dtype})", self.value(scope, source, depth))
        source = self.view_kind(scope) if scope.views and self.chance(0.7) else self.kind()
        if not source.shape:
            return None
        forms = ["{}.sum()", "np.sum({})"] if len(source.shape) == 1 or not source.is_float else ["({} > 1).sum()"]
        forms += [] if source.is_view else ["{}.max() + 0", "np.min({}) + 0", "{}.argmax()"]
        if source.is_view and len(source.shape) == 1 and not source.is_float and self.chance(0.3):
            return expr(kind, f"{kind}(np.dot({{}}, {{}}))", *(self.value(scope, source, 0) for _ in range(2)))
        return expr(kind, f"{kind}({self.random.choice(forms)})", self.value(scope, source, depth))

    def product(self, scope, kind, depth, owners):
        shape, inner = kind.shape, (self.random.randint(2, 3),)
        cut = self.random.randint(0, len(shape)) if len(shape) < 2 else 1
        options = [
            ("small({}) @ small({}) + 0" if kind.is_float else "{} @ {}", shape[:cut] + inner, inner + shape[cut:])
        ]
        options += [("np.outer({}, {})", shape[:1], shape[1:])] * (len(shape) == 2)
        options += [("np.cross({}, {})", shape, shape)] * (shape == (3,))
        form, *shapes = self.random.choice(options)
        return expr(kind, form, *(self.value(scope, Kind(kind.dtype, each), depth - 1) for each in shapes))

    def argument(self, scope, kind, depth, owners):
        if not isinstance(kind, View):
            return self.value(scope, kind, depth, owners)
        views = [each for each in scope.views if each.dtype == kind.dtype and (each.own or not kind.own)]
        return expr("a row", self.row(scope, self.random.choice(views)))

    def call(self, scope, kind, depth, owners):
        if not (helpers := [each for each in scope.helpers if each.result == kind]):
            return None
        helper = self.random.choice(helpers)
        owners = owners if helper.may_return_a_parameter else ANYONES
        arguments = [self.argument(scope, each, depth - 1, owners) for each in helper.parameters]
        slots = ["{}"] * len(arguments)
        is_method = helper.name.startswith(".")
        opening = slots.pop() + helper.name if is_method else helper.name
        return expr(kind, f"{opening}({', '.join(slots)})", *arguments)

    def record(self, scope, kind, depth, owners):
        random = self.random
        if depth > 0 and self.chance(0.4):
            if found := random.choice([self.either, self.call])(scope, kind, depth - 1, owners):
                return found
        sources = [each for each in self.with_fields(scope.sources) if each.kind == kind and each.owner in owners]
        if not sources or self.chance(0.3):
            values = [self.value(scope, each, depth - 1, owners) for _, each in kind.fields]
            return expr(kind, f"{kind}({', '.join(['{}'] * len(values))})", *values)
        found = expr(kind, self.filled_in(scope, random.choice(sources).text))
        if depth > 0 and not kind.is_dataclass and self.chance(0.3):
            name, inner = random.choice(kind.fields)
            return expr(kind, f"{{}}._replace({name}={{}})", found, self.value(scope, inner, depth - 1, owners))
        return found
