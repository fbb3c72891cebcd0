"""Signals during long work. Work that is meant to be stopped would take days, so only a hang can fail for time."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from harness import configurations
from harness.in_process import python_command, run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read /proc")

PRELUDE = """
import _thread, math, os, signal, sys, threading, time
import numpy as np
import pykern as pk

class Stop(Exception):
    pass

def stop(*_):
    raise Stop

def is_stopped(work, has_started, send=lambda: os.kill(os.getpid(), signal.SIGALRM)):
    def send_once_started():
        while not has_started():
            time.sleep(0.001)
        send()

    try:
        threading.Thread(target=send_once_started, daemon=True).start()
        work()
    except Stop:
        return True

for number in (signal.SIGINT, signal.SIGALRM, signal.SIGTERM, signal.SIGUSR1):
    signal.signal(number, stop)
"""


def run(folder, text, **variables):
    return run_script(folder, PRELUDE + textwrap.dedent(text), OPENBLAS_NUM_THREADS="1", **variables)


@pytest.mark.parametrize(("form", "threads"), [("scalar", "1"), ("vector", "3")])
def test_a_handler_that_raises_stops_every_kind_of_loop(form, threads, tmp_path):
    text = """
        @pk.kernel
        def counted(started, x, n: int):
            pk.atomic_exchange(started, 0, 1)
            a = x[pk.global_id(0)]
            for _ in range(n):
                a += math.sin(a)
            x[pk.global_id(0)] = a

        def swung(a, n):
            for _ in range(n, 0, -3):
                for _ in range(1000):
                    a = a * 0.5 + 1
            return a

        @pk.kernel
        def many_brief(started, x):
            pk.atomic_exchange(started, 0, 1)
            x[pk.global_id(0) % 64] = swung(x[0], 150)

        @pk.kernel
        def in_step(started, x, n: int):
            pk.atomic_exchange(started, 0, 1)
            for _ in range(n):
                x[pk.global_id(0)] = swung(x[pk.global_id(0)], 3)
                pk.local_barrier()

        @pk.kernel
        def last_is_long(started, x, n: int):
            if pk.global_id(0) == 0:
                x[0] = swung(x[0], 30_000)
            if pk.global_id(0) == 63:
                started[0] = 1
                x[63] = swung(x[63], n)

        @pk.function
        def branching(started, depth):
            started[0] += 1
            return 1 if depth == 0 else branching(started, depth - 1) ^ branching(started, depth - 1)

        @pk.function
        def sweeps(started, x, n):
            for _ in range(n):
                started[0] = 1
                for i in pk.prange(len(x)):
                    x[i] += 1

        @pk.vectorize
        def slow(a, n):
            return swung(a, n)

        def replay(started):
            with pk.graph() as g:
                counted(started, x, 1, global_size=1)
            g.run(10**15)

        x, n = np.ones(64), 2**31 - 1
        for work in [
            lambda started: counted(started, x, n, global_size=64),
            lambda started: counted(started, x, 2**62, global_size=64),
            lambda started: pk.kernel(counted, checks="off")(started, x, n, global_size=64),
            lambda started: pk.kernel(counted, checks="full")(started, x, n, global_size=64),
            lambda started: many_brief(started, x, global_size=2**40),
            lambda started: in_step(started, x, n, global_size=64, local_size=32),
            lambda started: last_is_long(started, x, n, global_size=64),
            lambda started: branching(started, 99),
            lambda started: sweeps(started, x, 10**15),
            lambda started: (slow(x, 1), started.fill(1), slow(x, n)),
            replay,
        ]:
            started = np.zeros(1, np.int64)
            assert is_stopped(lambda: work(started), started.any)

        kills = [lambda n=n: os.kill(os.getpid(), n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)]
        for send in [*kills, _thread.interrupt_main]:
            started[0] = 0
            assert is_stopped(lambda: counted(started, x, n, global_size=64), started.any, send)
        assert slow(np.zeros(9), 1).tolist() == [swung(0.0, 1)] * 9
    """
    run(tmp_path, text, PYKERN_C_FORM=form, PYKERN_THREADS=threads)


def test_a_handler_that_does_not_raise_runs_during_a_launch_and_spoils_nothing(tmp_path):
    text = """
        @pk.kernel
        def churn(y, turns, heard):
            i, h, count = pk.global_id(0), pk.u64(1), 0
            while pk.atomic_add(heard, 0, 0) < 3:
                for _ in range(1000):
                    h *= pk.u64(3)
                count += 1000
            y[i], turns[i] = h, count

        def hear(*_):
            churn(np.zeros(9, np.uint64), np.zeros(9, int), np.full(1, 3))
            heard[0] += 1

        y, turns, heard = np.zeros(200, np.uint64), np.zeros(200, int), np.zeros(1, int)
        churn(y, turns, np.full(1, 3)), churn(y[:9], turns[:9], np.full(1, 3))
        signal.signal(signal.SIGALRM, hear)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.01)
        churn(y, turns, heard)
        signal.setitimer(signal.ITIMER_REAL, 0)
        assert y.tolist() == [pow(3, int(count), 2**64) for count in turns]
    """
    run(tmp_path, text, PYKERN_THREADS="3")


def test_a_handler_that_raises_within_a_print_stops_the_kernel(tmp_path):
    text = """
        class Signalled:
            def write(self, text):
                signal.raise_signal(signal.SIGALRM)

        talk = pk.Kernel("@kernel\\ndef talk(y: Array[i64]):\\n    print(1)\\n    while y[0] == 0: pass")
        sys.stdout = Signalled()
        assert is_stopped(lambda: talk(np.zeros(1, int)), lambda: False)
        sys.stdout = sys.__stdout__
    """
    run(tmp_path, text)


@pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS))
def test_our_threads_and_the_drivers_block_signals(configuration, tmp_path):
    text = """
        count = pk.Kernel("@kernel\\ndef k(y: Array[i64]):\\n    while y[global_id(0)] < 9: y[global_id(0)] += 1")
        count(np.zeros(999, int)), count(np.zeros(999, int), backend="c")
        others = [task for task in os.listdir("/proc/self/task") if int(task) != os.getpid()]
        assert others and not signal.pthread_sigmask(signal.SIG_BLOCK, [])
        for task in others:
            mask = int(open(f"/proc/self/task/{task}/status").read().split("SigBlk:")[1].split()[0], 16)
            assert all(mask >> number - 1 & 1 for number in (signal.SIGINT, signal.SIGALRM, signal.SIGCHLD))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR1):
            assert is_stopped(lambda: time.sleep(20), lambda: True, lambda: os.kill(os.getpid(), number)), number
    """
    setup = configurations.CONFIGURATIONS[configuration]
    caches = {"PYKERN_CACHE_MB": "0", "POCL_CACHE_DIR": str(tmp_path / "pocl")}
    run(tmp_path, text, **setup.variables() | caches, PYKERN_BACKEND=setup.backend, PYKERN_THREADS="3")


def is_alive(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)


LAUNCH = 'import numpy as np, pykern as pk; pk.Kernel("@kernel\\ndef k(y): y[0] = 1")(np.zeros(1))'
ARRAY_CODE = """
import os, signal, sys
os.environ["PYKERN_THREADS"] = "3"
signal.signal(signal.SIGALRM, lambda *_: sys.exit(7))
import numpy as np, pykern as pk
pk.function(lambda a: (a + 1, a * a, a.sum()))(np.zeros(100_000))
"""
COMMAND = "import sys, pykern.__main__ as command; sys.argv[1:] = ['run', 'k.py', 'y=zeros:1']; command.main()"
LIBRARY = "import sys, pykern.__main__ as command; sys.argv[1:] = ['compile', 'k.py', '-o', 'libk.so']; command.main()"


@pytest.mark.parametrize(
    ("script", "number", "status"),
    [
        ("import signal, sys; signal.signal(signal.SIGALRM, lambda *_: sys.exit(7)); " + LAUNCH, signal.SIGALRM, 7),
        (LAUNCH, signal.SIGTERM, -signal.SIGTERM),
        (COMMAND, signal.SIGINT, -signal.SIGINT),
        (LIBRARY, signal.SIGINT, -signal.SIGINT),
        (ARRAY_CODE, signal.SIGALRM, 7),
        (ARRAY_CODE, signal.SIGTERM, -signal.SIGTERM),
    ],
    ids=["a handler", "no handler", "the command", "a library", "several, with a handler", "several, with none"],
)
def test_a_signal_stops_the_c_compiler_and_leaves_nothing_behind(script, number, status, tmp_path):
    compiler, pids, temporary = tmp_path / "slow-gcc", tmp_path / "pids", tmp_path / "temporary"
    compiler.write_text(f"#!/bin/sh\nsleep 600 &\necho $$ $! >> {pids}\nwait\n")
    compiler.chmod(0o755)
    temporary.mkdir()
    (tmp_path / "k.py").write_text("from pykern import *\n@kernel\ndef k(y: Array[f32]): y[0] = 1\n")
    with subprocess.Popen(**python_command(tmp_path, script, CC=str(compiler), TMPDIR=str(temporary))) as child:
        try:
            wait_until(lambda: pids.exists() and pids.read_text().count("\n") >= (3 if script == ARRAY_CODE else 1))
            child.send_signal(number)
            assert child.wait(60) == status
        finally:
            child.kill()
    assert os.listdir(temporary) == []
    wait_until(lambda: not any(map(is_alive, pids.read_text().split())))
