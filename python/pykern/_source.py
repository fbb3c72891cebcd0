"""Finds the text of a live function."""

from __future__ import annotations
import __future__

import ast
import linecache
import time
import weakref
import zlib
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from ._errors import CompileError

_STARTED = time.time()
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
    """The text is read once, so later edits to the file do not change it."""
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
    filename = code.co_filename
    linecache.checkcache(filename)
    # For a function that `exec` made, the scope's loader would give some other module's text.
    lines = linecache.getlines(filename, None if filename.startswith("<") else scope)
    # From Python 3.13, the interactive prompt keeps its text apart.
    lines = lines or getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    if not lines:
        raise CompileError(
            f"the source of `{code.co_name}` cannot be found in {filename}\n"
            "  = help: define it in a file or a notebook cell; a kernel's text can also go to `pk.Kernel`"
        )
    try:
        if _was_edited(filename) and not _compiles_to(lines, code):
            raise LookupError
        definition = _cut_lambda(code, lines) if code.co_name == "<lambda>" else _cut_function(code, lines)
    except (LookupError, SyntaxError):
        raise CompileError(
            f"the source of `{code.co_name}` is not at {filename}:{code.co_firstlineno}, which may have been edited\n"
            "  = help: reload the module or start Python again"
        ) from None
    return definition


def _was_edited(filename: str) -> bool:
    """A notebook's cell has no time, and cannot change."""
    entry: tuple[Any, ...] = linecache.cache.get(filename, ())
    return len(entry) > 1 and (entry[1] or 0) > _STARTED


def _compiles_to(lines: list[str], code: CodeType) -> bool:
    def nested(outer: CodeType) -> Iterator[CodeType]:
        yield outer
        for constant in outer.co_consts:
            if isinstance(constant, CodeType):
                yield from nested(constant)

    def essence(code: CodeType) -> tuple[object, ...]:
        constants = [repr(each) for each in code.co_consts if not isinstance(each, CodeType | frozenset)]
        return code.co_firstlineno, code.co_code, code.co_names, code.co_varnames, constants

    # pytest rewrites `assert`, with names that no source can spell.
    if any(name.startswith("@") for name in code.co_names + code.co_varnames):
        return True
    flags = code.co_flags & __future__.annotations.compiler_flag
    module = compile("".join(lines), code.co_filename, "exec", flags, dont_inherit=True)
    return essence(code) in map(essence, nested(module))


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
    if isinstance(node, ast.AsyncFunctionDef):
        raise CompileError(f"`{node.name}` is `async`, so a kernel cannot use it\n  = help: write a plain `def`")
    if not isinstance(node, ast.FunctionDef):
        raise LookupError
    return node


def _cut_function(code: CodeType, lines: list[str]) -> Definition:
    """Parses the function's own lines alone, since its file may be long."""
    start = code.co_firstlineno - 1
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
