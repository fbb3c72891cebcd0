"""Launches an ordinary kernel over distributed arrays."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

import numpy as np

from .. import _native
from .._arrays import _protocols
from .._kernels._kernel import Form
from ._chunk import Chunk
from ._operands import refuse_if_array
from ._operation import Operation
from ._plan import Operand, Plan
from ._store import Store
from ._transfer import Transfer, start_together

MOST_PLANS = 128

_plans: dict[Hashable, Plan] = {}
_kernels: dict[Hashable, _native.Shardable] = {}
T = TypeVar("T")


def launch(kernel: Form, args: list[Any], named: dict[str, Any]) -> None:
    stores = list(dict.fromkeys([each for each in (*args, *named.values()) if type(each) is Store]))
    with Operation(stores[0].ranks, f"kernel `{kernel.__name__}`", stores) as operation:
        compiled, sizes = kernel._compile(), (None, None)
        if named:
            sizes = _take_sizes(operation, named, compiled.parameters[len(args) :])
        plan = _plan(operation, compiled, args, named, stores, sizes, _tables(args, kernel.captured))
        working = [
            store if store.mode is array.mode else store.converted(operation, mode=array.mode)
            for store, array in zip(stores, plan.arrays, strict=True)
        ]
        fetched = _bring(operation, plan, working)
        for store, array in zip(working, plan.arrays, strict=True):
            if array.writes:
                store.halo_is_fresh = False

        for shard in plan.shards:
            data: dict[Store, Any] = {}
            for store, used, array, new in zip(stores, working, plan.arrays, fetched, strict=True):
                holder = array.reaches[shard.work].holder
                data[store] = (new[shard.work] if holder is None else used.chunks[holder]).data
            keywords = {name: data[each] if type(each) is Store else each for name, each in named.items()}
            positional = [data[each] if type(each) is Store else each for each in args]
            shard(*positional, global_size=shard.size, local_size=plan.local_size, **keywords)

        if plan.writes_back:
            _write_back(operation, plan, working, fetched)
        for store, used, array in zip(stores, working, plan.arrays, strict=True):
            if array.writes and used is not store:
                store.assign(used, operation)


def _tables(args: list[Any], captured: int) -> dict[int, tuple[int, ...]]:
    """The shape of each plain array that the kernel has captured, by its place. Every shard reads it whole."""
    places = range(len(args) - captured, len(args))
    found = {at: _protocols.view(args[at], "a captured array") for at in places if type(args[at]) is not Store}
    return {at: array.shape for at, array in found.items() if array is not None and array.shape}


def _take_sizes(operation: Operation, named: dict[str, Any], parameters: list[str]) -> tuple[Any, Any]:
    def take(name: str) -> Any:
        value = None if name in parameters else named.pop(name, None)
        value = value.tolist() if isinstance(value, np.ndarray) else value
        return tuple(value) if isinstance(value, list) else value

    if take("backend") is not None:
        raise ValueError(f"{operation.name} runs where its distributed arrays are, so it takes no `backend`")
    return take("global_size"), take("local_size")


def _plan(
    operation: Operation,
    compiled: _native.Compiled,
    args: list[Any],
    named: dict[str, Any],
    stores: list[Store],
    sizes: tuple[Any, Any],
    tables: dict[int, tuple[int, ...]],
) -> Plan:
    values = [*args, *named.values()]
    kinds = [stores.index(each) if type(each) is Store else getattr(each, "dtype", type(each)) for each in values]
    # The type tells a plain array from a scalar of its dtype.
    call = (compiled, *named, *kinds, *map(type, values), *tables.items())
    key = (call, operation.ranks.rank, *sizes, *[store.key for store in stores])
    plan = _plans.get(key)
    if plan is None or np.ndarray in call:
        for name, value in [*zip(compiled.parameters, args, strict=False), *named.items()]:
            if (
                type(value) is not Store
                and name in compiled.parameters
                and compiled.parameters.index(name) not in tables
            ):
                refuse_if_array(value, f"parameter `{name}` of {operation.name}")
    if plan is None:
        typed = (call, *[(store.dtype, len(store.shape)) for store in stores])
        kernel = _kernels.get(typed) or _remember(_kernels, typed, _shardable(compiled, args, named))
        if written := [compiled.parameters[at] for at in tables if kernel.uses[at][1]]:
            raise TypeError(
                f"{operation.name} writes the plain array `{written[0]}`, but others in the call are distributed\n"
                "  = help: pass it through `distributed_array`"
            )
        params = [*range(len(args)), *map(compiled.parameters.index, named)]
        by_param = dict(sorted(zip(params, values, strict=True), key=lambda pair: pair[0]))
        operands = [_operand(operation, store, by_param, compiled.parameters, kernel) for store in stores]
        given = map(by_param.get, range(len(compiled.parameters)))
        shapes = [each.shape or (1,) if type(each) is Store else None for each in given]
        size = tuple(kernel.default_size(shapes)) if sizes[0] is None else sizes[0]
        plan = _remember(_plans, key, Plan(kernel, operands, tables, size, sizes[1], operation.ranks.rank))
    if sizes != (None, None):
        operation.depends_on(plan.sizes)
    return plan


def _remember(cache: dict[Hashable, T], key: Hashable, value: T) -> T:
    if len(cache) >= MOST_PLANS:
        cache.clear()
    return cache.setdefault(key, value)


def _shardable(compiled: _native.Compiled, args: list[Any], named: dict[str, Any]) -> _native.Shardable:
    # An array that is passed twice has one sample, since a statement on slices must know that its sides overlap.
    stores = [each for each in (*args, *named.values()) if type(each) is Store]
    samples = {store: np.empty((1,) * len(store.shape), store.dtype) for store in stores}

    def sample(value: Any) -> Any:
        return samples[value] if type(value) is Store else value

    return _native.Shardable(compiled, tuple(map(sample, args)), {name: sample(each) for name, each in named.items()})


def _operand(
    operation: Operation, store: Store, by_param: dict[int, Any], names: list[str], kernel: _native.Shardable
) -> Operand:
    params = [param for param, value in by_param.items() if value is store]
    name = f"parameter `{names[params[0]]}` of {operation.name}"
    if not store.shape:
        raise TypeError(f"{name} was given a distributed array of no dimensions\n  = help: pass its `.get()`")
    uses = [use for use in map(kernel.uses.__getitem__, params) if use[0] or use[1]]
    ways = {accumulates for _, _, accumulates in uses}
    reads, writes = any(use[0] for use in uses), any(use[1] for use in uses)
    return Operand(store.form, params, name, reads, writes, ways.pop() if len(ways) == 1 else None)


def _bring(operation: Operation, plan: Plan, stores: list[Store]) -> list[Mapping[int, Chunk]]:
    """Refreshes the halos, and gives each array's new chunks by the work that needs them."""
    with_halos = [store for store, array in zip(stores, plan.arrays, strict=True) if array.needs_halo]
    fresh = [store for store in with_halos if store.halo_is_fresh]
    if fresh and not operation.agree("halos", any(store.is_lent for store in fresh)):
        with_halos = [store for store in with_halos if not store.halo_is_fresh]
    transfers = [store.halo_exchange for store in with_halos]
    fetched: list[Mapping[int, Chunk]] = [{}] * len(stores)
    if plan.fetches:
        transfer = Transfer(operation.ranks)
        pairs = zip(stores, plan.arrays, strict=True)
        fetched = [array.fetch.add_to(transfer, store) if array.fetch else {} for store, array in pairs]
        if any(array.moves for array in plan.arrays):
            transfers.append(transfer)
    if transfers:
        start_together(transfers, operation)
    for transfer in transfers:
        transfer.finish()
    for store in with_halos:
        store.halo_is_fresh = True
    return fetched


def _write_back(operation: Operation, plan: Plan, stores: list[Store], fetched: list[Mapping[int, Chunk]]) -> None:
    transfer = Transfer(operation.ranks)
    for store, array, new in zip(stores, plan.arrays, fetched, strict=True):
        if array.written:
            distribution, writers, routes = array.written
            chunks = {
                number: new[work] if (holder := array.reaches[work].holder) is None else store.chunks[holder]
                for number, work in enumerate(writers)
                if distribution.pieces[number].place.rank == operation.ranks.rank
            }
            transfer.add(routes, (distribution, chunks), store.end)
    transfer.start(operation).finish()
