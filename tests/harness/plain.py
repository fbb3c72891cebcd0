"""Builds what `pykern compile` makes into a C program, and runs that without pykern.

`c-plain` calls the readable C as its comment says to. The other ways go through a generated header.
"""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import oracle

from .command import CACHES, SCRATCH, execute, pykern
from .configurations import CONFIGURATIONS, LIBRARY, PLAIN
from .convention import Convention, copy_fields

HOSTS = Path(__file__).with_name("hosts")
# Without -frounding-math gcc turns `0.0 - (double)i` into `-(double)i`.
_GCC = ["gcc", "-frounding-math", "-O1", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def run(case, configuration, folder, timeout):
    """The outcome of the last step taken, and the arrays after the call. The files stay in `folder`."""
    words = ["compile", case.path, "--kernel", case.kernel.__name__, *case.flags]
    outcome = pykern(*words, "--backend", "c", timeout=timeout)
    if not outcome.succeeded:
        return outcome, {}
    convention = Convention(outcome.stdout)
    values = convention.arguments(case, is_checked=configuration == LIBRARY)
    variables = CONFIGURATIONS[configuration].variables() | {"POCL_CACHE_DIR": f"{CACHES}/pocl"}
    source, program = folder / "plain.c", folder / "plain"
    if configuration == PLAIN:
        source.write_text(outcome.stdout + _caller(convention), "utf-8")
    else:
        group = ["--local-size", ",".join(map(str, convention.group(case)))] if convention.has_groups else []
        for options in _products(configuration):
            outcome = pykern(*words, *group, *options, variables=variables, folder=folder, timeout=timeout)
            if not outcome.succeeded:
                return outcome, {}
        source.write_text(_launcher(case, convention, values, (folder / "kernel.h").read_text("utf-8")), "utf-8")
    flags = host_flags(configuration, folder)
    outcome = execute([*_GCC, source, _main(), *flags, "-o", program], timeout=timeout)
    if not outcome.succeeded:
        return outcome, {}
    paths = [folder / f"{position}.bin" for position in range(len(values))]
    for value, path in zip(values, paths, strict=True):
        value.tofile(path)
    outcome = execute([program, *paths], variables, folder=folder, timeout=timeout)
    after = {name: case.arguments[name].copy() for name in case.arrays()}
    for name, value, path in zip(case.arguments, values, paths, strict=False):
        if name in after:
            copy_fields(after[name], np.fromfile(path, value.dtype).reshape(value.shape))
    return outcome, after


def _products(configuration):
    backend = CONFIGURATIONS[configuration].backend
    if configuration == LIBRARY:
        return [["--emit", "library-header", "-o", "kernel.h"], ["-o", "libkernel.so"]]
    return [["--backend", backend, "--emit", "header", "-o", "kernel.h"], *[["-o", "kernel.ptx"]] * (backend == "cuda")]


def host_flags(configuration, folder):
    """For gcc, to build a program that includes `hosts/host.h`."""
    setup = CONFIGURATIONS[configuration]
    if configuration == LIBRARY:
        own = ["-DON_LIBRARY", f"-L{folder}", "-lkernel", f"-Wl,-rpath,{folder}"]
    elif setup.backend == "cuda":
        own = ["-DON_CUDA", f"-L{setup.variables()['CUDA_HOME']}/lib64", "-l:libcuda.so.1"]
    else:
        own = ["-DON_OPENCL", "-l:libOpenCL.so.1"] if setup.backend == "opencl" else []
    return [f"-I{HOSTS}", *own, "-lm"]


def _caller(convention):
    """The values come at run time, so that gcc cannot fold away what the sanitiser should see."""
    arguments = ", ".join(
        f"{'' if parameter.is_pointer else '*'}({parameter.type} *)pk_arguments[{position}]"
        for position, parameter in enumerate(convention.parameters)
    )
    return f"\nvoid pk_test_call(void **pk_arguments)\n{{\n    {convention.name}({arguments});\n}}\n"


def _launcher(case, convention, values, header):
    """Passes only what the Python's parameters call for."""
    before, arguments, after = [], [], []
    for at, (given, parameter, value) in enumerate(
        zip(convention.given(case).values(), convention.parameters, values, strict=False)
    ):
        if isinstance(given, oracle.LocalMem):
            arguments.append(given.count)
        elif parameter.is_pointer:
            before.append(f"buffer pk_{at} = send(pk_arguments[{at}], {value.nbytes});")
            arguments += [f"pk_{at}", *value.shape[: value.ndim - parameter.dtype.ndim]]
            after.append(f"fetch(pk_arguments[{at}], pk_{at}, {value.nbytes});")
        else:
            arguments.append(f"*({parameter.type} *)pk_arguments[{at}]")
    sizes = [convention.size(case), convention.group(case) if convention.has_groups else (0,)]
    arguments += [f"pk_{len(size)}d({', '.join(map(str, size))})" for size in sizes]
    unit = re.search(r"(\w+)_launch\w*\(\n", header)[1]
    body = "\n    ".join(["start();", *before, f"LAUNCH({unit}, {', '.join(map(str, arguments))});", *after])
    opening = f'#include "kernel.h"\n#define UNIT {unit}\n#include "host.h"\n'
    return f"{opening}\nvoid pk_test_call(void **pk_arguments)\n{{\n    {body}\n}}\n"


@functools.cache
def _main():
    # Two threads may get here at once.
    built = Path(tempfile.mkdtemp(dir=SCRATCH)) / "plain_main.o"
    subprocess.run(["gcc", "-c", HOSTS / "main.c", "-o", built], check=True)
    return built
