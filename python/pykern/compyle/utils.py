"""A command line for the settings, and the source of generated functions."""

from __future__ import annotations

import argparse
import atexit
import inspect
from typing import Any

from .config import get_config
from .profile import print_profile

__all__ = ["ArgumentParser", "getsource", "getsourcelines"]

_SWITCHES = {
    "--openmp": "let an Elementwise on the CPU run in any order",
    "--use-double": "keep 64-bit floats on OpenCL and CUDA",
    "--suppress-warnings": "accepted, though there are none to suppress",
    "--profile": "print where the time went, at exit",
}


class ArgumentParser(argparse.ArgumentParser):
    """A parser that has options for the back end and the settings, and applies them as it parses."""

    def __init__(self, *args: Any, **keywords: Any) -> None:
        super().__init__(*args, **keywords)
        choices = ["cython", "c", "opencl", "cuda"]
        self.add_argument("-b", "--backend", default="cython", choices=choices, help="where to run")
        for switch, meaning in _SWITCHES.items():
            self.add_argument(switch, action="store_true", help=meaning)

    # `parse_args` calls this too.
    def parse_known_args(self, *args: Any, **keywords: Any) -> tuple[Any, list[str]]:
        options, others = super().parse_known_args(*args, **keywords)
        config = get_config()
        config.use_openmp, config.use_double = options.openmp, options.use_double
        config.suppress_warnings = options.suppress_warnings
        if options.backend in ("opencl", "cuda"):
            config.use_opencl, config.use_cuda = options.backend == "opencl", options.backend == "cuda"
        if options.profile:
            config.profile = True
            atexit.unregister(print_profile)
            atexit.register(print_profile)
        return options, others


def getsourcelines(obj: Any) -> tuple[list[str], int]:
    """As `inspect`'s, but a generated function may carry its text as `source`."""
    text = getattr(obj, "source", None)
    return (text.splitlines(keepends=True), 0) if isinstance(text, str) else inspect.getsourcelines(obj)


def getsource(obj: Any) -> str:
    return "".join(getsourcelines(obj)[0])
