"""What vectors, records, views and function values cannot do is refused at its line, and their limits are as stated."""

import textwrap

import pytest

from harness.command import output_of, pykern
from harness.snippets import IMPORTS, assert_refused, write
from test_refusals import bodies

HEADER = """
import pykern as pk
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple
from pykern import ivec3, mat3, vec2, vec3

class Particle(NamedTuple):
    position: vec3
    mass: f32

@dataclass(frozen=True)
class Frozen:
    mass: f32

@dataclass
class Loose:
    mass: f32

class Side(Enum):
    LOW = 0
    HIGH = 1

UP = vec3(0, 1, 0)
WEIGHTS = [1, 2, 3]
SETTINGS = {"gain": 2}

@kernel
def sample(x: Array[vec3], out: Array[f32], grid: Array2D[f32], k: Array[i32], ps: Array[Particle], given: vec3):
    i = global_id(0)
    v, m, p = x[i], mat3(i), ps[i]
"""

# Bodies for the kernel above, with a blank line between one and the next. harness/messages.py explains the marks.
VECTORS = """
x[i] = vec3(1, 2)  # error: 3; 2

m = np.diagonal(v)  # error: takes a matrix

x[i] = v + vec2(1)  # error: 3; 2

x[i] = v[:2]  # error: 3; 2

x[i] = m[:, :2] @ v  # error: 3; 2

out[i] = v  # error: vec3|vector

out[i] = v.w  # error: w

out[i] = v[3]  # error: 3

out[i] = v[0, 0]  # error: dimension|axis|axes

out[i] = v[0.5]  # error: integer|int

out[i] = m.x  # error: x

out[i] = v.length()  # error: length

a, b = v  # error: 3; 2

if v > 0:  # error: any; all
    pass

x[i] = v & 1  # error: &|bit|integer

x[i] = np.cross(m[0, :1], v)  # error: 3

out[i] = m.sum(axis=2)[0]  # error: axis

x[i] = m.sum(axis=i)  # error: constant

u = np.zeros(i)  # error: constant

u = np.array((v, 1))  # error: shape

u = v if i else vec2(1)  # error: vec3|3; vec2|2

u = np.linalg.inv(np.eye(5))  # error: 4

u = np.linalg.svd(np.eye(4))  # error: 3

u = np.linalg.det(m[1:])  # error: square

given.x = 1  # error: .copy()

UP[0] = 1  # error: .copy()

u = UP
u[i % 3] += 1  # error: .copy()
"""

RECORDS = """
out[i] = p.mas  # error: mass

ps[i].charge = 1  # error: charge

out[i] = ps["charge"][i]  # error: charge

p.mass = 1  # error: _replace

f = Frozen(1)
f.mass = 2  # error: frozen

f = Loose(1)
f.charge = 2  # error: charge

ps[i] = Particle(v)  # error: mass

ps[i] = Particle(v, 1, charge=2)  # error: charge

ps[i] = Particle(v[:2], 1)  # error: 3; 2

ps[i] = Frozen(1)  # error: Particle; Frozen

out[i] = p  # error: Particle

f = Frozen(1) + Frozen(2)  # error: Frozen

out[i] = ps.sum()  # error: Particle|record

out[i] = Side.MIDDLE.value  # error: MIDDLE

out[i] = Side.HIGH + 1  # error: Side

out[i] = Side.LOW < Side.HIGH  # error: Side

out[i] = Side(2).value  # error: Side
"""

VIEWS = """
out[0.5:] = 0  # error: integer|int

out[::0] = 0  # error: step

grid[..., 0, ...] = 0  # error: ...|ellipsis

grid[:, :, :] = 0  # error: dimension

out[i] = grid[i]  # error: array|row|view

out[k] = 0  # error: index

out[:] = out[out > 0]  # error: index|mask

if out > 0:  # error: any; all
    pass

u = out if i else k  # error: f32; i32

u = out if i else grid  # error: 1-D; 2-D
"""

