"""Holds a stream back, so that a missing event gives wrong data on a GPU too, and a wait by the host is seen.

A kernel spins at the head of the stream until the host lets it go. If the host waits for the stream instead, the kernel
gives up after some seconds, and says so.
"""

import contextlib
import ctypes
import functools
import time
from ctypes import c_size_t, c_void_p

import pykern as pk

import libcuda

SOURCE = """
extern "C" __global__ void spin(volatile int* flags) {
    for (int turn = 0; !flags[0]; turn++) {
        if (turn == 1 << 22) {
            flags[1] = 1;
            return;
        }
    }
}

extern "C" __global__ void add_one(int* x) { x[threadIdx.x] += 1; }
"""
MAPPED = 2
# Work that nothing holds back has run by then.
HEAD_START_SECONDS = 0.03


@libcuda.current()
def queue(kernel, address, threads, stream):
    function, words = libcuda.function(SOURCE, kernel), [c_void_p(address)]
    sizes = 1, 1, 1, threads, 1, 1
    libcuda.call("cuLaunchKernel", function, *sizes, 0, c_void_p(stream), libcuda.parameters(words), None)


@functools.cache
@libcuda.current()
def _flags():
    host = libcuda.get(c_void_p(), "cuMemHostAlloc", c_size_t(8), MAPPED)
    device = libcuda.get(c_void_p(), "cuMemHostGetDevicePointer_v2", host, 0)
    return (ctypes.c_int * 2).from_address(host.value), device.value


@contextlib.contextmanager
def _held(stream):
    flags, address = _flags()
    flags[:] = 0, 0
    queue("spin", address, 1, stream)
    try:
        yield
        if not libcuda.is_stand_in():
            time.sleep(HEAD_START_SECONDS)
        assert not flags[1], "the host waited for the stream"
    finally:
        flags[0] = 1
        with libcuda.current():
            libcuda.call("cuStreamSynchronize", c_void_p(stream))


#: A test takes each in turn. The first holds nothing back, since loading a kernel or growing a pool may wait.
HOLDS = contextlib.nullcontext, _held


def our_stream():
    return pk._native.cuda_stream(pk._native.Backend("cuda"))
