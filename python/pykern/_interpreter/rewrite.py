"""Rewrites a function so that CPython runs it as the language means it. Statements keep their order and their lines.

Operators and calls go to their stand-ins, typed names convert, and barriers make each function a generator.
"""

from __future__ import annotations

import ast
import types
from collections.abc import Callable, Generator, Iterable
from typing import Any

from . import arithmetic, memory, vocabulary
from .arithmetic import STAND_INS


def _stand_in(function: Any) -> Any:
    return STAND_INS.get(function, function)


def _to_its_end(result: Any) -> Generator[None, None, Any]:
    return (yield from result) if isinstance(result, types.GeneratorType) else result


def _asked(value: Any) -> Any:
    return value.__index__() if isinstance(value, vocabulary.Query) else value


def _declared(annotation: Callable[[], Any], compyle: bool) -> Any:
    try:
        return vocabulary.scalar_type(annotation(), compyle)
    except (NameError, AttributeError, TypeError):
        return None  # Such as `Any`, which the compiler passes over too.


#: The names that rewritten code calls, which no source can spell.
SUPPORT: dict[str, Any] = {
    f"<{name}>": function
    for name, function in {
        **arithmetic.BINARY,
        "constant power": arithmetic.constant_power,
        "convert": arithmetic.convert,
        "bool": bool,
        "indexed": memory.indexed,
        "fault": arithmetic.Fault,
        "stand in": _stand_in,
        "to its end": _to_its_end,
        "asked": _asked,
        "declared": _declared,
    }.items()
}


