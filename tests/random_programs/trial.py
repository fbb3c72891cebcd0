"""Tries one seed on some configurations."""

import contextlib
import math
import re
import shutil
from dataclasses import dataclass

import oracle
from harness.configurations import STANDALONE
from harness.convention import NotAllowed

from .programs import generate
from .shrink import shrink

TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Failure:
    # What must stay the same while the program shrinks.
    kind: tuple
    details: str


@dataclass(frozen=True)
class Expectation:
    # None where CPython raises, and so the kernel must fault.
    arrays: dict | None
    # An `int` passes 64 bits, which the kernel may either get right or fault at.
    may_overflow: bool = False


def expectation(case):
    try:
        (arrays, _), may_overflow = oracle.passes_64_bits(case.expected)
    except oracle.TooLarge:
        return Expectation({}, may_overflow=True)
    except (*oracle.FAULTS, UnboundLocalError):
        return Expectation(None)
    return Expectation(arrays, may_overflow)


def trial(seed, configurations, folder, shrink_seconds):
    """A report for each configuration that fails. The files that it names stay in `folder`.

    Raises `NotAllowed` if none fails but one could not take the program.
    """
    scratch = folder / f"{seed}"
    scratch.mkdir(parents=True, exist_ok=True)
    # A fault hides all else, so most seeds take the most daring program that has none.
    for daring in [0.1] if seed % 8 == 2 and set(STANDALONE).isdisjoint(configurations) else [0.5, 0.1, 0]:
        program = generate(seed, daring)
        case = program.case(scratch / "random_kernel.py")
        if (want := expectation(case)).arrays is not None and not want.may_overflow:
            break
    failures, not_allowed = {}, None
    for name in configurations:
        try:
            failures[name] = _try(case, want, name, scratch)
        except NotAllowed as reason:
            not_allowed = reason
    shutil.rmtree(scratch)
    if not_allowed and not any(failures.values()):
        raise not_allowed
    return [
        f"seed {seed} fails on {name}\n{report(program, failure, name, folder / f'{seed}-{name}', shrink_seconds)}"
        for name, failure in failures.items()
        if failure
    ]


def _try(case, want, configuration, folder):
    return judge(case, want, *case.run(configuration, folder, timeout=TIMEOUT_SECONDS))


def judge(case, want, outcome, got):
    if _refuses_a_constant(outcome):
        raise NotAllowed("it holds a constant that does not fit its type")
    headline = next((line for line in outcome.stderr.split("\n") if line.startswith("error")), outcome.stderr)
    is_fault = outcome.refused and "of kernel `random_kernel`" in outcome.stderr
    if is_fault and (want.arrays is None or (want.may_overflow and "overflow" in headline)):
        return None
    if outcome.succeeded and want.arrays is None:
        return Failure(("no fault",), f"$ {outcome.command}\nCPython raises, and the kernel does not fault.")
    if outcome.succeeded and not want.arrays:
        raise NotAllowed("CPython would take too long over it")
    if not outcome.succeeded:
        return Failure((outcome.status, re.sub(r"\S*[/\d]\S*|`[^`]*`", "", headline)), str(outcome))
    if wrong := case.differences(got, want.arrays):
        return Failure(("differs",), "\n".join([f"$ {outcome.command}", *wrong]))
    return None


def _refuses_a_constant(outcome):
    """The generator cannot see that `5 or x` or `-int(1)` is constant, and so refused where a variable would wrap."""
    marked = re.search(r"^error: -?\d+ does not fit.*\n.*\n.*\n *\d+ \| (.*)\n +\| ( *)(\^+)", outcome.stderr)
    if not marked:
        return False
    text = marked[1][len(marked[2]) :][: len(marked[3])]
    conversions = {f"{kind}{bits}": int for kind in "iu" for bits in (8, 16, 32, 64)}
    try:
        eval(text, {"math": math, "f16": float, "f32": float, "f64": float, **conversions})
    except (NameError, SyntaxError):
        return False
    return True


def report(program, failure, configuration, folder, shrink_seconds, expressions=True):
    folder.mkdir(exist_ok=True)

    def attempt(candidate):
        try:
            case = candidate.case(folder / "random_kernel.py")
            want = expectation(case)
        except (SyntaxError, NameError, AttributeError):
            # Lifting a body out of its loop can strand a `break` or the loop's variable.
            return None
        with contextlib.suppress(NotAllowed):
            return _try(case, want, configuration, folder)

    def still_fails(candidate):
        found = attempt(candidate)
        return found and found.kind == failure.kind

    small = shrink(program, still_fails, shrink_seconds, expressions)
    if again := attempt(small):
        return f"{small.source()}\n{again.details}"
    attempt(program)
    return f"{program.source()}\nIt does not fail every time.\n{failure.details}"
