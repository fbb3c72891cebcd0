"""Two ranks of the machine's own MPI, which share its first CUDA device."""

import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness import in_process

__test__ = "cuda-gpu" in in_process.chosen()
pytestmark = pytest.mark.parametrize("backend", [in_process.Configuration("cuda-gpu")], indirect=True)

HEADING = """
import numpy as np, pykern as pk
from mpi4py import MPI
from pykern.distributed import zeros

pk.set_backend("cuda")
comm, double = MPI.COMM_WORLD, pk.Kernel("@kernel\\ndef double(x): x[global_id(0)] *= 2")
"""
# Any other MPI ignores these.
OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp",
}


def printed(folder, script, ranks):
    imported = subprocess.run([sys.executable, "-c", "import mpi4py; mpi4py.rc.initialize = False; import mpi4py.MPI"])
    if imported.returncode:
        pytest.skip("mpi4py is missing, or finds no MPI")
    if ranks > 1 and not shutil.which("mpiexec"):
        pytest.skip("there is no mpiexec")
    path = f"{in_process.PACKAGE_FOLDER}:{Path(__file__).parents[1]}"
    command = in_process.python_command(folder, HEADING + textwrap.dedent(script), PYTHONPATH=path, **OPEN_MPI)
    command["args"][:0] = ["mpiexec", "-n", str(ranks)] if ranks > 1 else []
    ended = subprocess.run(**command, capture_output=True, timeout=120)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_distributed_arrays_give_numpys_answers(backend, tmp_path):
    script = """
        from distributed import kernels, maps

        world, a = maps.World(range(2), comm), np.arange(24).reshape(4, 6)
        kernels.a_stencil_has_the_bits_of_one_device(world)
        world.check(world.even(a).reshard({0: (..., slice(3)), 1: (..., slice(3, None))}), a)
        print("agreed")
    """
    assert printed(tmp_path, script, ranks=2).count("agreed") == 2


def test_mpi4py_finds_a_device_arrays_memory(backend, tmp_path):
    script = """
        x = pk.asarray(np.arange(5))
        print(MPI.buffer(x).address == x.raw_pointer(), len(MPI.buffer(x)))
    """
    assert printed(tmp_path, script, ranks=1) == "True 40\n"


def test_mpi_sends_what_a_queued_launch_writes(backend, tmp_path):
    script = """
        if zeros(1, comm=comm)._store.ranks.takes_cuda_memory:
            x, y, other = pk.asarray(np.arange(1 << 20) + comm.rank), pk.zeros(1 << 20, int), 1 - comm.rank
            double(x)
            pk._native.call_in_cuda_context(x._backend, lambda: comm.Sendrecv(x, other, recvbuf=y, source=other))
            print("agreed" if (y.numpy() == 2 * (np.arange(1 << 20) + other)).all() else "differed")
    """
    if not (words := printed(tmp_path, script, ranks=2)):
        pytest.skip("this MPI does not take CUDA memory")
    assert words.count("agreed") == 2
