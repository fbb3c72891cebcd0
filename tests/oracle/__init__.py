"""Runs kernels in CPython with NumPy 2, which gives the tests their right answers.

CPython does the work: its own control flow, evaluation order and scoping, and NumPy's own scalars. Only the language's
stated departures are laid on top. One is missing, because it needs static types: where values of different types reach
one use, the oracle keeps the type of the path taken. A test of such a join spells the promotion out.
"""

from .arithmetic import FAULTS, TYPES, Fault, Misfit, TooLarge, convert, wrap
from .launcher import call_each, launch, passes_64_bits
from .loader import load, load_source
from .memory import LocalMem

__all__ = [
    "FAULTS",
    "TYPES",
    "Fault",
    "LocalMem",
    "Misfit",
    "TooLarge",
    "call_each",
    "convert",
    "launch",
    "load",
    "load_source",
    "passes_64_bits",
    "wrap",
]
