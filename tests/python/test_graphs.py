"""Recording, replaying and ordering."""

import gc
import re
import threading
import weakref

import numpy as np
import pykern as pk
import pytest

import cuda_standin
from harness import in_process


@pk.kernel
def saxpy(y: pk.Array[pk.f32], x: pk.Array[pk.f32], a: pk.f32):
    i = pk.global_id(0)
    y[i] += a * x[i]


@pk.kernel
def shifted(y: pk.Array[pk.f32], x: pk.Array[pk.f32], shift: int):
    i = pk.global_id(0)
    y[i] = x[i + shift]


def ramp(length=8):
    return np.arange(length, dtype=np.float32)


def edges(graph):
    """Each edge, and whether `in_sequence` alone made it."""
    found = re.findall(r"n(\d+) -> n(\d+)( \[style=dashed\])?;", graph.to_dot())
    return {(int(a), int(b)): bool(dashed) for a, b, dashed in found}


@pytest.mark.parametrize("place", [pk.asarray, np.array], ids=["device", "host"])
def test_a_graph_runs_nothing_until_asked_and_keeps_its_arrays(backend, place):
    y, x = place(ramp()), place(ramp())
    alive = weakref.ref(x)
    with pk.graph() as g:
        saxpy(y, x, 2.0)
        saxpy(y, place(np.ones(8, np.float32)), 1.0)
    del x
    gc.collect()
    g.run(0)
    np.testing.assert_array_equal(y, ramp())
    g.run(times=3)
    np.testing.assert_array_equal(y, 7 * ramp() + 3)
    del g
    assert alive() is None


def test_copies_fills_and_zeros_happen_in_every_run(backend):
    given, result = ramp(), np.zeros(8, np.float32)
    with pk.graph() as g:
        x, total = pk.asarray(given), pk.zeros(8, np.float32)
        saxpy(total, x, 2.0)
        total[::4] = -1
        total.copy().numpy(out=result)
    assert [operation.kind for operation in g.operations] == ["copy", "fill", "launch", "fill", "copy", "copy"]
    for _ in range(2):
        given += 1
        g.run(2)
        np.testing.assert_array_equal(result, np.where(np.arange(8) % 4, 2 * given, -1))


@pytest.mark.parametrize("dtype", ["?", "f2", "c8"])
def test_recorded_copies_and_fills_keep_the_bits(backend, dtype):
    data = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, 4096, np.uint8).view(dtype).reshape(8, -1)
    source, target = pk.asarray(data), pk.empty(data.shape[::-1], dtype)
    with pk.graph(fuse=False) as g:
        target[...] = source.T
        target[1, 1] = 1
    g.run()
    wanted = data.T.copy()
    wanted[1, 1] = 1
    assert target.numpy().tobytes() == wanted.tobytes()


def test_scalars_change_by_name_scope_or_kernel(backend):
    y, z, x = pk.zeros(8, np.float32), pk.zeros(8, np.float32), pk.asarray(ramp())
    with pk.graph() as g:
        saxpy(y, x, 1.0)
        with pk.name_scope("second"):
            saxpy(z, x, 1.0)
    g.run()
    g.run(a=10)
    g.set({"second/saxpy/a": np.float32(100)})
    g.run()
    with pytest.raises(ValueError, match=r"no scalar `cond/a`\n.*saxpy/a, second/saxpy/a"):
        g.set({"a": 5, "cond/a": 1})
    with pytest.raises(TypeError, match="parameter `a` of kernel `saxpy` takes f32"):
        g.run(a=1j)
    with pytest.raises(TypeError, match="only scalars"):
        g.set(a=x)
    g.run()
    np.testing.assert_array_equal([y.numpy(), z.numpy()], [31 * ramp(), 211 * ramp()])


def test_a_new_integer_brings_back_the_checks_that_the_old_one_proved(backend):
    y, x = pk.zeros(8, np.float32), pk.asarray(ramp(12))
    with pk.graph() as g:
        shifted(y, x, 0)
        saxpy(y, y, 1.0)
    g.run(shift=4)
    np.testing.assert_array_equal(y, 2 * ramp(12)[4:])
    with pytest.raises(pk.KernelFault, match=r"(?s)index 12 is out of bounds.*shift=5"):
        g.run(shift=5)
        pk.synchronize()
    g.run(shift=-1)
    np.testing.assert_array_equal(y, 2 * np.roll(ramp(12), 1)[:8])


@pytest.mark.parametrize("times", [3, 1000])
def test_a_graph_runs_inside_another_with_the_scalars_that_it_has_then(backend, times):
    y, x = pk.zeros(8, np.float32), pk.asarray(ramp())
    with pk.graph(fuse=False) as outer:
        with pk.graph(fuse=False) as inner:
            assert (pk.gcg(), pk.gmg()) == (inner, outer)
            saxpy(y, x, 1.0)
        assert pk.get_current_graph() is pk.get_main_graph() is outer
        inner.run(times)
        with pk.name_scope("again"):
            inner.run(times, a=2)
    inner.set(a=100)
    outer.run(2)
    outer.set({"again/a": 4})
    outer.run()
    inner.run()
    np.testing.assert_array_equal(y, (11 * times + 100) * ramp())


