"""As much of PyTorch as a launch uses, over NumPy, since PyTorch is too large to be among the tests' requirements."""

import contextlib
import ctypes
import sys
import types

import numpy as np

_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_DESCRIPTION_BYTES = 48
_TABLE_NAME = b"dlpack_exchange_api"


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def _describe(tensor, description):
    """Like PyTorch's, it refuses nothing that `__dlpack__` does."""
    tensor.capsule = tensor.values.__dlpack__()
    ctypes.memmove(description, _pointer_in(tensor.capsule, b"dltensor"), _DESCRIPTION_BYTES)
    return 0


#: DLPack's exchange table: version 1.0, no older table, three functions that are not needed, and two more.
_TABLE = (ctypes.c_void_p * 7)(1, None, None, None, None, ctypes.cast(_describe, ctypes.c_void_p), None)


class _Storage:
    """Resizing it frees nothing."""

    def __init__(self, values):
        self.start, end = np.lib.array_utils.byte_bounds(values)
        self.size = end - self.start

    def data_ptr(self):
        return self.start

    def nbytes(self):
        return self.size

    def resize_(self, size):
        self.size = size


class AllAddresses(_Storage):
    """For a tensor on a device."""

    def __init__(self):
        self.start, self.size = 0, sys.maxsize


class Tensor:
    __dlpack_c_exchange_api__ = _new_capsule(ctypes.addressof(_TABLE), _TABLE_NAME, None)
    requires_grad = False

    def __init__(self, values, counter=None, storage=None):
        self.values, self.counter, self.storage = values, counter or [0], storage or _Storage(values)

    _version = property(lambda self: self.counter[0])
    __array_interface__ = property(lambda self: self.values.__array_interface__)

    def __dlpack__(self, **options):
        if self.requires_grad:
            raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
        return self.values.__dlpack__(**options)

    def __getitem__(self, index):
        return Tensor(self.values[index], self.counter, self.storage)

    def as_subclass(self, kind):
        return kind(self.values, self.counter, self.storage)

    def untyped_storage(self):
        return self.storage

    def requires_grad_(self):
        self.requires_grad = True
        return self

    def is_neg(self):
        return False

    is_conj = is_neg

    def numpy(self):
        """Its base is the tensor."""
        return np.asarray(self)

    def tolist(self):
        return self.values.tolist()


def from_numpy(values):
    return Tensor(values)


def _increment_version(tensors):
    for tensor in tensors:
        tensor.counter[0] += 1


class _Cuda:
    def __init__(self):
        #: The current device, and the handle of each device's current stream.
        self.index, self.streams = 0, {}

    @contextlib.contextmanager
    def device(self, index):
        before, self.index = self.index, index
        try:
            yield
        finally:
            self.index = before

    def current_stream(self, index):
        return types.SimpleNamespace(cuda_stream=self.streams.get(index, 0))


cuda = _Cuda()
_C = types.SimpleNamespace()
autograd = types.SimpleNamespace(graph=types.SimpleNamespace(increment_version=_increment_version))
