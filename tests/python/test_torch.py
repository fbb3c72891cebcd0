"""PyTorch learns of every write to a tensor. These run on a stand-in, unless PyTorch is installed."""

import contextlib
import importlib.util
import sys
import types

import numpy as np
import providers
import pykern as pk
import pytest
import torch_standin
from pykern import _torch
from pykern.compyle.api import Elementwise

from harness import in_process

IS_REAL = bool(importlib.util.find_spec("torch"))
needs_pytorch = pytest.mark.skipif(not IS_REAL, reason="PyTorch is not installed")


@pytest.fixture
def torch(monkeypatch):
    if not IS_REAL:
        monkeypatch.setitem(sys.modules, "torch", torch_standin)
    return importlib.import_module("torch")


@pk.kernel
def double(y, x):
    y[pk.global_id(0)] = 2 * x[pk.global_id(0)]


@pk.function
def double_in_a_loop(y, x):
    for i in pk.prange(len(y)):
        y[i] = 2 * x[i]


def double_one(i, y, x):
    y[i] = 2 * x[i]


twice = pk.vectorize(lambda v: 2 * v)


def assign(y, x):
    pk.asarray(y, backend="c", copy=False)[...] = x


def replay(y, x):
    with pk.Graph() as graph:
        double(y, x)
    before = y._version
    graph.run()
    assert y._version > before


#: Each writes `y` and only reads `x`.
WRITERS = {
    "launch": double,
    "keywords": lambda y, x: double(x=x, y=y),
    "interpreter": lambda y, x: double(y, x, backend="python"),
    "view": lambda y, x: double(y[::2], x[1:]),
    "numpy view": lambda y, x: double(y.numpy()[1:], x.numpy()),
    "shared": lambda y, x: double(pk.asarray(y, backend="c", copy=False)[1:], x),
    "subclass": lambda y, x: double(y.as_subclass(type("Sub", (type(y),), {})), x),
    "function": double_in_a_loop,
    "vectorize": lambda y, x: twice(x, out=y),
    "reduce": lambda y, x: pk.reduce(x, out=y[:1], keepdims=True),
    "scan": lambda y, x: pk.scan(x, out=y),
    "sort": lambda y, x: pk.sort(x, out=y),
    "download": lambda y, x: pk.asarray(x).numpy(out=y.numpy()),
    "assignment": assign,
    "graph": replay,
    "compyle": lambda y, x: Elementwise(double_one, backend="cython")(y, x),
}


def pair(torch):
    return torch.from_numpy(np.zeros(4)), torch.from_numpy(np.arange(1.0, 5.0))


@pytest.mark.parametrize("write", WRITERS.values(), ids=list(WRITERS))
def test_only_a_written_tensors_version_moves(torch, write):
    # The first tensor that a process passes takes another path.
    for y, x in pair(torch), pair(torch):
        write(y, x)
        assert any(y.tolist()) and y._version > 0 and x._version == 0


def test_each_launch_moves_it_and_so_does_one_that_faults(torch, backend):
    y, x = pair(torch)
    for size in 4, 4, 5:
        before = y._version
        with pytest.raises(pk.KernelFault) if size > 4 else contextlib.nullcontext():
            double(y, x, global_size=size)
        assert y._version > before and x._version == 0


@pytest.mark.skipif(IS_REAL or "cuda" not in in_process.chosen(), reason="it needs both stand-ins")
def test_a_tensor_on_cuda(torch):
    class OnCuda(providers.CudaDlpack, torch.Tensor):
        storage = torch_standin.AllAddresses()

    with in_process.use("cuda"):
        cuda = providers.Cuda(on_default_stream=True)
        y, x = OnCuda(np.zeros(4), cuda), OnCuda(np.ones(4), cuda)
        y.counter, x.counter = [0], [0]
        double(y, x)
        double(pk.asarray(y)[1:], x)
    assert (y._version, x._version) == (2, 0)


def test_a_tensor_that_needs_a_gradient_is_refused(torch):
    y, x = pair(torch)
    with pytest.raises(ValueError, match="`x`.*detach"):
        double(y, x.requires_grad_())
    assert not any(y.tolist())


@pytest.mark.parametrize("bytes_left", [0, 24])
def test_a_tensor_whose_storage_was_freed_is_refused(torch, bytes_left):
    whole = torch.ones(4, dtype=torch.float64) if IS_REAL else torch.from_numpy(np.ones(4))
    tail, out = whole[1:], np.zeros(3)
    shared = pk.asarray(tail, backend="c", copy=False)
    with pk.Graph() as inner:
        double(out, tail)
    with pk.Graph() as outer:
        inner.run()
    whole.untyped_storage().resize_(bytes_left)
    subclassed = type("Subclass", (torch.Tensor,), {})
    uses = [lambda: double(out, tail), lambda: double(out, shared), lambda: twice(tail), lambda: pk.asarray(tail)]
    for use in [*uses, lambda: double(out, tail.as_subclass(subclassed)), shared.numpy, inner.run, outer.run]:
        with pytest.raises((ValueError, RuntimeError), match="storage"):
            use()
    assert not out.any()


def test_a_launch_on_tensors_runs_none_of_the_packages_python(torch):
    y, x, called = *pair(torch), []
    double(y, x)
    sys.setprofile(lambda frame, *_: called.append(frame.f_globals["__name__"]))
    try:
        double(y, x)
    finally:
        sys.setprofile(None)
    assert called and not [name for name in called if name.startswith("pykern")]


@pytest.mark.skipif(IS_REAL, reason="`torch.compile` itself is tried")
def test_the_packages_python_is_kept_from_the_tracer(torch, monkeypatch):
    disabled = []

    def disable(function):
        disabled.append(function.__name__)
        return function

    monkeypatch.setitem(sys.modules, "torch._dynamo", types.SimpleNamespace(disable=disable))
    pk.argsort(np.arange(2))
    assert "argsort" in disabled


@needs_pytorch
def test_autograd_refuses_a_saved_tensor_that_was_written(torch):
    (y, x), weights = pair(torch), torch.ones(4, dtype=torch.float64, requires_grad=True)
    of_read, of_written = (weights * x).sum(), (weights * y).sum()
    double(y, x)
    of_read.backward()
    assert weights.grad.tolist() == x.tolist()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        of_written.backward()


@needs_pytorch
def test_the_way_for_older_versions_moves_the_counter_alone(torch):
    _torch._write_nothing(tensors := pair(torch))
    assert [each._version for each in tensors] == [1, 1] and tensors[1].tolist() == [1, 2, 3, 4]


@needs_pytorch
def test_tensors_whose_memory_is_not_their_value(torch):
    z = torch.tensor([1 + 2j])
    for tensor in z.conj(), z.conj().imag, torch.ones(1, device="meta"), torch.ones(1).to_sparse():
        with pytest.raises((TypeError, ValueError), match="`x`"):
            double(torch.zeros_like(z), tensor)
    with torch.inference_mode():
        y, x = pair(torch)
    double(y, x)
    assert y.tolist() == [2, 4, 6, 8]


@needs_pytorch
@pytest.mark.parametrize("name", [name for name in WRITERS if name != "graph"])
def test_a_launch_inside_torch_compile(torch, name):
    def model(x):
        y = torch.zeros_like(x)
        WRITERS[name](y, x + 1)
        return y * 3

    torch.compiler.reset()
    compiled = torch.compile(model, backend="aot_eager")
    for x in torch.arange(4.0), torch.ones(4):
        assert compiled(x).tolist() == model(x).tolist()
