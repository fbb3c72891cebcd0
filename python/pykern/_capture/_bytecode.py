"""Tells whether a text is that of a live code object, by compiling it."""

from __future__ import annotations
import __future__

import ast
import dis
import functools
import warnings
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType

_TAKES_ANY_ARGUMENTS = 0x4 | 0x8
#: These depend on what surrounds a function: which names its module imports, and which are its closure's.
_INCIDENTAL = {"PUSH_NULL", "RESUME", "COPY_FREE_VARS", "EXTENDED_ARG"}
_ALIKE = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_DEREF": "LOAD_GLOBAL"}
#: The compiler moves and copies these as it lays out branches, of which a rewritten `assert` has more.
_LAYOUT = ("JUMP", "POP_", "RETURN", "NOP", "NOT_TAKEN", "END_FOR", "TO_BOOL")


def is_compiled_from(code: CodeType, lines: list[str], scope: Mapping[str, object]) -> bool:
    """A quick test of one `def`. It guesses at what surrounds that, so a failure proves nothing."""
    above = [f"import {name}\n" for name in code.co_names if type(scope.get(name)) is ModuleType]
    if lines[0][0] in " \t":
        above.append(f"def outer({', '.join(code.co_freevars)}):\n" if code.co_freevars else "if 1:\n")
    module = _compile("".join(above + lines), _future_flags(code))
    return any(each.co_name == code.co_name and _essence(each) == _essence(code) for each in nested(module))


def find(code: CodeType, lines: list[str]) -> CodeType | None:
    """The same code as a whole file has it, where it may have moved."""
    text = "".join(lines)
    namesakes = [each for each in _compile_file(text, _future_flags(code)) if each.co_name == code.co_name]
    places = list(code.co_positions())
    namesakes.sort(key=lambda each: (abs(each.co_firstlineno - code.co_firstlineno), [*each.co_positions()] != places))
    # pytest rewrites `assert`, with names that no source can spell.
    is_rewritten = any(name.startswith("@") for name in code.co_names + code.co_varnames)
    for each in namesakes:
        skipped = {line - each.co_firstlineno for line in _lines_of_asserts(text)} if is_rewritten else None
        if _essence(each) == _essence(code) or _steps(each, skipped) == _steps(code, skipped):
            return each
    return None


def _future_flags(code: CodeType) -> int:
    return code.co_flags & __future__.annotations.compiler_flag


def _compile(text: str, flags: int) -> CodeType:
    code: CodeType = compile(text, "<text>", "exec", flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


@functools.lru_cache(maxsize=8)
def _compile_file(text: str, flags: int) -> list[CodeType]:
    # Python gave its warnings when it loaded the file.
    with warnings.catch_warnings(action="ignore"):
        return list(nested(_compile(text, flags)))


@functools.lru_cache(maxsize=8)
def _lines_of_asserts(text: str) -> list[int]:
    found = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Assert)]
    return [line for node in found for line in range(node.lineno, (node.end_lineno or 0) + 1)]


def nested(outer: CodeType) -> Iterator[CodeType]:
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from nested(constant)


def _constant(value: object) -> object:
    """Unlike the values, these tell 1 from 1.0 and 0.0 from -0.0."""
    if isinstance(value, tuple | frozenset):
        return type(value)(map(_constant, value))
    return value.co_name if isinstance(value, CodeType) else value if type(value) is int else repr(value)


def _heading(code: CodeType) -> tuple[object, ...]:
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return names, code.co_argcount, code.co_posonlyargcount, code.co_flags & _TAKES_ANY_ARGUMENTS


def _essence(code: CodeType) -> tuple[object, ...]:
    """All that it does, wherever that is written."""
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    return _heading(code), code.co_code, names, _constant(code.co_consts)


def _steps(code: CodeType, skipped: set[int] | None) -> set[object]:
    """Each instruction with its place in the function's text, which does not depend on how that was compiled.

    `skipped` has the lines of the statements that were rewritten, counted from the function's first.
    """
    steps: set[object] = {_heading(code)}
    strings: object = None
    for step in dis.get_instructions(code):
        name, place = _ALIKE.get(step.opname, step.opname), step.positions
        if name in _INCIDENTAL or not place or place.end_lineno is None:
            continue
        line, operand = place.end_lineno - code.co_firstlineno, None if step.opcode in dis.hasjrel else step.argval
        if step.opcode in dis.hasconst:
            operand = code.co_consts[step.arg or 0]
        # The names of a call's keywords have no steady place, so they go with the next instruction.
        if step.opcode in dis.hasconst and isinstance(operand, tuple) and set(map(type, operand)) == {str}:
            strings = operand
            continue
        if strings:
            operand, strings = (operand, strings), None
        if skipped is None:
            steps.add((name, _constant(operand), line, place.end_col_offset))
        elif line in skipped or name.startswith(_LAYOUT) or (name, operand) == ("LOAD_CONST", None):
            continue
        elif "FAST" in name:
            # Whether two of these merge depends on how many variables there are.
            steps.update((each, line) for each in (operand if isinstance(operand, tuple) else [operand]))
        else:
            steps.add((name, _constant(operand), line, place.end_col_offset))
    return steps
