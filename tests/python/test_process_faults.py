"""Threads, forks, exits and exhausted memory. Each script has a process of its own, which must end in status 0."""

import textwrap
from pathlib import Path

import pytest

from harness import configurations
from harness.in_process import run_script

PRELUDE = """
import gc, os, resource, signal, sys, threading, time
import numpy as np
import pykern as pk

def adding(step):
    return pk.Kernel(f"@kernel\\ndef add(y: Array[i64], at: int):\\n    y[global_id(0) + at] += {step}")

def refused(kind, word, work):
    try:
        work()
    except kind as error:
        assert word in str(error), error
    else:
        raise AssertionError(f"nothing was refused with {word!r}")

def in_child(work):
    if not (child := os.fork()):
        signal.alarm(30)
        work()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.fixture
def script(configuration, tmp_path):
    """Runs a script with empty caches, so that everything is compiled while it runs."""
    setup = configurations.CONFIGURATIONS[configuration]
    caches = {"PYKERN_CACHE_DIR": str(tmp_path / "pykern"), "POCL_CACHE_DIR": str(tmp_path / "pocl")}
    variables = setup.variables() | caches | {"PYKERN_BACKEND": setup.backend, "OPENBLAS_NUM_THREADS": "1"}
    return lambda text, **more: run_script(tmp_path, PRELUDE + textwrap.dedent(text), **variables | more)


def on(*names):
    return pytest.mark.parametrize("configuration", configurations.chosen(names))


everywhere = on(*configurations.BACK_ENDS)


@everywhere
def test_eight_threads_compile_launch_and_fault_at_once(script):
    script("""
        from concurrent.futures import ThreadPoolExecutor

        shared, start = adding(100), threading.Barrier(8)

        def work(number):
            start.wait()
            own, y, host = adding(number % 3), pk.zeros(5000, np.int64), np.zeros(70, np.int64)
            for turn in range(20):
                shared(y, 0), own(y, 0), shared(host, 0)
                if number % 2 and turn % 5 == 0:
                    far = 10**6 + number
                    refused(pk.KernelFault, str(far), lambda: shared(np.zeros(1, np.int64), far))
            assert (y.numpy() == 20 * (100 + number % 3)).all() and (host == 2000).all()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    """)


@everywhere
def test_a_forked_child_has_the_cpu_and_is_refused_the_rest(script):
    script("""
        add, y, name = adding(1), pk.zeros(1 << 18, np.int64), os.environ["PYKERN_BACKEND"]
        add(y, 0), add(np.zeros(1 << 18, np.int64), 0, backend="c")

        def child():
            host = np.zeros(1 << 18, np.int64)
            add(host, 0, backend="c"), adding(2)(host, 0, backend="c")
            assert (host == 3).all()
            for work in [y.numpy, lambda: add(y, 0), lambda: adding(5)(host, 0), lambda: pk.zeros(4, np.int64)]:
                work() if name == "c" else refused(pk.BackendError, "forked", work)

        in_child(child)
        add(y, 0)
        assert (y.numpy() == 2).all()
    """)


@pytest.mark.slow
@on("c")
def test_a_fork_while_other_threads_launch_finds_nothing_locked(script):
    script("""
        add, is_over = adding(1), False

        def keep_launching(size):
            y = np.zeros(size, np.int64)
            while not is_over:
                add(y, 0), add(y[1:], 0)

        def child():
            y = np.zeros(1 << 17, np.int64)
            add(y, 0), add(y[:4], 0)
            os._exit(int(y.sum() != len(y) + 4))

        threads = [threading.Thread(target=keep_launching, args=[size]) for size in (4, 4, 1 << 17)]
        [thread.start() for thread in threads]
        try:
            for _ in range(int(os.environ.get("PYKERN_TEST_FORKS", 30))):
                in_child(child)
        finally:
            is_over = True
    """)


@everywhere
def test_arrays_and_kernels_can_be_dropped_with_work_queued(script):
    script("""
        source = "@kernel\\ndef add(y: Array[i64], x: Array[i64]):\\n    y[global_id(0)] += x[global_id(0)]"
        y = pk.zeros(1 << 16, np.int64)
        for turn in range(20):
            pk.Kernel(source)(y, pk.asarray(np.full(1 << 16, turn)))
            pk.Kernel(source)(pk.zeros(1 << 16, np.int64), y)
            gc.collect(0)
        assert (y.numpy() == 190).all()
    """)


ENDINGS = {
    "the end of the script": "",
    "a fault that nobody reads": "with contextlib.suppress(pk.KernelFault): add(y, 1 << 40)",
    "C's exit": "ctypes.CDLL(None).exit(0)",
    "a launch in a finaliser": "atexit.register(lambda: add(y[::2], 0))",
    "a daemon thread": """
