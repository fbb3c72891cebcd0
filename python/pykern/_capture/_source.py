"""Finds the text of a live function."""

from __future__ import annotations
import __future__

import ast
import contextlib
import linecache
import re
import weakref
import zlib
from collections.abc import Mapping
from types import CodeType, FunctionType
from typing import Any

from .._errors import CompileError
from . import _bytecode, _texts

_ASYNC = 0x80 | 0x200
#: By the id of a code object, since equal ones may come from different files.
_found: dict[int, tuple[weakref.ref[CodeType], Definition]] = {}


class Definition:
    """A `def` with no decorators. Line 1 of `lines` and of `node` is line `first_line` of the file."""

    def __init__(self, filename: str, first_line: int, lines: list[str], comments: list[str]) -> None:
        self.filename, self.first_line, self.lines = filename, first_line, lines
        #: The comment lines just above it.
        self.comments = comments
        self.indent = _indent(lines[0])
        self.node = _parse(lines)


def definition_of(function: FunctionType) -> Definition:
    """The text that compiles to its code, whatever has become of its file."""
    code = function.__code__
    if id(code) not in _found:
        key, found = id(code), _found
        found[key] = weakref.ref(code, lambda _: found.pop(key, None)), _read(code, function.__globals__)
    return _found[id(code)][1]


def function_from_text(text: str, name: str, names: Mapping[str, object]) -> FunctionType:
    """Runs generated Python in a copy of `names`, and gives its function `name`, whose source can then be found."""
    filename = remember(name, text)
    scope = dict(names)
    exec(compile(text, filename, "exec", __future__.annotations.compiler_flag, dont_inherit=True), scope)
    function = scope[name]
    assert isinstance(function, FunctionType)
    return function


def remember(name: str, text: str) -> str:
    """Lets tracebacks, debuggers and `definition_of` find a text that has no file. Gives the name that it gets."""
    filename = f"<{name} {zlib.crc32(text.encode()):08x}>"
    linecache.cache[filename] = len(text), None, [line + "\n" for line in text.split("\n")], filename
    return filename


def _read(code: CodeType, scope: dict[str, Any]) -> Definition:
    if code.co_flags & _ASYNC:
        raise CompileError(f"`{code.co_name}` is `async`, so a kernel cannot use it\n  = help: write a plain `def`")
    # cloudpickle, which sends functions to joblib's workers, keeps the name of their file only in their globals.
    if code.co_filename == "<dynamic-code>" and isinstance(scope.get("__file__"), str):
        code = code.replace(co_filename=scope["__file__"])
    has_text = False
    for lines in filter(None, _texts.candidates(code, scope)):
        has_text = True
        with contextlib.suppress(LookupError, SyntaxError, ValueError):
            return _with_private_names(_cut(code, scope, lines), _enclosing_class(code))
    if has_text and not code.co_filename.startswith("<"):
        raise CompileError(
            f"{code.co_filename} does not have the `{code.co_name}` that Python loaded, and may have been edited\n"
            "  = help: reload the module or start Python again"
        )
    raise CompileError(
        f"the source of `{code.co_name}` cannot be found in {code.co_filename}\n"
        "  = help: define it in a file or a notebook cell; a kernel's text can also go to `pk.Kernel`"
    )


def _cut(code: CodeType, scope: dict[str, Any], lines: list[str]) -> Definition:
    if code.co_name != "<lambda>":
        # Compiling the whole file would add to each start of a program.
        with contextlib.suppress(LookupError, SyntaxError):
            definition = _cut_function(code, lines)
            if _bytecode.is_compiled_from(code, definition.lines, scope):
                return definition
    found = _bytecode.find(code, lines)
    if found is None:
        raise LookupError
    cut = _cut_lambda if code.co_name == "<lambda>" else _cut_function
    return cut(found.replace(co_filename=code.co_filename), lines)


def _enclosing_class(code: CodeType) -> str:
    """The innermost one's name, or nothing."""
    scopes = re.sub(r"[^.]+\.<locals>\.|<\w+>\.", "", code.co_qualname).split(".")[:-1]
    return scopes[-1] if scopes else ""


