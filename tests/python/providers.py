"""Makes a NumPy array look like each kind of array that a kernel can take.

A provider gives the object, and a function that reads it back as its own library would.
"""

import array
import ctypes
import functools
import importlib.util
import weakref

import numpy as np
import pykern as pk

import libcuda
from harness import in_process


class ArrayInterface:
    def __init__(self, values):
        self.values, self.__array_interface__ = values, values.__array_interface__


class Versioned:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class Legacy:
    def __init__(self, values):
        self.values = values

    def __dlpack__(self, stream=None):
        return self.values.__dlpack__(stream=stream)


def _shared(wrap):
    return lambda values: (wrap(values), lambda: values)


def _stdlib(values):
    held = array.array(values.dtype.char, values.tobytes())
    return held, lambda: np.array(held, values.dtype)


def _ctypes(values):
    return _shared(np.ctypeslib.as_ctypes)(values)


def _device(values):
    held = pk.asarray(values)
    return held, held.numpy


def _torch(values):
    import torch

    return torch.from_numpy(values), lambda: values


class Cuda:
    """Another library on a device of the stand-in, with a stream of its own. Nothing runs until it is waited for."""

    @staticmethod
    @functools.cache
    def get():
        return Cuda()

    def __init__(self, device=0, on_default_stream=False):
        self.library = libcuda.driver() if "cuda-gpu" in in_process.chosen() else in_process.load_stand_in()
        self.device = device
        self.context, self.stream = ctypes.c_void_p(), ctypes.c_void_p()
        assert self.library.cuDevicePrimaryCtxRetain(ctypes.byref(self.context), device) == 0
        if not on_default_stream:
            self.call("cuStreamCreate", ctypes.byref(self.stream), 1)

    def call(self, name, *arguments, status=0):
        words = [ctypes.c_uint64(each) if isinstance(each, int) else each for each in arguments]
        assert self.library.cuCtxPushCurrent_v2(self.context) == 0
        try:
            assert getattr(self.library, name)(*words) == status
        finally:
            self.library.cuCtxPopCurrent_v2(None)

    def precede(self, stream):
        """Makes a consumer's stream wait for this one."""
        self.call("cuEventCreate", ctypes.byref(event := ctypes.c_void_p()), 2)
        self.call("cuEventRecord", event, self.stream)
        self.call("cuStreamWaitEvent", stream, event, 0)
        self.call("cuEventDestroy_v2", event)

    def free(self, address):
        """As a pool would, it reuses the memory in the order of its own stream, and knows of no other."""
        self.write(address, b"\xff")
        self.call("cuStreamSynchronize", self.stream)
        self.call("cuMemFree_v2", address)

    def allocate(self, size, owner):
        address = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(address), size)
        weakref.finalize(owner, self.free, address.value).atexit = False
        return address.value

    def write(self, address, data):
        self.call("cuMemcpyHtoDAsync_v2", address, bytes(data), len(data), self.stream)

    def read(self, address, size):
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoHAsync_v2", data, address, size, self.stream)
        self.call("cuStreamSynchronize", self.stream)
        return data.raw


class CudaMemory:
    """A copy of a NumPy array's span, whose upload is still queued."""

    def __init__(self, values, cuda=None):
        self.values, self.cuda, self.start, self.address = values, cuda or Cuda.get(), 0, 0
        low, high = np.lib.array_utils.byte_bounds(values)
        self.size, self.offset = high - low, values.ctypes.data - low
        if values.size:
            self.start = self.cuda.allocate(self.size, self)
            self.address = self.start + self.offset
            self.cuda.write(self.start, ctypes.string_at(low, self.size))

    def read(self):
        values = self.values
        if not values.size:
            return values
        return np.ndarray(
            values.shape, values.dtype, self.cuda.read(self.start, self.size), self.offset, values.strides
        )


class CudaInterface(CudaMemory):
    def __init__(self, values, version=3, cuda=None):
        super().__init__(values, cuda)
        self.__cuda_array_interface__ = {
            "version": version,
            "shape": values.shape,
            "typestr": values.dtype.str,
            "strides": values.__array_interface__["strides"],
            "data": (self.address, not values.flags.writeable),
        } | ({"stream": self.cuda.stream.value} if version == 3 else {})


class CudaDlpack(CudaMemory):
    """NumPy writes the capsule, and this points it at the device."""

    def __dlpack_device__(self):
        return 2, self.cuda.device

    def __dlpack__(self, stream, **options):
        if stream not in (None, -1):
            self.cuda.precede(stream)
        keeper = np.asarray(ArrayInterface(self.values))
        keeper.base.memory = self
        capsule = keeper.__dlpack__(**options)
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        managed = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        data, device, byte_offset = managed + 32, managed + 40, managed + 72
        ctypes.c_uint64.from_address(data).value = self.start
        (ctypes.c_int32 * 2).from_address(device)[:] = self.__dlpack_device__()
        ctypes.c_uint64.from_address(byte_offset).value = self.address - self.start
        return capsule


def _on_cuda(kind, **options):
    return lambda values: (held := kind(values, **options), held.read)


def _is_whole(values):
    return values.flags.aligned and not any(stride % values.itemsize for stride in values.strides)


def _is_plain(values):
    return values.flags.c_contiguous and values.flags.writeable and values.size


def _suits_torch(values):
    return _is_whole(values) and values.flags.writeable and min(values.strides) >= 0 and values.dtype.char != "Q"


#: Each with what it can hold.
ON_HOST = {
    "numpy": (_shared(lambda values: values), lambda values: True),
    "subclass": (_shared(lambda values: values.view(np.recarray)), lambda values: True),
    "buffer": (_shared(memoryview), lambda values: True),
    "interface": (_shared(ArrayInterface), lambda values: True),
    "array": (_stdlib, lambda values: values.ndim == 1 and values.dtype.char in array.typecodes),
    "ctypes": (_ctypes, lambda values: _is_plain(values) and values.dtype.char not in "eFD"),
    "dlpack": (_shared(Versioned), _is_whole),
    "legacy dlpack": (_shared(Legacy), lambda values: _is_whole(values) and values.flags.writeable),
    "pykern": (_device, lambda values: True),
}
# PyTorch is too large to be among the tests' requirements.
if importlib.util.find_spec("torch"):
    ON_HOST["torch"] = _torch, _suits_torch
ON_CUDA = {
    **{f"cuda interface {n}": (_on_cuda(CudaInterface, version=n), _is_whole) for n in range(4)},
    "cuda dlpack": (_on_cuda(CudaDlpack), _is_whole),
}


def each(backend, *arrays):
    """The name and the function of each provider that can hold all of these."""
    for name, (provide, holds) in (ON_HOST | (ON_CUDA if backend == "cuda" else {})).items():
        if all(map(holds, arrays)):
            yield name, provide
