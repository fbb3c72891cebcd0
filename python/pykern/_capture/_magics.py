"""Finds the code that IPython's magics, such as `%%time`, compile without keeping its text."""

from __future__ import annotations

import ast
import contextlib
import io
import linecache
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

_CALLS = "run_cell_magic", "run_line_magic"


def bodies(word: str) -> Iterator[list[str]]:
    """What magics were given, as Python, where it has this word: first the running ones', then the latest."""
    if shell := sys.modules["IPython"].get_ipython():
        for text in dict.fromkeys([*_running(), *_in_earlier_cells()]):
            if word in text:
                yield from _as_python(shell, text)


def _running() -> Iterator[str]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code.co_name in _CALLS:
            yield from (text for name in ("cell", "line") if isinstance(text := frame.f_locals.get(name), str))
        frame = frame.f_back


def _in_earlier_cells() -> Iterator[str]:
    for entry in reversed(list(linecache.cache.values())):
        # A cell has no time of modification.
        if len(entry) == 4 and entry[1] is None:
            yield from _arguments("".join(entry[2]))


def _arguments(python: str) -> Iterator[str]:
    """IPython has turned each magic into a call with strings."""
    if any(call in python for call in _CALLS):
        with contextlib.suppress(SyntaxError):
            for node in ast.walk(ast.parse(python)):
                if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _CALLS:
                    yield from (str(each.value) for each in node.args[:0:-1] if isinstance(each, ast.Constant))


def _as_python(shell: Any, text: str) -> Iterator[list[str]]:
    python = shell.transform_cell(text)
    yield io.StringIO(python).readlines()
    for inner in _arguments(python):
        yield from _as_python(shell, inner)
    # A line's code follows its options, as in `%timeit -n 1 f(x)`, and an option may have a value.
    if text.startswith("-"):
        words = text.split(" ")
        for count in range(1, len(words)):
            yield io.StringIO(shell.transform_cell(" ".join(words[count:]))).readlines()
