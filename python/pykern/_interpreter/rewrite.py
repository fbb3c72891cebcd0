"""Rewrites a function so that CPython runs it as the language means it. Statements keep their order and their lines.

Operators and calls go to their stand-ins, typed names convert, and barriers make each function a generator.
"""

from __future__ import annotations

import ast
import contextlib
import copy
from collections.abc import Iterable
from typing import Any

from .._capture._numba import NOT_ON_PYTHON
from .._errors import BackendError
from .._values._tensors import COMPONENTS
from . import vocabulary
from .records import type_named

#: The decorators that say what a function is to its class. The others are the compiler's, and change no result.
_OF_METHODS = "property", "cached_property", "setter", "staticmethod", "classmethod"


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


def _later(annotation: ast.expr, compyle: bool = False) -> ast.Lambda:
    """A function that evaluates it, since it may name what is defined further on, or nothing."""
    while isinstance(annotation, ast.Subscript) and _last_name(annotation.value) == "Final":
        annotation = annotation.slice
    if isinstance(annotation, ast.Constant) and isinstance(text := annotation.value, str):
        if (text.isidentifier() or not compyle) and not type_named(text, compyle):
            with contextlib.suppress(SyntaxError):
                annotation = ast.parse(text.strip(), mode="eval").body
    if isinstance(annotation, ast.Subscript) and _last_name(annotation.value).lower() == "tuple":
        annotation = annotation.slice
    return ast.Lambda(ast.arguments([], [], None, [], [], None, []), annotation)


class ModuleRewriter(ast.NodeTransformer):
    """For what lies outside any function. Constants are CPython's own."""

    def __init__(self, has_barriers: bool, has_queries: bool) -> None:
        self.options = has_barriers, has_queries

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.generic_visit(node.args)
        return Rewriter(node, *self.options).rewrite()

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return Rewriter(node, *self.options).rewrite()

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        # A method converts its own arguments, and in Python 3.12 a generic one's annotations cannot be lambdas.
        for parameter in ast.walk(node):
            if isinstance(parameter, ast.arg):
                parameter.annotation = None
        node.decorator_list.insert(0, _load("<finished>"))
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        if _last_name(getattr(node.annotation, "value", node.annotation)) == "ClassVar":
            return ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)
        if _last_name(node.annotation) != "KW_ONLY":
            node.annotation = _later(node.annotation)
        return node