@pytest.mark.parametrize(
    "read", [np.asarray, np.from_dlpack, lambda y: y.numpy(), lambda y: y[0], lambda y: y.tolist()]
)
def test_reading_while_recording_is_refused(read):
    y = pk.zeros(8, np.float32, backend="c")
    with pytest.raises(pk.GraphError, match="cannot be read while a graph is being recorded"), pk.graph() as g:
        read(y)
    with pytest.raises(pk.GraphError, match="an error ended its recording"):
        g.run()
    assert not y.numpy().any()


def test_a_host_array_of_no_dimensions_is_not_frozen(backend):
    divide, x, total = pk.vectorize(lambda a, b: a / b), pk.asarray(np.array([1.0, 3.0])), np.ones(())
    with pk.graph() as g:
        pk.reduce(x, out=total)
        for use in (
            lambda: divide(x, total, out=x),
            lambda: saxpy(ramp(), ramp(), total),
            lambda: pk.scan(x, "sum", total),
        ):
            with pytest.raises(pk.GraphError, match="no dimensions"):
                use()
        with pytest.raises(pk.GraphError, match="no dimensions"):
            divide(x, np.broadcast_to(total, ()), out=x)
        divide(x, total[None], out=x)
    g.run()
    assert x.tolist() == [0.25, 0.75]


def test_misuse_is_refused_where_it_happens():
    for ask in (pk.gcg, pk.gmg):
        with pytest.raises(pk.GraphError, match=r"with pk\.graph\(\) as g"):
            ask()
    with pk.graph() as g:
        with pytest.raises(pk.GraphError, match="while it is being recorded"):
            g.run()
        with pytest.raises(pk.GraphError, match="already being recorded"), g:
            pass
        with pytest.raises(TypeError, match="parameter `x`"):
            saxpy(ramp(), np.ones(8), 1.0)
    g.run(1 << 60)
    for refusal, call in [
        (ValueError, lambda: g.run(-1)),
        (TypeError, lambda: g.run(1.5)),
        (ValueError, lambda: pk.in_sequence("yes")),
        (ValueError, lambda: pk.in_sequence(None)),
        (TypeError, lambda: pk.name_scope(3)),
        (TypeError, lambda: pk.on_launch(None)),
    ]:
        with pytest.raises(refusal):
            call()


def test_dependencies_follow_the_bytes_that_are_read_and_written():
    a, b, c = (pk.zeros(16, np.float32, backend="c") for _ in range(3))
    with pk.graph(fuse=False) as g:
        saxpy(a[:8], c[:8], 1.0)
        saxpy(a[8:], c[:8], 1.0)
        saxpy(b[:8], a[4:12], 1.0)
        saxpy(c[4:12], b[8:], 1.0)
        saxpy(a[12:], b[12:], 1.0)
    assert edges(g) == dict.fromkeys([(0, 2), (1, 2), (0, 3), (1, 3), (1, 4)], False)


def test_sequences_nest():
    def work():
        pk.zeros(1, np.float32, backend="c")

    with pk.graph(fuse=False) as g:
        work()
        with pk.in_sequence():
            work()
            with pk.in_sequence(False):
                work()
                with pk.in_sequence(True):
                    work()
                    work()
                with pk.in_sequence("pass"):
                    work()
            with pk.in_sequence("pass"):
                work()
                work()
    assert edges(g) == dict.fromkeys([(1, 2), (1, 3), (3, 4), (1, 5), (2, 6), (4, 6), (5, 6), (6, 7)], True)


def test_prints_keep_their_order(tmp_path):
    script = """
        import pykern as pk
        say = pk.Kernel("@kernel\\ndef say(x, word: int): print(word)")
        arrays = [pk.zeros(1, backend=name) for name in ("opencl", "c", "c")]
        with pk.graph() as g:
            for word, x in enumerate(arrays):
                say(x, word)
        g.run(2)
    """
    assert in_process.run_script(tmp_path, script).split() == list("012012")


def test_a_copy_on_the_io_queue_overlaps_with_a_kernel(backend, tmp_path):
    """The kernel ends as soon as it sees the copy, which comes after it in the program."""
    wait = pk.Kernel(
        "@kernel\ndef wait(flag):\n"
        "    while atomic_add(flag, 0, 0) == 0 and atomic_add(flag, 1, 1) < 2**30:\n"
        "        pass"
    )
    # Two mappings of one file hide from the graph that the two meet.
    seen, written = (np.memmap(tmp_path / "flag", np.int32, mode, shape=2) for mode in ("w+", "r+"))
    one = pk.asarray(np.ones(1, np.int32))
    with pk.graph() as g:
        wait(seen, global_size=1, backend="c")
        with pk.io_queue():
            one.numpy(out=written[:1])
    g.run()
    assert seen[0] == 1 and seen[1] < 2**30


