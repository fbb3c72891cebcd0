"""Runs hand-written CUDA C on the stand-in, in this process. A kernel that crashes would end CUDA for later tests."""

import contextlib
import ctypes
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

import numpy as np

from . import home


class Module:
    """Its kernels take only arrays."""

    def __init__(self, source: str) -> None:
        self._cuda, nvrtc = (ctypes.CDLL(str(home() / "lib64" / name)) for name in ("libcuda.so.1", "libnvrtc.so.13"))
        program, size = _made(nvrtc.nvrtcCreateProgram, source.encode(), b"kernel.cu", 0, None, None), c_size_t()
        if nvrtc.nvrtcCompileProgram(program, 2, (c_char_p * 2)(b"--gpu-architecture=sm_90", b"--fmad=false")):
            nvrtc.nvrtcGetProgramLogSize(program, byref(size))
            nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
            raise ValueError(log.raw.decode())
        nvrtc.nvrtcGetCUBINSize(program, byref(size))
        nvrtc.nvrtcGetCUBIN(program, image := ctypes.create_string_buffer(size.value))
        nvrtc.nvrtcDestroyProgram(byref(program))
        _check(self._cuda.cuInit(0))
        with self._context():
            self._module, self._stream = _made(self._cuda.cuModuleLoadData, image), _made(self._cuda.cuStreamCreate, 1)

    @contextlib.contextmanager
    def _context(self) -> Iterator[None]:
        _check(self._cuda.cuCtxPushCurrent_v2(_made(self._cuda.cuDevicePrimaryCtxRetain, 0)))
        try:
            yield
        finally:
            self._cuda.cuCtxPopCurrent_v2(None)

    def run(self, name: str, *arrays: np.ndarray, blocks: int = 1, threads: int = 1) -> None:
        """Launches a kernel, and copies every array back."""
        cuda, stream = self._cuda, self._stream
        with self._context():
            addresses = [_made(cuda.cuMemAlloc_v2, c_size_t(array.nbytes)) for array in arrays]
            for address, array in zip(addresses, arrays, strict=True):
                _check(cuda.cuMemcpyHtoDAsync_v2(address, array.ctypes, c_size_t(array.nbytes), stream))
            function = _made(cuda.cuModuleGetFunction, self._module, name.encode())
            parameters = (c_void_p * len(arrays))(*map(ctypes.addressof, addresses))
            _check(cuda.cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, None))
            for address, array in zip(addresses, arrays, strict=True):
                _check(cuda.cuMemcpyDtoHAsync_v2(array.ctypes, address, c_size_t(array.nbytes), stream))
            _check(cuda.cuStreamSynchronize(stream))
            for address in addresses:
                _check(cuda.cuMemFree_v2(address))


def _check(status: int) -> None:
    if status:
        raise RuntimeError(f"CUDA error {status}")


def _made(call: Any, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    _check(call(byref(handle), *arguments))
    return handle
