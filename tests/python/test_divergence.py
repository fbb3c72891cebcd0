"""Random kernels whose threads part and meet around lenient barriers, against a model that runs them under masks."""

import os
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pykern.numba import cuda

THREADS = 40
#: Each takes a name and a constant. Only the first three differ between threads.
CONDITIONS = [
    "({0} + t) % 3 == {1} % 3",
    "t < 9 * {1}",
    "{0} % 5 != {1}",
    "n > {1}",
    "u % 2 == {1} % 2",
    "table[{1}] > 1",
]
BOUNDS = ["t % 3", "{1} % 3", "n", "table[{1}]", "u % 3"]
TABLE = np.array([2, 0, 3, 1, 2])


def block(rng, depth, in_loop):
    return [statement(rng, depth, in_loop) for _ in range(rng.randint(1, 3))]


def statement(rng, depth, in_loop):
    name, other, constant = rng.choice("ab"), rng.choice("ab"), rng.randrange(5)
    condition = rng.choice(CONDITIONS).format(other, constant)
    match rng.choice(["set", "step", "count", "ballot", "jump"] + ["if", "if", "for", "while"] * (depth < 3)):
        case "set":
            return "set", name, f"({name} * 3 + {other} + t + u) % 1009"
        case "step":
            return "set", "u", f"(u + {constant}) % 7"
        case "jump":
            return "if", condition, [(rng.choice(["return", *["break", "continue"] * 2 * in_loop]),)], []
        case "if":
            return "if", condition, block(rng, depth + 1, in_loop), block(rng, depth + 1, in_loop)[1:]
        case "for" | "while" as kind:
            return kind, f"k{depth}", rng.choice(BOUNDS).format(other, constant), block(rng, depth + 1, True)
        case kind:
            return kind, name, condition


def written(statements, indent):
    for kind, *parts in statements:
        if kind == "if":
            yield from [f"{indent}if {parts[0]}:", *written(parts[1], indent + "  ")]
            yield from [f"{indent}else:", *written(parts[2], indent + "  ")] * bool(parts[2])
        elif kind == "for":
            yield from [f"{indent}for {parts[0]} in range({parts[1]}):", *written(parts[2], indent + "  ")]
        elif kind == "while":
            yield from [f"{indent}{parts[0]} = {parts[1]}", f"{indent}while {parts[0]} > 0:"]
            yield from [f"{indent}  {parts[0]} -= 1", *written(parts[2], indent + "  ")]
        elif kind == "count":
            yield f"{indent}{parts[0]} += cuda.syncthreads_count({parts[1]})"
        elif kind == "ballot":
            yield f"{indent}{parts[0]} += cuda.popc(cuda.ballot_sync(cuda.activemask(), {parts[1]}))"
        else:
            yield indent + (" = ".join(parts) if parts else kind)
        if kind in ("set", "count", "ballot"):
            yield f"{indent}out[t] = a + 1009 * b + u"


def run(statements, names, active, waiting):
    """Gives the threads that come to the end. `waiting` has those that have taken each kind of jump."""

    def value(text):
        return np.broadcast_to(eval(text, {}, names), THREADS)

    for kind, *parts in statements:
        if kind == "if":
            taken = value(parts[0])
            active = run(parts[1], names, active & taken, waiting) | run(parts[2], names, active & ~taken, waiting)
        elif kind in ("for", "while"):
            turns, done = value(parts[1]), np.zeros(THREADS, bool)
            for turn in range(turns.max()):
                done, own = done | active & (turns <= turn), {"break": False, "continue": False, "return": False}
                active = run(parts[2], names, active & (turns > turn), own) | own["continue"]
                done |= own["break"]
            active = active | done
        elif parts:
            votes = value(parts[1]) * active
            by_warp = np.repeat([votes[:32].sum(), votes[32:].sum()], [32, THREADS - 32])
            new = {"set": votes, "count": names[parts[0]] + votes.sum(), "ballot": names[parts[0]] + by_warp}[kind]
            names[parts[0]] = np.where(active, new, names[parts[0]])
            names["out"] = np.where(active, value("a + 1009 * b + u"), names["out"])
        else:
            waiting[kind], active = waiting[kind] | active, np.zeros(THREADS, bool)
    return active


@pytest.mark.parametrize("seed", range(int(os.environ.get("PYKERN_TEST_SEEDS", "4"))))
def test_a_barrier_is_for_the_threads_that_come_to_it(backend, seed):
    rng = random.Random(seed)
    statements = [*block(rng, 0, False), *block(rng, 0, False), ("count", "a", "b % 2 == 0")]
    lines = ["def kernel(out, table, n):", "  t, a, b, u = cuda.threadIdx.x, 1, 2, n", "  cuda.syncthreads()"]
    exec(text := "\n".join([*lines, *written(statements, "  ")]), scope := {"cuda": cuda})
    out, start = np.zeros(THREADS, int), {"a": 1, "b": 2, "u": 2, "n": 2, "out": 0}
    cuda.jit(scope["kernel"])[1, THREADS](out, TABLE, 2)
    run(
        statements,
        names := {**start, "t": np.arange(THREADS), "table": TABLE},
        np.ones(THREADS, bool),
        {"return": False},
    )
    assert_array_equal(out, names["out"], text)