def test_threads_take_turns_at_one_graph(backend):
    y, x = pk.zeros(8, np.float32), pk.asarray(ramp())
    with pk.graph() as g:
        saxpy(y, x, 1.0)
    threads = [threading.Thread(target=g.run, args=[500]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(y, 2000 * ramp())


def test_cuda_replays_one_cuda_graph_and_updates_it_in_place(tmp_path):
    script = """
        import numpy as np, pykern as pk
        add = pk.Kernel("@kernel\\ndef add(x, a: f32): x[global_id(0)] += a")
        x, y = pk.zeros(8, np.float32), pk.zeros(8, np.float32)
        with pk.graph(fuse=False) as g:
            add(x, 1), add(y, 1), add(x, 1)
        g.run(10)
        g.run(a=100)
        del g
        print(x[0], y[0])
    """
    trace = tmp_path / "trace"
    variables = cuda_standin.environment() | {"CUDA_STANDIN_TRACE": str(trace), "PYKERN_BACKEND": "cuda"}
    assert in_process.run_script(tmp_path, script, **variables) == "220.0 110.0\n"
    calls = trace.read_text().split()
    wanted = {"cuGraphInstantiateWithFlags": 1, "cuGraphLaunch": 11, "cuLaunchKernel": 0, "cuGraphExecDestroy": 1}
    assert {call: calls.count(call) for call in wanted} == wanted


@pk.vectorize
def stir(x, factor):
    return (x * factor + 7) % 1000


@pytest.mark.parametrize("place", [pk.asarray, np.array], ids=["device", "host"])
def test_the_algorithms_are_recorded(backend, place):
    wanted = np.arange(5000, dtype=np.int32)
    x, total = place(wanted), place(np.zeros(1, np.int64))
    with pk.graph() as g:
        stir(stir(x, 3), 3, out=x)
        ordered, order, sums = pk.sort(x), pk.argsort(x), pk.scan(x, "sum")
        pk.reduce(ordered, "sum", out=total)
        for number in (lambda: pk.reduce(x, "sum"), lambda: stir(1, 2), lambda: pk.function(stir)(1, 2)):
            with pytest.raises(pk.GraphError, match="cannot be read"):
                number()
    assert g.to_dot().count("fused") and {operation.file for operation in g.operations} == {__file__}
    for factor in (3, 11):
        g.run(2, factor=factor)
        for _ in range(4):
            wanted = (wanted * factor + 7) % 1000
        np.testing.assert_array_equal(ordered, np.sort(wanted))
        np.testing.assert_array_equal(order, np.argsort(wanted, stable=True))
        np.testing.assert_array_equal(sums, np.cumsum(wanted))
        assert total[0] == wanted.sum()


def test_an_algorithm_that_numpy_would_have_to_copy_for_is_refused():
    with pk.graph(), pytest.raises(pk.GraphError, match="pass a contiguous array"):
        pk.scan(np.ones((2,) * 9).T, "sum")


def test_the_python_back_end_is_recorded_too():
    with pk.use_backend("python"):
        y, x = pk.zeros(8, np.float32), ramp()
        with pk.graph() as g:
            saxpy(y, x, 2.0)
            y[0] = 5
    assert not y.numpy().any()
    with pk.profile() as p:
        g.run(2)
    np.testing.assert_array_equal(y, [5, *4 * ramp()[1:]])
    assert {row.name: row.calls for row in p.rows}["saxpy"] == 2


@pytest.mark.slow
def test_ctrl_c_stops_a_long_run(tmp_path):
    script = """
        import os, signal, threading, numpy as np, pykern as pk
        add = pk.Kernel("@kernel\\ndef add(x): x[global_id(0)] += 1")
        for backend in ("c", "opencl"):
            x = pk.zeros(8, backend=backend)
            with pk.graph() as g:
                add(x)
            g.run()
            try:
                threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
                g.run(1 << 60)
            except KeyboardInterrupt:
                before = x[0]
                g.run(3)
                print(x[0] - before)
    """
    assert in_process.run_script(tmp_path, script).split() == ["3.0", "3.0"]


def test_an_interpreted_launch_takes_new_scalars_and_names_itself():
    y, x, seen = np.zeros(8, np.float32), ramp(), []
    with pk.graph() as g, pk.name_scope("step"), pk.on_launch(seen.append):
        saxpy(y, x, 2.0, backend="python")
        saxpy(y, x, 2.0, backend="c")
    with pytest.raises(ValueError, match="does not fit"):
        g.set(a=1e300)
    with pk.profile() as p:
        g.run(a=5)
    np.testing.assert_array_equal(y, 10 * x)
    assert [operation.backend for operation in seen] == ["python", "c"]
    assert seen[0].arguments == seen[1].arguments
    assert {row.device: row.bytes for row in p.rows} == {"python": 3 * x.nbytes, "c": 3 * x.nbytes}
    with pytest.raises(pk.KernelFault, match=r"in step/saxpy\(y=f32\[8\].*\n.*launched at .*test_graphs.py"):
        with pk.name_scope("step"):
            saxpy(y, x[:4], 1.0, backend="python")


def test_an_array_whose_copy_is_only_recorded_holds_zeros(backend):
    pk.asarray(ramp(500) + 1).numpy()
    with pk.graph():
        x = pk.asarray(ramp(500))
    assert not x.numpy().any()
