"""OpenCL's buffers are reused. A library in front of the real one counts those that are made."""

import subprocess

from harness import in_process

SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
int created;
long clCreateBuffer(long context, long flags, long size, long host, long code) {
    created++;
    return ((long (*)(long, long, long, long, long))dlsym(RTLD_NEXT, __func__))(context, flags, size, host, code);
}
"""

SCRIPT = """
    import ctypes
    import numpy as np, pykern as pk

    created = ctypes.c_int.in_dll(ctypes.CDLL(None), "created")
    pk.asarray(np.ones(4000))
    before = created.value
    for size in range(3990, 4010):
        assert not pk.zeros(size).numpy().any()
    reused = created.value
    first, second = pk.zeros(4000), pk.zeros(4000)
    print(reused - before, created.value - reused)
"""


def test_a_freed_buffer_serves_the_next_array_of_nearly_its_size(tmp_path):
    shim = tmp_path / "shim.so"
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", shim, "-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]
    subprocess.run(command, input=SHIM, text=True, check=True)
    assert in_process.run_script(tmp_path, SCRIPT, LD_PRELOAD=str(shim), PYKERN_BACKEND="opencl") == "0 1\n"
