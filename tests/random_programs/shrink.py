"""Makes a failing program small, keeping it well typed and well defined."""

import re
import time
from dataclasses import replace

from .tree import TRUTH, Block, Expr


def shrink(program, still_fails, seconds, expressions=True):
    """Goes round and round the candidates, taking each that still fails, until none does or time is up."""
    deadline, position, tried = time.monotonic() + seconds, 0, set()
    while time.monotonic() < deadline:
        candidates = list(_smaller(program, expressions))
        for step in range(len(candidates)):
            candidate, dropped = candidates[(position + step) % len(candidates)]
            code = "\n".join(candidate.code())
            if code in tried or any(_is_read(name, code) for name in dropped):
                continue
            tried.add(code)
            if still_fails(candidate):
                program, position = candidate, (position + step) % len(candidates)
                break
            if time.monotonic() > deadline:
                break
        else:
            break
    return program


def _is_read(name, code):
    return re.search(rf"\b{name}\b", re.sub(rf"^ *{name}(: \w+)? = ", "", code, flags=re.MULTILINE))


def _smaller(node, expressions):
    """Each node that is one step simpler than `node`, with the names whose definitions it drops."""
    if isinstance(node, Block):
        # The last statements go first: nothing depends on them.
        for at, statement in reversed(list(enumerate(node.parts))):
            bodies = [part.parts for part in statement.parts if isinstance(part, Block) and not statement.defines]
            for kept in [(), *bodies]:
                yield Block((*node.parts[:at], *kept, *node.parts[at + 1 :])), statement.defines
    if isinstance(node, Expr) and node.parts and expressions:
        yield from ((each, ()) for each in _inside(node) if each.type == node.type and not each.is_literal)
        if node.type == TRUTH:
            yield from ((each, ()) for each in node.parts)
        elif node.type != "np.bool_":
            yield Expr(f"{node.type}(1)", (), node.type), ()
    for at, part in enumerate(node.parts):
        for simpler, dropped in _smaller(part, expressions):
            yield replace(node, parts=(*node.parts[:at], simpler, *node.parts[at + 1 :])), dropped


def _inside(node):
    for part in node.parts:
        yield part
        yield from _inside(part)
