"""Runs hand-written CUDA C on the first device through the driver API, whether that is a GPU or the stand-in."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import TypeVar

import numpy as np

import nvrtc

# The numbers of the attributes that give its major and minor parts.
COMPUTE_CAPABILITY = (75, 76)
NON_BLOCKING = 1

T = TypeVar("T", c_int, c_void_p)


@functools.cache
def driver() -> ctypes.CDLL:
    library = ctypes.CDLL("libcuda.so.1")
    if status := library.cuInit(0):
        raise RuntimeError(f"cuInit failed with error {status}")
    return library


def call(name: str, *arguments: object) -> None:
    if status := getattr(driver(), name)(*arguments):
        raise RuntimeError(f"{name} failed with error {status}")


def get(result: T, name: str, *arguments: object) -> T:
    call(name, byref(result), *arguments)
    return result


def describe_device() -> str:
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGetName", name, len(name), 0)
    version = get(c_int(), "cuDriverGetVersion").value
    return f"{name.value.decode()}, driver for CUDA {version // 1000}.{version % 1000 // 10}"


def is_stand_in() -> bool:
    return hasattr(driver(), "standin_host_waits")


@functools.cache
def context() -> c_void_p:
    return get(c_void_p(), "cuDevicePrimaryCtxRetain", 0)


@contextlib.contextmanager
def current() -> Iterator[None]:
    """Makes the primary context this thread's for a while."""
    call("cuCtxPushCurrent_v2", context())
    try:
        yield
    finally:
        get(c_void_p(), "cuCtxPopCurrent_v2")


def _nvrtc_path() -> Path:
    major = min(get(c_int(), "cuDriverGetVersion").value // 1000, max(nvrtc.MAJORS))
    if not is_stand_in():
        return nvrtc.library_path(major)
    import cuda_standin

    return cuda_standin.home() / f"lib64/libnvrtc.so.{major}"


@functools.cache
def _module(source: str) -> c_void_p:
    major, minor = (get(c_int(), "cuDeviceGetAttribute", which, 0).value for which in COMPUTE_CAPABILITY)
    cubin = nvrtc.build_with(_nvrtc_path(), source, (f"--gpu-architecture=sm_{major}{minor}",)).cubin
    return get(c_void_p(), "cuModuleLoadData", cubin)


@current()
def function(source: str, name: str) -> c_void_p:
    """It is built with NVRTC's default options."""
    return get(c_void_p(), "cuModuleGetFunction", _module(source), name.encode())


def parameters(words: list[c_void_p]) -> "ctypes.Array[c_void_p]":
    """For `cuLaunchKernel`. The words must outlive it."""
    return (c_void_p * len(words))(*map(ctypes.addressof, words))


@current()
def new_stream() -> c_void_p:
    return get(c_void_p(), "cuStreamCreate", NON_BLOCKING)


@current()
def allocate(size: int) -> c_void_p:
    return get(c_void_p(), "cuMemAlloc_v2", c_size_t(size))


@current()
def free(address: c_void_p) -> None:
    call("cuMemFree_v2", address)


@current()
def write(address: c_void_p, values: np.ndarray, stream: c_void_p) -> None:
    call("cuMemcpyHtoDAsync_v2", address, c_void_p(values.ctypes.data), c_size_t(values.nbytes), stream)
    call("cuStreamSynchronize", stream)


@current()
def read(address: c_void_p, like: np.ndarray, stream: c_void_p) -> np.ndarray:
    values = np.empty_like(like)
    call("cuMemcpyDtoHAsync_v2", c_void_p(values.ctypes.data), address, c_size_t(values.nbytes), stream)
    call("cuStreamSynchronize", stream)
    return values
