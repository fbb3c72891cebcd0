"""What the language does not have, or cannot give Python's meaning, is refused at its line."""

import textwrap

import pytest

from harness.snippets import IMPORTS, assert_refused

HEADER = """
@kernel
def sample(x: Array[f64], grid: Array2D[f32], k: Array[i32], small: Array[u8], tile: Local[f64], n: int, big: u64):
    i = global_id(0)
"""

# Bodies for the kernel above, with a blank line between one and the next. harness/messages.py explains the marks.
UNHANDLED_SYNTAX = """
seen = {1, 2}  # error: set

x[i] = len([v for v in x])  # error: length; constant

x[i] = len(tuple(v for v in (1, 2) if v > i))  # error: length; constant

total = (v for v in x)  # error: generator

x[i] = "text"  # error: string|str

x[i] = b"bytes"  # error: bytes

x[i] = None  # error: None

x[i] = ...  # error: ellipsis|...

x[i] = i in n  # error: `in`

x[i] = i is n  # error: `is`|'is'|identity

x[i] = grid @ grid  # error: expected a number

x[i] = max(*k)  # error: constant length

try:  # error: try
    x[i] = 1
except IndexError:
    pass

with x:  # error: with
    pass

raise  # error: raise

raise n  # error: class of an exception

del x[i]  # error: del

global counter  # error: global

yield i  # error: yield

class Point:  # error: class
    pass

x.flags = 1  # error: cannot assign

x[i] = input()  # error: input

pairs = zip(x, k)  # error: zip; looped over

for a in reversed(zip(x, k)):  # error: reversed
    pass

for a, b in zip(x, k, strict=i > 0):  # error: strict; constant
    pass

x[i] = np.random.rand()  # error: pk.Random

x[i] = sorted(x)[0]  # error: sorted; loop

1 = i  # error: assign

abs(i) += 1  # error: assign

break  # error: loop

continue  # error: loop

x[i] = = 1  # error: syntax|expected

if i > 0  # error: syntax|expected
    pass
"""

NAMES = """
offset = 1.0
x[i] = ofset  # error: offset

x[i] = globl_id(0)  # error: global_id

x[i] = math.sqr(2.0)  # error: sqrt

x[i] = x.shap[0]  # error: shape

x[i] = true  # error: True

x[i] = never_assigned  # error: never_assigned

x[i] = i(3)  # error: call

x[i] = global_id  # error: global_id
"""

TYPES = """
x[i / 2] = 1  # error: //

x[x[i]] = 1  # error: integer|int

grid[0, 0, i] = 1  # error: dimension

x[0, i] = 1  # error: dimension

x[i] = grid[i]  # error: array|row

x[i] = x + 1  # error: array

if x:  # error: array
    pass

x[i] = n[0]  # error: index|array

x[i] = len(i)  # error: array

x[i] = grid.shape[2]  # error: dimension|axis|axes

small[i] += 300  # error: 300; u8

small[i] = small[i] & -1  # error: u8

small[i] = 256  # error: 256; u8

k[i] = k[i] * 2**31  # error: i32

k[i] = i + 2**64  # error: fit|64

x[i] = big + k[i]  # error: u64; i32

x[i] = big if i else i - 1  # error: u64

x[i] = x[i] & 1  # error: &|bit|integer

x[i] = 1 << x[i]  # error: <<|shift|integer

x[i] = ~x[i]  # error: ~|bit|integer

x[i] = ~(i > 0)  # error: `not|'not

x[i] = c64(1) * x[i]  # error: complex|c128

x[i] = x[i] * 1j < 2  # error: complex|c128

x[i] = (x[i] * 1j // 2).real  # error: complex|c128

x[i] = math.sqrt(x[i] * 1j)  # error: complex|c128

for v in range(x[i]):  # error: integer|int
    pass

for v in 5:  # error: range
    pass

a, b = 1, 2, 3  # error: 2; 3

a, b = i  # error: tuple|unpack

x[i] = 1, 2  # error: tuple

x[i] = (1, (2, 3))[i]  # error: choose at run time; all be numbers

x[i] = ()[i]  # error: 1 to 32 items

x[i] = x[i].view(i32)  # error: f64; i32

x[i] = k[i].bit_length()  # error: int(x).bit_length()

x[i] = n.astype(f32)  # error: NumPy's numbers

x[i] = np.finfo(i32).max  # error: iinfo

x[i] = np.finfo(f32).epsilon  # error: `eps`

x[i] = math.gcd(x[i], 2)  # error: integer

x[i] = np.gcd(x[i], 2)  # error: cannot take

x[i] = math.isqrt(-1)  # error: negative

x[i] = math.factorial(10**6)  # error: limit

x[i] = isinstance(i, 3)  # error: class

x[i] = max(v for v in ())  # error: empty

x[i] = sum(len([0 for a in range(999) for b in range(999) if False]) for c in (1, 2))  # error: limit; 50000

x[i] = ord("a")  # error: not part of the kernel language

atomic_add(x[i], 1)  # error: apart

return 1  # error: return
"""

