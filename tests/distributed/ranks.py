"""What only several ranks can show. `mpiexec -n 3 python -m distributed.ranks` runs it all."""

import os
from unittest import mock

import numpy as np
import pykern as pk
import pytest
from mpi4py import MPI
from pykern.distributed import SUM, _ranks, _transfer, distributed_array, from_chunks, zeros

from . import kernels, trials
from .maps import World

comm = MPI.COMM_WORLD
world = World(range(comm.size), comm)
is_last = comm.rank == comm.size - 1


def chunks_are_joined_in_the_order_of_the_ranks():
    x = from_chunks(np.full((comm.rank, 2), comm.rank), comm=comm)
    assert [chunk.shape for chunk in x.all_chunks()[comm.rank]] == [(comm.rank, 2)]
    expected = np.repeat(np.arange(comm.size), 2 * np.arange(comm.size)).reshape(-1, 2)
    world.check(x, expected)
    assert np.array_equal(x.get(root=1), expected if comm.rank == 1 else None)
    own_entry = {comm.rank: slice(comm.rank, None, comm.size)}
    cyclic = from_chunks(np.arange(10)[own_entry[comm.rank]], own_entry, comm=comm, shape=10)
    world.check(cyclic, np.arange(10))


def large_partial_sums_are_shared_out():
    x = from_chunks(np.arange(20000.0) * comm.rank, {comm.rank: ...}, SUM, comm, shape=20000)
    world.check(x.change_mode(pk.distributed.REPLICA), np.arange(20000.0) * sum(range(comm.size)))


def one_ranks_error_is_raised_on_all():
    x = world.even(np.arange(12))
    with pytest.raises(pk.KernelFault, match="division or modulo by zero") as caught:
        pk.vectorize(lambda a: 1 // (11 - a))(x)
    assert is_last or f"on rank {comm.size - 1}" in caught.value.__notes__[0]
    with pytest.raises(pk.BackendError, match="out of memory"):
        zeros(1 << 46, index_map={0: slice(1), comm.size - 1: slice(1, None)}, comm=comm)
    with pytest.raises(TypeError, match="plain `ndarray`"):
        trials.blend(x, np.arange(12) if is_last else x, 1)
    with pytest.raises(TypeError, match="dtype object"):
        distributed_array(np.array([None if is_last else 1]), comm=comm)
    with pytest.raises((pk.BackendError, ValueError), match="opencl"):
        x.reshard({0: ..., (1, "opencl:99"): ...})
    assert x.sum() == 66


def ranks_that_differ_are_told_so():
    x = world.even(np.arange(12))
    for mistake in (
        lambda: zeros(5 + is_last, comm=comm),
        lambda: x.reshard({int(is_last): ...}),
        lambda: x.sum(axis=0 if is_last else None),
        lambda: kernels.mark(x, global_size=3 + is_last),
    ):
        with pytest.raises(ValueError, match="the ranks gave different"):
            mistake()
    with pytest.raises(ValueError, match=f"rank 0 is in `get`, but rank {comm.size - 1} is in `max`"):
        x.max() if is_last else x.get()
    with pytest.raises(ValueError, match="different communicators"):
        trials.blend(x, distributed_array(np.arange(12), ["c"]), 1)


def the_users_own_messages_and_communicators_are_left_alone():
    waiting = comm.irecv()
    half = comm.Split(comm.rank % 2)
    assert distributed_array(np.arange(10) * (comm.rank % 2), comm=half).sum() == 45 * (comm.rank % 2)
    world.check(world.even(np.arange(9)).reshard({1: ...}), np.arange(9))
    half.Free()
    comm.send("mine", comm.rank)
    assert waiting.wait() == "mine"


def a_freed_communicator_is_let_go():
    duplicates = []
    for _ in range(10):
        own = comm.Dup()
        x = distributed_array(np.arange(10), comm=own)
        duplicates.append(_ranks.ranks_of(own).own)
        assert duplicates[-1] and x.sum() == 45
        own.Free()
    assert not any(duplicates[:5])
    with pytest.raises(pk.Error, match="has been freed"):
        x.sum()


def a_reshard_keeps_what_its_source_was_and_need_never_be_used():
    a = np.arange(300_000.0)
    x, backwards = world.even(a), world.keys[::-1]
    x.reshard(backwards)
    y = x.reshard(backwards)
    x.all_chunks()[comm.rank][0].fill(0)
    world.check(y, a)


def a_second_result_with_another_map_is_there_at_once():
    columns = {rank: (..., slice(rank, None, comm.size)) for rank in world.keys}
    x, first, second = (
        world.even(np.ones((6, 6))),
        world.even(np.ones((6, 6))),
        zeros((6, 6), float, {0: ...}, comm=comm),
    )
    views = second.all_chunks()
    pk.vectorize(lambda a: (a, 2 * a))(x, out=(first.reshard(columns), second))
    assert all((chunks[0].numpy() == 2).all() for chunks in views.values())


def long_messages_go_in_parts():
    with mock.patch.object(_transfer, "MOST_MESSAGE_BYTES", 20):
        trials.run(world.keys, 2, comm)


def only_the_needed_elements_are_sent():
    x, y = (world.even(np.zeros((30, 8), np.float32), halo=(2, 0)) for _ in range(2))
    job, sent = x._store.ranks, []

    def send(buffer, rank, tag):
        sent.append((rank, len(buffer[0])))
        return own.Isend(buffer, rank, tag)

    own = job.own
    with mock.patch.object(job, "own", mock.Mock(wraps=own, Isend=send)):
        for _ in range(3):
            copy_rows(y, x)
            trials.blend(x, y, 1)
    assert sorted(sent) == [(rank, 2 * 8 * 4) for rank in (comm.rank - 1, comm.rank + 1) if 0 <= rank < comm.size]


@pk.kernel
def copy_rows(y, x):
    y[pk.global_id(0), pk.global_id(1)] = x[pk.global_id(0), pk.global_id(1)]


def ranks_share_the_cores():
    assert pk.get_backend().compute_units <= max(os.cpu_count() // comm.size, 1)


if __name__ == "__main__":
    for case in kernels.CASES:
        case(world)
    chunks_are_joined_in_the_order_of_the_ranks()
    large_partial_sums_are_shared_out()
    one_ranks_error_is_raised_on_all()
    ranks_that_differ_are_told_so()
    the_users_own_messages_and_communicators_are_left_alone()
    a_freed_communicator_is_let_go()
    a_reshard_keeps_what_its_source_was_and_need_never_be_used()
    a_second_result_with_another_map_is_there_at_once()
    long_messages_go_in_parts()
    only_the_needed_elements_are_sent()
    ranks_share_the_cores()
