"""The text of random array expressions. Each is a guess: NumPy runs it, and one that it refuses is dropped."""

DTYPES = ["bool_", "int8", "uint8", "int16", "int32", "uint32", "int64", "float32", "float64", "complex128"]
REDUCTIONS = ["sum", "sum", "min", "max", "any", "all", "prod", "mean", "var", "std", "argmin", "argmax"]


class Writer:
    def __init__(self, random, evaluate, names):
        self.random, self.evaluate, self.names = random, evaluate, names

    def pick(self, *options):
        return self.random.choice(options)

    def real(self, text):
        """pykern refuses to put complex numbers in order."""
        return f"np.real({text})" if self.evaluate(text).dtype.kind == "c" else text

    def cast(self, text):
        """NumPy leaves it to the processor what a negative float becomes as an unsigned integer."""
        dtype = self.random.choice(DTYPES)
        is_undefined = dtype.startswith("u") and self.evaluate(text).dtype.kind in "fc"
        return f"{f'abs({text})' if is_undefined else text}.astype(np.{dtype})"

    def slice(self, length):
        bound = lambda: self.pick("", "", 0, 1, 1, 2, -1, -2, length // 2, length + 3, "n", "-n")  # noqa: E731
        return f"{bound()}:{bound()}" + self.pick("", "", "", "", ":2", ":-1", ":-2", ":n")

    def basic_index(self, shape):
        part = lambda length: self.pick(":", self.slice(length), self.slice(length), self.pick(0, -1, 1, "n - 1"))  # noqa: E731
        parts = [str(part(length)) for length in shape[: self.random.randint(1, len(shape))]]
        if self.random.random() < 0.15:
            parts.insert(self.random.randint(0, len(parts)), self.pick("None", "None", "..."))
        return ", ".join(parts)

    def view(self):
        """Something that can be written to."""
        name = self.random.choice(self.names)
        shape = self.evaluate(name).shape
        return self.pick(
            name,
            name,
            f"{name}[{self.basic_index(shape)}]",
            f"{name}[{self.basic_index(shape)}]",
            f"{name}.T",
            self.pick(f"{name}.reshape(-1)", f"{name}.ravel()", f"np.flip({name})", f"{name}.swapaxes(0, -1)"),
            self.pick(f"{name}[::-1]", f"{name}.reshape(len({name}), -1)", f"{name}.real", f"{name}[..., None]"),
        )

    def like(self, shape, depth):
        """An expression that is likely to broadcast to this shape."""
        for _ in range(6):
            text = self.array(depth)
            own = self.evaluate(text).shape
            pairs = list(zip(own[::-1], shape[::-1], strict=False))
            if 0 < len(own) <= len(shape) and all(length >= wanted or length == 1 for length, wanted in pairs):
                cuts = [self.cut(length, wanted) for length, wanted in pairs][::-1]
                return text if set(cuts) == {":"} else f"{text}[{', '.join(cuts)}]"
        return self.number()

    def cut(self, length, wanted):
        if length == 1 or (length == wanted and self.random.random() < 0.8):
            return ":"
        start = self.random.randint(0, length - wanted)
        return self.pick(f"{start}:{start + wanted}", f"{start}:{start + wanted}", f"{start}:{start + wanted}", ":1")

    def number(self):
        return self.pick("2", "3", "1", "0", "0.5", "-1.5", "n", "s", "True", "np.float32(2)", "np.int16(-3)")

    def axis(self, rank, several=False):
        options = ["None", "-1", *map(str, range(rank)), *map(str, range(rank))]
        return self.random.choice(options + (["(0, -1)", "(1, 2)"] if several and rank > 1 else []))

    def positions(self, length):
        source = self.evaluate(text := self.array(0))
        if source.dtype.kind in "iu" and source.size < 3000 and self.random.random() < 0.6:
            return f"{text} % {max(length, 1)}"
        return self.pick(f"np.arange({length})[::-2]", "[0, -1, 0]", f"np.arange({2 * length}) // 3", "np.arange(0)")

    def selection(self, text):
        shape = self.evaluate(text).shape
        mask, rows = f"{self.real(text)} > {self.pick(0, 1, 's')}", self.positions(shape[0])
        return self.pick(
            mask,
            mask,
            rows,
            f"{self.real(text)}[{', '.join([':'] + ['0'] * (len(shape) - 1))}] > 0",
            f"..., {self.positions(shape[-1])}",
            f"{rows}, {self.pick(0, '1:', '[0]', '..., -1', ':, [0]')}",
        )

    def array(self, depth):
        """It has been seen to give an array with exact elements."""
        for _ in range(20):
            text = self.view() if depth == 0 or self.random.random() < 0.2 else self.guess(depth - 1)
            if self.evaluate(text, exact=True) is not None:
                return text
        return self.names[0]

    def guess(self, depth):
        a = self.array(depth)
        shape, real = self.evaluate(a).shape, self.real(a)
        b = lambda: self.like(shape, depth)  # noqa: E731
        axis, kept = self.axis(len(shape)), self.pick("", "", ", keepdims=True")
        kinds = [
            (8, lambda: f"({a} {self.pick('+', '+', '-', '*', '*', '&', '|', '^')} {b()})"),
            (2, lambda: f"({b()} {self.pick('-', '*', '==', '!=')} {a})"),
            (1, lambda: f"({self.real(b())} {self.pick('<', '>=')} {real})"),
            (1, lambda: f"({a} {self.pick('// 2', '% 3', '/ 4', '** 2', '>> 1')})"),
            (
                2,
                lambda: self.pick(
                    f"(-{a})", f"abs({a})", f"(~{a})", f"np.sign({real})", f"np.floor({a})", f"np.sqrt({a})"
                ),
            ),
            (2, lambda: f"np.{self.pick('minimum', 'maximum', 'logical_and', 'add')}({a}, {b()})"),
            (2, lambda: self.pick(f"np.where({real} > 0, {b()}, {b()})", f"np.clip({real}, 0, {self.pick(2, 'n')})")),
            (2, lambda: self.pick(f"{a}.copy()", self.cast(a))),
            (2, lambda: f"{a}[{self.basic_index(shape)}]"),
            (5, lambda: f"{real}.{self.random.choice(REDUCTIONS)}(axis={self.axis(len(shape), several=True)}{kept})"),
            (1, lambda: f"{a}.{self.pick('sum', 'mean', 'var', 'max')}(axis={axis})"),
            (1, lambda: f"({a} - {a}.{self.pick('max', 'sum')}(axis={axis}, keepdims=True))"),
            (3, lambda: f"{a}[{self.selection(a)}]"),
            (2, lambda: self.pick(f"({a} @ {a}.T)", f"({a}.T @ {a})", f"np.dot({a}, {self.like(shape[-1:], 0)})")),
            (1, lambda: self.pick(f"np.outer({a}[:7], {a}[1:5])", f"({self.like(shape[:1], 0)} @ {a})")),
            (2, lambda: f"np.{self.pick('cumsum', 'diff', 'flip')}({a}, axis={axis})"),
            (1, lambda: f"np.sort({real}, axis={axis})"),
            (1, lambda: self.pick(f"np.argsort({real}, kind='stable')", f"np.nonzero({a})[-1]", f"np.triu({a}, -1)")),
            (1, lambda: self.pick(f"np.roll({a}, n, {axis})", f"np.repeat({a}, 2, {axis})", f"np.tile({a}, 2)")),
            (
                1,
                lambda: self.pick(f"np.searchsorted(np.arange(-3, 4), {real})", f"np.histogram({real}, 4, (-2, 2))[0]"),
            ),
            (1, lambda: f"np.{self.pick('concatenate', 'stack')}(({a}, {b()}), axis={axis})"),
            (1, lambda: f"np.{self.pick('hstack', 'vstack', 'column_stack')}(({a}, {a}[::-1]))"),
            (1, lambda: self.pick(f"np.zeros_like({a})", f"np.full_like({a}, n)", f"np.ones({a}.shape, np.int8)")),
            (
                1,
                lambda: self.pick(
                    f"np.arange({a}.size).reshape({a}.shape)", f"np.eye(len({a}), n)", "np.linspace(0, 2, 9)"
                ),
            ),
        ]
        return self.random.choices([kind for _, kind in kinds], [weight for weight, _ in kinds])[0]()
