"""Runs one program both ways."""

import dataclasses
import importlib.util
import itertools
import warnings

import numpy as np
import pykern as pk

from .programs import generate

_FILES = itertools.count()


def load(program, folder):
    path = folder / f"program_{next(_FILES)}.py"
    path.write_text(program.source())
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.f


def difference(program, backend, folder):
    """What pykern does that NumPy does not, in words. It is empty if they agree."""
    function = load(program, folder)
    bases, arguments = program.arguments(np.copy if backend == "c" else lambda base: pk.asarray(base, backend=backend))
    try:
        results = pk.function(function)(*arguments)
        pk.synchronize()
        got = [value.numpy() if isinstance(value, pk.DeviceArray) else value for value in (*results, *bases)]
    except (pk.KernelFault, pk.CompileError, pk.BackendError) as error:
        return "" if program.faults else str(error)
    if program.faults:
        return "it did not fault"
    bases, arguments = program.arguments()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        wanted = [*function(*arguments), *bases]
    for name, ours, theirs in zip([*program.results, "base 0", "base 1", "base 2"], got, wanted, strict=True):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            return f"`{name}` is {ours.dtype}{ours.shape}, and in NumPy {theirs.dtype}{theirs.shape}"
        tolerance = 1000 * np.finfo(ours.dtype).eps if ours.dtype.kind in "fc" else 0
        if not (
            np.allclose(ours, theirs, tolerance, tolerance, equal_nan=True) if tolerance else (ours == theirs).all()
        ):
            return f"`{name}` is\n{ours}\nand in NumPy\n{theirs}"
    return ""


def smaller(program):
    for field in ("results", "lines"):
        items = getattr(program, field)
        for at in reversed(range(len(items))):
            yield dataclasses.replace(program, **{field: items[:at] + items[at + 1 :]})


def is_valid(program, folder):
    try:
        load(program, folder)(*program.arguments()[1])
    except Exception:
        return False
    return True


def trial(seed, backend, folder, shrinks=True):
    """A report if the seed's program goes wrong, with as few of its lines as do."""
    program = generate(seed)
    found = difference(program, backend, folder)
    while found and shrinks:
        tries = ((less, difference(less, backend, folder)) for less in smaller(program) if is_valid(less, folder))
        program, found, shrinks = next(((*pair, True) for pair in tries if pair[1]), (program, found, False))
    shapes = [f"{base.dtype}{base.shape}" for base in program.bases]
    return found and f"seed {seed} on {backend}, with {shapes} as {program.views}:\n{program.source()}{found}"
