"""Builds the source that `pykern compile --backend c` prints, and runs it without pykern."""

import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .command import SCRATCH, execute, pykern
from .convention import Convention, copy_fields

# Without -frounding-math gcc turns `0.0 - (double)i` into `-(double)i`.
_GCC = ["gcc", "-frounding-math", "-O1", "-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def run(case, folder, timeout):
    """The outcome of the last step taken, and the arrays after the call. The files stay in `folder`."""
    words = ["compile", case.path, "--kernel", case.kernel.__name__, *case.flags, "--backend", "c"]
    outcome = pykern(*words, timeout=timeout)
    if not outcome.succeeded:
        return outcome, {}
    convention = Convention(outcome.stdout)
    values = convention.arguments(case)
    source, program = folder / "plain.c", folder / "plain"
    source.write_text(outcome.stdout + _caller(convention), "utf-8")
    outcome = execute([*_GCC, source, _main(), "-lm", "-o", program], timeout=timeout)
    if not outcome.succeeded:
        return outcome, {}
    paths = [folder / f"{position}.bin" for position in range(len(values))]
    for value, path in zip(values, paths, strict=True):
        value.tofile(path)
    outcome = execute([program, *paths], timeout=timeout)
    after = {name: case.arguments[name].copy() for name in case.arrays()}
    for name, value, path in zip(case.arguments, values, paths, strict=False):
        if name in after:
            copy_fields(after[name], np.fromfile(path, value.dtype).reshape(value.shape))
    return outcome, after


def _caller(convention):
    """The values come at run time, so that gcc cannot fold away what the sanitiser should see."""
    arguments = ", ".join(
        f"{'' if parameter.is_pointer else '*'}({parameter.type} *)pk_arguments[{position}]"
        for position, parameter in enumerate(convention.parameters)
    )
    return f"\nvoid pk_test_call(void **pk_arguments)\n{{\n    {convention.name}({arguments});\n}}\n"


@functools.cache
def _main():
    # Two threads may get here at once.
    built = Path(tempfile.mkdtemp(dir=SCRATCH)) / "plain_main.o"
    subprocess.run(["gcc", "-c", Path(__file__).with_name("plain_main.c"), "-o", built], check=True)
    return built
