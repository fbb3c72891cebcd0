"""Writes random expressions, and knows the type of each."""

from harness.values import BOOLS, COMPLEXES, FLOATS, INTEGERS, STORAGE, edges, literal, result_type

from .tree import TRUTH, Expr

WHOLE = [*INTEGERS, *BOOLS]
REAL = [*WHOLE, *FLOATS]
ANY = [*REAL, *COMPLEXES]
_MAY_NOT_FIT = [*FLOATS, "u64"]
_COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]
_FLOAT_LITERALS = [0.0, 0.1, 0.5, -1.5, 1.0, 2.0, 3, -2, 1e-3, 100.25]


def join_type(left, right):
    """The type of a value that may be either, or None where this tester does not mix the two."""
    if left == right:
        return left
    if left in STORAGE or right in STORAGE or "np.bool_" in (left, right):
        return "i64" if "int" in (left, right) and {left, right} <= set(INTEGERS) - {"u64"} else None
    return result_type("+", left, right)


def converted(value, kind):
    if value.type == kind:
        return value
    if value.type in COMPLEXES and kind not in COMPLEXES:
        return converted(_part(value, "real"), kind)
    return Expr("int(i64({}))" if kind == "int" and value.type in _MAY_NOT_FIT else f"{kind}({{}})", (value,), kind)


def _part(value, name):
    return Expr(f"{{}}.{name}", (value,), {"c64": "f32", "c128": "f64"}[value.type])


