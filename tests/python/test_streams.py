"""Work on other libraries' CUDA memory is ordered by events, and the host does not wait.

The stand-in runs a stream only as far as something waits for it, so a missing event gives wrong data. Each class here
follows the protocols as the library of its name does.
"""

import contextlib
import ctypes
import importlib.util
import subprocess
import sys
import types

import numpy as np
import pykern as pk
import pytest
import torch_standin
from providers import Cuda, CudaDlpack, CudaInterface, CudaMemory

from harness import in_process

pytestmark = pytest.mark.skipif("cuda" not in in_process.chosen(), reason="it needs the stand-in")
VALUES = np.arange(4, dtype=np.int32)
CAPTURE_INVALIDATED = 901


@pytest.fixture(autouse=True)
def _on_the_stand_in():
    with in_process.use("cuda"):
        yield
        pk.synchronize()


@pk.kernel
def double(y, x):
    y[pk.global_id(0)] = 2 * x[pk.global_id(0)]


@contextlib.contextmanager
def host_waits(expected):
    count = in_process.load_stand_in().standin_host_waits
    before = count()
    yield
    assert (count() > before) == expected


class Torch(CudaDlpack, torch_standin.Tensor):
    def __init__(self, values, cuda):
        super().__init__(values, cuda)
        self.counter, self.storage = [0], torch_standin.AllAddresses()
        torch_standin.cuda.streams[cuda.device] = cuda.stream.value or 0

    def __dlpack__(self, **options):
        if torch_standin.cuda.index != self.cuda.device:
            raise BufferError("Can't export tensors on a different CUDA device index")
        return super().__dlpack__(**options)


class CuPy(CudaDlpack, CudaInterface):
    def __init__(self, values, cuda):
        super().__init__(values, cuda=cuda)
        self.__cuda_array_interface__["stream"] = cuda.stream.value or 1


class Numba(CudaInterface):
    __module__ = "numba.cuda.cudadrv.devicearray"

    def __init__(self, values, cuda):
        super().__init__(values, cuda=cuda)


class Jax(CudaDlpack):
    __module__ = "jaxlib._jax"


class TensorFlow(CudaDlpack, bytearray):
    """Its buffer stands for the copy that TensorFlow makes on the host."""

    __module__ = "tensorflow.python.framework.ops"

    def __dlpack__(self, stream=None, **options):
        if stream is not None:
            raise RuntimeError("tf.Tensor does not support DLPack export with a non-None stream")
        return super().__dlpack__(stream, **options)


class Forwarding:
    def __init__(self, array):
        self.array = array

    def __getattr__(self, name):
        return getattr(self.array, name)


def silent_interface(values, cuda):
    array = CudaInterface(values, cuda=cuda)
    array.__cuda_array_interface__["stream"] = None
    return array


def old_interface(values, cuda):
    return CudaInterface(values, version=2, cuda=cuda)


WRITABLE = [Torch, CuPy, Numba, CudaDlpack, silent_interface, old_interface]


@pytest.fixture
def torch(monkeypatch):
    if importlib.util.find_spec("torch"):
        pytest.skip("pykern keeps the first PyTorch that it finds, which must not be the stand-in")
    monkeypatch.setitem(sys.modules, "torch", torch_standin)
    monkeypatch.setattr(torch_standin.cuda, "streams", {})


@pytest.fixture
def kind(request):
    if request.param is Torch:
        request.getfixturevalue("torch")
    return request.param


@pytest.mark.parametrize("on_default_stream", [False, True])
@pytest.mark.parametrize("kind", WRITABLE, indirect=True)
def test_a_launch_takes_its_turn_and_returns_at_once(kind, on_default_stream):
    cuda = Cuda(on_default_stream=on_default_stream)
    y, x = kind(VALUES * 0, cuda), kind(VALUES, cuda)
    with host_waits(False):
        double(y, x)
        cuda.write(x.address, (VALUES + 10).tobytes())
        double(x, x)
    assert (y.read().tolist(), x.read().tolist()) == ([0, 2, 4, 6], [20, 22, 24, 26])


@pytest.mark.parametrize("on_default_stream", [False, True])
@pytest.mark.parametrize("kind", [*WRITABLE, Jax, TensorFlow], indirect=True)
def test_a_launch_follows_the_work_that_a_library_has_queued(kind, on_default_stream):
    y, x = pk.zeros(4, np.int32), kind(VALUES + 20, Cuda(on_default_stream=on_default_stream))
    double(y, x)
    assert y.tolist() == [40, 42, 44, 46]


@pytest.mark.parametrize("kind", [*WRITABLE, Jax, TensorFlow], indirect=True)
def test_a_library_may_reuse_its_memory_as_soon_as_the_launch_returns(kind):
    y, x = pk.zeros(4, np.int32), kind(VALUES, Cuda())
    with host_waits(False):
        double(y, x)
    del x
    assert y.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("kind", [Torch, CuPy, Numba], indirect=True)