class Rewriter(ast.NodeTransformer):
    def __init__(
        self,
        function: ast.FunctionDef | ast.Lambda,
        has_barriers: bool,
        has_queries: bool,
        outer: Rewriter | None = None,
    ) -> None:
        self.function, self.has_barriers, self.has_queries, self.outer = function, has_barriers, has_queries, outer
        #: Whether what is being rewritten can yield.
        self.can_wait = has_barriers
        self.yields = False
        self.parameters = function.args.posonlyargs + function.args.args + function.args.kwonlyargs
        self.variadic = [each for each in (function.args.vararg, function.args.kwarg) if each]
        names = [parameter.arg for parameter in self.parameters + self.variadic]
        self.locals: set[str] = {*names, *_stored([function]), *(outer.locals if outer else ())}
        self.compyle = False
        #: For each typed name, and for `return`, the expression that gives its type.
        self.types: dict[str, ast.expr] = {}

    def rewrite(self) -> ast.AST:
        function = self.function
        if isinstance(function, ast.Lambda):
            function.body = self.visit(function.body)
            return _call("resumable", function) if self.yields else function
        self._read_heading(function)
        start = self._conversions(parameter.arg for parameter in self.parameters)
        self.generic_visit(body := ast.Module(function.body, []))
        function.body = [*(ast.copy_location(each, function) for each in start), *(body.body or [ast.Pass()])]
        function.decorator_list = [each for each in function.decorator_list if _last_name(each) in _OF_METHODS]
        function.decorator_list += [_load("<resumable>")] * self.yields
        for parameter in self.parameters + self.variadic:
            parameter.annotation = parameter.annotation and _later(parameter.annotation)
        function.returns = None
        return function

    def _read_heading(self, function: ast.FunctionDef) -> None:
        written = {parameter.arg: parameter.annotation for parameter in self.parameters}
        written["return"] = function.returns
        for decorator in function.decorator_list:
            called = _last_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
            if called in ("_njit", "_cuda_jit"):
                raise BackendError(NOT_ON_PYTHON)
            if called != "annotate":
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
        self.types[name] = _call("declared", _later(annotation, compyle), ast.Constant(compyle))

    def _converted(self, value: ast.expr, name: str) -> ast.expr:
        return _call("convert", value, self.types[name]) if name in self.types else value

    def _conversions(self, names: Iterable[str]) -> list[ast.Assign]:
        return [_assign(name, self._converted(_load(name), name)) for name in names if name in self.types]

    def _then_convert(self, node: ast.stmt, targets: list[ast.expr]) -> list[ast.stmt]:
        return [ast.copy_location(each, node) for each in self._conversions(_stored(targets))]

    def _is_constant(self, node: ast.expr) -> bool:
        return not any(isinstance(each, ast.Name) and each.id in self.locals for each in ast.walk(node))

    def _operation(self, operator: ast.operator, right: ast.expr) -> str:
        is_constant_power = isinstance(operator, ast.Pow) and self._is_constant(right)
        return "constant power" if is_constant_power else type(operator).__name__

    def _place(self, node: ast.expr) -> ast.expr:
        """What a target stores into: `x[i]` in `x[i].y = 0` is the element itself, and not a copy."""
        if isinstance(node, ast.Attribute):
            node.value = self._place(node.value)
        elif isinstance(node, ast.Subscript):
            node.value = ast.copy_location(_call("places", self._place(node.value)), node.value)
            node.slice = self.visit(node.slice)
        else:
            node = self.visit(node)
        return node

    def visit(self, node: ast.AST) -> Any:
        if not is_for_debugging(node) or _last_name(getattr(getattr(node, "value", None), "func", node)) == "print":
            changed = super().visit(node)
            return ast.copy_location(changed, node) if isinstance(changed, ast.expr) else changed
        if isinstance(node, ast.Import):
            return ast.copy_location(ast.Pass(), node)
        return ast.copy_location(ast.Expr(ast.Call(_load("breakpoint"), [], [])), node)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.Lambda) -> ast.AST:
        node.args.defaults = [self.visit(each) for each in node.args.defaults]
        node.args.kw_defaults = [each and self.visit(each) for each in node.args.kw_defaults]
        return Rewriter(node, self.has_barriers, self.has_queries, self).rewrite()

    visit_Lambda = visit_FunctionDef

    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.stmt:
        outer = self.outer.types if self.outer else {}
        self.types |= {name: outer[name] for name in node.names if name in outer}
        return node

    def visit_GeneratorExp(self, node: ast.expr) -> ast.AST:
        around, self.can_wait = self.can_wait, False
        self.generic_visit(node)
        self.can_wait = around
        return node

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        pattern, node.pattern = node.pattern, ast.MatchAs()
        self.generic_visit(node)
        node.pattern = pattern
        return node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return _call("asked", node) if self.has_queries and node.id not in self.locals else node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self._converted(self.visit(node.value), node.target.id)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if isinstance(node.ctx, ast.Load):
            self.generic_visit(node)
            return _call("asked", node) if self.has_queries else node
        node.value = self._place(node.value)
        if node.attr in tuple(COMPONENTS):
            node.value = _call("with components", node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        array = self.visit(node.value) if isinstance(node.ctx, ast.Load) else self._place(node.value)
        node.value, node.slice = ast.copy_location(_call("indexed", array), node.value), self.visit(node.slice)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return _call("truth", node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        # Arithmetic on literals is exact.
        if _is_literal(node):
            return node
        if isinstance(node.left, ast.Constant) and isinstance(node.left.value, str):
            return ast.BinOp(node.left, node.op, self.visit(node.right))
        return _call(self._operation(node.op, node.right), self.visit(node.left), self.visit(node.right))

    def visit_Call(self, node: ast.Call) -> ast.expr:
        match node.args:
            case [ast.Subscript(array, index)] if _last_name(node.func) in vocabulary.TAKE_AN_ELEMENT:
                node.args = [array, index]
        self.generic_visit(node)
        node.func = _call("in steps" if self.can_wait else "stand in", node.func)
        self.yields |= self.can_wait
        return ast.YieldFrom(node) if self.can_wait else node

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
        operator = ast.Constant(type(node.op).__name__), _load(f"<{self._operation(node.op, node.value)}>")
        self.generic_visit(node)
        target = node.target
        if isinstance(target, ast.Name):
            update = _call("updated", *operator, _load(target.id), node.value)
            return [ast.copy_location(_assign(target.id, self._converted(update, target.id)), node)]
        steps, target.value = [_assign("<whole>", target.value)], _load("<whole>")
        if isinstance(target, ast.Subscript):
            # A slice is an expression only within brackets.
            steps.append(_assign("<index>", ast.Subscript(_load("<as index>"), target.slice, ast.Load())))
            target.slice = _load("<index>")
        old = copy.copy(target)
        old.ctx = ast.Load()
        steps.append(ast.Assign([target], _call("updated", *operator, old, node.value)))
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

    def visit_Raise(self, node: ast.Raise) -> ast.stmt:
        """Nothing can catch it, so it is a fault. Only a name among its arguments is evaluated."""
        kind, given = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc or node, [])
        values = (
            each if isinstance(each, ast.Constant | ast.Name | ast.Attribute) else ast.Constant(None) for each in given
        )
        pairs = (
            ast.Tuple([value, ast.Constant(ast.unparse(each))], ast.Load())
            for value, each in zip(values, given, strict=True)
        )
        return ast.copy_location(ast.Raise(_call("exception", ast.Constant(_last_name(kind)), *pairs), None), node)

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
