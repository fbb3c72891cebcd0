"""Rewrites a function so that CPython runs it with the language's departures.

Operators and some calls go to their stand-ins, typed names convert, and a function that reaches a barrier becomes a
generator. Statements keep their order and their lines.
"""

import ast
import builtins
import contextlib
import functools
import inspect
import math
import operator
import types
from dataclasses import dataclass

import numpy as np

from . import arithmetic, memory, vocabulary
from .functions import STAND_INS
from .values import as_declared, convert_fields
from .work_item import Running

_OPERATORS = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", operator.pow),
    ast.LShift: ("<<", operator.lshift),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.MatMult: ("@", operator.matmul),
}
_GROUP_QUERIES = {vocabulary.local_id, vocabulary.local_size, vocabulary.group_id, vocabulary.num_groups}
_QUERIES = {*_GROUP_QUERIES, vocabulary.global_id, vocabulary.global_size}
_TAKE_AN_ELEMENT = {vocabulary.atomic_inc, vocabulary.atomic_dec, vocabulary.address}


@dataclass
class Translated:
    function: types.FunctionType
    axes: int
    uses_groups: bool


def translate(function):
    if not hasattr(function, "translated"):
        function.translated = _Translator(function).finish()
    return function.translated


def _print(*values, sep=" ", end="\n"):
    Running.group.output.append(sep.join(map(str, values)) + end)


def translate_class(cls):
    """Each method is translated when it is first called, by when the names that it uses exist."""

    def method(function):
        return lambda *values, **named: translate(function).function(*values, **named)

    for name, member in list(vars(cls).items()):
        if _is_helper(member):
            setattr(cls, name, method(member))
        elif isinstance(member, property) and _is_helper(member.fget):
            setattr(cls, name, member.getter(method(member.fget)))
        elif isinstance(member, staticmethod | classmethod) and _is_helper(member.__func__):
            setattr(cls, name, type(member)(method(member.__func__)))
    convert_fields(cls)
    return cls


def _is_helper(value):
    if not isinstance(value, types.FunctionType) or value.__closure__:
        return False
    return (value.__code__.co_name, value.__code__.co_firstlineno) in value.__globals__.get("__definitions__", ())


def _stand_in(function):
    if isinstance(function, functools.partial):
        return functools.partial(_stand_in(function.func), *function.args, **function.keywords)
    if _is_helper(function):
        return translate(function).function
    # A method of an array cannot be hashed.
    is_method = isinstance(function, types.MethodType)
    return _print if function is print else function if is_method else STAND_INS.get(function, function)


def _parameters(arguments):
    named = [*arguments.posonlyargs, *arguments.args, arguments.vararg, *arguments.kwonlyargs, arguments.kwarg]
    return [each for each in named if each]


def _bound_in(node):
    """The names that a scope inside a function binds, with those of the scopes inside it."""
    for each in ast.walk(node):
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
            yield each.id
        elif isinstance(each, ast.arg | ast.FunctionDef):
            yield each.arg if isinstance(each, ast.arg) else each.name


def _name(name):
    return ast.Name(name, ast.Load())


def _assign(name, value):
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _is_constant_int(node):
    return isinstance(node, ast.Constant) and type(node.value) is int


