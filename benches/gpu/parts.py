"""A run is a list of parts. A part is some commands, which run in turn until its time is up."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import records
from records import Outcome, Record

ROOT = Path(__file__).resolve().parents[2]
# For a command that was interrupted to say what it had done.
GRACE_SECONDS = 5
# The exit status of pytest when it is left with no test.
NO_TESTS = 5


@dataclass(frozen=True)
class Machine:
    is_gpu: bool
    # What `pykern devices` prints.
    devices: str


@dataclass(frozen=True)
class Command:
    words: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    # Finds the records in the output of a command that does not write its own.
    read: Callable[[str], Iterable[Record]] = lambda _: []


@dataclass(frozen=True)
class Part:
    name: str
    # Its time, beside that of the other parts. It also gets what the earlier ones left.
    share: int
    commands: list[Command]
    # Why it cannot run here, if it cannot.
    obstacle: str | None = None


@dataclass(frozen=True)
class Ending:
    seconds: float
    ran_out_of_time: bool = False


def script(name: str, *words: str) -> Command:
    return Command([sys.executable, str(ROOT / "benches/gpu" / name), *words])


def pytest(*words: str, configuration: str = "cuda-gpu", in_parallel: bool = True) -> Command:
    workers = ["-n", str(min(len(os.sched_getaffinity(0)), 16))] if in_parallel else []
    plugins = ["-p", "xdist.plugin", "-p", "pytest_records", "-p", "no:cacheprovider"]
    variables = {"PYKERN_TEST_CONFIGURATIONS": configuration, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return Command([sys.executable, "-m", "pytest", "-v", *plugins, *workers, *words], variables)


def rust_tests(name: str, *words: str, backend: str) -> Command:
    outcomes: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}

    def read(output: str) -> Iterable[Record]:
        for test, word in re.findall(r"^test (\S+) \.\.\. (ok|FAILED|ignored)", output, re.MULTILINE):
            yield Record(f"{name}::{test}", outcomes[word])

    return Command([str(ROOT / "bin" / f"test-{name}"), *words], {"PYKERN_BACKEND": backend}, read)


def run(part: Part, deadline: float, log: Path, file: Path) -> Ending:
    """The commands' output goes to `log`, and their records to `file`."""
    start = time.monotonic()
    if part.obstacle:
        records.write(Record(part.name, "skipped", part.obstacle), file, part.name)
        return Ending(0)
    for command in part.commands:
        variables = command.variables | {records.FILE: str(file), records.PART: part.name}
        failures = _failures(file)
        status, output = _execute(command.words, variables, deadline, log)
        for record in command.read(output):
            records.write(record, file, part.name)
        if status is None:
            return Ending(time.monotonic() - start, ran_out_of_time=True)
        if status and _failures(file) == failures:
            reason = "it found no test" if status == NO_TESTS else f"{output[-2000:]}\nexit status {status}"
            records.write(Record(shlex.join(command.words), "failed", reason), file, part.name)
    return Ending(time.monotonic() - start)


def _failures(file: Path) -> int:
    return sum(record.outcome == "failed" for each in records.read(file).values() for record in each)


def _execute(words: list[str], variables: dict[str, str], deadline: float, log: Path) -> tuple[int | None, str]:
    """The exit status, or None if the time ran out; and the output."""
    with open(log, "ab+", buffering=0) as output:
        output.write(f"\n==== {variables[records.PART]}: {shlex.join(words)}\n".encode())
        start = output.tell()
        try:
            process = subprocess.Popen(
                words,
                cwd=ROOT,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return 127, str(error)
        try:
            status = process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            status = None
            # pytest answers this with the failures that it has met.
            process.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(start)
        return status, output.read().decode(errors="replace")
