"""Random programs give the same bits recorded as they do launched one by one.

`PYKERN_TEST_GRAPH_SEEDS=100:200` runs other seeds.
"""

import contextlib
import os
import random

import numpy as np
import pykern as pk
import pytest

LENGTH = 96
SEEDS = range(*map(int, os.environ.get("PYKERN_TEST_GRAPH_SEEDS", "0:12").split(":")))
OTHER_DEVICE = {"c": "opencl", "opencl": "c", "cuda": "cuda:1"}
Floats = pk.Array[pk.f32]


# Each kernel stretches and folds its input, so that any slip in order or rounding grows and stays.
@pk.kernel
def fold(y: Floats, x: Floats, a: pk.f32):
    i = pk.global_id(0)
    value = a * y[i] + x[i]
    y[i] = value - np.floor(value)


@pk.kernel
def restart(y: Floats, x: Floats, a: pk.f32):
    i = pk.global_id(0)
    y[i] = a * x[i] % 1


@pk.kernel
def exchange(y: Floats, x: Floats, a: pk.f32):
    i = pk.global_id(0)
    if y[i] < 0.1 * a:
        return
    y[i], x[i] = x[i], 1 - y[i]


@pk.kernel
def smear(y: Floats, x: Floats, a: pk.f32):
    i = pk.global_id(0)
    y[i] = (y[i] + x[i - 1] * a) % 1


@pk.kernel
def gather(y: Floats, x: Floats, a: pk.f32):
    i = pk.global_id(0)
    y[i] = (a * y[i] + x[int(y[i] * (len(x) - 1))]) % 1


@pk.kernel
def mirror(y: Floats, x: Floats, a: pk.f32):
    tile = pk.local_array(8, pk.f32)
    tile[pk.local_id(0)] = x[pk.global_id(0)]
    pk.local_barrier()
    y[pk.global_id(0)] = (a * y[pk.global_id(0)] + tile[7 - pk.local_id(0)]) % 1


class Program:
    """Statements as data, so that they can be played on any arrays, recorded or not."""

    def __init__(self, seed, places):
        self.random = random.Random(seed)
        # A place of None is the host.
        self.places = [places[0]] * 3 + [places[1]] * 2 + [None] * 2
        self.devices = places
        self.statements = self.block(depth=0)

    def view(self, length, among):
        step = self.random.choice([1, 1, 1, 1, 1, -2])
        start = self.random.choice([0, 0, 0, 4, LENGTH - length * abs(step)])
        return self.random.choice(among), start, length, step

    def block(self, depth):
        return [self.statement(depth) for _ in range(self.random.randint(2, 4) if depth else 10)]

    def statement(self, depth):
        choose, anywhere = self.random.choice, range(len(self.places))
        kind = choose(["launches"] * 3 + ["copy"] * 2 + ["fill"] + ["scope", "scope", "scope", "graph"] * (depth < 2))
        if kind == "scope":
            return kind, choose([True, False, "pass", "name", "io", "io"]), self.block(depth + 1)
        if kind == "graph":
            return kind, choose([0, 1, 2, 33]), self.block(2)
        if kind == "fill":
            return kind, self.view(8, anywhere[:5]), self.random.random()
        if kind == "copy":
            target = self.view(32, anywhere)
            return kind, target, self.view(32, anywhere[:5] if self.places[target[0]] is None else anywhere)
        device = choose([*self.devices, self.devices[0]])
        among = [at for at in anywhere if self.places[at] in (device, device, choose([device, device, None]))]
        return kind, device, [self.launch(among) for _ in range(self.random.randint(1, 3))]

    def launch(self, among):
        kernel = self.random.choice([fold, fold, fold, restart, exchange, smear, gather, mirror])
        while True:
            y, x = self.view(32, among), self.view(32, among)
            # A launch that races with itself has no one right answer.
            if y[0] != x[0] or (y == x and kernel is fold):
                return kernel, y, x

    def arrays(self):
        values = np.random.default_rng(0).random((len(self.places), LENGTH), np.float32)
        return [
            pk.asarray(row, backend=place) if place else row for row, place in zip(values, self.places, strict=True)
        ]


def part(arrays, view):
    at, start, length, step = view
    return arrays[at][start : start + length * abs(step)][::step]


def play(statements, arrays, a, fuse=None):
    """With `fuse` of None, nothing is recorded."""
    for kind, first, second in statements:
        if kind == "launches":
            with pk.use_backend(first):
                for kernel, y, x in second:
                    kernel(part(arrays, y), part(arrays, x), a, local_size=8 if kernel is mirror else None)
        elif kind == "fill":
            part(arrays, first).fill(second)
        elif kind == "copy" and isinstance(target := part(arrays, first), np.ndarray):
            part(arrays, second).numpy(out=target)
        elif kind == "copy":
            target[...] = part(arrays, second)
        elif kind == "scope":
            scope = {"name": pk.name_scope("part"), "io": pk.io_queue()}.get(first) or pk.in_sequence(first)
            with scope if fuse is not None else contextlib.nullcontext():
                play(second, arrays, a, fuse)
        elif fuse is None:
            for _ in range(first):
                play(second, arrays, a)
        else:
            with pk.graph(fuse=fuse) as inner:
                play(second, arrays, a, fuse)
            inner.run(first)


def bits(arrays):
    return np.array([np.asarray(array) for array in arrays]).view(np.uint32)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_gives_the_bits_of_plain_launches(backend, seed):
    other = OTHER_DEVICE[backend]
    program = Program(seed, [backend, other if other in pk.devices() else "c"])
    plain, recorded = program.arrays(), program.arrays()
    # Each fused launch is a kernel to compile.
    fuse = seed % 6 == 0 or len(SEEDS) != 12
    with pk.graph(fuse=fuse) as graph:
        fold(recorded[0], recorded[1], 2.5)
        play(program.statements, recorded, 2.5, fuse)
    np.testing.assert_array_equal(bits(recorded), bits(plain))

    for a, times in [(2.5, 2), (3.25, 1)]:
        for _ in range(times):
            fold(plain[0], plain[1], a)
            play(program.statements, plain, a)
        with pk.profile() if seed % 5 == 4 else contextlib.nullcontext():
            graph.run(times, a=a)
        np.testing.assert_array_equal(bits(recorded), bits(plain), graph.to_dot())
