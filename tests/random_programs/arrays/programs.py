"""Whole functions. Each statement is run as it is written, so the next can suit the shapes that there are."""

import random
import warnings
from dataclasses import dataclass

import numpy as np

from .expressions import DTYPES, Writer

MOST_ELEMENTS = 120_000
MOST_AXES = 8
PARAMETERS = ["a", "b", "c"]


@dataclass
class Program:
    bases: list
    # For each parameter, the number of its base and the text of an index into that.
    views: list
    lines: list
    results: list
    faults: bool = False

    def source(self):
        body = "".join(f"    {line}\n" for text in self.lines for line in text.splitlines())
        heading = "import numpy as np\n\n\ndef twice(x):\n    return x + x\n\n\ndef f(a, b, c, n, s):\n"
        return f"{heading}{body}    return {', '.join(self.results)},\n"

    def arguments(self, place=np.copy):
        """New bases, and the arguments that are views of them."""
        bases = [place(base) for base in self.bases]
        return bases, [eval(f"base{index}", {"base": bases[at]}) for at, index in self.views] + [2, 0.5]


def is_exact(array):
    """Whether any order of adding such elements gives the same bits, even in 32 of them."""
    if array.dtype.kind in "biu":
        return True
    parts = np.concatenate([array.real.ravel(), array.imag.ravel()]).astype(float)
    return array.dtype != np.float16 and np.all(parts * 16 % 1 == 0) and abs(parts).sum() < 2**18


def run(text, scope, mode="eval"):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return eval(compile(text, "", mode), scope)


def new_base(random, is_large):
    rank = random.choice([1, 1, 2, 2, 2, 3, 4])
    lengths = (
        [[2100, 20_000], [3, 47, 170, 600], [2, 21, 35], [2, 9, 14]][rank - 1] if is_large else [0, 1, 2, 3, 4, 4, 5, 6]
    )
    while np.prod(shape := [random.choice(lengths) for _ in range(rank)]) > MOST_ELEMENTS / 4:
        pass
    numbers, dtype = np.random.default_rng(random.getrandbits(32)), np.dtype(getattr(np, random.choice(DTYPES)))
    values = numbers.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 4, shape)
    imaginary = numbers.integers(-1, 2, shape) * 1j if dtype.kind == "c" else 0
    return (values / (2 if dtype.kind in "fc" else 1) + imaginary).astype(dtype)


