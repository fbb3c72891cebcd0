"""The CUDA driver through the command, on the stand-in. src/driver/cuda/tests.rs has what the command cannot reach."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import cuda_standin
from harness.command import pykern

KERNELS = """
from pykern import *

@kernel
def double(a: Array[i32]):
    a[global_id(0)] *= 2

@kernel
def multiply_add(o: Array[f32], x: Array[f32], y: Array[f32]):
    i = global_id(0)
    o[i] = x[i] * x[i] + y[i]

@kernel
def number(a: Array3D[i32]):
    i, j, k = global_id(0), global_id(1), global_id(2)
    a[i, j, k] += 1 + (group_id(0) * a.shape[1] + group_id(1)) * a.shape[2] + group_id(2)

@kernel
def reverse(a: Array[f64], flags: Local[u8], tile: Local[f64]):
    mine, other = local_id(0), local_size(0) - 1 - local_id(0)
    flags[mine] = 1
    tile[len(tile) - 1 - mine] = a[mine]
    local_barrier()
    a[mine] = tile[len(tile) - 1 - other] * flags[other]

@kernel
def overrun(a: Array[i32]):
    a[global_id(0) + 1] = 1

@kernel
def count(a: Array[i32]):
    print("item", global_id(0), a[global_id(0)])

@kernel
def hoard(a: Array[i32]):
    kept = private_array(2048, i32)
    kept[a[0]] = 1
    a[0] = kept[a[1]]
"""

# No variable hides these folders.
without_a_toolkit = pytest.mark.skipif(
    any(any(Path(root).glob("cuda*")) for root in ("/usr/local", "/opt")), reason="this machine has a CUDA toolkit"
)


class Machine:
    """Runs the command with a cache and a trace of its own."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "kernels.py").write_text(KERNELS)
        self.variables = cuda_standin.environment() | {
            "PYKERN_CACHE_DIR": str(folder / "cache"),
            "CUDA_STANDIN_TRACE": str(folder / "trace"),
        }

    def switch(self, **switches):
        self.variables |= {f"CUDA_STANDIN_{name}": str(value) for name, value in switches.items()}

    def command(self, *words):
        return pykern(*words, variables=self.variables, folder=self.folder)

    def run(self, kernel, *words, backend="cuda", **arrays):
        for name, array in arrays.items():
            np.save(self.folder / f"{name}.npy", array)
            words += (f"{name}={name}.npy", "--out", f"{name}={name}.npy")
        return self.command("run", "kernels.py", "--kernel", kernel, "--backend", backend, *words)

    def result(self, kernel, *words, **options):
        """The first array, after a launch that must succeed."""
        outcome = self.run(kernel, *words, **options)
        assert outcome.succeeded, str(outcome)
        return np.load(self.folder / f"{next(name for name in options if name != 'backend')}.npy")

    def doubles(self, backend="cuda"):
        assert self.result("double", a=np.int32([1, 2, 3]), backend=backend).tolist() == [2, 4, 6]

    def refuses(self, *phrases, backend="cuda"):
        assert_refused(self.run("double", "a=ones:3", backend=backend), *phrases)

    def calls(self, text):
        return sum(text in line for line in (self.folder / "trace").read_text().splitlines())

    def put_first_in_library_path(self, name, libraries):
        """`libraries` maps a file's name to the file that it links to, or to its bytes."""
        folder = self.folder / name
        folder.mkdir(parents=True)
        for file, content in libraries.items():
            (folder / file).symlink_to(content) if isinstance(content, Path) else (folder / file).write_bytes(content)
        self.variables["LD_LIBRARY_PATH"] = str(folder)

    def hide_nvrtc(self):
        """Empty files stop the loader from going on to the machine's own libraries."""
        libraries = dict.fromkeys(["libcuda.so", "libcuda.so.1"], standin_library("libcuda.so.1"))
        self.put_first_in_library_path("only-driver", libraries | {"libnvrtc.so.12": b"", "libnvrtc.so.13": b""})
        self.variables |= dict.fromkeys(["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"], "")
        # A Python on the path would lead to the real NVRTC's wheels.
        self.variables |= {"PATH": str(self.folder / "nowhere"), "HOME": str(self.folder)}

    def install_nvrtc(self, folder, major):
        (self.folder / folder).mkdir(parents=True)
        (self.folder / folder / f"libnvrtc.so.{major}").symlink_to(standin_library(f"libnvrtc.so.{major}"))


