"""One launch, run both by the oracle and by the command."""

import copy
import inspect
import re
from pathlib import Path

import numpy as np

import oracle

from . import plain
from .command import TIMEOUT_SECONDS, pykern
from .compare import differences
from .configurations import STANDALONE


def _axes(size):
    return (size,) if isinstance(size, int) else size


def _spelled(value):
    """A number, or the numbers in a vector, a matrix or a record."""
    return ",".join(map(_spelled, value)) if isinstance(value, tuple) else repr(np.asarray(value).item())


class Case:
    """A kernel that the oracle loaded, and its arguments in order.

    `want` gives the arrays that change, where NumPy says it better than the oracle. `ulps` gives the tolerance of the
    arrays that need not match in every bit. `path` is the file to run, if not the one that was loaded. `races` marks a
    kernel that has a data race on purpose.
    """

    def __init__(
        self,
        kernel,
        *values,
        size=None,
        group=None,
        want=None,
        ulps=None,
        fp="exact",
        flags=(),
        label="",
        path=None,
        races=False,
    ):
        self.kernel = kernel
        self.path = Path(path or kernel.__code__.co_filename)
        self.label = "-".join(filter(None, [self.path.stem, kernel.__name__, label]))
        names = list(inspect.signature(kernel).parameters)["--elementwise" in flags :]
        self.arguments = dict(zip(names[: len(values)], values, strict=True))
        self.size, self.group = _axes(size), _axes(group)
        self.want, self.ulps, self.races = want, ulps or {}, races
        self.flags = [*flags, *(["--fp", fp] if fp else [])]

    def with_flags(self, *flags):
        case = copy.copy(self)
        case.flags = [*self.flags, *flags]
        return case

    def arrays(self):
        return [name for name, value in self.arguments.items() if isinstance(value, np.ndarray)]

    def expected(self):
        """The arrays after the launch, and what it prints."""
        after = {name: copy.copy(value) for name, value in self.arguments.items()}
        printed = "" if self.want else oracle.launch(self.kernel, after, self.size, self.group)
        return {name: after[name] for name in self.arrays()} | (self.want or {}), printed

    def run(self, configuration, folder, variables=None, timeout=TIMEOUT_SECONDS):
        """The command's outcome, and the arrays that it saved. Its files stay in `folder`."""
        if configuration in STANDALONE:
            return plain.run(self, configuration, folder, timeout)
        words = ["run", self.path, "--kernel", self.kernel.__name__, *self.flags]
        for flag, size in (("--global-size", self.size), ("--local-size", self.group)):
            words += [flag, ",".join(map(str, size))] if size else []
        saved = {name: folder / f"{name}.out.npy" for name in self.arrays()}
        for name, value in self.arguments.items():
            if name in saved:
                np.save(folder / f"{name}.npy", value)
                saved[name].unlink(missing_ok=True)
                words += [f"{name}={folder / name}.npy", "--out", f"{name}={saved[name]}"]
            elif isinstance(value, oracle.LocalMem):
                words.append(f"{name}=local:{value.count}")
            else:
                words.append(f"{name}={_spelled(value)}")
        outcome = pykern(*words, configuration=configuration, variables=variables, timeout=timeout)
        return outcome, {name: np.load(path) for name, path in saved.items() if path.exists()}

    def printed(self, outcome):
        """Standard output without the command's own summary."""
        summary = rf"(^({'|'.join(self.arrays())}): .*\n)*^{self.kernel.__name__} ran on .*\n\Z"
        return re.sub(summary, "", outcome.stdout, flags=re.MULTILINE)

    def differences(self, got, want, operands=None):
        text = self.path.read_text("utf-8", errors="replace")
        source = text.partition(f"def {self.kernel.__name__}(")[2].partition("\ndef ")[0]
        lines = [f"{name} was not saved" for name in want if name not in got]
        for name in got:
            lines += differences(name, got[name], want[name], self.ulps.get(name, 0), source, operands)
        return lines

    def check(self, configuration, folder, operands=None):
        """Asserts that the command leaves every array as it should, and returns its outcome."""
        want, _ = self.expected()
        outcome, got = self.run(configuration, folder)
        assert outcome.succeeded, str(outcome)
        wrong = self.differences(got, want, operands)
        assert not wrong, "\n".join([f"$ {outcome.command}", *wrong])
        return outcome
