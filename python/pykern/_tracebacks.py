"""Keeps pykern's own frames out of the traceback of a user's mistake."""

from __future__ import annotations

import os
import sys
from types import TracebackType

from ._errors import Error

MISTAKES = Error, IndexError, TypeError, ValueError
_PACKAGE = os.path.dirname(__file__) + os.sep


def hide_own_frames(error: BaseException) -> None:
    """The message says all that they would. Python's development mode keeps them."""
    if sys.flags.dev_mode:
        return
    entries, entry = [], error.__traceback__
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_PACKAGE):
            entries.append(entry)
        entry = entry.tb_next
    for each in reversed(entries):
        entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    error.__traceback__ = entry