def standin_library(name):
    return cuda_standin.home() / "lib64" / name


def assert_refused(outcome, *phrases):
    assert outcome.refused and all(phrase in outcome.stderr for phrase in phrases), str(outcome)
    assert "CUDA stand-in:" not in outcome.stderr, "pykern made a call that the driver forbids"


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_every_device_is_listed_and_none_is_opened(machine):
    listing = machine.command("devices").stdout
    assert all(text in listing for text in ("cuda:0", "stand-in 0", "cuda:1", "stand-in 1")), listing
    assert machine.calls("cuDevicePrimaryCtxRetain") == 0


@pytest.mark.parametrize("backend", ["cuda:1", "gpu"])
def test_a_device_can_be_chosen(machine, backend):
    machine.doubles(backend)
    assert machine.calls("cuLaunchKernel") == 1


def test_a_device_past_the_last_is_refused(machine):
    machine.refuses("cuda:2", backend="cuda:2")


def test_no_driver(machine):
    machine.put_first_in_library_path("broken", {"libcuda.so": b"", "libcuda.so.1": b""})
    machine.refuses("libcuda.so.1", "install NVIDIA's driver")


def test_a_driver_that_lacks_a_function(machine):
    source = b"int cuInit(unsigned flags) { return 0; }"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", machine.folder / "bare.so"], input=source, check=True)
    machine.put_first_in_library_path("bare", {"libcuda.so": machine.folder / "bare.so"})
    machine.refuses("too old or incomplete", "install NVIDIA's driver")


