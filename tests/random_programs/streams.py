"""Small kernels that the CPU leaves for the C compiler to vectorise: arithmetic on bytes, and loops along rows.

`python -m random_programs.streams COUNT FIRST_SEED CONFIGURATIONS` tries many.
"""

from random import Random

import numpy as np

import oracle
from harness import Case
from harness.snippets import write

from .grids import try_many

_NARROW = ["u8", "i8", "u16", "i16"]
_FLOATS = ["f32", "f64"]


class Stream:
    def __init__(self, seed):
        random = self.random = Random(seed)
        self.in_loop = random.random() < 0.5
        self.has_floats = self.in_loop and random.random() < 0.5
        kinds = _FLOATS if self.has_floats else _NARROW + ["i32"] * self.in_loop
        self.kinds = {name: random.choice(kinds) for name in "oab"}
        self.shape = random.choice([1, 2, 3]), random.choice([128, 131, 161])
        self.is_flat = self.in_loop and random.random() < 0.4

    def element(self, name, step=0):
        column = f"j + {step}" if step else "j"
        return f"{name}[{'start + ' if self.is_flat else 'i, '}{column}]"

    def value(self, depth):
        random = self.random
        if depth == 0:
            element = self.element(random.choice("ab"), random.choice([0, 0, 1, 2]))
            return random.choice([element, f"i32({element})", f"i32({element})", "n", "i32(j)"])
        a, b = self.value(depth - 1), self.value(random.randrange(depth))
        # CPython's `min` keeps the type of the operand that it picks, where a kernel promotes the two.
        kind = random.choice(["i32", "i32", *_NARROW])
        return random.choice(
            [
                f"({a} {random.choice('++--*&|^')} {b})",
                f"({a} {random.choice('+-*')} {b})",
                f"({a} {random.choice(['+', '-', '*', '//', '%', '&'])} {random.choice([1, 2, 3, 7, 16, 100, 127])})",
                f"({a} {random.choice(['>>', '>>', '<<'])} {random.choice([1, 2, 7, 8, 9, 15, 16, 17])})",
                f"{random.choice(['min', 'max'])}({kind}({a}), {kind}({random.choice([b, '0', '127'])}))",
                f"{random.choice(['abs', '-', '~', *_NARROW])}({a})",
                f"(i32({a} {random.choice(['<', '>=', '=='])} {b}) * 99)",
            ]
        )

    def real(self, depth):
        random = self.random
        if depth == 0:
            return self.element(random.choice("ab"), random.choice([0, 0, 1, 2]))
        a, b, kind = self.real(depth - 1), self.real(random.randrange(depth)), random.choice(_FLOATS)
        return random.choice(
            [
                f"({a} {random.choice('+-*/')} {b})",
                f"({a} {random.choice('+-*/')} {random.choice([b, '0.0', '-1.0', '2.0', '0.1', 'j'])})",
                f"{random.choice(['min', 'max'])}({kind}({a}), {kind}({random.choice([b, '0.0'])}))",
                f"{random.choice(['abs', '-', 'np.floor', 'np.rint', 'np.sqrt', *_FLOATS, *_FLOATS])}({a})",
                f"{kind}({random.choice(['i32', 'u8'])}({a}))",
                f"{kind}({a} {random.choice(['<', '>=', '!='])} {b})",
            ]
        )

    def source(self):
        random = self.random
        value = (self.real if self.has_floats else self.value)(random.choice([1, 2, 3]))
        lines = [f"{self.element('o')} = {value}"]
        if self.in_loop:
            update = random.choice(["total + {}", "total ^ {}", "max(total, {})", "min({}, total)", "total * 3 + {}"])
            lines = [*lines * (self.has_floats or random.random() < 0.5), f"total = {update.format(f'i32({value})')}"]
            lines = [
                f"start, total = i32(i) * {self.shape[1] + 2}, i32(1)",
                f"for j in range({self.shape[1]} - n % 3):",
                *(f"    {line}" for line in lines),
                "totals[i] = total",
            ]
        lines = ["i = global_id(0)", *["j = global_id(1)"] * (not self.in_loop), *lines]
        array = "Array" if self.is_flat else "Array2D"
        parameters = "".join(f"{name}: {array}[{kind}], " for name, kind in self.kinds.items())
        heading = "import numpy as np\nfrom pykern import i8, i16, u16\n"
        heading += f"@kernel\ndef sample({parameters}totals: Array[i32], n: i32):\n"
        return heading + "".join(f"    {line}\n" for line in lines)


def _elements(numbers, shape, dtype):
    if not np.issubdtype(dtype, np.floating):
        return numbers.integers(0, 1 << 32, shape).astype(dtype)
    special = numbers.choice([0.0, -0.0, 0.5, np.inf, -np.inf, np.nan, 3e9], shape)
    return np.where(numbers.random(shape) < 0.3, special, numbers.normal(0, 50, shape)).astype(dtype)


def case(seed, folder):
    stream, numbers = Stream(seed), np.random.default_rng(seed)
    rows, columns = stream.shape
    arrays = [_elements(numbers, (rows, columns + 2), oracle.TYPES[kind]) for kind in stream.kinds.values()]
    arrays = [array.ravel() if stream.is_flat else array for array in arrays]
    sample, n = oracle.load(write(folder, stream.source())).sample, np.int32(numbers.integers(-300, 300))
    return Case(sample, *arrays, np.zeros(rows, np.int32), n, size=rows if stream.in_loop else stream.shape)


if __name__ == "__main__":
    try_many(case)
