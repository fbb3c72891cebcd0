"""Tries one seed on one configuration."""

import shutil

from harness.configurations import STANDALONE
from harness.convention import NotAllowed

from ..trial import TIMEOUT_SECONDS, expectation, judge, report
from .programs import generate


def trial(seed, configuration, folder, shrink_seconds):
    """How it ended ("agreed", "faulted alike", "refused", "left out" or "failed"), and a report if it failed."""
    program, scratch = generate(seed), folder / f"{seed}-{configuration}"
    scratch.mkdir()
    case = program.case(scratch / "random_kernel.py")
    want = expectation(case)
    try:
        if configuration in STANDALONE and (want.arrays is None or want.may_overflow):
            raise NotAllowed("readable source has no checks")
        outcome, got = case.run(configuration, scratch, timeout=TIMEOUT_SECONDS)
    except NotAllowed:
        shutil.rmtree(scratch)
        return "left out", None
    asks_for_a_copy = outcome.refused and ".copy()" in outcome.stderr.rpartition("^")[2]
    if asks_for_a_copy and program.shares:
        ending = "refused"
    elif failure := judge(case, want, outcome, got):
        # A simpler expression may be a second name, which would make the refusal right.
        details = report(program, failure, configuration, scratch, shrink_seconds, expressions=not asks_for_a_copy)
        return "failed", f"seed {seed} fails on {configuration}\n{details}"
    else:
        ending = "agreed" if outcome.succeeded else "faulted alike"
    shutil.rmtree(scratch)
    return ending, None
