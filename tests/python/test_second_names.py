"""A write to an object with two names shows through both, as in CPython, or else the kernel is refused."""

import functools
import re
import textwrap

import numpy as np
import pykern as pk

import oracle
from harness.compare import differences

DEFINITIONS = """
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
import numpy as np
from pykern import Array, Array2D, dmat3, dvec3, f64, global_id, kernel

class Pair(NamedTuple):
    a: dvec3
    b: dvec3

@dataclass
class Box:
    v: dvec3
    count: f64 = 0

    def bump(self):
        self.count += 1
        return self.count

@dataclass
class Crate:
    box: Box

def clear(v):
    v[0] = 0

def clear_and_read(v, w):
    v[0] = 0
    return w * 1

def cleared(v):
    v[0] = 0
    return v

def clear_unless(v, test):
    if test:
        return
    clear(v)

def rebind_and_clear(v, test):
    if test:
        v = v * 2
    v[0] = 0

def same(v):
    return v

def either(test, v, w):
    if test:
        return v
    return w
"""
OPENING = """
def case_{}(i, row):
    p, m = dvec3(1, 2, i), dmat3(1, 2, 3, 4, 5, 6, 7, 8, i)
"""
# Bodies for that function, with a blank line between one and the next.
BODIES = """
q = p; p[0] = 9; return q

q = p; q.y += 9; return p

q = r = p * 2; q[i % 3] = 0; return r + p

q = p; p = p + 1; p[0] = 9; return q + p

q = p; p += 1; p[0] = 9; return q + p

q = p[1:]; q[0] = 9; return p

q = p[::-1]; p[0] = 9; return q

q = +p; r = p.astype(f64); s = np.array(p); q[0] = r[1] = s[2] = 9; return p

q = np.asarray(p); q[0] = 9; return p

q = p.T; q[0] = 9; return p

q = m[1]; q[0] = 9; return m[1]

q = m[i % 3]; m[1, 1] = 0; return q

q = m[i % 3]; q[i % 2] = 0; return m[0] + m[1]

t = m.T; t[0, 1] = 9; return m[1]

a, b, c = m; b.x = 9; return m[1]

m[0], m[1] = m[1], m[0]; return m[0] * 10 + m[1]

for r in m:
    r[0] = 0
return m[2]

for k in (1, p):
    q, p = p, dvec3(4, 5, 6)
q[0] = 9
return p

q = p * 2
for k in range(i):
    r, p = p, dvec3(4, 5, 6)
    r[0] = 9
    row[0] += q[0]
    q = p
return q

for r in m:
    m[2] += r
return m[2]

for k, e in enumerate(p):
    p[2] = e + k * 10
return p

q = p if i % 2 else p * 2; q[0] = 9; return p

q = p * 2
if i % 2:
    q = p
p[0] = 9
return q

q = p
if i % 2:
    p[0] = 9
return q

q = p
if i % 2:
    p = p * 2
p[0] = 9
return q + p

q = p * 2
for k in range(i):
    q[k % 3] += 1
    p, q = q, p
return p * 10 + q

q = p * 2
for k in range(i):
    p[0] += 1
    q = p
return q

q = p
for k in range(i):
    p[0] += 1
    p = p * 2
return q + p

q, r = p * 2, p * 3
for k in range(i):
    r[1] += 1
    r = q
    q = p
return p

q = p
while p[0] < i:
    p[0] += q[0]
return q

t = (p, p); t[0][0] = 9; return t[1] + p

t = (p, p * 2); t[i % 2][0] = 9; return p

for q in (p, m[0]):
    q[0] = 9
return p + m[0]

t = Pair(p, p); p[0] = 9; return t.a + t.b

t = Pair(p, p * 2); u = t._replace(b=p * 3); u.a.x = 9; return t.a

a = Box(p); b = a; b.count = 5; return p + a.count

a = Box(p); b = a; b.v = p * 2; return a.v + p

a = Box(p); old = a.v; a.v = p * 2; a.v[0] = 9; return old + a.v

a = Box(p); c = Crate(a); c.box.bump(); a.v.y = 9; return c.box.v + a.count + p

a, b = Box(p), Box(p * 2); (a if i % 2 else b).bump(); return p * a.count + b.count

a = Box(p); return dvec3(a.count, a.bump(), a.count + a.bump())

a = Box(p); bump = a.bump; bump(); bump(); return p * a.count

a = Box(p); a.count += a.bump(); return p * a.count

a = Box(p); i % 2 and a.bump(); b = a.bump() if i % 3 else 0; return p * a.count + b

a = Box(p)
while a.bump() < i:
    pass
return p * a.count

clear(p); return p

clear(m[i % 3]); clear(m.T[2]); return m[0] + m[1] * 10

clear(p[1:]); return p

q = p; clear(q); return p

return clear_and_read(p, p)

return clear_and_read(m[1], m[:, 0])

return p + cleared(p)

return p * 1 + cleared(p)

q = cleared(p); q[1] = 9; return p

clear_unless(p, i % 2); return p

rebind_and_clear(p, i % 2); return p

q = same(p); p[0] = 9; return q

q = either(i % 2, p, m[0]); q[0] = 9; return p + m[0]

f = partial(same, p); p[0] = 9; return f()

f = lambda: p; p[0] = 9; return f()

def poke():
    p[1] += 1
poke(); poke(); return p

def keep(v=p):
    return v
p[0] = 9; return keep()

p[0] = (q := p)[1]; return q

twice = row * 2; row[0] = 9; return p + twice[0]

twice = row * 2; row[1:] = twice[:-1]; return p + twice[1] + row[2]

twice = row * 2; clear(row); return p + twice.sum()

twice = row * 2; twice[0] = 9; return p + twice.sum() + row[0]

twice = row * 2; twice += 1; return p + twice.sum() + row[0]

twice = row * p[0]; p[0] = 9; return p + twice.sum()

twice = row * 2
for k in range(3):
    p[k] = twice[0]
    row[0] += 1
return p

for e in row * 2:
    row[-1] += e
return p

return p + (row * 2 + cleared(row)).sum()

head = row[:3]; row[0] = 9; return p + head

head = row[:3] + p; row[0] = 9; return head

head = row[:3].copy(); row[0] = 9; head[1] = 0; return head + row[1]

row[:3] = p; p[0] = 9; return p + row[0]
""".strip().split("\n\n")


