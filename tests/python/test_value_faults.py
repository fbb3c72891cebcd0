"""Faults of vectors, records and views. One kernel holds them all, and an argument picks one."""

import re
import textwrap
import traceback

import numpy as np
import pykern as pk
import pytest

import oracle
from harness.messages import marks, without_marks

HEADER = """
from enum import Enum
from typing import NamedTuple
import numpy as np
from pykern import Array, Array2D, atomic_add, f32, global_id, i32, ivec3, kernel, mat3, u8, vec3

class Cell(NamedTuple):
    level: u8
    flow: vec3

class Side(Enum):
    LOW = 0
    HIGH = 1

WEIGHTS = [1, 2, 3]
PRICES = {0: 5, 1: 6}

@kernel
def sample(x: Array[vec3], grid: Array2D[f32], short: Array[i32], cells: Array[Cell], which: int, three: int):
    i = global_id(0)
    k = three if i == 5 else 0
    v, m, row = x[i], mat3(i), grid[i]
"""
# Only work-item 5 has a `k` that is not zero. harness/messages.py explains the marks.
STATEMENTS = """
row[0] = v[k]  # error: bounds; 3
row[0] = v[-1 - k]  # error: bounds; -4
unused = v[k]  # error: bounds
v[k] = 1  # error: bounds
row[0] = v[1:][k - 1]  # error: bounds; 2
row[0] = m[0, k]  # error: bounds
x[i] = m[k]  # error: bounds
m[:, k] += v  # error: bounds
x[i][k] = 1  # error: bounds
x[i] = x[i + k]  # error: bounds; 8
x[i + k].y += 1  # error: bounds; 8
atomic_add(x, i + k, v)  # error: bounds; 8
row[0] = cells[i + k].level  # error: bounds; cells
unused = cells[i + k]  # error: bounds; cells
cells[i].flow[k] = 1  # error: bounds
cells[i] = Cell(k * 100, v)  # error: 300; u8
x[i] = ivec3(7) // ivec3(1, 3 - k, 1)  # error: zero
x[i] = ivec3(7) ** ivec3(1, -k, 1)  # error: negative
x[i] = ivec3(1, k << 31, 1)  # error: i32
row[0] = Side(k).value  # error: Side
row[0] = WEIGHTS[k]  # error: bounds
row[0] = PRICES[k]  # error: key
row[0] = row[1:4][k]  # error: bounds; 3
row[0] = row[::-2][-1 - k]  # error: bounds; -4
row[k + 1 :].z = 1  # error: bounds
row[0] = grid[:, 2 * k].size  # error: bounds; 6
row[0] = row[:: 3 - k].size  # error: step
row[:: 3 - k] = 0  # error: step
row[k:] = row[::-1]  # error: broadcast|shape; 3; 6
row[:1] += row[: k + 1]  # error: broadcast|shape
row[0] = (row[k:] * row).sum()  # error: broadcast|shape
row[0] = np.dot(row[: 6 - k // 3 * 5], row)  # error: shape|length
x[i] = row[: 3 + k]  # error: broadcast|shape
x[i] = v + row[k // 3 : 3]  # error: broadcast|shape
row[: 3 + k] = v  # error: broadcast|shape
grid[i : i + 1, k:] = grid[i : i + 1]  # error: broadcast|shape
a, b, c = row[: 3 + k]  # error: unpack|shape
row[0] = row[2 * k :].max()  # error: empty|zero-size
row[:3] = short // (short - k)  # error: zero
""".strip().split("\n")
SOURCE = HEADER + "".join(f"    if which == {k}:\n        {line}\n" for k, line in enumerate(STATEMENTS))
MARKS = marks(SOURCE.split("\n"))


def arguments(which, three):
    arrays = np.ones((8, 3), "f4"), np.ones((8, 6), "f4"), np.int32([1, 2, 3])
    cells = np.zeros(8, [("level", "u1"), ("flow", "f4", 3)])
    return dict(zip(["x", "grid", "short", "cells", "which", "three"], [*arrays, cells, which, three], strict=True))


def problems_with(launch):
    for which, (line, words) in enumerate(MARKS.items()):
        try:
            launch(**arguments(which, 3))
        except pk.KernelFault as fault:
            prose = re.sub(r"^ *(\d+ *\||-->).*", "", str(fault), flags=re.MULTILINE).lower()
            is_said = all(any(each in prose for each in word.lower().split("|")) for word in words)
            if not (is_said and f":{line}:" in str(fault) and "work-item 5" in prose):
                yield f"{STATEMENTS[which]}\n{fault}"
        else:
            yield f"{STATEMENTS[which]}\ndoes not fault"


def test_each_is_reported_at_its_line(backend):
    problems = list(problems_with(pk.Kernel(without_marks(SOURCE))))
    assert not problems, "\n\n".join(problems)


@pytest.mark.parametrize(("device", "checks"), [("c", "full"), ("python", "bounds")])
def test_the_debugging_tools_report_each(device, checks):
    with pk.use_backend(device):
        problems = list(problems_with(pk.Kernel(without_marks(SOURCE), checks=checks)))
    assert not problems, "\n\n".join(problems)


def test_cpython_faults_at_the_same_lines():
    sample = oracle.load_source(SOURCE).sample
    for which, line in enumerate(MARKS):
        with pytest.raises((*oracle.FAULTS, KeyError)) as raised:
            oracle.launch(sample, arguments(which, 3))
        assert [frame.lineno for frame in traceback.extract_tb(raised.tb) if frame.filename == "kernel.py"] == [line]


@pytest.mark.parametrize(
    ("body", "finding"),
    [
        ("x[i] = x[i - 1]", "data race"),
        ("x[0].y = i", "data race"),
        ("cells[i].flow.z = cells[i - 1].flow[2]", "data race"),
        ("grid[i // 2, i % 2 :] = 1", "data race"),
        ("row[0] = grid[:, 0].sum()", "data race"),
        ("other = grid[i] if i else grid[1]; other[:2] = i", "data race"),
        ("x[i] = ivec3(2**30) * ivec3(1, i, 1)", "signed overflow"),
        ("cells.level[i : i + 1] = short[2:] * 100", "conversion overflow"),
        ("x[i // 2][i % 2] = 1; cells[i // 2].flow[i % 2] = 1; grid[i // 2, i % 2 :: 2] = 1", None),
    ],
)
def test_full_checks_follow_each_element(body, finding):
    text = HEADER.replace("x[i], mat3", "vec3(0), mat3") + textwrap.indent(body, "    ")
    launch = pk.Kernel(text, checks="full")
    if finding:
        with pytest.raises(pk.KernelFault, match=finding):
            launch(**arguments(0, 0), global_size=8, backend="c")
    else:
        launch(**arguments(0, 0), global_size=8, backend="c")
