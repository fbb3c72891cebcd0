"""Other libraries behind one interface, each at work on its default stream or on one of its own.

`handle` is that stream's, and `stream` is the library's object for it. `add_one` only queues its work.
"""

import contextlib
import types
import warnings
from ctypes import c_void_p

import holding
import numpy as np
import pytest

import libcuda


def real(module):
    if libcuda.is_stand_in():
        pytest.skip(f"{module} cannot run on the stand-in")
    return pytest.importorskip(module)


class Driver:
    """The driver API alone, so this one runs on the stand-in too."""

    names_its_stream = True
    imports_by_dlpack = False

    def __init__(self, on_default_stream):
        self.stream = self.handle = 0 if on_default_stream else libcuda.new_stream().value
        self.scope = contextlib.ExitStack()

    def array(self, values):
        address = libcuda.allocate(values.nbytes)
        self.scope.callback(libcuda.free, address)
        libcuda.write(address, values, c_void_p(self.handle))
        interface = {"shape": values.shape, "typestr": values.dtype.str, "data": (address.value, False), "version": 3}
        interface["stream"] = (self.handle or 1) if self.names_its_stream else None
        return types.SimpleNamespace(__cuda_array_interface__=interface)

    def take(self, ours):
        return types.SimpleNamespace(__cuda_array_interface__=ours.__cuda_array_interface__)

    def add_one(self, array):
        interface = array.__cuda_array_interface__
        holding.queue("add_one", interface["data"][0], *interface["shape"], self.handle)

    def read(self, array):
        interface = array.__cuda_array_interface__
        like = np.empty(interface["shape"], interface["typestr"])
        return libcuda.read(c_void_p(interface["data"][0]), like, c_void_p(self.handle))


class SilentDriver(Driver):
    """pykern must order its arrays by the events of the whole context."""

    names_its_stream = False


class Torch:
    imports_by_dlpack = True

    def __init__(self, on_default_stream):
        self.module = torch = real("torch")
        self.stream = torch.cuda.default_stream() if on_default_stream else torch.cuda.Stream()
        self.handle, self.scope, self.take = self.stream.cuda_stream, torch.cuda.stream(self.stream), torch.from_dlpack
        self.allocator, self.allocated = "pytorch", torch.cuda.memory_allocated

    def array(self, values):
        return self.module.from_numpy(values).cuda()

    def ones_like(self, values):
        return self.module.ones(values.shape, dtype=getattr(self.module, values.dtype.name), device="cuda")

    def add_one(self, array):
        array += 1

    def read(self, array):
        return array.cpu().numpy()


class CuPy:
    imports_by_dlpack = True

    def __init__(self, on_default_stream):
        self.module = cupy = real("cupy")
        self.scope = self.stream = cupy.cuda.Stream.null if on_default_stream else cupy.cuda.Stream(non_blocking=True)
        self.handle, self.array, self.read, self.take = self.stream.ptr, cupy.asarray, cupy.asnumpy, cupy.from_dlpack
        self.allocator, self.allocated = cupy.cuda.alloc, cupy.get_default_memory_pool().used_bytes

    def ones_like(self, values):
        return self.module.ones(values.shape, values.dtype)

    def add_one(self, array):
        array += 1


class Numba:
    imports_by_dlpack = False

    def __init__(self, on_default_stream):
        self.module = cuda = real("numba.cuda")
        warnings.filterwarnings("ignore", message=".*Grid size")
        # To compile anything, numba-cuda 0.30 needs this name, which NumPy 2.5 has dropped.
        vars(np).setdefault("row_stack", np.vstack)
        self.stream = 0 if on_default_stream else cuda.stream()
        # To free memory, Numba waits for the device.
        self.handle, self.scope, self.take = int(self.stream), cuda.defer_cleanup(), cuda.as_cuda_array

        @cuda.jit
        def add_one(x):
            x[cuda.grid(1)] += 1

        self.kernel = add_one

    def array(self, values):
        return self.module.to_device(values, self.stream)

    def add_one(self, array):
        self.kernel[1, array.shape[0], self.stream](array)

    def read(self, array):
        values = array.copy_to_host(stream=self.stream)
        if self.handle:
            self.stream.synchronize()
        return values
