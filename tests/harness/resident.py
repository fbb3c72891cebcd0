"""Runs the command many times in one process, where starting it costs more than a kernel does.

PoCL takes a second to read its library of built-ins, and then a fraction of one for each kernel. The extension
module holds the whole command as a function, which `resident_main.py` calls for each request.
"""

import atexit
import functools
import json
import os
import select
import subprocess
import sys
import tempfile
from pathlib import Path


@functools.cache
def library_beside(executable):
    """The extension module that cargo built beside a command, or None if there is none as new as its sources."""
    library = Path(executable).with_name("lib_native.so")
    try:
        sources = library.with_suffix(".d").read_text().partition(": ")[2].split()
        is_current = max(os.path.getmtime(source) for source in sources) <= library.stat().st_mtime
    except (OSError, ValueError):
        return None
    return library if is_current else None


class Resident:
    """A process that runs one command after another. A crash is put down to the command that it was running."""

    def __init__(self, library, environment):
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-u", Path(__file__).with_name("resident_main.py"), library],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        atexit.register(self.end)

    def run(self, words, folder, timeout):
        """As `subprocess.run` with its output captured, for the words that follow the command's name."""
        with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
            request = [words, os.path.abspath(folder or "."), stdout.name, stderr.name]
            try:
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                if not select.select([self._process.stdout], [], [], timeout)[0]:
                    raise subprocess.TimeoutExpired(words, timeout)
            except BaseException:
                self.end()
                raise
            answer = self._process.stdout.read(1)
            status = answer[0] if answer else self._process.wait()
            said = (file.read().decode("utf-8", "replace") for file in (stdout, stderr))
            return subprocess.CompletedProcess(words, status, *said)

    @property
    def is_alive(self):
        return self._process.poll() is None

    def end(self):
        with self._process:
            self._process.kill()


_idle = {}


def run(library, words, environment, folder, timeout):
    """Runs the command in a resident that has this environment and is not busy with another thread's command."""
    # pytest changes this variable for each test.
    settings = frozenset(item for item in environment.items() if item[0] != "PYTEST_CURRENT_TEST")
    idle = _idle.setdefault((library, settings), [])
    try:
        resident = idle.pop()
    except IndexError:
        resident = Resident(library, dict(settings))
    done = resident.run(words, folder, timeout)
    if resident.is_alive:
        idle.append(resident)
    return done