def test_a_known_stream_leaves_the_others_alone(kind):
    y, unrelated = kind(VALUES, Cuda(on_default_stream=kind is Numba)), CudaMemory(VALUES, Cuda())
    double(y, y)
    assert y.read().tolist() == [0, 2, 4, 6]
    # Its upload has still not run, as a read on another stream shows.
    assert y.cuda.read(unrelated.address, 16) != VALUES.tobytes()


def test_a_bare_capsule_is_ordered_with_every_stream():
    y = CudaDlpack(VALUES, Cuda())
    capsules = [y.__dlpack__(-1, max_version=(1, 0)) for _ in range(2)]
    with host_waits(False):
        double(*capsules)
    pk.synchronize()
    assert y.read().tolist() == [0, 2, 4, 6]


def test_a_tensor_need_not_be_on_the_current_device(torch):
    y = Torch(VALUES, Cuda(device=1))
    double(y, y)
    assert y.read().tolist() == [0, 2, 4, 6] and torch_standin.cuda.index == 0


def test_a_host_array_still_waits():
    y, x = np.zeros(4, np.int32), CuPy(VALUES, Cuda())
    with host_waits(True):
        double(y, x)
    assert y.tolist() == [0, 2, 4, 6]


def test_algorithms_copies_and_graphs_take_turns_too():
    cuda = Cuda()
    x, y, z = (CuPy(VALUES, cuda) for _ in range(3))
    with pk.graph() as graph:
        double(x, x)
    shared = pk.asarray(z)
    with host_waits(False):
        cuda.write(x.address, (VALUES + 1).tobytes())
        graph.run()
        pk.scan(x, out=y)
        shared[...] = y
    assert [each.read().tolist() for each in (z, y, x)] == [[2, 6, 12, 20], [2, 6, 12, 20], [2, 4, 6, 8]]


def test_a_copy_between_devices_takes_turns_on_both():
    near, far = CuPy(VALUES, Cuda()), CuPy(VALUES * 0, Cuda(device=1))
    with host_waits(False):
        pk.asarray(far)[...] = near
    del near
    assert far.read().tolist() == VALUES.tolist()


def test_an_export_makes_streams_wait_and_not_the_host():
    cuda, y, x = Cuda(), pk.zeros(4, np.int32), pk.asarray(VALUES)
    double(y, x)
    with host_waits(False):
        y.__dlpack__(stream=cuda.stream.value)
    assert cuda.read(y._address, 16) == (2 * VALUES).tobytes()
    for export_for_no_stream in (lambda: y.__dlpack__(stream=-1), lambda: y.__cuda_array_interface__):
        with host_waits(True):
            export_for_no_stream()


def test_exported_memory_is_reused_only_after_the_work_of_others():
    cuda, x = Cuda(), pk.asarray(VALUES)
    copy, address = CudaMemory(VALUES * 0, cuda), x.raw_pointer()
    cuda.call("cuMemcpyDtoDAsync_v2", copy.address, address, 16, cuda.stream)
    with host_waits(False):
        del x
        reused = pk.zeros(4, np.int32)
    assert reused._address == address and not any(reused.tolist())
    assert copy.read().tolist() == VALUES.tolist()


def test_an_allocator_takes_turns_with_its_pool():
    cuda, y = Cuda(), pk.zeros(4, np.int32)
    block = CuPy(np.full(16, 9, np.uint8), cuda)
    pk.set_gpu_allocator(lambda _: block)
    try:
        x = pk.asarray(VALUES)
    finally:
        pk.set_gpu_allocator("default")
    pk.synchronize()
    assert block.read().tobytes() == VALUES.tobytes()
    with host_waits(False):
        double(y, x)
        del x
    cuda.write(block.address, bytes(16))
    assert not block.read().any() and y.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("next_call", ["shared", "own", "export", "wrapper", "read", "synchronize"])
def test_a_fault_is_raised_once_by_the_next_call(next_call):
    y, own = CuPy(VALUES, Cuda()), pk.zeros(4, np.int32)
    call = {
        "shared": lambda: double(y, y),
        "own": lambda: double(own, own),
        "export": own.__dlpack__,
        "wrapper": lambda: pk.asarray(Forwarding(own)),
        "read": own.numpy,
        "synchronize": pk.synchronize,
    }[next_call]
    with host_waits(False):
        double(y, y, global_size=5)
    y.read()
    with pytest.raises(pk.KernelFault, match="double"):
        call()
    call()


