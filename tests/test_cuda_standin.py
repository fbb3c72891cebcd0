"""The stand-in refuses what a real driver refuses. Without that, passing on it would mean nothing."""

import os
import signal
import subprocess
import sys

import pytest

import cuda_standin

# Each script follows this in a process of its own, since an error in a kernel ends the context.
CLIENT = """
import os, struct, threading
from ctypes import *

cuda, nvrtc = CDLL("libcuda.so.1"), CDLL("libnvrtc.so.13")

def ok(status):
    if status:
        print(status)
        raise SystemExit

def made(call, *arguments):
    handle = c_void_p()
    ok(call(byref(handle), *arguments))
    return handle

def kernel(body, bounds="", arch="sm_90", options=(b"--fmad=false",)):
    global module
    source = f'extern "C" __global__ void {bounds} k(int* a) {{ {body} }}'.encode()
    program = made(nvrtc.nvrtcCreateProgram, source, b"k.cu", 0, None, None)
    options = [f"--gpu-architecture={arch}".encode(), *options]
    ok(nvrtc.nvrtcCompileProgram(program, len(options), (c_char_p * len(options))(*options)))
    image = create_string_buffer(1 << 16)
    ok((nvrtc.nvrtcGetCUBIN if "sm" in arch else nvrtc.nvrtcGetPTX)(program, image))
    module = made(cuda.cuModuleLoadData, image)
    return made(cuda.cuModuleGetFunction, module, b"k")

def launch(function, grid=(1, 1, 1), block=(1, 1, 1), shared=0, pointer=None):
    parameters = (c_void_p * 1)(addressof(pointer or array))
    ok(cuda.cuLaunchKernel(function, *grid, *block, shared, stream, parameters, None))

def wait():
    ok(cuda.cuStreamSynchronize(stream))

def first():
    value = c_int()
    ok(cuda.cuMemcpyDtoHAsync_v2(byref(value), array, c_size_t(4), stream))
    wait()
    return value.value

def run_graph(functions, chained):
    graph, nodes, parameters = made(cuda.cuGraphCreate, 0), [], (c_void_p * 1)(addressof(array))
    for function in functions:
        described = struct.pack("P7I4P", function.value, 1, 1, 1, 1, 1, 1, 0, addressof(parameters), 0, 0, 0)
        after = (c_void_p * len(nodes))(*nodes)
        nodes.append(made(cuda.cuGraphAddKernelNode_v2, graph, after, c_size_t(len(nodes) * chained), described))
    ok(cuda.cuGraphLaunch(made(cuda.cuGraphInstantiateWithFlags, graph, c_uint64(0)), stream))

def use(device):
    ok(cuda.cuCtxPushCurrent_v2(made(cuda.cuDevicePrimaryCtxRetain, device)))

ok(cuda.cuInit(0))
use(0)
stream, array = made(cuda.cuStreamCreate, 1), made(cuda.cuMemAlloc_v2, c_size_t(256))
"""
SHARED = "extern __shared__ __align__(16) unsigned char s[]; s[49152] = 1; __syncthreads(); *a = s[49152];"

