"""Functions whose bodies Mako writes."""

from __future__ import annotations

import ast
import functools
import inspect
import textwrap
from collections.abc import Callable
from types import FunctionType
from typing import Any

from .._capture._source import Definition, definition_of
from .._errors import CompileError
from . import _functions
from .types import KnownType, _give_types, kwtype_to_annotation

__all__ = ["Template"]


class Template:
    """Makes the function `name` from the method `template`, which a subclass writes."""

    def __init__(self, name: str) -> None:
        self.name = name

    def template(self) -> None:
        """Its parameters are the function's, and its last string is the body, in which Mako knows `self` as `obj`."""
        """
        pass
        """

    def extra_args(self) -> tuple[list[str], dict[str, str | KnownType]]:
        """The names of further parameters, and their types as `annotate` takes them."""
        return [], {}

    def render(self, src: str) -> str:
        import mako.template

        return str(mako.template.Template(src).render(obj=self))

    def inject(self, func: Callable[..., Any], indent: int = 1) -> str:
        """The statements of `func` with no docstring, `indent` levels in."""
        definition = _definition(func)
        body = definition.node.body[ast.get_docstring(definition.node) is not None :]
        if not body:
            return " " * 4 * indent + "pass\n"
        first, *others = definition.lines[body[0].lineno - 1 :]
        depth = body[0].col_offset
        lines = [first.encode()[depth:].decode(), *(line[:depth].lstrip(" \t") + line[depth:] for line in others)]
        return textwrap.indent("".join(lines), " " * 4 * indent)

    @functools.cached_property
    def function(self) -> FunctionType:
        """The function, with its text as `source`. It sees the globals of the module that wrote `template`."""
        method, (extra_names, extra_types) = _unbound(self.template), self.extra_args()
        statements = _definition(method).node.body
        strings = [ast.get_docstring(ast.Module([each], []), clean=False) for each in statements]
        if strings[-1] is None:
            raise CompileError(f"`{method.__qualname__}` must end with a string, which holds the function's body")
        body = textwrap.indent(textwrap.dedent(self.render(strings[-1])).strip("\n"), "    ")
        names = ", ".join([*list(_functions.parameters_of(method))[inspect.ismethod(self.template) :], *extra_names])
        summary = (strings[0] or "" if len(strings) > 1 else "").replace("\\", "\\\\").replace('"""', '\\"""')
        source = f'def {self.name}({names}):\n    """{summary}\n    """\n{body}\n'

        function = _functions.from_text(source, self.name, method.__globals__)
        types = _functions.annotated_types(method) | kwtype_to_annotation(extra_types)
        _give_types(function, types)
        vars(function)["source"] = source
        return function


def _unbound(function: Any) -> FunctionType:
    return _functions.plain(getattr(function, "__func__", function))


def _definition(function: Any) -> Definition:
    return definition_of(_unbound(function))
