"""Giving a context variable a value for the length of a block."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar, Token
from typing import Any, Generic, TypeVar, cast

Given = TypeVar("Given")
Function = TypeVar("Function", bound=Callable[..., Any])


class Block(Generic[Given]):
    """For `with`, or to decorate a function or an `async def`. It may be entered again, and by many threads at once.

    `enter` gives the variable's value within the block, and what `as` binds.
    """

    def __init__(self, variable: ContextVar[Any], enter: Callable[[], tuple[object, Given]]) -> None:
        self._variable, self._enter = variable, enter
        self._tokens: list[Token[Any]] = []

    def __enter__(self) -> Given:
        value, given = self._enter()
        self._tokens.append(self._variable.set(value))
        return given

    def __exit__(self, *_: object) -> None:
        for token in self._tokens[::-1]:
            # The token of another thread or task is refused.
            with contextlib.suppress(ValueError, RuntimeError):
                self._variable.reset(token)
                self._tokens.remove(token)
                return
        raise RuntimeError("a block must end in the thread or task that began it")

    def __call__(self, function: Function) -> Function:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(
                f"`{function.__name__}` is a generator, whose body would run after the block has ended\n"
                "  = help: use `with` inside it"
            )

        def call(*args: Any, **keywords: Any) -> Any:
            with self:
                return function(*args, **keywords)

        async def wait(*args: Any, **keywords: Any) -> Any:
            with self:
                return await function(*args, **keywords)

        return cast(Function, functools.wraps(function)(wait if inspect.iscoroutinefunction(function) else call))