# The script, and what it prints: the first error's code, or its answer.
SCRIPTS = {
    "no context": ("threading.Thread(target=wait).start()", 201),
    "another context's stream": ("use(1); wait()", 400),
    "a forked child": ("os.wait() if os.fork() else wait()", 3),
    "an empty grid": ("launch(kernel(''), grid=(0, 1, 1))", 1),
    "a tall grid": ("launch(kernel(''), grid=(1, 65536, 1))", 1),
    "a large block": ("launch(kernel(''), block=(64, 32, 1))", 1),
    "a deep block": ("launch(kernel(''), block=(1, 1, 65))", 1),
    "launch bounds": ("launch(kernel('', '__launch_bounds__(64)'), block=(65, 1, 1))", 1),
    "shared memory past 48 KB": (f"launch(kernel({SHARED!r}), shared=49168)", 1),
    "shared memory that was asked for": (
        f"k = kernel({SHARED!r}); ok(cuda.cuFuncSetAttribute(k, 8, 49168)); launch(k, shared=49168); print(-first())",
        -1,
    ),
    "past the end of shared memory": (f"launch(kernel({SHARED!r}), shared=49152); wait()", 700),
    "out of memory": ("made(cuda.cuMemAlloc_v2, c_size_t(4 << 30))", 2),
    "work waits to be waited for": (
        "host = made(cuda.cuMemHostAlloc, c_size_t(4), 2); word = c_int.from_address(host.value); word.value = 10\n"
        "launch(kernel('*a = 5;'), pointer=host); before = word.value; wait(); print(before + word.value)",
        15,
    ),
    "free nodes of a graph run backwards": ("run_graph([kernel('*a = 5;'), kernel('*a = 6;')], 0); print(first())", 5),
    "joined nodes run in order": ("run_graph([kernel('*a = 5;'), kernel('*a = 6;')], 1); print(first())", 6),
    "timing an event that was not reached": (
        "event = made(cuda.cuEventCreate, 0); ok(cuda.cuEventRecord(event, stream))\n"
        "ok(cuda.cuEventElapsedTime(byref(c_float()), event, event))",
        600,
    ),
    "freed too soon": ("launch(kernel('*a = 1;')); ok(cuda.cuMemFree_v2(array)); wait()", 700),
    "unloaded too soon": ("launch(kernel('*a = 1;')); ok(cuda.cuModuleUnload(module)); wait()", 700),
    "a host address": ("word = c_int(); launch(kernel('*a = 1;'), pointer=c_void_p(addressof(word))); wait()", 700),
    "past the end": ("launch(kernel('a[64] = 1;')); wait()", 700),
    "a byte past the end": ("launch(kernel('*a = 1;'), pointer=made(cuda.cuMemAlloc_v2, c_size_t(3))); wait()", 700),
    "past a shared array": (
        "launch(kernel('__shared__ volatile int s[2], t[2]; s[2 * blockDim.x] = t[0]; t[1] = 1;')); wait()",
        700,
    ),
    "past a private array": (
        "launch(kernel('volatile int p[9]; p[9 * blockDim.x] = 1; *a = p[*a & 1];')); wait()",
        700,
    ),
    "a misaligned vector": ("launch(kernel('*(int4*)(a + 2 * blockDim.x) = {1, 2, 3, 4};')); wait()", 716),
    "a division by zero": (
        r"""launch(kernel('printf("%x", *a / (int)(blockDim.x - gridDim.x));')); wait()""",
        "5a5a5a5a",
    ),
    "a lane outside its mask": ("launch(kernel('__syncwarp(1);'), block=(2, 1, 1)); wait()", 719),
    "a lane that never comes": (
        "launch(kernel('if (threadIdx.x) __syncwarp(); __syncthreads();'), block=(2, 1, 1)); wait()",
        719,
    ),
    "printf": (
        r"""launch(kernel('printf("%d%% %s %lld %5.2f", -1, "of", 1ll << 40, 0.5f);')); wait()""",
        f"-1% of {1 << 40}  0.50",
    ),
    "misaligned": ("launch(kernel('*a = 1;'), pointer=c_void_p(array.value + 2)); wait()", 716),
    "an error stays": ("launch(kernel('a[64] = 1;')); cuda.cuStreamSynchronize(stream); kernel('')", 700),
    "a skipped barrier": ("launch(kernel('if (threadIdx.x) __syncthreads();'), block=(2, 1, 1)); wait()", 719),
    "two barriers": (
        "launch(kernel('if (threadIdx.x) __syncthreads(); else __syncthreads();'), block=(2, 1, 1)); wait()",
        719,
    ),
    "shared memory is not kept between blocks": (
        "launch(kernel('__shared__ volatile int s; *a = s == 7 ? 8 : 9; s = 7;'), grid=(99, 1, 1)); print(first())",
        9,
    ),
    "what only NVRTC refuses": ("kernel('atomicAdd((long long*)a, 1ll);')", 6),
    "another architecture": ("kernel('', arch='sm_80')", 209),
    "PTX newer than the driver": ("kernel('', arch='compute_80')", 222),
}


def run(script, **switches):
    variables = os.environ | cuda_standin.environment() | switches
    return subprocess.run([sys.executable, "-c", CLIENT + script], env=variables, capture_output=True, text=True)


@pytest.mark.parametrize("name", SCRIPTS)
def test_it_answers_as_the_driver_does(name):
    script, printed = SCRIPTS[name]
    switches = {"CUDA_STANDIN_VERSION": "12080"} if "PTX" in name else {}
    done = run(script, **switches)
    assert (done.returncode, done.stdout.strip()) == (0, str(printed)), done.stderr


@pytest.mark.parametrize(
    ("ptx", "message"),
    [
        ("sad.u32 %0, %0, 1, 2;", "the instruction in `sad.u32"),
        ("prmt.b32.f4e %0, %0, 1, 2;", "the modifier `.f4e`"),
        ("bar.sync 0, 32;", "the last operand"),
        ("mov.u32 %0, %%clock;", "`%clock`"),
        ("{ .reg .v2 .b32 v; }", "`.v2`"),
    ],
)
def test_ptx_that_it_does_not_know_is_refused(ptx, message):
    body = f'asm volatile("{ptx}" : "+r"(*a));'
    done = run(f"kernel({body!r})")
    assert done.stdout.strip() == "218" and f"does not know {message}" in done.stderr, done.stderr


def test_the_seed_changes_the_order_of_threads():
    script = "launch(kernel('*a = blockIdx.x * 64 + threadIdx.x;'), (99, 1, 1), (64, 1, 1)); print(first())"
    assert int(run(script, CUDA_STANDIN_SEED="1").stdout) != int(run(script, CUDA_STANDIN_SEED="2").stdout)


def test_the_host_cannot_read_device_memory():
    assert run("string_at(array.value, 4)").returncode == -signal.SIGSEGV
