"""Loads the files that the compiler is given, as Python functions."""

from __future__ import annotations

import ast
import builtins
import dataclasses
import functools
import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from .._capture import _source, _spelling
from .._capture._heading import Files
from .._notebooks import filename_of
from . import records, rewrite, vocabulary
from .support import SUPPORT
from .vocabulary import NAMESPACES

#: What the compiler calls a module that was given as text.
TEXT = "<string>"
#: The modules that a file is given whole.
_AS_THEY_ARE = "cmath", "enum", "functools", "itertools", "operator", "typing"
_DATACLASSES = SimpleNamespace(**vars(dataclasses) | {"dataclass": records.dataclass})


def _parse(text: str) -> list[ast.stmt]:
    """The top-level statements. A captured function may be indented, and what follows it is not."""
    first = re.search(r"^[ \t]*[^\s#]", text, re.MULTILINE)
    if not first or not first[0][0].isspace():
        return ast.parse(text).body
    block, *rest = ast.increment_lineno(ast.parse("if 1:\n" + text), -1).body
    assert isinstance(block, ast.If)
    return block.body + rest


@functools.lru_cache(maxsize=64)
def without_debugging(files: Files) -> Files:
    """With `pass` for each statement that prints or debugs, since here those may say more than the compiler takes."""
    cleaned = []
    for name, text in files:
        lines = [line.encode() for line in text.split("\n")]
        found = [node for top in _parse(text) for node in ast.walk(top) if isinstance(node, ast.stmt)]
        found.sort(key=lambda node: (node.lineno, node.col_offset), reverse=True)
        for node in filter(rewrite.is_for_debugging, found):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            joined = lines[first][: node.col_offset] + b"pass" + lines[last][node.end_col_offset :]
            lines[first : last + 1] = [joined, *[b""] * (last - first)]
        cleaned.append((name, b"\n".join(lines).decode()))
    return tuple(cleaned)


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef) and use is ast.Store:
        return {node.name}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, use) else set()
    if isinstance(node, ast.alias) and use is ast.Store:
        return {node.asname or node.name.partition(".")[0]}
    return set().union(*(_names(child, use) for child in ast.iter_child_nodes(node)))


def _reached(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """Those that the function `name` depends on, so that a text's host code never runs."""
    needed, reached = {name, "*"}, set[ast.stmt]()
    binds = {statement: _names(statement, ast.Store) for statement in statements}
    while new := [each for each in statements if each not in reached and binds[each] & needed]:
        reached.update(new)
        needed.update(*(_names(statement, ast.Load) for statement in new))
    return [statement for statement in statements if statement in reached]


class _Unbound(dict[str, Any]):
    """Where a name that no file binds is found."""

    def __missing__(self, name: str) -> Any:
        for namespace in ("builtins", "pykern", "math"):
            if hasattr(NAMESPACES[namespace], name):
                return getattr(NAMESPACES[namespace], name)
        return vars(builtins)[name]


class _Refusal(str):
    """The message that stands in a file for a value which the compiler cannot take."""


@functools.lru_cache(maxsize=256)
def _compiled(file: tuple[str, str], name: str, has_barriers: bool, has_queries: bool) -> tuple[str, list[CodeType]]:
    """The file's name, and the code of each of its statements."""
    filename, text = filename_of(file[0]), file[1]
    statements = [each for each in _parse(text) if "__passed__" not in _names(each, ast.Store)]
    if filename == TEXT:
        statements, filename = _reached(statements, name), _source.remember(name, text)
    rewriter = rewrite.ModuleRewriter(has_barriers, has_queries)
    trees = (ast.fix_missing_locations(ast.Module([rewriter.visit(each)], [])) for each in statements)
    return filename, [compile(tree, filename, "exec", dont_inherit=True) for tree in trees]


@functools.lru_cache(maxsize=64)
def _passed_types(text: str) -> list[str]:
    """The first file ends in a list of what is passed, with the annotation of each."""
    listed: Any = _parse(text)[-1]
    return [ast.unparse(entry.elts[1]) for entry in listed.value.elts]


class Program:
    """`passed` makes each captured array or number that the launch passes for the user, given its declared type."""

    def __init__(
        self, files: Files, name: str, has_barriers: bool, passed: Sequence[Callable[[Any], object]] = ()
    ) -> None:
        self._passed = passed
        self._files, self._name, self._has_barriers = files, name, has_barriers
        self._has_queries = any(re.search(r"[LG](ID|DIM)_\d", text) for _, text in files)
        self._modules: dict[int, ModuleType] = {}
        self._unbound = _Unbound(SUPPORT, __import__=self._import, __uncaptured__=_Refusal, __passed__=self._take)
        self._failed: list[tuple[CodeType, ModuleType]] = []
        main = self._module(0)
        self._run_again()
        self.kernel = vars(main)[name]
        self._open_to_debugging()
        self._refusals = [
            (names, name, value)
            for names in map(vars, self._modules.values())
            for name, value in names.items()
            if isinstance(value, _Refusal)
        ]

    def bind(self, refused: Mapping[str, object]) -> None:
        """Gives `print` and a debugger the values behind the refusals, such as `sys.stderr` or a list."""
        for names, name, message in self._refusals:
            if message in refused:
                names[name] = refused[message]
            else:
                names.pop(name, None)

    def _take(self, number: int) -> object:
        annotation, names = _passed_types(self._files[0][1])[number], {"__builtins__": self._unbound}
        exec("\n".join(_spelling.preamble([annotation])), names)
        return self._passed[number](records.declared_type(eval(annotation, names), compyle=False))

    def _open_to_debugging(self) -> None:
        """With the files loaded, no host code can run. `breakpoint()` imports `pdb` through its caller's built-ins."""
        self._unbound["__import__"] = builtins.__import__
        for names in map(vars, self._modules.values()):
            names.update({name: np for name, value in names.items() if value is NAMESPACES["numpy"]})

    def _import(
        self, name: str, _globals: object = None, _locals: object = None, names: object = (), _: int = 0
    ) -> object:
        if name.startswith("_captured_"):
            return self._module(int(name.removeprefix("_captured_")))
        if name in _AS_THEY_ARE or name == "numpy.linalg" and names:
            return importlib.import_module(name)
        if name == "dataclasses":
            return _DATACLASSES
        # Any other module is named only by host code or by an annotation.
        return NAMESPACES.get(name.partition(".")[0].replace("compyle", "pykern")) or ModuleType(name)

    def _module(self, number: int) -> ModuleType:
        if number in self._modules:
            return self._modules[number]
        filename, statements = _compiled(self._files[number], self._name, self._has_barriers, self._has_queries)
        module = self._modules[number] = ModuleType(filename)
        vars(module).update({"__builtins__": self._unbound, vocabulary.INTERPRETED: True})
        self._run([(statement, module) for statement in statements])
        return module

    def _run(self, statements: list[tuple[CodeType, ModuleType]]) -> None:
        for statement, module in statements:
            try:
                exec(statement, vars(module))
            except (ImportError, AttributeError, NameError):
                self._failed.append((statement, module))

    def _run_again(self) -> None:
        """A class and its methods name each other. The kernel needs no statement that still fails."""
        while self._failed and len(self._files) > 1:
            waiting, self._failed = self._failed, []
            self._run(waiting)
            if self._failed == waiting:
                break
