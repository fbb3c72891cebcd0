"""What the text of a function does with the names that it does not bind itself, and with its parameters."""

from __future__ import annotations

import ast
from collections.abc import Iterator

#: The attributes that are read from a value, and from those in turn. The marks below may be among them.
Uses = dict[str, "Uses"]

#: The value is used itself, so anything may be done with it.
WHOLE = ""
#: It, or a part of it, is assigned.
STORED = "="
#: It is indexed by a work-item's id.
AT_ID = "#"

_SCOPES = ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp, ast.ClassDef


def members(uses: Uses) -> list[str]:
    """The attributes, without the marks."""
    return [name for name in uses if name not in (WHOLE, STORED, AT_ID)]


def merged(*all_uses: Uses) -> Uses:
    names = dict.fromkeys(name for uses in all_uses for name in uses)
    return {name: merged(*(uses[name] for uses in all_uses if name in uses)) for name in names}


def has_mark(uses: Uses, mark: str) -> bool:
    """Whether it is on the value, or on anything that is read from it."""
    return mark in uses or any(has_mark(inner, mark) for inner in uses.values())


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Those within it that are in no nested scope."""
    stack = list(ast.iter_child_nodes(scope))
    while stack:
        yield (node := stack.pop())
        if not isinstance(node, _SCOPES):
            stack.extend(ast.iter_child_nodes(node))


class Reads:
    """Each name is listed where the text first has it."""

    def __init__(self, function: ast.FunctionDef) -> None:
        #: Of the function's own variables too.
        self.uses: Uses = {}
        #: The attributes that it names, of any value, and those that it assigns.
        self.attributes: set[str] = set()
        self.stored: set[str] = set()
        self.tests_classes = False
        self._ids = _names_of_ids(function)
        for statement in function.body:
            self.add(statement)

    def add(self, root: ast.AST) -> None:
        stack: list[tuple[ast.AST, frozenset[str], list[str]]] = [(root, frozenset(), [WHOLE])]
        while stack:
            node, bound, marks = stack.pop()
            path = []
            while isinstance(node, ast.Attribute):
                path.append(node.attr)
                if isinstance(node.ctx, ast.Store) or STORED in marks:
                    marks = [*marks, STORED]
                    self.stored.add(node.attr)
                node = node.value
            self.attributes.update(path)
            if not isinstance(node, ast.Name):
                stack.extend(reversed(self._children(node, bound)))
            elif node.id not in bound:
                self.tests_classes |= node.id == "isinstance"
                inner = self.uses.setdefault(node.id, {})
                for attribute in reversed(path):
                    inner = inner.setdefault(attribute, {})
                inner.update({mark: {} for mark in marks})

    def _children(self, node: ast.AST, bound: frozenset[str]) -> list[tuple[ast.AST, frozenset[str], list[str]]]:
        match node:
            # Any object can be told from `None`.
            case ast.Compare(ast.Name() | ast.Attribute() as left, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                return [(left, bound, [])]
            case ast.Subscript(value, index):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                is_at_id = any(_is_id(each) or getattr(each, "id", None) in self._ids for each in indices)
                return [(value, bound, [WHOLE, *[AT_ID] * is_at_id]), (index, bound, [WHOLE])]
            case ast.MatchClass(kwd_attrs=names):
                self.attributes.update(names)
                self.tests_classes = True
        if not isinstance(node, _SCOPES):
            return [(child, bound, [WHOLE]) for child in ast.iter_child_nodes(node)]
        outside, inside = _parts_of_scope(node)
        inner = bound | _bound_in(node)
        return [(child, bound, [WHOLE]) for child in outside] + [(child, inner, [WHOLE]) for child in inside]


def _parts_of_scope(scope: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """Those that are evaluated around it, and those within."""
    children = list(ast.iter_child_nodes(scope))
    if isinstance(scope, ast.FunctionDef | ast.ClassDef | ast.Lambda):
        body: list[ast.AST] = [scope.body] if isinstance(scope, ast.Lambda) else [*scope.body]
        return [child for child in children if child not in body], body
    first = next(child for child in children if isinstance(child, ast.comprehension))
    return [first.iter], [*first.ifs, *(child for child in children if child is not first)]


def _bound_in(scope: ast.AST) -> set[str]:
    names, outer = set[str](), set[str]()
    for node in own_nodes(scope):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                names.add(name)
            case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.Nonlocal(listed) | ast.Global(listed):
                outer.update(listed)
    return names - outer


def only_in_comprehensions(function: ast.FunctionDef) -> set[str]:
    """The variables that only its comprehensions have. From Python 3.12, its code lists them as its own."""
    nodes = list(ast.walk(function))
    targets = [each for node in nodes if isinstance(node, ast.comprehension) for each in ast.walk(node.target)]
    named = {node.target.id for node in nodes if isinstance(node, ast.NamedExpr)}
    return {each.id for each in targets if isinstance(each, ast.Name)} - _bound_in(function) - named


def _is_id(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and "global_id" in (getattr(node.func, "id", ""), getattr(node.func, "attr", ""))


def _names_of_ids(function: ast.FunctionDef) -> set[str]:
    names = set[str]()
    for node in function.body:
        if isinstance(node, ast.Assign):
            is_tuple = isinstance(node.value, ast.Tuple)
            targets = getattr(node.targets[0], "elts", ()) if is_tuple else node.targets
            for target, value in zip(targets, getattr(node.value, "elts", [node.value]), strict=False):
                if isinstance(target, ast.Name) and _is_id(value):
                    names.add(target.id)
    return names
