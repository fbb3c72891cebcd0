"""Any array goes in, and ours come out."""

import ctypes
import gc
import hashlib
import sys
import types
import weakref
from fractions import Fraction
from unittest import mock

import numpy as np
import providers
import pykern as pk
import pytest
from numpy.testing import assert_array_equal
from providers import Cuda, CudaDlpack, CudaInterface

from harness import in_process

TYPECODES = "?bBhHiIlLqQefdFD"
needs_stand_in = pytest.mark.parametrize(
    "backend", [name for name in in_process.chosen() if name == "cuda"], indirect=True
)


@pk.kernel
def reverse(y, x):
    i = pk.global_id(0)
    y[i] = x[-1 - i]


@pk.kernel
def add(y: pk.Array2D[pk.f32], x: pk.Array2D[pk.f32]):
    i, j = pk.global_id(0), pk.global_id(1)
    y[i, j] += x[i, j]


def unaligned(values):
    copy = np.ndarray(values.shape, values.dtype, bytearray(values.nbytes + 1), offset=1)
    copy[...] = values
    return copy


def packed_field(values):
    records = np.zeros(values.shape, [("flag", "u1"), ("value", values.dtype)])
    records["value"] = values
    return records["value"]


LAYOUTS = {
    "c": lambda values: values.copy(),
    "fortran": np.asfortranarray,
    "strided": lambda values: np.repeat(np.repeat(values, 2, 0), 3, 1)[::2, ::3],
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "packed field": packed_field,
    "empty": lambda values: values[:0].copy(),
}