CALLS = """
x[i] = global_id(3)  # error: axis

x[i] = global_id()  # error: needs an axis; for the first axis

x[i] = np.ravel_multi_index((i, i), grid.shape)  # error: columns

x[i] = np.unravel_index(i, grid.shape)[0]  # error: divmod

x[i] = global_id(n)  # error: constant

x[i] = global_id()  # error: argument|axis

x[i] = math.sqrt(1, 2)  # error: argument

x[i] = min(i)  # error: cannot loop over

x[i] = round(x[i], 2)  # error: round

cells = private_array(n, f32)  # error: constant

cells = private_array(-1, f32)  # error: positive|negative|at least

cells = local_array(4, 7)  # error: type

atomic_add(small, 0, 1)  # error: u8

atomic_xor(x, 0, 1)  # error: take integers

atomic_add(n, 0, 1)  # error: array

x[i] = local_barrier()  # error: value|nothing|None

for v in range():  # error: argument
    pass
"""

BARRIERS = """
if x[i] > 0:  # note
    local_barrier()  # error: barrier

if local_id(0) == 0:  # note
    pass
else:
    local_barrier()  # error: barrier

if i >= len(x):
    return  # note
local_barrier()  # error: barrier; return

for turn in range(i):  # note
    local_barrier()  # error: barrier; loop

while x[i] > 0:  # note
    local_barrier()  # error: barrier; loop

for turn in range(4):
    local_barrier()  # error: barrier; break
    if turn == i:
        break  # note

for turn in range(4):
    if turn == i:
        continue  # note
    local_barrier()  # error: barrier; continue

for turn in range(4):
    if turn == i:
        break
else:
    local_barrier()  # error: barrier

count = 1
if i % 2:
    count = 2
for turn in range(count):  # note
    local_barrier()  # error: barrier

for last in range(9):
    if last == i:
        break
if last > 3:  # note
    local_barrier()  # error: barrier

limit = 3
turn = 0
while turn < limit:  # note
    local_barrier()  # error: barrier
    turn += 1
    limit = k[i]

cells = private_array(1, i32)
cells[0] = i
if cells[0]:  # note
    local_barrier()  # error: barrier

if atomic_add(k, 0, 1) > 0:  # note
    local_barrier()  # error: barrier

if tile[local_id(0)] > 0:  # note
    local_barrier()  # error: barrier
"""