def _with_private_names(definition: Definition, class_name: str) -> Definition:
    """Writes each `__name` as Python reads it within that class."""
    prefix, lines = class_name.lstrip("_"), [line.encode() for line in definition.lines]
    if not prefix or not any(b"__" in line for line in lines):
        return definition
    places = []
    for node in ast.walk(definition.node):
        if isinstance(node, ast.Name | ast.arg):
            places.append((node.lineno, node.col_offset, node.id if isinstance(node, ast.Name) else node.arg))
        elif isinstance(node, ast.Attribute):
            places.append((node.end_lineno or 0, (node.end_col_offset or 0) - len(node.attr.encode()), node.attr))
    for number, column, name in sorted(places, reverse=True):
        before, after = lines[number - 1][:column], lines[number - 1][column:]
        if name.startswith("__") and not name.endswith("__") and after.startswith(name.encode()):
            lines[number - 1] = before + f"_{prefix}".encode() + after
    text = [line.decode() for line in lines]
    return Definition(definition.filename, definition.first_line, text, definition.comments)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _parse(lines: list[str]) -> ast.FunctionDef:
    node: ast.stmt
    if _indent(lines[0]):
        block = ast.parse("".join(["if 1:\n", *lines])).body[0]
        assert isinstance(block, ast.If)
        node = ast.increment_lineno(block.body[0], -1)
    else:
        node = ast.parse("".join(lines)).body[0]
    if not isinstance(node, ast.FunctionDef):
        raise LookupError
    return node


def _cut_function(code: CodeType, lines: list[str]) -> Definition:
    """Parses the function's own lines alone, since its file may be long."""
    start = code.co_firstlineno - 1
    if not lines[start].lstrip().startswith(("@", "def")):
        raise LookupError
    depth = len(_indent(lines[start]))
    last_with_code = max((line or 0 for _, _, line in code.co_lines()), default=0)
    for end in range(max(start + 1, last_with_code), len(lines) + 1):
        following = lines[end] if end < len(lines) else "."
        if following.strip()[:1] in ("", "#") or len(_indent(following)) > depth:
            continue
        try:
            node = _parse(lines[start:end])
        except SyntaxError:
            continue  # That line was within a string or brackets.
        if node.name != code.co_name:
            break
        above = start
        while above and lines[above - 1].startswith(lines[start][:depth] + "#"):
            above -= 1
        own = lines[start + node.lineno - 1 : start + (node.end_lineno or end)]
        own[-1] = own[-1].rstrip("\n") + "\n"
        return Definition(code.co_filename, start + node.lineno, own, lines[above:start])
    raise LookupError


def _cut_lambda(code: CodeType, lines: list[str]) -> Definition:
    """Writes a `def` before the lambda's body, or on the line above, so that the body keeps its place."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]

    def holds_the_code(node: ast.Lambda) -> bool:
        body = node.body
        start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        # Returning the value has the place of the whole lambda.
        return any(start <= first and last <= end for first, last in spans) and all(
            (node.lineno, node.col_offset) <= first and last <= end for first, last in spans if last[0] > node.lineno
        )

    tree = ast.parse("".join(lines))
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno]
    # The walk reaches an inner lambda after the one that holds it.
    node = nodes[0] if len(nodes) == 1 else list(filter(holds_the_code, nodes))[-1]
    body = [line.encode() for line in lines[node.body.lineno - 1 : node.body.end_lineno]]
    body[-1] = body[-1][: node.body.end_col_offset] + b")\n"
    body[0] = b" " * len(body[0][: node.body.col_offset].decode()) + body[0][node.body.col_offset :]
    header = f"def lambda_({ast.unparse(node.args)}): return ("
    own = [line.decode() for line in body]
    if node.body.lineno == 1 or own[0].startswith(" " * len(header)):
        first = header.ljust(len(_indent(own[0]))) + own[0].lstrip()
        return Definition(code.co_filename, node.body.lineno, [first, *own[1:]], [])
    return Definition(code.co_filename, node.body.lineno - 1, [header + "\n", *own], [])
