"""Numba's typed containers, which are refused by name."""

from ._lacking import Lacking as _Lacking

__all__ = ["Dict", "List"]

Dict = _Lacking("numba.typed.Dict", "use arrays of keys and of values")
List = _Lacking("numba.typed.List", "use an array that is large enough, and count what is put in it")
