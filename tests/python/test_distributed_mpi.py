"""Distributed arrays under a real `mpiexec`."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from harness import in_process

ROOT = Path(__file__).resolve().parents[2]


def mpiexec(ranks, *args, **variables):
    environment = os.environ | {
        "PYTHONPATH": f"{in_process.PACKAGE_FOLDER}:{ROOT / 'tests'}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # Other tests share the cores, and no message needs a network.
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
    }
    environment.pop("PYKERN_THREADS", None)
    command = ["mpiexec", "--oversubscribe", "--bind-to", "none", "--timeout", "300", "-n", str(ranks), sys.executable]
    return subprocess.run([*command, *map(str, args)], env=environment | variables, capture_output=True, text=True)


def passes(ranks, *args, **variables):
    ended = mpiexec(ranks, *args, **variables)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def script(folder, text):
    start = """
        import sys
        import numpy as np
        from mpi4py import MPI
        import pykern as pk
        from pykern.distributed import *
        comm = MPI.COMM_WORLD
    """
    (folder / "script.py").write_text(textwrap.dedent(start) + textwrap.dedent(text))
    return folder / "script.py"


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_random_shapes_maps_and_modes_equal_numpy(ranks):
    passes(ranks, "-m", "distributed.trials", 8)


@pytest.mark.slow
def test_kernels_errors_and_messages_on_three_ranks():
    passes(3, "-m", "distributed.ranks")


def test_the_heat_example_gives_numpys_answer_with_the_same_bits_on_any_ranks(tmp_path):
    for ranks in (1, 2, 4):
        passes(
            ranks,
            ROOT / "python/examples/heat_on_ranks.py",
            "--size=101",
            "--steps=60",
            f"--out={tmp_path}/{ranks}.npy",
        )
    one, two, four = ((tmp_path / f"{ranks}.npy").read_bytes() for ranks in (1, 2, 4))
    assert one == two == four
    i, j = np.indices((101, 101)) / 101
    u = np.where((i - 0.5) ** 2 + (j - 0.4) ** 2 < 0.04, 100.0, 20.0)
    for _ in range(60):
        u[1:-1, 1:-1] += 0.2 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1])
    np.testing.assert_allclose(np.load(tmp_path / "4.npy"), u, rtol=1e-12)


@pytest.mark.parametrize(
    ("ending", "told"),
    [
        ("raise OSError('no input')", "rank 1 has exited: OSError: no input"),
        ("sys.exit()", "rank 1 has exited while the others still needed it"),
        ("MPI.Finalize(); sys.exit()", "rank 1 has exited while the others still needed it"),
    ],
)
def test_a_rank_that_ends_early_is_an_error_on_the_others(ending, told, tmp_path):
    text = f"""
        x = zeros(8, comm=comm)
        if comm.rank == 1:
            {ending}
        for _ in range(2):
            try:
                x.get()
            except pk.Error as error:
                print(error, flush=True)
    """
    ended = mpiexec(2, script(tmp_path, text))
    assert ended.stdout.count(told) == 2, ended.stderr
    assert (ended.returncode != 0) == ending.startswith("raise")


def test_a_rank_that_dies_ends_a_job_that_waits_for_it_elsewhere(tmp_path):
    text = """
        pk.distributed._ranks.GRACE_SECONDS = 1
        assert comm.rank == 0, "the last straw"
        comm.recv()
    """
    ended = mpiexec(2, script(tmp_path, text))
    assert ended.returncode != 0 and "the last straw" in ended.stderr and "Alarm clock" in ended.stderr


@pytest.mark.slow
def test_a_message_of_over_two_gibibytes_arrives(tmp_path):
    text = """
        size = 2**31 + 4099
        marks = {at: 1 + at % 251 for at in (0, 2**30 - 1, 2**30, 2**31 - 1, 2**31, size - 1)}
        x = zeros(size, np.uint8, {0: ...}, comm=comm)
        for at, mark in marks.items() if comm.rank == 0 else ():
            x.all_chunks()[0][0][at] = mark
        whole = x.get(root=1)
        if comm.rank == 1:
            assert {at: whole[at] for at in marks} == marks and np.count_nonzero(whole) == len(marks)
    """
    passes(2, script(tmp_path, text))


@pytest.mark.slow
def test_ranks_share_the_cache(tmp_path):
    text = """
        x = distributed_array(np.arange(8), {int(sys.argv[1]): ...}, comm=comm)
        assert pk.vectorize(lambda a: a + 1)(x).get().sum() == 36
    """
    path, cache = script(tmp_path, text), tmp_path / "cache"
    entries = []
    for holder in (0, 1):
        passes(2, path, holder, PYKERN_CACHE_DIR=str(cache))
        entries.append({entry: entry.stat().st_ino for entry in cache.rglob("*") if entry.is_file()})
    assert entries[0] and entries[0] == entries[1]


@pytest.mark.slow
def test_cuda_memory_goes_straight_to_an_mpi_that_takes_it(tmp_path):
    """No such MPI is at hand, so a wrapper moves the stand-in's memory, which the host cannot address."""
    import cuda_standin

    text = """
        import ctypes
        from unittest import mock
        from pykern import _native
        from distributed import kernels, maps

        pk.set_backend(f"cuda:{comm.rank}")
        world, arrivals, direct = maps.World(range(2), comm), [], []
        job = zeros(1, comm=comm)._store.ranks
        own = job.own

        def has_context():
            ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context := ctypes.c_void_p()))
            return bool(context)

        def on_device(buffer):
            memory = buffer[0]
            if memory.address >> 62:
                assert has_context()
                direct.append(len(memory))
                layout = np.dtype("u1"), ([len(memory)], [1])
                return _native.borrow(_native.current_backend(), memory.address, *layout, True, None)

        def send(buffer, rank, tag):
            array = on_device(buffer)
            return own.Isend(buffer if array is None else array.numpy(), rank, tag)

        def receive(buffer, rank, tag):
            if (array := on_device(buffer)) is None:
                return own.Irecv(buffer, rank, tag)
            arrivals.append((array, np.empty(array.shape, "u1")))
            return own.Irecv(arrivals[-1][1], rank, tag)

        def wait(requests):
            MPI.Request.Waitall(requests)
            while arrivals:
                assert has_context()
                array, arrived = arrivals.pop()
                array[...] = arrived

        job.own = mock.Mock(wraps=own, Isend=send, Irecv=receive)
        job.mpi = mock.Mock(buffer=MPI.buffer, BYTE=MPI.BYTE, BOR=MPI.BOR, __file__=MPI.__file__)
        job.mpi.Request = mock.Mock(Waitall=wait, Testall=MPI.Request.Testall)
        kernels.a_stencil_has_the_bits_of_one_device(world)
        a = np.arange(24).reshape(4, 6)
        world.check(world.even(a).reshard({0: (..., slice(3)), 1: (..., slice(3, None))}), a)
        assert bool(direct) == (sys.argv[1] == "1") and not has_context()
        job.mpi = MPI
    """
    for setting in ("", "1"):
        passes(2, script(tmp_path, text), setting, PYKERN_MPI_CUDA=setting, **cuda_standin.environment())
