"""Writes an expression of C in Python, with brackets that keep C's precedence."""

from __future__ import annotations

import re
from collections import deque

# From the loosest to the tightest. An operand of Python's `**` binds more tightly than any.
_LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / // %"]
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
# Each gives 0 or 1 in C. Python's `and` gives an operand, and NumPy's booleans do not add up as numbers.
_TRUTHS = {"||": "or", "&&": "and"} | {symbol: symbol for symbol in "== != < <= > >=".split()}
_TOKEN = re.compile(r"[\d.]+[eE][-+]\d+|[\w.]+|&&|\|\||<<|>>|\*\*|//|[=!<>]=|\S")


def translate(text: str) -> str:
    """It raises `SyntaxError` for anything but names, numbers, calls and operators."""
    tokens = deque([*_TOKEN.findall(text), ""])
    return _up_to("", tokens)


def _up_to(closing: str, tokens: deque[str]) -> str:
    parts = [_choice(tokens)]
    while closing == ")" and _take(",", tokens):
        parts.append(_choice(tokens))
    if not _take(closing, tokens):
        raise SyntaxError(f"{tokens[0]!r} is out of place")
    return ", ".join(parts)


def _take(token: str, tokens: deque[str]) -> bool:
    return tokens[0] == token and tokens.popleft() == token


def _choice(tokens: deque[str]) -> str:
    condition = _binary(0, tokens)
    if not _take("?", tokens):
        return condition
    then = _up_to(":", tokens)
    return f"({then} if {condition} else {_choice(tokens)})"


def _binary(loosest: int, tokens: deque[str]) -> str:
    left = _operand(tokens)
    while (level := _PRECEDENCE.get(tokens[0], -1)) >= loosest:
        symbol = tokens.popleft()
        right = _binary(level + 1, tokens)
        left = f"bool({left} {_TRUTHS[symbol]} {right})" if symbol in _TRUTHS else f"({left} {symbol} {right})"
    return left


def _operand(tokens: deque[str]) -> str:
    token = tokens.popleft()
    if token in ("!", "-", "+", "~"):
        return f"({'not ' if token == '!' else token}{_operand(tokens)})"
    if token == "(":
        value = f"({_up_to(')', tokens)})"
    elif re.match(r"[\w.]", token):
        value = f"{token}({_up_to(')', tokens)})" if _take("(", tokens) else token
    else:
        raise SyntaxError(f"{token!r} is not an operand")
    return f"({value} ** {_operand(tokens)})" if _take("**", tokens) else value
