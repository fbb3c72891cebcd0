"""Name scopes, hooks and the profiler, and whose they are."""

import asyncio
import inspect
import json
import threading

import numpy as np
import pykern as pk
import pytest


@pk.kernel
def saxpy(y: pk.Array[pk.f32], x: pk.Array[pk.f32], a: pk.f32 = 1.0):
    i = pk.global_id(0)
    y[i] += a * x[i]


def ones(length=8):
    return np.ones(length, np.float32)


def this_line():
    return inspect.currentframe().f_back.f_lineno


def test_a_hook_sees_each_operation_until_it_is_removed(backend):
    seen, y = [], pk.asarray(ones())
    with pk.name_scope("step"):
        hook = pk.on_launch(seen.append)
        with pk.name_scope("forces"):
            line = saxpy(y, ones()) or this_line()
    y.fill(2)
    with pk.graph() as g:
        saxpy(y, y, 3)
    g.run()
    hook.remove()
    saxpy(y, y)
    assert [operation.name for operation in seen] == ["step/forces/saxpy", "fill", "saxpy"]
    first = seen[0]
    assert (first.kind, first.scope, first.kernel, first.backend) == ("launch", "step/forces", "saxpy", backend)
    assert (first.file, first.line, seen[1].line) == (__file__, line, line + 1)
    assert list(first.arguments) == ["y", "x", "a"] and str(first).endswith("x=f32[8], a=1.0)")


def test_a_hook_may_launch_and_its_exception_stops_the_operation():
    y, count = ones(), ones()

    def hook(operation):
        saxpy(count, ones())
        if operation.arguments["a"] == "5":
            raise LookupError("not five")

    with pk.on_launch(hook):
        saxpy(y, ones(), 2)
        with pytest.raises(LookupError, match="not five"):
            saxpy(y, ones(), 5)
    assert (y[0], count[0]) == (3, 3)


def test_errors_show_the_scope_arguments_and_line_of_the_launch_that_caused_them(backend):
    y, short = pk.asarray(ones()), pk.asarray(ones(4))
    with pytest.raises(pk.KernelFault, match=r"in bad/saxpy\(y=f32\[8\] on .*, a=2.0\)") as fault:
        with pk.name_scope("bad"):
            line = this_line() + 1
            saxpy(y, short, 2.0)
        with pk.name_scope("good"):
            saxpy(ones(), y)
    assert f"{__file__}:{line}" in str(fault.value) and "good" not in str(fault.value)
    with pytest.raises(TypeError, match="in bad/saxpy, launched at"), pk.name_scope("bad"):
        saxpy(y, 1.0)


def test_every_scope_is_restored_by_an_exception():
    with pytest.raises(KeyError), pk.profile() as p, pk.graph(), pk.name_scope("a"), pk.in_sequence(), pk.io_queue():
        raise KeyError
    y, seen = ones(), []
    with pk.on_launch(seen.append):
        saxpy(y, y)
    assert (y[0], seen[0].name, p.rows) == (2, "saxpy", [])


def test_scopes_belong_to_their_thread():
    y, seen = ones(), []
    with pk.on_launch(seen.append), pk.profile() as p, pk.graph() as g, pk.name_scope("main"):
        thread = threading.Thread(target=saxpy, args=(y, y))
        thread.start()
        thread.join()
    assert (y[0], seen, p.rows, g.operations) == (2, [], [], [])


def test_scopes_belong_to_their_task():
    async def record(name):
        seen = []
        with pk.on_launch(seen.append), pk.graph(fuse=False) as g, pk.name_scope(name):
            for _ in range(2):
                await asyncio.sleep(0)
                assert pk.gcg() is g
                saxpy(ones(), ones())
        return [operation.name for operation in g.operations + seen]

    async def outlive():
        y = ones()
        with pk.graph():
            task = asyncio.create_task(asyncio.to_thread(saxpy, y, y))
        await task
        return y[0]

    async def main():
        return await asyncio.gather(record("a"), record("b"), outlive())

    assert asyncio.run(main()) == [["a/saxpy"] * 4, ["b/saxpy"] * 4, 2]


def test_a_profile_counts_by_scope_and_kernel(backend, tmp_path):
    fresh = pk.Kernel("@kernel\ndef double(x): x[global_id(0)] *= 2")
    y, x, host = pk.asarray(ones(1000)), pk.asarray(ones(1000)), ones(1000)
    with pk.graph() as g:
        saxpy(y, x)
        saxpy(x, y)
        with pk.io_queue():
            x.numpy(out=host)
    with pk.profile() as p:
        with pk.name_scope('a "step"\n'), pk.profile() as inner:
            fresh(y)
            fresh(y)
        with pk.name_scope("replay"):
            g.run(3)
    fresh(y)
    rows = {row.name: row for row in p.rows}
    assert {name: (row.calls, row.bytes, row.compile_time > 0) for name, row in rows.items()} == {
        'a "step"\n/double': (2, 16000, True),
        "replay/saxpy x2": (3, 48000, False),
        "replay/copy": (3, 12000, False),
    }
    assert all(0 < row.device_time < 10 and row.name in str(p) for row in p.rows)
    assert inner.rows == [rows['a "step"\n/double']]

    p.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    for name, row in rows.items():
        own = [event for event in events if event["name"] == name and tracks[event["tid"]] != "compiler"]
        assert sum(event["dur"] for event in own) == pytest.approx(row.device_time * 1e6)
        assert row.device == backend
        [track] = {tracks[event["tid"]] for event in own}
        assert track.startswith("io queue" if row.kernel == "copy" else backend)
    with pytest.raises(OSError, match="cannot write"):
        p.save_trace(tmp_path / "missing" / "trace.json")


def test_a_profile_shows_what_host_arrays_cost_on_a_device(backend):
    with pk.profile() as p:
        saxpy(ones(1000), ones(1000))
    copies = {} if backend == "c" else {"saxpy/copy": (2, 12000)}
    assert {row.name: (row.calls, row.bytes) for row in p.rows} == {"saxpy": (1, 12000), **copies}


def test_a_scope_can_be_entered_again():
    seen, step, interpreter = [], pk.name_scope("step"), pk.use_backend("python")
    with pk.on_launch(lambda operation: seen.append((operation.name, operation.backend))):
        for _ in range(2):
            with step, interpreter, step:
                saxpy(ones(), ones())
        saxpy(ones(), ones(), backend="c")
    assert seen == [("step/step/saxpy", "python")] * 2 + [("saxpy", "c")]


def test_a_scope_refuses_to_decorate_a_generator():
    def steps():
        yield

    with pytest.raises(TypeError, match="`steps` is a generator"):
        pk.name_scope("step")(steps)


def test_a_scope_decorates_a_coroutine_that_tasks_share():
    @pk.name_scope("step")
    @pk.use_backend("python")
    async def step(pauses):
        for _ in range(pauses):
            await asyncio.sleep(0)
        saxpy(ones(), ones())

    async def task(pauses):
        await step(pauses)
        return pk.get_backend()

    async def both():
        return await asyncio.gather(task(1), task(2))

    seen = []
    with pk.on_launch(lambda operation: seen.append((operation.name, operation.backend))):
        assert asyncio.run(both()) == [pk.get_backend()] * 2
    assert seen == [("step/saxpy", "python")] * 2
