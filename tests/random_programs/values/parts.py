"""The text of indices, of parts of values, and of views."""

import itertools

from .scope import ARRAY, Extent, Kind, Record, Source


class Parts:
    def __init__(self, random, length, daring):
        """`length` is that of every row. `daring` is the chance that an index or a step is left to fault."""
        self.random, self.length, self.daring = random, length, daring

    def chance(self, odds):
        return self.random.random() < odds

    def integer(self, scope):
        a, b = self.random.choices(scope.integers, k=2)
        return self.random.choice([a, a, f"({a} + {b})", f"({a} * 3 + 1)", f"({a} // 2)"])

    def index(self, scope, length):
        value = self.integer(scope)
        if self.chance(self.daring):
            return f"{value} % {length + 2}"
        constant = str(self.random.randrange(-length, length))
        return self.random.choice([constant, constant, f"{value} % {length}", f"{value} % {2 * length} - {length}"])

    def constant_slice(self, length, wanted):
        ends = [None, *range(-length - 1, length + 2)]
        while True:
            bounds = (*self.random.choices(ends, k=2), self.random.choice([None, None, None, -1, 2, -2]))
            if len(range(length)[slice(*bounds)]) == wanted:
                return ":".join("" if each is None else str(each) for each in bounds)

    def with_fields(self, sources):
        for source in sources:
            yield source
            if isinstance(source.kind, Record):
                assignable = source.kind.is_dataclass or source.owner == ARRAY
                inside = [(f"{source.text}.{name}", kind) for name, kind in source.kind.fields]
                yield from self.with_fields(Source(*each, source.owner, assignable) for each in inside)

    def filled_in(self, scope, text):
        while "?" in text:
            text = text.replace("?", self.index(scope, self.length), 1)
        return text

    def suffix(self, scope, shape, wanted):
        """What picks a part of the wanted shape from a vector or a matrix, or None if nothing does."""
        options = [""] * 3 * (shape == wanted)
        if len(shape) == 1 and not wanted:
            options += [f"[{self.index(scope, shape[0])}]", "." + self.random.choice("xyzw"[: shape[0]])]
        if len(shape) == len(wanted) > 0 and all(map(int.__le__, wanted, shape)):
            options.append(f"[{', '.join(map(self.constant_slice, shape, wanted))}]")
        if len(shape) == 2:
            row, column = (self.index(scope, each) for each in shape)
            options += [f"[{row}, {column}]"] * (not wanted) + [".T"] * (shape[::-1] == wanted)
            for first, rest in ((f"[{row}]", shape[1:]), (f"[:, {column}]", shape[:1])):
                if (inner := self.suffix(scope, rest, wanted)) is not None:
                    options.append(first + inner)
        return self.random.choice(options) if options else None

    def part(self, scope, sources, shape):
        """A part of one of the sources that has this shape, or None."""
        tensors = [each for each in self.with_fields(sources) if isinstance(each.kind, Kind)]
        for source in self.random.sample(tensors, len(tensors)):
            if (suffix := self.suffix(scope, source.kind.shape, shape)) is not None:
                text = self.filled_in(scope, source.text) + suffix
                assignable = suffix.removesuffix(".T") == suffix and (source.assignable or bool(suffix))
                return Source(text, Kind(source.kind.dtype, shape), source.owner, assignable)
        return None

    def extent(self, scope):
        random, n = self.random, self.length
        if self.chance(0.4):
            return Extent(f"{self.integer(scope)} % {n // 2 + 1}", is_count=True)
        start, stop = (
            random.choice(["", "", str(random.randint(-n - 2, n + 2)), f"{self.integer(scope)} % {3 * n} - {n + 2}"])
            for _ in range(2)
        )
        varying = f"{self.integer(scope)} % 6 - 3" + " | 1" * (not self.chance(self.daring * 5))
        return Extent(f"{start}:{stop}:{random.choice(['', '', '', '-1', '2', '-2', '3', varying])}")

    def cuts(self, scope, extent):
        """Slices that leave `extent` of a whole row, when they are taken one after another."""
        if not extent.is_count:
            return self.random.choice([[extent.text]] * 3 + [["::-1", extent.text], [extent.text, "::-1"]])
        count, start = extent.text, f"{self.integer(scope)} % {self.length // 2 + 1}"
        return self.random.choice(
            [
                [f"{start}:{start} + {count}"],
                [f"{start}:{start} + {count}"],
                [f":{count}"],
                [f"{self.length} - {count}:"],
                [f"{self.integer(scope)} % 2::2", f":{count}"],
                [f"-1 - {start}::-1", f":{count}"],
                ["1:", f":{count}"],
            ]
        )

    def row(self, scope, view):
        """A whole row, column or reversal of a view."""
        if view.rank == 1:
            return view.text
        at = self.index(scope, self.length)
        return view.text + self.random.choice([f"[{at}]", f"[{at}, :]", f"[:, {at}]", f".T[{at}]", f"[..., {at}]"])

    def view(self, scope, view, extents):
        cuts = [self.cuts(scope, each) for each in extents]
        is_transposed = len(extents) == 2 and self.chance(0.25)
        steps = itertools.zip_longest(*cuts[:: -1 if is_transposed else 1], fillvalue=":")
        base = self.row(scope, view) if len(extents) == 1 else view.text
        return base + "".join(f"[{', '.join(step)}]" for step in steps) + ".T" * is_transposed