@pytest.mark.parametrize(
    ("switches", "phrases"),
    [
        ({"DEVICES": 0}, ["no CUDA device", "CUDA_VISIBLE_DEVICES"]),
        ({"VERSION": 11080}, ["CUDA 11.8", "525"]),
        ({"INIT_ERROR": 34}, ["CUDA_ERROR_STUB_LIBRARY", "LD_LIBRARY_PATH"]),
        ({"INIT_ERROR": 803}, ["CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "restart"]),
        ({"INIT_ERROR": 802}, ["error 802", "fabricmanager"]),
        ({"ARCH": 37}, ["no longer compiles for sm_37"]),
    ],
    ids=lambda value: "-".join(f"{k}={v}" for k, v in value.items()) if isinstance(value, dict) else "",
)
def test_a_machine_that_cannot_run_kernels_says_why(machine, switches, phrases):
    machine.switch(**switches)
    machine.refuses(*phrases)


@without_a_toolkit
@pytest.mark.parametrize(("version", "extra"), [(12040, "cuda12"), (13000, "cuda13")])
def test_no_nvrtc_names_the_extra_for_the_driver(machine, version, extra):
    machine.hide_nvrtc()
    machine.switch(VERSION=version)
    machine.refuses(f"pip install 'pykern-jit[{extra}]'", "CUDA_HOME")


@without_a_toolkit
def test_nvrtc_newer_than_the_driver(machine):
    machine.hide_nvrtc()
    machine.install_nvrtc("toolkit/lib64", 13)
    machine.variables["CUDA_HOME"] = str(machine.folder / "toolkit")
    machine.switch(VERSION=12080)
    machine.refuses("libnvrtc.so.13", "needs a newer driver", "pykern-jit[cuda12]")


@pytest.mark.parametrize(
    ("variable", "folder", "major"),
    [
        ("CUDA_PATH", "lib64", 13),
        ("CONDA_PREFIX", "lib", 12),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib", 13),
        ("HOME", ".local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib", 12),
        ("PYTHONPATH", "nvidia/cu13/lib", 13),
    ],
)
def test_nvrtc_is_found(machine, variable, folder, major):
    machine.hide_nvrtc()
    machine.install_nvrtc(f"a place/{folder}", major)
    machine.variables[variable] = str(machine.folder / "a place")
    machine.doubles()


def test_nvrtc_is_found_through_a_python_on_the_path(machine):
    machine.hide_nvrtc()
    machine.install_nvrtc("env/lib/python3.13/site-packages/nvidia/cu13/lib", 13)
    (machine.folder / "env/bin").mkdir()
    (machine.folder / "env/bin/python3").touch()
    machine.variables["PATH"] += f":{machine.folder}/env/bin"
    machine.doubles()


def test_the_real_nvrtc_is_loaded_from_its_wheel(machine):
    """Every other test has the shim in between. The stand-in cannot run a real cubin, and says that it got one."""
    machine.hide_nvrtc()
    for major in (12, 13):
        machine.variables["PYTHONPATH"] = str((cuda_standin.home() / f"nvrtc{major}").resolve().parents[2])
        machine.switch(VERSION=1000 * major)
        outcome = machine.run("double", "a=ones:3")
        assert outcome.refused and "did not come from the stand-in's NVRTC" in outcome.stderr, str(outcome)


@pytest.mark.parametrize(
    ("switches", "option"), [({"VERSION": 12000, "ARCH": 75}, "=sm_75"), ({"VERSION": 14000, "ARCH": 990}, "=compute_")]
)
def test_the_code_suits_the_device(machine, switches, option):
    machine.switch(**switches)
    machine.doubles()
    assert machine.calls(option) == 1


def test_a_second_process_uses_the_cache_and_a_damaged_entry_is_rebuilt(machine):
    machine.doubles()
    machine.doubles()
    assert machine.calls("nvrtcCompileProgram") == 1
    (entry,) = (machine.folder / "cache").iterdir()
    entry.write_bytes(entry.read_bytes()[:100])
    machine.doubles()
    assert machine.calls("nvrtcCompileProgram") == 2


def test_only_fast_lets_nvrtc_fuse(machine):
    x = np.random.default_rng(4).random(64, np.float32)
    arrays = {"o": np.ones(64, np.float32), "x": x, "y": -(x * x)}
    assert not machine.result("multiply_add", "--fp", "exact", **arrays).any()
    assert machine.result("multiply_add", "--fp", "fast", **arrays).any()
    assert (machine.calls("--fmad=false"), machine.calls("--fmad=true")) == (1, 1)


@pytest.mark.parametrize("shape", [(70_000, 1, 2), (2, 70_000, 1), (1, 2, 70_000)])
def test_any_axis_may_pass_the_limit_of_a_grid(machine, shape):
    numbered = machine.result("number", "--local-size", "1,1,1", a=np.zeros(shape, np.int32))
    assert np.array_equal(numbered.ravel(), np.arange(1, numbered.size + 1))


def test_local_memory_is_aligned_and_may_pass_48_kib(machine):
    a = np.arange(3.0)
    assert machine.result("reverse", "flags=local:1", "tile=local:8000", "--local-size", 3, a=a).tolist() == [2, 1, 0]
    assert_refused(machine.run("reverse", "flags=local:1", "tile=local:10000", "--local-size", 3, a=a), "local")


def test_a_clean_launch_copies_only_its_array(machine):
    machine.doubles()
    assert (machine.calls("cuMemcpyHtoD"), machine.calls("cuMemcpyDtoH"), machine.calls("cuMemset")) == (1, 1, 0)


def test_a_fault_names_its_line(machine):
    line = KERNELS.splitlines().index("    a[global_id(0) + 1] = 1") + 1
    assert_refused(machine.run("overrun", "a=zeros:300"), f"kernels.py:{line}:", "300")


def test_prints_come_back(machine):
    outcome = machine.run("count", a=np.int32([7, 8]))
    assert outcome.succeeded and {"item 0 7", "item 1 8"} <= set(outcome.stdout.splitlines()), str(outcome)


def test_no_memory_for_an_array(machine):
    machine.switch(MEMORY=4 << 20)
    assert_refused(machine.run("double", "a=zeros:2000000"), "out of memory", "of its 4 MiB are free")


def test_no_memory_for_private_arrays(machine):
    machine.switch(MEMORY=4 << 20)
    assert_refused(machine.run("hoard", "a=zeros:2", "--global-size", 1), "out of memory", "private arrays")
