"""The parts of Numba that pykern lacks. They can be imported, and are refused by name when they are used."""

from __future__ import annotations

from typing import Any, NoReturn

from .._errors import CompileError


class Lacking:
    def __init__(self, name: str, advice: str = "keep that part of the program on Numba") -> None:
        self._name, self._advice = name, advice

    def __getattr__(self, name: str) -> Lacking:
        if name.startswith("_"):
            raise AttributeError(name)
        return Lacking(f"{self._name}.{name}", self._advice)

    def __call__(self, *args: Any, **named: Any) -> NoReturn:
        raise self.__pykern_refusal__()

    def __pykern_refusal__(self) -> CompileError:
        return CompileError(f"`{self._name}` is a part of Numba that pykern lacks\n  = help: {self._advice}")