def test_every_provider_and_dtype(backend):
    for code in TYPECODES:
        values = (np.arange(7) * (37 - 2j if code in "FD" else 37)).astype(code)
        for name, provide in providers.each(backend, values):
            (y, read), (x, _) = provide(np.zeros_like(values)), provide(values.copy())
            reverse(y, x)
            assert_array_equal(read(), values[::-1], f"{name}, {code}", strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_provider_and_layout(backend, layout):
    values = np.arange(15, dtype=np.float32).reshape(3, 5)
    shaped = LAYOUTS[layout](values)
    for source in (shaped, np.broadcast_to(values[1], shaped.shape)):
        for name, provide in providers.each(backend, shaped, source):
            (y, read), (x, _) = provide(LAYOUTS[layout](values.copy())), provide(source)
            add(y, x)
            assert_array_equal(read(), shaped + source, name)


def test_read_only_arrays_are_refused_only_where_they_are_written(backend):
    frozen = np.frombuffer(bytes(range(7)), np.uint8)
    for name, provide in providers.each(backend, frozen):
        if name not in ("array", "pykern"):
            y = np.zeros(7, np.uint8)
            reverse(y, provide(frozen)[0])
            assert_array_equal(y, frozen[::-1])
            with pytest.raises(ValueError, match="parameter `y` of kernel `reverse` is written"):
                reverse(provide(frozen)[0], y)


@pytest.mark.parametrize(("number", "bits"), [("f4", "u4"), ("f8", "i8"), ("i4", "i2")])
def test_views_of_another_type_see_each_write(backend, number, bits):
    @pk.kernel
    def flip(out, numbers, words, step):
        i = pk.global_id(0)
        numbers[i] = 3
        words[step * i] ^= 1
        out[i] = numbers[i]

    out, numbers, want = np.zeros(5, number), np.zeros(5, number), np.full(5, 3, number)
    step = numbers.itemsize // np.dtype(bits).itemsize
    flip(out, numbers, numbers.view(bits), step)
    want.view(bits)[::step] ^= 1
    assert_array_equal(out, want)


def test_the_fields_of_packed_records_do_not_overlap(backend):
    @pk.kernel
    def weigh(masses, ids):
        i = pk.global_id(0)
        masses[i], ids[i] = ids[i] / 2, -1

    records = np.zeros(5, [("id", "i4"), ("mass", "f8"), ("tag", "u1")])
    records["id"], records["tag"] = np.arange(5), 9
    weigh(records["mass"][::-1], records["id"])
    assert records.tolist() == [(-1, (4 - k) / 2, 9) for k in range(5)]
    straddling = np.ndarray(5, "i4", records, offset=1, strides=records.strides)
    with pytest.raises(ValueError, match="overlapping, misaligned"):
        weigh(records["mass"], straddling)


def test_overlapping_arguments_share_memory(backend):
    @pk.kernel
    def smear(to, source):
        for k in range(len(to)):
            to[k] = source[k] + 1

    for wrap in (lambda whole: whole, pk.asarray):
        whole = wrap(np.zeros(8, np.int32))
        smear(whole[1:], whole[:-1], global_size=1)
        assert_array_equal(whole, np.arange(8))
    whole = pk.zeros(8, np.int32)
    if backend != "opencl":
        smear(providers.Versioned(whole[1:]), whole[:-1], global_size=1)
        assert_array_equal(whole, np.arange(8))


@pytest.mark.parametrize(
    ("argument", "kind", "words"),
    [
        (np.zeros((1, 1)), TypeError, r"Array2D\[f64\]"),
        (np.zeros(1, np.float32), TypeError, r"Array\[f32\]"),
        (np.zeros((1, 1), ">f4"), TypeError, "byte order"),
        (memoryview(np.zeros((1, 1), ">f4")), TypeError, "byte order"),
        (np.zeros((1, 1), np.longdouble), TypeError, "long double"),
        (memoryview(np.zeros((1, 1), np.clongdouble)), TypeError, "long double"),
        (np.longdouble(1), TypeError, "long double"),
        (np.zeros((1, 1), "M8[s]"), TypeError, "datetime64"),
        (np.zeros((1, 1), object), TypeError, "object"),
        (np.zeros((1,) * 9, np.float32), ValueError, "9 dimensions"),
        (np.ma.zeros((1, 1), np.float32), TypeError, "mask"),
        ([[1.0]], TypeError, "np.asarray"),
        (None, TypeError, "None"),
        ("text", TypeError, "`str`"),
        (np.ndarray, TypeError, "`type`"),
        (Fraction(1, 2), TypeError, "Fraction"),
        (1 << 200, ValueError, "does not fit"),
        (types.SimpleNamespace(__dlpack__=lambda **_: 3), ValueError, "capsule"),
        (types.SimpleNamespace(__dlpack__=None, __dlpack_device__=lambda: (10, 0)), ValueError, "device type 10"),
        (types.SimpleNamespace(__cuda_array_interface__={}), ValueError, "no 'shape'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_argument_is_refused_by_name(argument, kind, words):
    with pytest.raises(kind, match=f"parameter `x` of kernel `add`(.|\n)*{words}"):
        add(np.zeros((1, 1), np.float32), argument)


def test_what_may_be_a_copy_is_never_written():
    class Table:
        def __array__(self, dtype=None, copy=None):
            return np.arange(3.0)

    reverse(y := np.zeros(3), Table())
    assert_array_equal(y, [2, 1, 0])
    with pytest.raises(ValueError, match="read-only"):
        reverse(Table(), y)


@pytest.mark.parametrize(
    "take",
    [np.asarray, np.from_dlpack, lambda d: np.asarray(memoryview(d)), lambda d: np.from_dlpack(providers.Legacy(d))],
    ids=["asarray", "dlpack", "buffer", "legacy dlpack"],
)
def test_arrays_on_the_host_are_shared_and_outlive_their_names(take):
    for code in TYPECODES:
        values = np.arange(24).reshape(4, 6).astype(code)
        ours = pk.asarray(values, backend="c")[::-1, 1::2]
        theirs = take(ours)
        ours[0] = values[-1, 1::2] = 0
        del ours
        pk.zeros(24, code, "c")
        assert_array_equal(theirs, values[::-1, 1::2], strict=True)


def test_a_buffer_gives_only_what_it_has():
    ours = pk.asarray(np.arange(6, dtype=np.uint8).reshape(2, 3), backend="c")
    assert hashlib.sha1(ours).digest() == hashlib.sha1(bytes(range(6))).digest()
    assert bytes(pk.zeros(0, backend="c")) == b""
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha1(ours.T)
    frozen = pk.asarray(b"abc", backend="c", copy=False)
    assert memoryview(frozen).readonly and not np.from_dlpack(frozen).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        frozen.__dlpack__()


def test_numpy_can_ask_any_back_end_for_a_copy(backend):
    ours = pk.asarray([1, 2, 3])
    for theirs in (np.array(ours), np.from_dlpack(ours, device="cpu", copy=True)):
        assert_array_equal(theirs, [1, 2, 3])
    assert hasattr(ours, "__cuda_array_interface__") == (backend == "cuda")
    if backend != "c":
        with pytest.raises(BufferError):
            np.from_dlpack(ours, device="cpu", copy=False)


def test_a_producer_is_released_once_and_only_when_unused():
    for wrap in (providers.Versioned, providers.Legacy):
        values = np.arange(3.0)
        count = sys.getrefcount(values)
        reverse(np.zeros(3), wrap(values))
        assert sys.getrefcount(values) == count
        ours, alive = pk.asarray(wrap(values), backend="c", copy=False), weakref.ref(values)
        unused = ours.__dlpack__(max_version=(1, 0))
        del values, ours
        assert alive() is not None
        del unused
        pk.get_backend()
        assert alive() is None


@needs_stand_in
def test_streams_are_ordered_both_ways_for_as_long_as_memory_is_shared(backend):
    cuda, values = Cuda.get(), np.arange(4, dtype=np.int32)
    exported, theirs = pk.zeros(4, np.int32), CudaInterface(values)
    interface = exported.__cuda_array_interface__
    assert interface | {"data": 0} == dict(version=3, shape=(4,), typestr="<i4", data=0, strides=None, stream=None)
    for ours, address in [(exported, interface["data"][0]), (pk.asarray(theirs), theirs.address)]:
        cuda.write(address, (values * 3).tobytes())
        reverse(result := pk.zeros(4, np.int32), ours)
        assert_array_equal(result, values[::-1] * 3)
        reverse(ours, pk.asarray(values))
        assert cuda.read(address, 16) == values[::-1].tobytes()


@needs_stand_in
def test_a_foreign_array_says_where_the_launch_runs(backend):
    ours = pk.asarray([1, 2], backend="cuda:1")
    theirs = types.SimpleNamespace(__cuda_array_interface__=ours.__cuda_array_interface__)
    assert pk.backend_of(theirs) == pk.backend_of(providers.Versioned(ours)) == "cuda:1"
    with pk.use_backend("c"):
        reverse(theirs, np.array([3, 4]))
    assert ours.tolist() == [4, 3]


@needs_stand_in
def test_a_wrong_cuda_interface_is_refused(backend):
    theirs = CudaInterface(np.zeros(4, np.float32))
    right, host = theirs.__cuda_array_interface__, ctypes.create_string_buffer(16)
    wrongs = {
        "mask": {"mask": theirs},
        "stream 0": {"stream": 0},
        "version 4": {"version": 4},
        "null": {"data": (0, False)},
        "not in any CUDA device": {"data": (ctypes.addressof(host), False)},
        "aligned": {"data": (theirs.address + 1, False), "shape": (2,)},
        "shape": {"shape": (-1,)},
        "byte order": {"typestr": ">f4"},
        "long double": {"typestr": "<f16", "shape": (1,)},
    }
    for words, change in wrongs.items():
        theirs.__cuda_array_interface__ = right | change
        with pytest.raises((TypeError, ValueError), match=f"parameter `x`.*{words}"):
            reverse(np.zeros(2, np.float32), theirs)


@pytest.fixture
def default_allocator():
    yield
    pk.set_gpu_allocator("default")


@needs_stand_in
@pytest.mark.parametrize("choice", ["array", "pointer", "pytorch", "tensorflow"])
def test_memory_comes_from_the_chosen_allocator(backend, choice, monkeypatch, default_allocator):
    live = weakref.WeakSet()

    def allocate(size, kind=CudaInterface):
        live.add(memory := kind(np.zeros(size, np.uint8)))
        return memory

    def pointer(size):
        return types.SimpleNamespace(memory=(memory := allocate(size)), ptr=memory.address)

    def empty(size, dtype, device):
        assert (dtype, device) == ("uint8", "cuda:0")
        return allocate(size, CudaDlpack)

    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(empty=empty, uint8="uint8"))
    tensorflow = mock.MagicMock(fill=lambda shape, _: allocate(*shape, CudaDlpack))
    tensorflow.experimental.dlpack.to_dlpack = lambda tensor: tensor.__dlpack__(None, max_version=(1, 0))
    monkeypatch.setitem(sys.modules, "tensorflow", tensorflow)
    pk.set_gpu_allocator({"array": allocate, "pointer": pointer}.get(choice, choice))
    y, x = pk.zeros(5, np.int32), pk.asarray(np.arange(5, dtype=np.int32))
    assert len(live) == 2
    reverse(y, x)
    del x
    gc.collect()
    assert y.tolist() == [4, 3, 2, 1, 0] and len(live) == 1


@needs_stand_in
def test_an_allocator_that_fails(backend, default_allocator):
    too_small = CudaInterface(np.zeros(1, np.uint8))
    for allocator, words in [(lambda _: 1 / 0, "ZeroDivision"), (np.zeros, "not CUDA"), (lambda _: too_small, "small")]:
        pk.set_gpu_allocator(allocator)
        with pytest.raises(pk.BackendError, match=words):
            pk.zeros(4)


def test_allocators_have_three_names(monkeypatch):
    with pytest.raises(ValueError, match="pytorch"):
        pk.set_gpu_allocator("torch")
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(pk.BackendError, match="tensorflow"):
        pk.set_gpu_allocator("tensorflow")