def is_for_debugging(statement: ast.AST) -> bool:
    """Whether it prints, starts a debugger or imports one."""
    if isinstance(statement, ast.Import):
        return all(alias.name.endswith("db") for alias in statement.names)
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and _last_name(call.func) in ("print", "breakpoint", "set_trace")


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _assign(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _call(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(_load(f"<{name}>"), list(arguments), [])


def _stored(nodes: Iterable[ast.AST]) -> list[str]:
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return list(dict.fromkeys(name.id for name in found if isinstance(name.ctx, ast.Store)))


class Rewriter(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, has_barriers: bool, has_queries: bool) -> None:
        self.function, self.has_barriers, self.has_queries = function, has_barriers, has_queries
        self.parameters = function.args.posonlyargs + function.args.args + function.args.kwonlyargs
        names = [parameter.arg for parameter in self.parameters]
        self.locals = {*names, *_stored(function.body)}
        self.compyle = False
        #: For each typed name, and for `return`, the expression that gives its type.
        self.types: dict[str, ast.expr] = {}

    def rewrite(self) -> None:
        function = self.function
        self._read_heading()
        start = self._conversions(parameter.arg for parameter in self.parameters)
        self.generic_visit(body := ast.Module(function.body, []))
        function.body = [*(ast.copy_location(each, function) for each in start), *(body.body or [ast.Pass()])]
        function.decorator_list = []

    def _read_heading(self) -> None:
        written = {parameter.arg: parameter.annotation for parameter in self.parameters}
        written["return"] = self.function.returns
        for decorator in self.function.decorator_list:
            if _last_name(decorator.func if isinstance(decorator, ast.Call) else decorator) != "annotate":
                continue
            self.compyle = True
            for keyword in getattr(decorator, "keywords", ()):
                if keyword.arg in written or keyword.arg == "return_":
                    written[keyword.arg.replace("return_", "return")] = keyword.value
                elif isinstance(keyword.value, ast.Constant):
                    for name in str(keyword.value.value).replace("return_", "return").split(","):
                        written[name.strip()] = ast.Constant(keyword.arg)
        for name, annotation in written.items():
            if annotation:
                self._declare(name, annotation, self.compyle)

    def _declare(self, name: str, annotation: ast.expr, compyle: bool) -> None:
        while isinstance(annotation, ast.Subscript) and _last_name(annotation.value) == "Final":
            annotation = annotation.slice
        if isinstance(annotation, ast.Subscript) and _last_name(annotation.value).lower() == "tuple":
            annotation = annotation.slice
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            if annotation.value.isidentifier() and not vocabulary.type_named(annotation.value, compyle):
                annotation = _load(annotation.value)
        later = ast.Lambda(ast.arguments([], [], None, [], [], None, []), annotation)
        self.types[name] = _call("declared", later, ast.Constant(compyle))

    def _converted(self, value: ast.expr, name: str) -> ast.expr:
        return _call("convert", value, self.types[name]) if name in self.types else value

    def _conversions(self, names: Iterable[str]) -> list[ast.Assign]:
        return [_assign(name, self._converted(_load(name), name)) for name in names if name in self.types]

    def _then_convert(self, node: ast.stmt, targets: list[ast.expr]) -> list[ast.stmt]:
        return [ast.copy_location(each, node) for each in self._conversions(_stored(targets))]

    def _is_constant(self, node: ast.expr) -> bool:
        return not any(isinstance(each, ast.Name) and each.id in self.locals for each in ast.walk(node))

    def _binary(self, operator: ast.operator, left: ast.expr, right: ast.expr) -> ast.expr:
        if isinstance(operator, ast.Pow) and self._is_constant(right):
            return _call("constant power", left, right)
        return _call(type(operator).__name__, left, right)

    def visit(self, node: ast.AST) -> Any:
        if not is_for_debugging(node) or _last_name(getattr(getattr(node, "value", None), "func", node)) == "print":
            changed = super().visit(node)
            return ast.copy_location(changed, node) if isinstance(changed, ast.expr) else changed
        if isinstance(node, ast.Import):
            return ast.copy_location(ast.Pass(), node)
        return ast.copy_location(ast.Expr(ast.Call(_load("breakpoint"), [], [])), node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _call("asked", node) if self.has_queries and node.id not in self.locals else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        return _call("asked", node) if self.has_queries else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = ast.copy_location(_call("indexed", node.value), node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return _call("bool", node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        # Arithmetic on literals is exact.
        if _is_literal(node):
            return node
        if isinstance(node.left, ast.Constant) and isinstance(node.left.value, str):
            return ast.BinOp(node.left, node.op, self.visit(node.right))
        return self._binary(node.op, self.visit(node.left), self.visit(node.right))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.args:
            case [ast.Subscript(array, index)] if _last_name(node.func) in vocabulary.TAKE_AN_ELEMENT:
                node.args = [array, index]
        self.generic_visit(node)
        node.func = _call("stand in", node.func)
        return ast.YieldFrom(_call("to its end", node)) if self.has_barriers else node

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        value = node.value
        if isinstance(value, ast.Call) and _last_name(value.func) == "declare" and value.args:
            for name in _stored(node.targets):
                self._declare(name, value.args[0], compyle=True)
        self.generic_visit(node)
        return [node, *self._then_convert(node, node.targets)]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.stmt]:
        if isinstance(node.target, ast.Name):
            self._declare(node.target.id, node.annotation, self.compyle)
        if not node.value:
            return [ast.copy_location(ast.AnnAssign(node.target, ast.Constant(None), None, node.simple), node)]
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.stmt]:
        self.generic_visit(node)
        target = node.target
        if isinstance(target, ast.Subscript):
            old, new = (ast.Subscript(_load("<array>"), _load("<index>"), use) for use in (ast.Load(), ast.Store()))
            update = self._binary(node.op, ast.copy_location(old, target), node.value)
            steps = [_assign("<array>", target.value), _assign("<index>", target.slice)]
            steps.append(ast.Assign([ast.copy_location(new, target)], update))
        else:
            name = _last_name(target)
            steps = [_assign(name, self._converted(self._binary(node.op, _load(name), node.value), name))]
        return [ast.copy_location(step, node) for step in steps]

    def visit_For(self, node: ast.For) -> ast.stmt:
        self.generic_visit(node)
        node.body[:0] = self._then_convert(node, [node.target])
        return node

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        """`python -O` must not drop it, and its message is quoted, not evaluated."""
        text = (
            getattr(node.msg, "value", None)
            if isinstance(node.msg, ast.Constant)
            else node.msg and ast.unparse(node.msg)
        )
        fault = ast.Raise(
            _call("fault", ast.Constant(f"assertion failed: {text}" if text else "assertion failed")), None
        )
        return ast.copy_location(ast.If(self.visit(node.test), [ast.Pass()], [fault]), node)

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        node.value = node.value and self._converted(self.visit(node.value), "return")
        return node


def _is_literal(node: ast.expr) -> bool:
    """Integers, joined by operators that cannot fail."""
    match node:
        case ast.Constant(int()):
            return True
        case ast.UnaryOp(ast.USub() | ast.Invert(), operand):
            return _is_literal(operand)
        case ast.BinOp(left, ast.Add() | ast.Sub() | ast.Mult() | ast.BitAnd() | ast.BitOr() | ast.BitXor(), right):
            return _is_literal(left) and _is_literal(right)
        case ast.BinOp(left, _, ast.Constant(int() as right)):
            return right > 0 and _is_literal(left)
    return False
