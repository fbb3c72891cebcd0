"""What is shown differently in IPython and Jupyter. IPython is never imported here."""

from __future__ import annotations

import sys
from typing import Any

_filenames: dict[str, str] = {}


def title_of(filename: str) -> str:
    """What a message calls a file. A cell is `Cell In[3]`, as in IPython's own tracebacks."""
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)
    format_name = getattr(getattr(get_shell(), "compile", None), "format_code_name", None)
    if not (parts := format_name and format_name(filename)):
        return filename
    title = " ".join(parts)
    _filenames[title] = filename
    return title


def filename_of(title: str) -> str:
    """The name under which debuggers know that file."""
    return _filenames.get(title, title)


class Text(str):
    """Lines that a notebook shows as they are, and not in quotes with escapes."""

    __slots__ = ()

    def _repr_pretty_(self, printer: Any, _is_cycle: bool) -> None:
        printer.text(self.rstrip("\n"))