FILES = {
    "recursion": """
        def countdown(n):
            return countdown(n - 1) if n else 0  # error: recurs

        @kernel
        def sample(x: Array[i32]):
            x[0] = countdown(3)
    """,
    "mutual_recursion": """
        def ping(n):
            return pong(n)

        def pong(n):
            return ping(n)  # error: recurs

        @kernel
        def sample(x: Array[i32]):
            x[0] = ping(3)
    """,
    "wrong_arguments": """
        def scaled(value, factor=2):
            return value * factor

        @kernel
        def sample(x: Array[i32]):
            x[0] = scaled()  # error: value
            x[1] = scaled(1, 2, 3)  # error: argument
            x[2] = scaled(1, facter=2)  # error: factor
    """,
    "wrong_array_type": """
        def first(cells: Array[f32]) -> f32:
            return cells[0]

        @kernel
        def sample(x: Array[f64]):
            x[0] = first(x)  # error: f32; f64
    """,
    "array_returned": """
        def made():
            return private_array(1000, f64)  # error: array

        @kernel
        def sample(x: Array[f64]):
            x[0] = made()[0]
    """,
    "no_value": """
        def nothing(cells):
            cells[0] = 1

        @kernel
        def sample(x: Array[f64]):
            x[1] = nothing(x)  # error: value|nothing|None
    """,
    "barrier_in_a_helper_on_one_path": """
        def wait():
            local_barrier()  # error: barrier
            return 1

        @kernel
        def sample(x: Array[f64]):
            x[global_id(0)] = global_id(0) > 3 and wait()  # note
    """,
    "unknown_annotation": """
        @kernel
        def sample(x: Array[f33]):  # error: f33; f32
            x[0] = 1
    """,
    "misspelt_annotations_beside_foreign_ones": """
        import torch
        from jax import Array as Tensor

        def first(a: torch.Tensor, b: Tensor, c: "torch.Tensor", d: np.ndarray | None, e: list[int]):
            return a[0]

        def second(a: np.flaot32):  # error: flaot32; float32
            return a

        def third(a: f33 | None):  # error: f33
            return a

        @kernel
        def sample(x: Array[f32]):
            x[0] = first(x, x, x, None, (1, 2))
            x[1] = second(1)
            x[2] = third(1)
    """,
    "random_numbers_of_the_host": """
        import random

        @kernel
        def sample(x: Array[f32]):
            x[0] = random.random()  # error: pk.Random
    """,
    "array_with_no_element_type": """
        @kernel
        def sample(x: Array):  # error: Array[
            x[0] = 1
    """,
    "variable_arguments": """
        @kernel
        def sample(x: Array[f32], *rest):  # error: *|variable|variadic
            x[0] = 1
    """,
    "module_value_that_is_not_constant": """
        import time
        START = time.time()

        @kernel
        def sample(x: Array[f64]):
            x[0] = START  # error: START; constant
    """,
    "integer_division_in_compyles_spelling": """
        @annotate(out="gdoublep", width="int")
        def sample(out, width):
            out[LID_0] = (LID_0 / width) * 0.5  # error: //
            out[0] = LID_0 / width  # error: //
    """,
    "unknown_c_type": """
        @annotate(out="gdoubelp")  # error: gdoubelp
        def sample(out):
            out[0] = 1
    """,
    "annotation_of_no_parameter": """
        @annotate(gdoublep="out, missing")  # error: missing
        def sample(out):
            out[0] = 1
    """,
    "array_made_on_one_path": """
        @kernel
        def sample(x: Array[f64]):
            for turn in range(3):
                if turn == 0:
                    cells = private_array(4, f64)
                x[turn] = cells[0]  # error: only one path
    """,
    "constant_that_a_function_assigns": """
        N = 3
        def set_up():
            global N
            N = 5
        @kernel
        def sample(x: Array[f64]):
            x[0] = N  # error: constant
    """,
    "parameters_equal_once_normalised": """
        @kernel
        def sample(fi: Array[f64], \ufb01: f64):  # error: two
            fi[0] = 1
    """,
    "dtype_against_its_name": """
        @kernel
        def sample(x: Array[f64]):
            x[0] = x.dtype == "float64"  # error: type
    """,
    "malformed_declare": """
        @annotate(out="gdoublep")
        def sample(out):
            cells = declare("matrix(2")  # error: matrix
            a, b = declare("int", 3)  # error: 2; 3
    """,
}


def bodies(*groups):
    for body in (body for group in groups for body in group.strip().split("\n\n")):
        marked = next(line for line in body.split("\n") if "# error" in line or "# note" in line)
        yield pytest.param(body, id=marked.partition("#")[0].strip())


@pytest.mark.cheap
@pytest.mark.parametrize("body", list(bodies(UNHANDLED_SYNTAX, NAMES, TYPES, CALLS, BARRIERS)))
def test_body_is_refused(body, tmp_path):
    assert_refused(tmp_path, IMPORTS + HEADER + textwrap.indent(body, "    ") + "\n")


@pytest.mark.cheap
@pytest.mark.parametrize("name", FILES)
def test_file_is_refused(name, tmp_path):
    assert_refused(tmp_path, IMPORTS + textwrap.dedent(FILES[name]))


@pytest.mark.parametrize("backend", ["c", "opencl", "cuda"])
def test_a_varying_barrier_is_refused_on_every_back_end(backend, tmp_path):
    body = textwrap.indent(BARRIERS.strip().split("\n\n")[0], "    ")
    assert_refused(tmp_path, IMPORTS + HEADER + body, "compile", "--backend", backend)
