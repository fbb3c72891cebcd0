"""Programs with wild indices, divisors and races. Each must end in a result or a fault, and never in a signal."""

import re
import shutil
from dataclasses import replace

import numpy as np

from harness.convention import NotAllowed
from harness.values import INTEGERS

from .expressions import REAL, WHOLE
from .programs import Writer
from .scope import Cell, Table
from .statements import Statements
from .tree import Block, Statement

TIMEOUT_SECONDS = 120
# `{}` is any integer, and LENGTH is the array's. Some are safe only by a guard, and some miss by one.
INDICES = [
    "{}",
    "{}",
    "int({}) * 1000003",
    "int({}) << 33",
    "int({}) + 0x100000000",
    "-int({})",
    "abs(int({}))",
    "i32({}) * i32(65537)",
    "int({}) % (LENGTH + 1)",
    "int({}) % LENGTH - LENGTH - 1",
    "min(int({}), LENGTH - 1)",
    "max(int({}), 0)",
    "max(min(int({}), LENGTH - 1), -LENGTH)",
    "max(min(int({}), LENGTH), 0)",
    "(int({}) * 0x4000000000000001) // 2 % LENGTH",
    "u8({})",
]


class WildStatements(Statements):
    def __init__(self, random, palette, daring):
        super().__init__(random, palette, daring)
        # The first fault ends a launch, so most programs take few risks, and get far.
        self.risk = random.choice([0.03, 0.1, 0.3])

    def element(self, scope, table, depth):
        if not self.chance(self.risk):
            return super().element(scope, replace(table, indices=()), depth)
        index = self.random.choice(INDICES).replace("LENGTH", f"len({table.text})")
        return f"{table.text}[{index}]", (self.of(scope, REAL if "int(" in index else INTEGERS, depth),)

    def division(self, scope, depth):
        if not self.chance(2 * self.risk):
            return super().division(scope, depth)
        left, right = self.of(scope, WHOLE, depth), self.of(scope, INTEGERS, depth)
        return self.binary(self.random.choice(["//", "%", "//", "**"]), left, right)

    def store(self, scope):
        """Any work-item may write any element, even one that steers a barrier."""
        if not scope.tables or self.chance(0.25):
            return super().store(scope)
        table = self.random.choice(scope.tables)
        return self.update(scope, *self.element(scope, table, 1), table.type, converts=True)

    def atomic(self, scope):
        if scope.in_helper:
            return super().atomic(scope)
        element, parts = self.element(scope, Table("bins", self.bins_type), 1)
        call = f"atomic_{self.bins_atomic}(bins, {element.removeprefix('bins[')[:-1]}, {{}})"
        return Statement(call, (*parts, self.typed(scope, self.bins_type, 1)))

    def loop_header(self, scope):
        header, parts, counter = super().loop_header(scope)
        if header.startswith("for") and counter.type == "int" and self.chance(self.risk):
            header = f"for {counter.name} in range(int({{}}) % 4, 6, int({{}}) % 3):"
            parts = tuple(self.of(scope, INTEGERS, 1) for _ in range(2))
        return header, parts, counter

    def exchange(self, scope):
        """An exchange through local memory that may lack a barrier, or miss the tile."""
        tile = Table("tile", self.tile_type)
        (written, to), (read, source) = (self.element(scope, tile, 1) for _ in range(2))
        target = self.random.choice(self.targets(scope))
        lines = [f"{written} = {{}}", "local_barrier()", f"{target.name} = {target.type}({read})", "local_barrier()"]
        if self.chance(0.5):
            del lines[self.random.choice([1, 3])]
        return Statement("\n".join(lines), (*to, self.stored(scope, self.tile_type, 1), *source))


class WildWriter(Writer):
    statements = WildStatements

    def array(self, name, kind, values):
        if name[0] in "xy" and self.code.chance(self.code.risk / 2):
            values = values[..., : self.random.choice([0, 1, values.shape[-1] - 1])]
        super().array(name, kind, np.ascontiguousarray(values))

    def cells(self, scope):
        super().cells(scope)
        scope.tables += [Table(cell.row, cell.type) for cell in scope.cells]
        scope.cells += [Cell(f"{cell.row}[0]", cell.row, "0", cell.type) for cell in scope.cells]

    def program(self):
        """The last statement races, whatever the others do."""
        program = super().program()
        helpers, body = program.parts
        index = self.random.choice(INDICES) if self.code.chance(2 * self.code.risk) else "{} % LENGTH"
        last = Statement(f"bins[{index.format(f'({self.ids[-1]} + n)').replace('LENGTH', 'len(bins)')}] = bins[0] + 1")
        return replace(program, parts=(helpers, Block((*body.parts, last))))


def generate(seed):
    return WildWriter(seed, daring=0.05).program()


def ending(seed, configuration, folder, flags=(), write=generate):
    """Gives "result" or "fault". Any other ending is an `AssertionError`, and its files stay in `folder`."""
    scratch = folder / f"{seed}-{configuration}"
    scratch.mkdir(parents=True, exist_ok=True)
    program = write(seed)
    case = program.case(scratch / "random_kernel.py").with_flags(*flags)
    outcome, _ = case.run(configuration, scratch, timeout=TIMEOUT_SECONDS)
    is_fault = outcome.refused and "work-item" in outcome.stderr and "of kernel `random_kernel`" in outcome.stderr
    is_constant = outcome.refused and not is_fault and re.match(r"error: -?\d+ does not fit", outcome.stderr)
    asks_for_a_copy = outcome.refused and not is_fault and ".copy()" in outcome.stderr.rpartition("^")[2]
    is_shared = asks_for_a_copy and getattr(program, "shares", False)
    is_too_large = outcome.refused and "the private arrays of kernel" in outcome.stderr
    is_ruled_out = is_constant or is_shared or is_too_large
    assert outcome.succeeded or is_fault or is_ruled_out, f"seed {seed} on {configuration}\n{outcome}"
    shutil.rmtree(scratch)
    if is_ruled_out:
        raise NotAllowed("a constant does not fit its type, a written object has two names, or a group is too large")
    return "fault" if is_fault else "result"
