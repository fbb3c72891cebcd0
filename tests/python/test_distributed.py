"""Distributed arrays on the devices of one process."""

import copy
import itertools
import operator
import pickle
from pathlib import Path

import numpy as np
import pykern as pk
import pytest
from pykern.distributed import MAX, REPLICA, SUM, _boxes, distributed_array, from_chunks, zeros

from distributed import kernels, trials
from distributed.maps import MODES, UFUNCS, World
from harness import in_process

THREE = ["c"] * 3
TESTS = f"{in_process.PACKAGE_FOLDER}:{Path(__file__).parents[1]}"


@pytest.mark.slow
def test_random_shapes_maps_and_modes_on_two_pocl_devices_and_c(tmp_path):
    text = """
        from distributed import trials
        trials.run(["opencl:0", "opencl:1", "c"], 3, ndims=[2])
    """
    in_process.run_script(
        tmp_path, text, PYTHONPATH=TESTS, POCL_DEVICES="pthread pthread", POCL_WORK_GROUP_SPECIALIZATION="0"
    )


@pytest.mark.slow
def test_random_shapes_maps_and_modes_on_two_stand_in_cuda_devices():
    in_process.load_stand_in()
    trials.run(["cuda:0", "cuda:1"], 3, ndims=[2])


@pytest.mark.slow
def test_many_random_moves():
    for seed in range(200):
        world = World(["c"], seed=seed)
        shape = [extent * (world.rng.random() > 0.05) for extent in world.shape(seed % 4)]
        trials.moves(world, tuple(shape), np.int64)


@pytest.mark.parametrize("case", kernels.CASES)
def test_kernels_on_c(case):
    case(World(THREE))


@pytest.mark.parametrize(
    "case", [kernels.reading_past_the_halo_is_a_fault, kernels.groups_that_straddle_chunks_run_whole]
)
def test_kernels_on_each_back_end(case, backend):
    case(World([backend, backend]))


def test_boxes_meet_and_part_as_sets_do():
    rng = np.random.default_rng(0)

    def elements(boxes):
        return sorted(element for box in boxes for element in itertools.product(*box))

    for _ in range(500):
        a, b = (tuple(_boxes.tidied(range(*rng.integers([-5, 5, 1], [9, 30, 7]))) for _ in range(2)) for _ in range(2))
        ours, theirs, shared = set(elements([a])), set(elements([b])), _boxes.intersection(a, b)
        assert elements([shared] if shared else []) == sorted(ours & theirs)
        assert elements(_boxes.difference([a], b)) == sorted(ours - theirs)


def test_the_default_is_an_even_split_over_the_current_back_ends_devices(backend):
    x = distributed_array(np.arange(5))
    expected = [name for name in pk.devices() if name.partition(":")[0] == backend]
    assert list(x.index_map) == expected == [chunks[0].backend for chunks in x.all_chunks().values()]
    assert [len(chunks[0]) for chunks in x.all_chunks().values()] == [
        len(c) for c in np.array_split(range(5), len(expected))
    ]
    assert distributed_array([1, 2], {0: ...}).all_chunks()[0][0].backend == expected[0]


def test_chunks_from_device_arrays_stay_where_they_are(backend):
    x = from_chunks([pk.asarray(np.arange(3)), pk.asarray(np.arange(2), backend="c")])
    World([]).check(x, np.array([0, 1, 2, 0, 1]))
    assert set(x.index_map) == {backend, "c"}
    World([]).check(distributed_array(pk.asarray(np.arange(4)), THREE), np.arange(4))
    World([]).check(distributed_array(x, {"c": [..., 1]}, SUM), x.get())


def test_a_reshard_keeps_what_its_source_was(backend):
    a = np.arange(8)
    x = distributed_array(a, [backend])
    y = x.reshard(["c", backend, "cuda:1" if backend == "cuda" and "cuda:1" in pk.devices() else "c"])
    x.all_chunks()[backend][0].fill(0)
    World([]).check(y, a)


def test_cuda_devices_exchange_elements_directly_and_without_waiting(tmp_path):
    import cuda_standin

    text = """
        import os
        import numpy as np
        from pykern.distributed import distributed_array

        x = distributed_array(np.arange(100), ["cuda:0", "cuda:1"])
        open(os.environ["CUDA_STANDIN_TRACE"], "w").close()
        y = x.reshard({"cuda:0": slice(60), "cuda:1": slice(60, None)}).reshard(["cuda:1", "cuda:0"])
        print(open(os.environ["CUDA_STANDIN_TRACE"]).read())
        assert y.get().tolist() == list(range(100))
    """
    variables = cuda_standin.environment() | {"CUDA_STANDIN_TRACE": str(tmp_path / "trace")}
    calls = in_process.run_script(tmp_path, text, **variables)
    assert (calls.count("cuMemcpyPeerAsync"), calls.count("cuStreamWaitEvent")) == (3, 6)
    assert "DtoH" not in calls and "Synchronize" not in calls


