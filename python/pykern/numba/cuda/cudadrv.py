"""The modules of Numba's driver from which programs import its array class, its devices and its errors."""

import sys as _sys
from types import ModuleType as _ModuleType

from ..._errors import BackendError as _BackendError
from . import _arrays, _devices

__all__ = ["devicearray", "devices", "driver", "error"]


def _module(name: str, **members: object) -> _ModuleType:
    module = _sys.modules[f"{__name__}.{name}"] = _ModuleType(f"{__name__}.{name}")
    vars(module).update(members)
    return module


devicearray = _module("devicearray", DeviceNDArray=_arrays.DeviceNDArray, is_cuda_ndarray=_arrays.is_cuda_array)
devices = _module("devices", gpus=_devices.gpus, get_context=_devices.current_context)
driver = _module("driver", CudaAPIError=_BackendError)
error = _module("error", CudaDriverError=_BackendError, CudaSupportError=_BackendError)