def keep_launching():
    while True:
        add(y, 0), y.numpy()
threading.Thread(target=keep_launching, daemon=True).start()
time.sleep(0.05)""",
}


@everywhere
@pytest.mark.parametrize("ending", ENDINGS)
def test_the_interpreter_can_end_with_work_queued(ending, script):
    queue = "add, y = adding(1), pk.zeros(1 << 18, np.int64)\nfor _ in range(20): add(y, 0)\n"
    # With nothing to store, PoCL leaves its compiling to the threads that run the queue.
    script(f"import atexit, contextlib, ctypes\n{queue}{ENDINGS[ending]}", PYKERN_CACHE_MB="0")


@on("opencl")
def test_the_interpreter_can_end_with_another_threads_work_queued(script):
    text = "threading.Thread(target=lambda: adding(1)(pk.zeros(1 << 18, np.int64), 0)).start()"
    script(text, PYKERN_CACHE_MB="0")


@everywhere
def test_too_much_memory_is_refused_and_the_next_launch_runs(script):
    script("""
        add, y = adding(1), pk.zeros(4, np.int64)
        add(y, 0), pk.synchronize()
        refused(pk.BackendError, "memory", lambda: pk.zeros(1 << 44, np.int64))
        private = "@kernel\\ndef k(y: Array[i64]):\\n    y[0] = private_array(1 << 30, i64)[y[1]]"
        refused(pk.CompileError, "limit", lambda: pk.Kernel(private)(y))
        local = pk.Kernel("@kernel\\ndef k(y: Array[i64], tile: Local[i64]):\\n    tile[0] = y[0]")
        refused(ValueError, "local memory", lambda: local(y, pk.LocalMem(1 << 40)))
        add(y, 0)
        assert (y.numpy() == 2).all()
    """)


@pytest.mark.slow
@on("c", "opencl")
def test_memory_that_runs_out_is_an_error(script):
    script("""
        add, y = adding(1), pk.zeros(4, np.int64)
        add(y, 0), pk.synchronize()
        watched, host = pk.Kernel("def k(y): y[global_id(0)] = 1", "k", checks="full"), np.zeros(1 << 26, np.uint8)
        watched(host[:9], backend="c")
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20), -1))

        refused(pk.BackendError, "memory", lambda: pk.zeros(1 << 25, np.int64).numpy())
        refused(pk.BackendError, "memory", lambda: watched(host, backend="c"))
        add(y, 0)
        assert (y.numpy() == 2).all()
    """)


@everywhere
def test_a_launch_right_after_a_fault_runs(script):
    script("""
        add, y, spoilt = adding(1), pk.zeros(100, np.int64), pk.zeros(100, np.int64)
        for far in range(1000, 1050):
            refused(pk.KernelFault, "out of bounds", lambda: (add(spoilt, far), pk.synchronize()))
            add(y, 0)
        assert (y.numpy() == 50).all()
    """)


@pytest.mark.slow
@on("c")
def test_many_different_kernels_live_in_one_process(script):
    """The driver's own tests load 10,000, without compiling each."""
    count = 40
    script(f"""
        kernels, y = [adding(step) for step in range({count})], np.zeros(1, np.int64)
        descriptors = len(os.listdir("/proc/self/fd"))
        for kernel in kernels + kernels:
            kernel(y, 0)
        assert y[0] == {count * (count - 1)} and len(os.listdir("/proc/self/fd")) == descriptors
    """)