class Author:
    def __init__(self, seed):
        self.random = random.Random(seed)
        is_large = self.random.random() < 0.35
        bases = [new_base(self.random, is_large) for _ in PARAMETERS]
        indices = ["", "", "", "[::-1]", "[1:]", "[..., ::2]", ".T", "[:-1]"]
        views = [(self.random.choice([at, at, 0]), self.random.choice(indices)) for at in range(len(PARAMETERS))]
        self.program = Program(bases, views, [], [])
        self.names = list(PARAMETERS)
        self.scope = self.replay([])
        self.writer = Writer(self.random, self.evaluate, self.names)

    def replay(self, more):
        scope = dict(
            zip([*PARAMETERS, "n", "s"], self.program.arguments()[1], strict=True), np=np, twice=lambda x: x + x
        )
        run("\n".join(self.program.lines + more), scope, "exec")
        return scope

    def evaluate(self, text, exact=False):
        try:
            value = np.asarray(run(text, self.scope))
        except Exception:
            return None if exact else np.zeros(1)
        is_usable = 0 < value.ndim <= 5 and value.size <= MOST_ELEMENTS and is_exact(value)
        return value if is_usable or not exact else None

    def store(self):
        writer = self.writer
        viewed = writer.array(0)
        index = self.random.choice(["...", "...", "...", writer.selection(viewed)])
        # Which of two values for one element NumPy keeps depends on how the index array lies in memory.
        if not self.evaluate(f"np.ravel(all(np.asarray(k).flags.c_contiguous for k in np.index_exp[{index}]))")[0]:
            index = "..."
        target = f"{viewed}[{index}]"
        shape = self.evaluate(target).shape
        value = writer.like(shape, self.random.choice([0, 1, 2]))
        if self.random.random() < 0.4:
            own = target.removesuffix("[...]")
            value = writer.pick(
                f"{own}[::-1]", f"{own}.T + {value}", f"np.roll({own}, 1) - {own}", f"{own}.max() - {own}"
            )
        # A negative float has no certain value as an unsigned integer.
        if self.evaluate(target).dtype.kind == "u" and self.evaluate(value).dtype.kind in "fc":
            value = f"abs({value})"
        # NumPy drops an imaginary part with a warning, which it leaves out if there are no elements.
        if self.evaluate(target).dtype.kind != "c" and self.evaluate(value).dtype.kind == "c":
            value = f"np.real({value})"
        # Through a mask, and between vectors of different steps, NumPy reads an overlapping source while it writes.
        steps = self.evaluate(target).strides + self.evaluate(value).strides
        is_unsafe = ">" in index or (len(steps) == 2 and steps[0] != steps[1] and steps[0] * steps[1] > 0)
        if is_unsafe and np.shares_memory(self.evaluate(viewed), self.evaluate(value)):
            value = f"({value}).copy()"
        return f"{target} {writer.pick('=', '=', '=', '+=', '-=', '*=')} {value}"

    def update_under_mask(self):
        writer, name, other = self.writer, *self.random.choices(self.names, k=2)
        mask = f"{self.random.choice([name, other])} {writer.pick('==', '!=')} {writer.pick(0, 1)}"
        value = writer.pick(f"{other}[{mask}]", f"abs({name}[{mask}]) - {other}[{mask}] * n", writer.number())
        return f"{name}[{mask}] {writer.pick('=', '+=')} {value}"

    def statement(self):
        writer, name, old = self.writer, f"t{len(self.names)}", self.random.choice(self.names)
        fresh = writer.array(self.random.choice([1, 2, 3]))
        # NumPy may lay a result out in another order, which decides whether a later `reshape` copies.
        fresh += "" if self.evaluate(fresh).flags.c_contiguous else ".copy()"
        kinds = [
            (4, lambda: f"{name} = {fresh}"),
            (2, lambda: f"{name} = {writer.array(0)}"),
            (1, lambda: f"{name} = twice({fresh}).copy()"),
            (6, self.store),
            (1, lambda: f"{old} {writer.pick('+=', '*=')} {writer.like(self.evaluate(old).shape, 1)}"),
            (1, self.update_under_mask),
            (1, lambda: f"for k in range(n):\n    {self.store()}"),
            (
                1,
                lambda: (
                    f"for k in range(n + 1):\n    {old} = ({old}{writer.pick('[::-1]', '[1:]', '')} + {old}[:1]).copy()"
                ),
            ),
            (1, lambda: f"if {writer.array(1)}.any():\n    {self.store()}"),
            (1, lambda: f"for k in range(min(len({old}), 3)):\n    {old}[k] += {old}[k - 1]"),
            (1, lambda: f"{name} = {old} if {writer.array(0)}.sum().real > 0 else {old}[::-1].copy()"),
        ]
        return self.random.choices([kind for _, kind in kinds], [weight for weight, _ in kinds])[0]()

    def add_statement(self):
        text = self.statement()
        try:
            # A branch that is not taken is compiled too.
            if text.startswith("if "):
                self.replay([text.splitlines()[1].strip()])
            scope = self.replay([text])
        except Exception:
            return
        names = [name for name, value in scope.items() if isinstance(value, np.ndarray)]
        if all(scope[name].ndim and is_exact(scope[name]) for name in names):
            self.program.lines.append(text)
            self.scope, self.names[:] = scope, names

    def finish(self):
        writer, program = self.writer, self.program
        program.results += self.random.sample(self.names, 2)
        for text in (
            writer.guess(1),
            f"{writer.real(writer.array(1))}.{writer.pick('sum', 'max', 'mean', 'argmin', 'std')}()",
        ):
            try:
                value = run(text, self.scope)
                if np.size(value) <= MOST_ELEMENTS and np.ndim(value) <= MOST_AXES:
                    program.results.append(text)
            except Exception:
                pass
        if self.random.random() < 0.04:
            name = self.random.choice(self.names)
            program.results.append(
                writer.pick(f"np.ones(len({name}) + n) + {name}.T[..., :0]", f"{name}[[len({name})]] + 1")
            )
            try:
                run(program.results[-1], self.scope)
            except (ValueError, IndexError):
                program.faults = True
        return program


def generate(seed):
    author = Author(seed)
    for _ in range(author.random.randint(2, 7)):
        author.add_statement()
    return author.finish()