def source(bodies):
    cases = "".join(OPENING.format(k) + textwrap.indent(body, "    ") + "\n" for k, body in enumerate(bodies))
    calls = "".join(f"    out[{k}, i] = case_{k}(i, rows[{k}, i])\n" for k in range(len(bodies)))
    opening = "@kernel\ndef sample(out: Array2D[dvec3], rows: Array3D[f64]):\n    i = global_id(0)\n"
    return f"{DEFINITIONS}from pykern import Array3D\n{cases}{opening}{calls}"


@functools.cache
def refusal(body):
    try:
        pk.Kernel(source([body])).source("c")
    except pk.CompileError as error:
        return str(error)
    return None


def test_a_refusal_says_to_copy():
    assert [each for each in map(refusal, BODIES) if each and not re.search(r"help: .*(\.copy\(\)|vec3\()", each)] == []


def test_the_rest_agree_with_cpython(backend):
    bodies = [body for body in BODIES if not refusal(body)]
    text, shape = source(bodies), (len(bodies), 7)
    got = {"out": np.zeros((*shape, 3)), "rows": np.ones((*shape, 1)) * np.arange(1, 6)}
    want = {name: array.copy() for name, array in got.items()}
    pk.Kernel(text)(**got, global_size=7)
    oracle.launch(oracle.load_source(text).sample, want, (7,))
    wrong = {
        body: lines
        for k, body in enumerate(bodies)
        if (lines := [line for name in got for line in differences(name, got[name][k], want[name][k])][:1])
    }
    assert not wrong