class _Translator(ast.NodeTransformer):
    def __init__(self, function):
        self.function = function
        self.locals = {*function.__code__.co_varnames, *function.__code__.co_cellvars}
        self.types = inspect.get_annotations(function, eval_str=True)
        self.outside = {}
        self.axes, self.uses_groups = 1, False

    def finish(self):
        function, code = self.function, self.function.__code__
        node = function.__globals__["__definitions__"][code.co_name, code.co_firstlineno]
        if isinstance(node, ast.Lambda):
            node = ast.copy_location(ast.FunctionDef("", node.args, [ast.Return(node.body)], []), node)
        self.translate_body(node)
        node.name, node.decorator_list = "<translated>", []
        node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
        module = ast.fix_missing_locations(ast.Module([node], []))
        exec(compile(module, function.__code__.co_filename, "exec"), self.outside)
        result = self.outside[node.name]
        result.__defaults__, result.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return Translated(result, self.axes, self.uses_groups)

    def translate_body(self, node):
        parameters = _parameters(node.args)
        body = self.generic_visit(ast.Module(node.body, [])).body
        node.body, node.returns = self.conversions(each.arg for each in parameters) + body, None
        for each in parameters:
            each.annotation = None

    def evaluated(self, annotation):
        return eval(ast.unparse(annotation), self.function.__globals__)

    @contextlib.contextmanager
    def scope(self, node):
        outer, self.locals = self.locals, self.locals | set(_bound_in(node))
        yield
        self.locals = outer

    def visit_scope(self, node):
        with self.scope(node):
            return self.generic_visit(node)

    visit_Lambda = visit_ListComp = visit_DictComp = visit_GeneratorExp = visit_scope

    def visit_FunctionDef(self, node):
        node.args.defaults = [self.visit(each) for each in node.args.defaults]
        annotations = {each.arg: each.annotation for each in _parameters(node.args)} | {"return": node.returns}
        outer, self.types = self.types, {name: self.evaluated(each) for name, each in annotations.items() if each}
        with self.scope(node):
            self.translate_body(node)
        self.types = outer
        return node

    def refer(self, value):
        if type(value) is int:
            return ast.Constant(value)
        name = f"<{id(value)}>"
        self.outside[name] = value
        return _name(name)

    def referent(self, node):
        return self.outside.get(node.id) if isinstance(node, ast.Name) else None

    def call(self, function, *arguments):
        return ast.Call(self.refer(function), list(arguments), [])

    def converted(self, value, name):
        return self.call(as_declared, value, self.refer(self.types.get(name)))

    def conversions(self, names):
        return [_assign(name, self.converted(_name(name), name)) for name in names if name in self.types]

    def conversions_of(self, *targets):
        stored = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
        return self.conversions(node.id for node in stored if isinstance(node.ctx, ast.Store))

    def note_query(self, query, axis):
        self.axes = max(self.axes, axis + 1)
        self.uses_groups |= query in _GROUP_QUERIES

    def outer_value(self, value):
        if isinstance(value, vocabulary.Id):
            self.note_query(value.query, value.axis)
            return self.call(value.query, ast.Constant(value.axis))
        return self.refer(value)

    def visit_Name(self, node):
        if node.id in self.locals:
            return node
        for scope in (self.function.__globals__, vars(builtins), vars(vocabulary), vars(math)):
            if node.id in scope:
                return self.outer_value(scope[node.id])
        raise NameError(node.id)

    def visit_Constant(self, node):
        return node

    def place(self, node):
        """What a store goes into."""
        if isinstance(node, ast.Subscript):
            return self.call(memory.item, self.place(node.value), self.index(self.visit(node.slice)))
        if isinstance(node, ast.Attribute):
            return self.call(memory.attribute, self.place(node.value), ast.Constant(node.attr))
        return self.visit(node)

    def index(self, node):
        """What is between brackets, as a value."""
        return ast.Subscript(self.refer(np.s_), node, ast.Load())

    def visit_Subscript(self, node):
        if not isinstance(node.ctx, ast.Store):
            return self.generic_visit(node)
        node.value, node.slice = self.call(memory.addressable, self.place(node.value)), self.visit(node.slice)
        return node

    def visit_Attribute(self, node):
        is_store = isinstance(node.ctx, ast.Store)
        node.value = self.place(node.value) if is_store else self.visit(node.value)
        owner = self.referent(node.value)
        if isinstance(owner, types.ModuleType):
            return self.outer_value(getattr(owner, node.attr))
        if is_store or node.attr in memory.COMPONENTS:
            node.value = self.call(memory.addressable, node.value)
        return node

    def visit_Compare(self, node):
        return self.call(arithmetic.truth, self.generic_visit(node))

    def visit_MatchValue(self, node):
        """A pattern takes a literal or a dotted name."""
        node.value = ast.Attribute(
            self.refer(types.SimpleNamespace(value=self.evaluated(node.value))), "value", ast.Load()
        )
        return node

    def visit_NamedExpr(self, node):
        node.value = self.converted(self.visit(node.value), node.target.id)
        return node

    def visit_UnaryOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.USub):
            return node
        if _is_constant_int(node.operand):
            return ast.Constant(-node.operand.value)
        return self.call(arithmetic.negate, node.operand)

    def binary(self, op, left, right):
        symbol, exact = _OPERATORS[type(op)]
        if _is_constant_int(right):
            if _is_constant_int(left) and right.value:
                return ast.Constant(exact(left.value, right.value))
            if symbol == "**" and right.value < 0:
                return self.call(arithmetic.constant_negative_power, left, right)
        return self.call(arithmetic.BINARY[symbol], left, right)

    def visit_BinOp(self, node):
        return ast.copy_location(self.binary(node.op, self.visit(node.left), self.visit(node.right)), node)

    def visit_Call(self, node):
        self.generic_visit(node)
        callee = self.referent(node.func)
        if callee is None or isinstance(callee, types.MethodType):
            node.func = self.call(_stand_in, node.func)
            return node
        if callee in _QUERIES:
            self.note_query(callee, node.args[0].value)
        elif callee in _TAKE_AN_ELEMENT:
            node.args = [node.args[0].value, node.args[0].slice]
        elif _is_helper(callee):
            helper = translate(callee)
            self.axes, self.uses_groups = max(self.axes, helper.axes), self.uses_groups or helper.uses_groups
            callee = helper.function
        node.func = self.refer(_stand_in(callee))
        if inspect.isgeneratorfunction(callee):
            self.uses_groups = True
            return ast.YieldFrom(node)
        return node

    def visit_Assign(self, node):
        self.generic_visit(node)
        if isinstance(node.value, ast.Call) and self.referent(node.value.func) is vocabulary.declare:
            kind = vocabulary.declared_type(node.value.args[0].value)
            self.types |= {name.id: kind for name in ast.walk(node.targets[0]) if isinstance(name, ast.Name)}
        return [node, *self.conversions_of(*node.targets)]

    def visit_AnnAssign(self, node):
        name = node.target.id
        self.types[name] = self.evaluated(node.annotation)
        step = _assign(name, self.converted(self.visit(node.value), name)) if node.value else ast.Pass()
        return ast.copy_location(step, node)

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        target = node.target
        if isinstance(target, ast.Name):
            new = self.call(memory.updated, _name(target.id), self.binary(node.op, _name(target.id), node.value))
            steps = [_assign(target.id, new), *self.conversions([target.id])]
        elif isinstance(target, ast.Attribute):
            old, new = (ast.Attribute(_name("<owner>"), target.attr, use) for use in (ast.Load(), ast.Store()))
            steps = [_assign("<owner>", target.value), ast.Assign([new], self.binary(node.op, old, node.value))]
        else:
            old, new = (ast.Subscript(_name("<array>"), _name("<index>"), use) for use in (ast.Load(), ast.Store()))
            update = ast.Assign([new], self.binary(node.op, old, node.value))
            steps = [_assign("<array>", target.value), _assign("<index>", self.index(target.slice)), update]
        return [ast.copy_location(step, node) for step in steps]

    def visit_For(self, node):
        self.generic_visit(node)
        node.body[:0] = self.conversions_of(node.target)
        return node

    def visit_Return(self, node):
        self.generic_visit(node)
        if node.value and "return" in self.types:
            node.value = self.converted(node.value, "return")
        return node