@pytest.mark.parametrize("kind", [Torch, CuPy], indirect=True)
def test_a_capture_is_refused_and_left_whole(kind):
    cuda, own = Cuda(), pk.zeros(4, np.int32)
    y = kind(VALUES, cuda)
    cuda.call("cuStreamBeginCapture_v2", cuda.stream, 0)
    try:
        with pytest.raises(pk.BackendError, match="torch.cuda.graph"):
            double(y, y)
        with pytest.raises(pk.BackendError, match="torch.cuda.graph"), pk.use_stream(cuda.stream.value):
            double(own, own)
    finally:
        cuda.call("cuStreamEndCapture", cuda.stream, ctypes.byref(ctypes.c_void_p()))
    double(y, y)
    assert y.read().tolist() == [0, 2, 4, 6]


def test_a_capture_is_refused_where_the_stream_is_unknown():
    cuda = Cuda()
    y = pk.asarray(CuPy(VALUES, cuda))
    cuda.call("cuStreamBeginCapture_v2", cuda.stream, 0)
    try:
        with pytest.raises(pk.BackendError, match="torch.cuda.graph"):
            double(y, y)
    finally:
        cuda.call("cuStreamEndCapture", cuda.stream, ctypes.byref(ctypes.c_void_p()), status=CAPTURE_INVALIDATED)
    assert y.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "spell",
    [
        lambda handle: handle,
        lambda handle: types.SimpleNamespace(cuda_stream=handle),
        lambda handle: types.SimpleNamespace(ptr=handle),
        lambda handle: types.SimpleNamespace(__cuda_stream__=lambda: (0, handle)),
    ],
)
def test_work_goes_on_the_callers_stream(spell):
    """It takes the private address, since a raw pointer would order the work by itself."""
    cuda = Cuda()
    with pk.use_stream(spell(cuda.stream.value)):
        with host_waits(False):
            y = pk.zeros(4, np.int32)
            cuda.write(y._address, VALUES.tobytes())
            double(y, y)
        assert cuda.read(y._address, 16) == (2 * VALUES).tobytes()
        with pk.graph() as graph:
            double(y, y)
        cuda.write(y._address, (3 * VALUES).tobytes())
        graph.run()
        pk.synchronize()
        assert cuda.read(y._address, 16) == (6 * VALUES).tobytes()


def test_the_callers_stream_may_be_another_devices():
    near, far, y = Cuda(), Cuda(device=1), pk.asarray(VALUES)
    with pk.use_stream(far.stream.value):
        double(y, y)
    far.call("cuStreamSynchronize", far.stream)
    assert near.read(y._address, 16) == (2 * VALUES).tobytes()


def test_what_is_no_stream_is_refused():
    with pytest.raises(TypeError, match="CUDA stream"):
        pk.use_stream("default")
    with pytest.raises(ValueError, match="handle"):
        pk.use_stream(-1)


def test_a_raw_pointer_on_each_back_end():
    on_host = pk.asarray(VALUES, backend="c")
    assert ctypes.c_int32.from_address(on_host[2:].raw_pointer()).value == 2
    on_cuda = pk.asarray(VALUES)
    assert Cuda().read(on_cuda[2:].raw_pointer(), 8) == VALUES[2:].tobytes()
    if "opencl" in in_process.chosen():
        on_opencl, size, cl_mem_size = pk.asarray(VALUES, backend="opencl"), ctypes.c_size_t(), 0x1102
        query = ctypes.CDLL("libOpenCL.so.1").clGetMemObjectInfo
        handle = ctypes.c_void_p(on_opencl.raw_pointer())
        assert query(handle, cl_mem_size, ctypes.c_size_t(8), ctypes.byref(size), None) == 0 and size.value >= 16
        with pytest.raises(ValueError, match="cl_mem"):
            on_opencl[2:].raw_pointer()


def test_an_older_driver_waits_instead_and_an_unread_fault_is_told_at_exit(tmp_path):
    import cuda_standin

    script = f"""
        import sys
        sys.path[:0] = {sys.path!r}
        import numpy as np, pykern as pk
        from providers import CudaInterface

        add = pk.Kernel("@kernel\\ndef add(y): y[global_id(0)] += 1")
        unknown, known = CudaInterface(np.arange(3), version=2), CudaInterface(np.arange(3))
        count = unknown.cuda.library.standin_host_waits
        for y in (unknown, known):
            before = count()
            add(y)
            print(count() > before, y.read())
        add(known, global_size=4)
    """
    command = in_process.python_command(tmp_path, script, CUDA_STANDIN_VERSION="12040", **cuda_standin.environment())
    ended = subprocess.run(**command, capture_output=True, timeout=120)
    assert ended.stdout == "True [1 2 3]\nFalse [1 2 3]\n", ended.stderr
    assert "`add`" in ended.stderr and "the process ended before" in ended.stderr
