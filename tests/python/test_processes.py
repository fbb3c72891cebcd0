"""Threads, tasks, signals, child processes and memory."""

import asyncio
import contextvars
import os
import pickle
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pykern as pk
import pytest

from harness.in_process import python_command, run_script


@pk.kernel
def double(x: pk.Array[pk.f64]):
    x[pk.global_id(0)] *= 2


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_back_ends_by_name():
    assert {"c", "opencl"} <= set(pk.devices())
    for name, shortest in [("cpu", "c"), ("opencl:0", "opencl"), ("python", "python")]:
        with pk.use_backend(name) as device:
            assert pk.get_backend() == device == shortest
            assert device.description and device.max_group_size >= 64
    assert pk.backend_of(np.zeros(1)) == pk.backend_of(b"") == "c"
    for name, kind in [("metal", ValueError), ("opencl:99", pk.BackendError), (None, TypeError)]:
        with pytest.raises(kind):
            pk.set_backend(name)


def test_use_backend_restores_after_an_exception_and_a_set():
    with pytest.raises(KeyError), pk.use_backend("opencl"):
        pk.set_backend("python")
        assert pk.get_backend() == "python"
        raise KeyError
    assert pk.get_backend() == "c"


def test_the_back_end_belongs_to_a_thread():
    def choose():
        pk.set_backend("opencl")
        return pk.get_backend(), in_new_thread(pk.get_backend)

    assert in_new_thread(choose) == ("opencl", "c")
    assert pk.get_backend() == "c"


def test_the_back_end_belongs_to_a_task():
    async def choose(name):
        if name:
            pk.set_backend(name)
        await asyncio.sleep(0)
        return pk.get_backend()

    async def main():
        return [*await asyncio.gather(choose("opencl"), choose("python"), choose(None)), pk.get_backend()]

    assert asyncio.run(main()) == ["opencl", "python", "c", "c"]
    assert pk.get_backend() == "c"


def test_the_back_end_survives_notebook_cells():
    async def cell(text):
        exec(text, {"pk": pk})

    def notebook():
        asyncio.run(cell("pk.set_backend('opencl')"))
        first = contextvars.Context().run(pk.get_backend)
        contextvars.copy_context().run(pk.set_backend, "python")
        return first, pk.get_backend()

    assert in_new_thread(notebook) == ("opencl", "python")


def test_the_default_and_the_best_gpu(tmp_path):
    script = """
        import pykern as pk
        print(pk.get_backend())
        try:
            pk.set_backend("gpu")
        except pk.BackendError as error:
            print(error)
    """
    printed = run_script(tmp_path, script, PYKERN_BACKEND="opencl", CUDA_VISIBLE_DEVICES="")
    assert printed.startswith("opencl\nfound no GPU") and "cuda" in printed


def test_other_threads_run_during_a_launch():
    @pk.kernel
    def wait_for_flag(flags: pk.Array[pk.i32]):
        pk.atomic_exchange(flags, 0, 1)
        while pk.atomic_add(flags, 1, 0) == 0:
            pass

    flags = np.zeros(2, np.int32)
    launch = threading.Thread(target=wait_for_flag, args=[flags], kwargs={"global_size": 1}, daemon=True)
    launch.start()
    while launch.is_alive() and not flags[0]:
        time.sleep(0.001)
    assert flags[0]
    flags[1] = 1
    launch.join()


def test_threads_share_a_kernel(backend):
    def work(seed):
        host = np.full(100, float(seed))
        device = pk.asarray(host, backend=backend)
        for _ in range(10):
            double(host, backend=backend)
            double(device)
        return host[0], device[99]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [(seed * 1024, seed * 1024) for seed in range(8)]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_a_kernel_and_leaves_the_process_usable(tmp_path, threads):
    script = """
        import threading, time
        import numpy as np, pykern as pk

        @pk.kernel
        def endless(x: pk.Array[pk.i64]):
            while x[1] == 0:
                pk.atomic_add(x, 0, 1)

        @pk.kernel
        def vast(x: pk.Array[pk.i64]):
            pk.atomic_add(x, 0, 1)

        def announce(x):
            while not x[0]:
                time.sleep(0.001)
            print("running", flush=True)

        for kernel, size in [(endless, 1), (endless, 9999), (vast, 1 << 46)]:
            x = np.zeros(2, np.int64)
            threading.Thread(target=announce, args=[x]).start()
            try:
                kernel(x, global_size=size)
            except KeyboardInterrupt as error:
                print(type(error).__name__, flush=True)
        vast(x := np.zeros(1, np.int64), global_size=3_000_000)
        print(x[0])
    """
    with subprocess.Popen(**python_command(tmp_path, script, PYKERN_THREADS=threads), stdout=subprocess.PIPE) as child:
        timer = threading.Timer(60, child.kill)
        timer.start()
        for raised in ["KeyboardInterrupt"] * 3:
            assert child.stdout.readline() == "running\n"
            os.kill(child.pid, signal.SIGINT)
            assert child.stdout.readline() == raised + "\n"
        assert child.stdout.read() == "3000000\n"
        timer.cancel()


def test_multiprocessing_after_a_launch(tmp_path):
    script = """
        import multiprocessing
        import numpy as np, pykern as pk

        def launch(kernel):
            kernel(x := np.ones(1 << 20))
            pk.synchronize()
            return int(x.sum()) >> 20

        def main():
            def times(factor):
                @pk.kernel
                def scale(x):
                    x[pk.global_id(0)] *= factor
                return scale

            kernels = [times(3), times(5), pk.Kernel("@kernel\\ndef seven(x): x[global_id(0)] = 7")]
            print(launch(kernels[0]))
            on_device = pk.zeros(3, backend="opencl")
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print(pool.map(launch, kernels))

        if __name__ == "__main__":
            main()
    """
    assert run_script(tmp_path, script, PYKERN_THREADS="2") == "3\n[3, 5, 7]\n[3, 5, 7]\n"


def test_an_importable_kernel_is_pickled_by_name():
    assert pickle.loads(pickle.dumps(double)) is double
    assert pickle.loads(pickle.dumps(pk.LocalMem(3))).elements == 3


def test_prints_keep_their_order_with_pythons(backend, capsys):
    @pk.kernel
    def shout(x):
        print("x is", x[0])

    print("before")
    shout(np.array([1.5]))
    print("after")
    assert capsys.readouterr().out == "before\nx is 1.5\nafter\n"


@pytest.mark.slow
def test_launches_and_round_trips_leave_memory_flat(tmp_path):
    benchmark = os.path.join(os.path.dirname(__file__), "../../benches/python_memory.py")
    run_script(tmp_path, f"import runpy; runpy.run_path({benchmark!r})['check'](3000)")


def test_a_launch_on_host_arrays_copies_nothing(tmp_path):
    script = """
        import resource
        import numpy as np, pykern as pk

        copy = pk.Kernel("@kernel\\ndef copy(y, x): y[global_id(0)] = x[global_id(0)]")
        y, x = np.ones(1 << 23), np.ones(1 << 24)[::-2]
        copy(y[:100_000], x[:100_000])
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        copy(y, x)
        copy(memoryview(y), x.__dlpack__())
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """
    assert int(run_script(tmp_path, script)) < 16 << 10, "KiB, where each array has 64 MiB"