@pytest.mark.slow
@on("c")
@pytest.mark.skipif(int(Path("/proc/sys/vm/max_map_count").read_text()) > 1 << 20, reason="no process can use them all")
def test_a_kernel_is_refused_before_the_process_runs_out_of_mappings(script):
    script("""
        import mmap

        limit, y, kernels = int(open("/proc/sys/vm/max_map_count").read()), np.zeros(1, np.int64), []
        crowd = [mmap.mmap(-1, 1) for _ in range(limit - len(open("/proc/self/maps").readlines()) - 2000)]

        def load_many():
            while True:
                kernels.append(adding(f"1  # {len(kernels)}"))
                kernels[-1](y, 0)

        refused(pk.BackendError, "mappings", load_many)
        del crowd
        kernels[-1](y, 0)
        assert y[0] == len(kernels) > 100
    """)


@on("c")
def test_a_running_graph_refuses_its_own_signal_handler_and_a_forked_child(script):
    script("""
        y = pk.zeros(4, pk.i64)
        with pk.graph() as g:
            adding(1)(y, 0)

        def meddle(*_):
            for work in (g.run, g.to_dot, lambda: g.operations, lambda: g.set(at=0)):
                refused(pk.GraphError, "inside its own run", work)
            other = threading.Thread(target=in_child, args=[try_in_child])
            other.start()
            other.join()
            raise TimeoutError("done")

        def try_in_child():
            refused(pk.GraphError, "forked", g.run)
            os.write(writer, b"refused")
            os._exit(0)

        reader, writer = os.pipe()
        signal.signal(signal.SIGALRM, meddle)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        refused(TimeoutError, "done", lambda: g.run(10**15))
        os.close(writer)
        assert os.read(reader, 9) == b"refused"
        g.run()
    """)


@on("c", "opencl")
def test_ctrl_c_during_a_print_is_raised_and_the_stream_may_use_the_device(script):
    script("""
        class Interrupted:
            def write(self, text):
                pk.synchronize()
                raise KeyboardInterrupt

        talk = pk.Kernel("@kernel\\ndef talk(y: Array[i64]):\\n    print(y[0])")
        sys.stdout = Interrupted()
        refused(KeyboardInterrupt, "", lambda: (talk(np.zeros(1, int)), time.sleep(0.01)))
        sys.stdout = sys.__stdout__
    """)


@on("c-vector", "c-portable")
def test_neighbouring_gathers_stay_off_the_unreadable_page_before_their_array(script):
    script("""
        import ctypes, mmap

        @pk.kernel
        def sample(o: pk.Array[pk.f32], table: pk.Array[pk.f32], picks: pk.Array[pk.i32]):
            i = pk.global_id(0)
            k = picks[i] & 15
            a = table[k]
            b = table[k + 1] * a + table[k]
            if picks[i] == 0:
                k -= 1
            o[i] = b + table[k + 1]

        pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.float32).reshape(2, -1)
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data), mmap.PAGESIZE, 0) == 0
        table = pages[1, :17]
        table[:] = np.arange(len(table))
        picks = np.arange(256, dtype=np.int32) % 16
        o = np.zeros(len(picks), np.float32)
        sample(o, table, picks)
        assert (o == table[picks + 1] * table[picks] + table[picks] + table[picks + (picks != 0)]).all()
    """)


def test_no_row_is_read_ahead_of_a_check_against_a_length_that_changes(tmp_path):
    script = """
        import ctypes, mmap
        import numpy as np, pykern as pk, pytest

        @pk.kernel
        def add_rows(y, x, lengths, n):
            i, total = pk.global_id(0), pk.f32(0)
            for j in range(n):
                total += x[i, : lengths[j]][j]
            y[i] = total

        size = 1024 * 128
        memory = np.frombuffer(mmap.mmap(-1, 4 * size + mmap.PAGESIZE), np.float32)
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory[size:].ctypes.data), mmap.PAGESIZE, 0) == 0
        with pytest.raises(pk.KernelFault, match="index 128 is out of bounds"):
            add_rows(np.zeros(1024, np.float32), memory[:size].reshape(1024, 128)[::-1], np.full(200, 128), 200)
    """
    run_script(tmp_path, script)