FUNCTIONS = """
WEIGHTS[0] = 1  # error: list|constant

WEIGHTS.append(1)  # error: append

items = []
for e in out:
    items.append(e)  # error: list of 0; length

seen = {}  # error: dict; empty

items = [1, 2]
for e in items:  # error: grows
    items.append(e)

table = {"a": 1, "b": 2}
for e in table.values():  # error: copy
    table["b"] = e

x[i].fill(0)  # error: only a copy

x[i].reshape(1, 3)[0, 1] = 0  # error: only a copy

np.asarray(x[i])[1] += 1  # error: only a copy

x[i].real[0] = 0  # error: only a copy

(lambda w: w)(x[i]).y = 0  # error: only a copy

def clear(w: vec3):
    w[0] = 0
clear(grid[i])  # error: only a copy

total = v if i else 0
v[0] = 1
x[i] = total  # error: copy

def make():
    return lambda: v
read = make()  # error: may yet be assigned
v = v * 2

out[i] = Loose(1) < Loose(2)  # error: comparison

x[i] = max(v, 0)  # error: np.maximum

x[i] = v.normalized()  # error: pk.normalize

x[i] = np.sort(m)[0]  # error: one axis

out[i] = np.zeros(2, "int7")[0]  # error: int7

out[i] = (grid[:, :3] @ m @ m @ m @ m @ m @ m @ m @ m @ m @ m @ m @ m)[0, 0]  # error: limit

out[i] = SETTINGS["loss"]  # error: loss

SETTINGS["gain"] = 1  # error: dict|constant

out[i] = (lambda a, b: a)(*v)  # error: argument

out[i] = max(*k)  # error: length|unpack|*

def again(n):
    return again(n - 1) if n else 0
out[i] = again(i)  # error: calls itself
"""


@pytest.mark.cheap
@pytest.mark.parametrize("body", list(bodies(VECTORS, RECORDS, VIEWS, FUNCTIONS)))
def test_body_is_refused(body, tmp_path):
    assert_refused(tmp_path, IMPORTS + HEADER + textwrap.indent(body, "    ") + "\n")


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (lambda n: f"out[i] = (pk.vector({n}, f32)(i) * 2)[i]", 256),
        (lambda n: f"out[i] = (pk.matrix({n // 16}, 16, f32)(i) + pk.matrix(1, 16, f32)(2)).sum()", 256),
        (lambda n: f"out[i] = private_array({(2,) * n}, f32)[{'i, ' * n}]", 8),
    ],
    ids=["vector", "matrix", "dimensions"],
)
def test_a_limit_is_reached_and_named(body, limit, tmp_path):
    output_of("compile", write(tmp_path, f"{HEADER}    {body(limit)}\n"), "--as-launched")
    outcome = pykern("check", write(tmp_path, f"{HEADER}    {body(limit + max(limit // 16, 1))}\n"))
    assert outcome.refused and str(limit) in outcome.stderr.split("\n")[0], str(outcome)


def test_an_update_that_only_numpy_would_show_to_the_caller_is_warned_of(tmp_path):
    body = "    def add(total, w):\n        total += w\n    add(v, given)\n    x[i] = v\n"
    outcome = pykern("check", write(tmp_path, HEADER + body))
    assert outcome.succeeded and "`total[...]`" in outcome.stderr, str(outcome)


@pytest.mark.parametrize(
    ("body", "is_warned"),
    [
        ("for w in x:\n        w[0] = 0\n        w.y += 1", True),
        ("v.x += 1", True),
        ("v.x += 1\n    x[i] = v", False),
        ("w = v\n    v.x += 1\n    x[i] = w", False),
        ("for _ in range(2):\n        out[i] += v.x\n        v.x += 1", False),
    ],
)
def test_a_write_to_a_copy_that_is_never_read_is_warned_of(body, is_warned, tmp_path):
    outcome = pykern("check", write(tmp_path, f"{HEADER}    {body}\n"))
    assert outcome.succeeded and ("never read again" in outcome.stderr) == is_warned, str(outcome)