class Expressions:
    """No expression but a literal operand is a constant, so the rule that constants are exact never applies."""

    def __init__(self, random, palette, daring):
        self.random, self.palette, self.daring = random, palette, daring

    def dares(self):
        """Whether to write, this once, what may overflow or be unassigned."""
        return self.chance(self.daring)

    def within_64_bits(self, value):
        return value if value.type != "int" or self.dares() else Expr("int(i64({}))", (value,), "int")

    def meeting(self, value, kind):
        """`value`, such that it can meet or be stored in a `kind`."""
        may_not_fit = value.type in _MAY_NOT_FIT or (value.type == "int" and not value.is_literal)
        return converted(value, kind) if kind in INTEGERS and may_not_fit and not self.dares() else value

    def chance(self, probability):
        return self.random.random() < probability

    def some_type(self, among=ANY):
        return self.random.choice([kind for kind in self.palette if kind in among] or [among[-1]])

    def of(self, scope, among, depth):
        value = self.any(scope, depth)
        return value if value.type in among else converted(value, self.some_type(among))

    def typed(self, scope, kind, depth):
        for _ in range(3):
            if (value := self.any(scope, depth)).type == kind:
                break
        return converted(value, kind)

    def any(self, scope, depth):
        if depth <= 0 or self.chance(0.12):
            return self.leaf(scope)
        forms = {
            self.arithmetic: 26,
            self.division: 10,
            self.bits: 12,
            self.unary: 7,
            self.function: 7,
            self.conversion: 7,
            self.comparison: 4,
            self.choice: 10,
            self.gather: 7,
            self.call: 20,
        }
        form = self.random.choices(list(forms), list(forms.values()))[0]
        return form(scope, depth - 1) or self.any(scope, depth)

    def leaf(self, scope):
        if scope.loads and self.chance(0.35):
            text, kind = self.random.choice(scope.loads)
            return Expr(text, (), kind)
        recent = scope.variables[-4:] if self.chance(0.5) else scope.variables
        return self.read(self.random.choice(recent))

    def read(self, variable):
        return Expr(f"{variable.type}({variable.name})" if variable.joined else variable.name, (), variable.type)

    def literal_for(self, kind):
        """A literal that fits a value of this type."""
        if kind in INTEGERS:
            value = self.random.choice(edges(kind)).item() if self.chance(0.4) else self.random.randrange(10)
        else:
            value = self.random.choice(_FLOAT_LITERALS)
        return Expr(literal(value), (), type(value).__name__, is_literal=True)

    def operands(self, scope, among, depth):
        left = self.of(scope, among, depth)
        if self.chance(0.3) and (right := self.literal_for(left.type)).type in among:
            return (right, left) if self.chance(0.3) else (left, right)
        if self.chance(0.4) and left.type != "np.bool_":
            return left, self.typed(scope, left.type, depth)
        return left, self.of(scope, among, depth)

    def binary(self, symbol, left, right, template="{{}} {} {{}}"):
        kind = result_type(symbol, left.type, right.type)
        parts = tuple(self.meeting(part, kind) if part.type == "int" else part for part in (left, right))
        value = kind and Expr(template.format(symbol), parts, kind)
        return value and (value if symbol in ("&", "|", "^", "%", ">>") else self.within_64_bits(value))

    def arithmetic(self, scope, depth):
        return self.binary(self.random.choice("+-*"), *self.operands(scope, ANY, depth))

    def division(self, scope, depth):
        symbol = self.random.choice(["/", "//", "%"])
        left, right = self.operands(scope, [*FLOATS, *INTEGERS], depth)
        if left.type in FLOATS or right.type in FLOATS:
            return self.binary(symbol, left, right)
        if symbol == "/" and any(each.type == "int" and not each.is_literal for each in (left, right)):
            # CPython divides large ints without first rounding them to floats.
            left, right = (each if each.is_literal else converted(each, "i64") for each in (left, right))
        if right.is_literal:
            return self.binary(symbol, left, right) if right.template != "0" else None
        nonzero = "({{}} | 1)" if right.type == "int" or self.chance(0.3) else f"({{{{}}}} or {right.type}(2))"
        return self.binary(symbol, left, right, "{{}} {} " + nonzero)

    def bits(self, scope, depth):
        symbol = self.random.choice(["&", "|", "^", "<<", ">>", "**"])
        left, right = self.operands(scope, WHOLE if symbol in "&|^" else INTEGERS, depth)
        if symbol == "**":
            return self.binary(symbol, left, right, "{{}} {} ({{}} & 7)")
        if symbol in ("<<", ">>") and (right.type == "int" or self.chance(0.6)):
            return self.binary(symbol, left, right, f"{{{{}}}} {{}} ({{{{}}}} & {self.random.choice([7, 31, 127])})")
        return self.binary(symbol, left, right)

    def unary(self, scope, depth):
        value = self.any(scope, depth)
        if value.type in BOOLS:
            return Expr("not {}", (value,), "bool")
        if value.type in COMPLEXES and self.chance(0.5):
            return _part(value, self.random.choice(["real", "imag"]))
        templates = ["-{}", "{}.conjugate()" if value.type in COMPLEXES else "abs({})"]
        template = self.random.choice(templates + ["~{}"] * (value.type in INTEGERS))
        return self.within_64_bits(Expr(template, (value,), value.type))

    def function(self, scope, depth):
        value = self.of(scope, FLOATS, depth)
        results = dict.fromkeys(["round({})", "math.floor({})", "math.ceil({})", "math.trunc({})"], "int")
        results |= dict.fromkeys(["math.isnan({})", "math.isinf({})"], "bool")
        results |= dict.fromkeys(["math.sqrt({})", "math.sqrt(abs({}))", "math.fabs({})"], value.type)
        template = self.random.choice(list(results))
        if results[template] == "int" and not self.dares():
            value = Expr(
                "{0} if abs({0}) < 60000 else " + f"{value.type}(2.5)", (self.pure(scope, value.type),), value.type
            )
        return Expr(template, (value,), results[template])

    def pure(self, scope, kind):
        """A value that may be written twice."""
        return converted(self.leaf(scope), kind)

    def conversion(self, scope, depth):
        if self.dares():
            return Expr("int({})", (self.of(scope, REAL, depth),), "int")
        return converted(self.any(scope, depth), self.some_type())

    def comparison(self, scope, depth):
        values = list(self.operands(scope, REAL, depth))
        if self.chance(0.15):
            values.append(self.of(scope, REAL, depth))
        if any(value.type == "float" for value in values):
            # CPython compares an int with a float without first rounding it.
            values = [converted(value, "float") if value.type == "int" else value for value in values]
        if any(value.is_literal for value in values) and len(values) > 2:
            values.pop()
        symbols = "".join(f" {self.random.choice(_COMPARISONS)} {{}}" for _ in values[1:])
        return Expr("{}" + symbols, tuple(values), "bool")

    def condition(self, scope, depth):
        roll = self.random.random()
        if roll < 0.3:
            return Expr(f"{{}} % {self.random.randint(2, 4)} == 1", (self.of(scope, INTEGERS, depth),), "bool")
        if roll < 0.5 and depth > 0:
            template = self.random.choice(["{} and {}", "{} or {}", "not {} and {}", "not ({} or {})"])
            return Expr(template, (self.condition(scope, depth - 1), self.condition(scope, depth - 1)), TRUTH)
        return self.of(scope, REAL, depth) if roll < 0.6 else self.comparison(scope, depth)

    def choice(self, scope, depth):
        left, right = self.operands(scope, REAL, depth)
        if {left.type, right.type} in ({"float", "f32"}, {"float", "f16"}) and self.chance(0.5):
            return Expr("float({} if {} else {})", (left, self.condition(scope, depth), right), "float")
        if left.is_literal or right.is_literal:
            kind = right.type if left.is_literal else left.type
            if kind in BOOLS:
                return None
        elif not (kind := join_type(left.type, right.type)):
            return None
        template = self.random.choice(
            ["min({}, {})", "max({}, {})", "{} or {}", "{} and {}", *["{} if {} else {}"] * 3]
        )
        parts = (left, self.condition(scope, depth), right) if "if" in template else (left, right)
        # The conversion is a no-op for the compiler, and does the promotion for the oracle.
        return Expr(template if left.type == right.type else f"{kind}({template})", parts, kind)

    def element(self, scope, table, depth):
        """A template for an element of `table` that is in bounds, and its parts."""
        if table.indices and self.chance(0.4):
            return f"{table.text}[{self.random.choice(table.indices)}]", ()
        index = self.random.choice(["{} % 5", "{} & 3", "int(i64({})) % 10 - 5", f"i64({{}}) % len({table.text})"])
        return f"{table.text}[{index}]", (self.of(scope, INTEGERS, depth),)

    def gather(self, scope, depth):
        if not scope.tables:
            return None
        table = self.random.choice(scope.tables)
        return Expr(*self.element(scope, table, depth), table.type)

    def arguments(self, scope, helper, depth):
        """A template for a call of `helper` and its parts, or None if there is no cell to give it."""
        words = []
        if helper.cell_type:
            cells = [cell for cell in scope.cells if cell.type == helper.cell_type]
            if not cells:
                return None
            cell = self.random.choice(cells)
            words = [cell.row, cell.index]
        given = list(helper.parameters[: -1 if helper.last_has_default and self.chance(0.5) else None])
        by_name = self.chance(0.2)
        if by_name:
            self.random.shuffle(given)
        words += [f"{each.name}={{}}" if by_name else "{}" for each in given]
        parts = (self.value_for(scope, each, depth) for each in given)
        return f"{helper.name}({', '.join(words)})", tuple(parts)

    def value_for(self, scope, variable, depth):
        return (
            self.stored(scope, variable.type, depth) if variable.declared else self.typed(scope, variable.type, depth)
        )

    def stored(self, scope, kind, depth):
        """A value that a place of this type converts."""
        return self.meeting(self.of(scope, ANY if kind in COMPLEXES else REAL, depth), kind)

    def call(self, scope, depth):
        helpers = [helper for helper in scope.helpers if len(helper.results) == 1]
        if not helpers:
            return None
        helper = self.random.choice(helpers)
        call = self.arguments(scope, helper, min(depth, 1))
        return call and Expr(*call, helper.results[0])