def test_a_copy_between_cuda_devices_reports_its_sources_fault():
    in_process.load_stand_in()
    x = pk.zeros(4, backend="cuda:0")
    kernels.shift(x, x, 0)
    with pytest.raises(pk.KernelFault):
        pk.asarray(x, backend="cuda:1").numpy()


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16, np.complex64])
def test_other_types_combine_and_reduce_as_in_numpy(dtype):
    a, b = (np.array(values).astype(dtype) for values in ([[100, 0, 1], [100, 1, 0]], [[100, 0, 0], [-1, 1, 3]]))
    for mode in MODES[1:3] if dtype is np.complex64 else MODES[1::3]:
        x, expected = from_chunks([a, b], {"c": [..., ...]}, mode, shape=a.shape), UFUNCS[mode](a, b)
        np.testing.assert_array_equal(x.get(), expected, strict=True)
    np.testing.assert_array_equal(x.sum(axis=0).get(), expected.sum(axis=0), strict=True)


def test_nans_and_signed_zeros_survive_every_mode():
    a = np.array([np.nan, -0.0, 0.0, np.inf, 1.0])
    for mode in MODES:
        got = distributed_array(a, {"c": [..., slice(3), ...]}, mode).get()
        assert np.array_equal(got, a, equal_nan=True) and np.signbit(got[1:3]).tolist() == [True, False]
    for mode, chunks in itertools.product(MODES[3:], [[a, a[::-1]], [a[::-1], a]]):
        np.testing.assert_array_equal(
            from_chunks(chunks, {"c": [..., ...]}, mode, shape=5).get(), UFUNCS[mode](*chunks)
        )
    assert np.isnan(distributed_array(a, THREE).max())


def test_reductions_of_nothing():
    x = zeros((0, 3), int, THREE)
    assert (x.sum(), x.prod(), x.prod(axis=0).get().tolist(), x.max(axis=1).get().shape) == (0, 1, [1, 1, 1], (0,))
    for axis in (None, 0):
        with pytest.raises(ValueError):
            x.min(axis)


def test_reduce_takes_an_initial_value_and_a_function_that_does_not_commute():
    a = np.arange(1, 13).reshape(3, 4)
    x = distributed_array(a, {"c": [(..., slice(1, None, 2)), (..., slice(0, None, 2))]})
    assert (pk.reduce(x, "sum", 100), np.sum(x), pk.reduce(x, operator.xor)) == (178, 78, 12)
    assert pk.reduce(x, "max", 6, axis=1).get().tolist() == [6, 8, 12]
    assert pk.reduce(x, "b") == 12 and pk.reduce(x, "b", axis=1).get().tolist() == [4, 8, 12]
    assert int(x.sum(axis=(0, 1))) == 78


def test_initial_promotes_as_for_a_plain_array():
    a = np.random.default_rng(1).integers(-9, 9, (4, 3), np.int8)
    x = from_chunks((a[:2], a[2:]))
    assert pk.reduce(x, "sum", 0.5) == a.sum() + 0.5
    got = pk.reduce(x, "max", 2.5, axis=0, keepdims=True).get()
    np.testing.assert_array_equal(got, np.maximum(a.max(0, keepdims=True), 2.5), strict=True)


def test_a_function_may_broadcast_both_operands_and_give_several_results():
    a, b = np.arange(10, 14).reshape(4, 1), np.arange(1, 4)
    function, operands = pk.vectorize(lambda a, b: divmod(a, b)), [distributed_array(each, THREE) for each in (a, b)]
    outs = zeros((4, 3), int, THREE), zeros((4, 3), int, {"c": [..., 0]}, SUM)
    for results in (function(*operands), function(*operands, out=outs)):
        for result, expected in zip(results, np.divmod(a, b), strict=True):
            World([]).check(result, expected)


def test_full_checks_name_the_whole_arrays_elements():
    @pk.kernel(checks="full")
    def collide(y):
        i = pk.global_id(0)
        y[min(i, 6)] = 1

    with pytest.raises(pk.KernelFault, match=r"(?s)data race on `y\[6\]`.*work-item 6 .*work-item 7 "):
        collide(zeros(8, int, {"c": [slice(4), slice(4, 8)]}, halo=1, periodic=True))


def test_an_array_tells_its_halo():
    x = zeros((4, 4), int, {"c": slice(None)}, halo=(1, 2), periodic=(False, True))
    assert (x.halo, x.periodic) == ((1, 2), (False, True))


def test_copies_are_independent():
    x = distributed_array(np.arange(4), THREE)
    copies = [x.copy(), copy.copy(x), copy.deepcopy(x), x.reshard(x.index_map), x.change_mode(REPLICA)]
    kernels.mark(x)
    assert [each.get().tolist() for each in [x, *copies]] == [[4] * 4] + [[0, 1, 2, 3]] * 5


def recording(x):
    with pk.graph():
        kernels.mark(x)


