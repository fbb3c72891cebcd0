"""Keeps the text of the functions that `exec` makes. Numba reads only bytecode, so it accepts such kernels."""

from __future__ import annotations

import sys
import threading
from typing import Any

from .._capture import _texts

_latest = threading.local()


def keep_generated_texts() -> None:
    sys.addaudithook(_hear)


def _hear(event: str, details: tuple[Any, ...]) -> None:
    """Python tells of a text as it compiles it, and then of its code as it runs that."""
    if event == "compile":
        _latest.text = details[0]
    elif event == "exec" and isinstance(text := vars(_latest).pop("text", None), bytes):
        _texts.keep_generated(details[0], text)
