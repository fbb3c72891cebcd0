"""The names that only device code can use. The compiler lists them, and these stand for them until it is called."""

from __future__ import annotations

from typing import Any, NoReturn

from ... import _native
from ..._errors import Error


class Word:
    def __init__(self, path: str) -> None:
        self.__pykern_word__ = path
        vars(self).update(words_of(path))

    def __call__(self, *args: Any, **named: Any) -> NoReturn:
        raise Error(f"`{self}` has a meaning only inside a kernel\n  = help: put `@cuda.jit` above the function")

    def __repr__(self) -> str:
        return self.__pykern_word__


def words_of(module: str) -> dict[str, Word]:
    return {name: Word(f"{module}.{name}") for name in _native.vocabulary(module)}