A = np.arange(12).reshape(3, 4)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (
            lambda x: x.reshard({"c": [0, (slice(1, 3), slice(0, 4, 2))]}),
            ValueError,
            r"leaves 4 .* uncovered.*\[1, 1\]",
        ),
        (lambda x: x.reshard({}), ValueError, "leaves 12"),
        (lambda x: x.reshard("c"), TypeError, "takes a dict"),
        (lambda x: x.reshard({"c": 3}), IndexError, "out of bounds"),
        (lambda x: x.reshard({"c": (0, 0, 0)}), IndexError, "too many"),
        (lambda x: x.reshard({"c": ([0, 1],)}), TypeError, "only slices"),
        (lambda x: x.reshard({"c": slice(0, 3, 0)}), ValueError, "step cannot be zero"),
        (lambda x: x.reshard({None: ...}), TypeError, "names a device"),
        (lambda x: x.reshard({"python": ...}), ValueError, "cannot hold"),
        (lambda x: x.reshard(THREE, halo=-1), ValueError, "negative"),
        (lambda x: x.reshard(THREE, halo=(1, 1, 1)), ValueError, "each of 2 axes"),
        (lambda x: x.reshard(THREE, halo=0.5), TypeError, "integer"),
        (lambda x: x.change_mode("sum"), TypeError, "`mode` is REPLICA"),
        (lambda x: distributed_array([1j], THREE, MAX), TypeError, "no order"),
        (lambda x: distributed_array(A, comm="world"), TypeError, "communicator of mpi4py"),
        (lambda x: distributed_array(np.zeros((1,) * 9)), ValueError, "limit of 8"),
        (lambda x: from_chunks([A, A.T]), ValueError, "cannot be joined"),
        (lambda x: from_chunks([A, A * 1.0]), ValueError, "one dtype"),
        (lambda x: from_chunks(A, {"c": ...}, shape=(3, 5)), ValueError, "needs the shape"),
        (lambda x: from_chunks(A, {"c": [0, 1]}, shape=(3, 4)), ValueError, "2 indices"),
        (lambda x: trials.blend(x, A, 1), TypeError, "parameter `b` of function `blend` was given a plain `ndarray`"),
        (lambda x: trials.blend(x, 1, 1, c=pk.asarray(A)), TypeError, "parameter `c` .* plain `DeviceArray`"),
        (lambda x: trials.blend([1], x, 1), TypeError, "plain `list`"),
        (lambda x: trials.blend(x, 1, 1, out=A), TypeError, "must be a distributed array"),
        (lambda x: trials.blend(x, zeros(3), 1), ValueError, "do not broadcast"),
        (lambda x: trials.stencil(x, A), TypeError, "parameter `u` of kernel `stencil` was given a plain"),
        (lambda x: trials.stencil(x), TypeError, "no argument for parameter `u`"),
        (lambda x: trials.stencil(x, x, halo=1), TypeError, "no parameter `halo`"),
        (lambda x: trials.stencil(x, x, backend="c"), ValueError, "takes no `backend`"),
        (lambda x: kernels.smooth(x, x), TypeError, r"takes Array\[f32\]"),
        (
            lambda x: kernels.shift(zeros(9, int, {"c": [...] * 3}), zeros(3, int, THREE), 0, global_size=3),
            ValueError,
            "same element",
        ),
        (lambda x: x.sum(axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda x: x.get(root=1), ValueError, "ranks are 0 to 0"),
        (np.asarray, TypeError, r"\.get\(\)"),
        (pk.sort, TypeError, r"\.get\(\)"),
        (pickle.dumps, TypeError, "cannot be pickled"),
        (lambda x: x == x.copy(), TypeError, "no `==`"),
        (lambda x: pk.reduce(x, "sum", 0.5, dtype=int), ValueError, "`initial` is 0.5"),
        (lambda x: trials.blend(x, 1, 1, out=()), TypeError, "empty tuple"),
        (recording, pk.GraphError, "a graph cannot record kernel `mark`"),
    ],
)
def test_a_mistake_is_explained(mistake, error, message):
    x = distributed_array(A, THREE)
    with pytest.raises(error, match=message):
        mistake(x)
    World([]).check(x, A)


def test_an_ellipsis_replicates_on_every_device(backend):
    x = np.arange(6)
    split = distributed_array(x, None)
    for whole in (distributed_array(x, ...), split.reshard(...)):
        assert whole.all_chunks().keys() == split.all_chunks().keys()
        for (chunk,) in whole.all_chunks().values():
            np.testing.assert_array_equal(chunk, x)


def test_a_statement_on_slices_of_an_array_that_is_passed_twice_reads_before_it_writes():
    @pk.kernel
    def shift(a, b):
        i = pk.global_id(0)
        a[i, 1:] = b[i, :-1]

    expected = np.arange(18.0).reshape(3, 6)
    x = distributed_array(expected, THREE)
    shift(x, x.copy(), global_size=3)
    shift(x, x, global_size=3)
    for _ in range(2):
        expected[:, 1:] = expected[:, :-1]
    np.testing.assert_array_equal(x.get(), expected)


@pytest.mark.parametrize("axis", [None, (0, 1)])
def test_a_function_that_reduces_every_axis_can_keep_them(axis):
    a = np.arange(1, 13).reshape(3, 4)
    got = pk.reduce(distributed_array(a, THREE), operator.xor, axis=axis, keepdims=True).get()
    np.testing.assert_array_equal(got, np.bitwise_xor.reduce(a, axis, keepdims=True), strict=True)
