"""Rewrites a function so that CPython runs it with the language's departures.

Operators and some calls go to their stand-ins, typed names convert, and a function that reaches a barrier becomes a
generator. Statements keep their order and their lines.
"""

import ast
import builtins
import inspect
import math
import operator
import types
from dataclasses import dataclass

from . import arithmetic, vocabulary
from .functions import STAND_INS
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


def _stand_in(function):
    return _print if function is print else STAND_INS.get(function, function)


def _as_declared(value, kind):
    if isinstance(kind, types.GenericAlias):
        return tuple(map(_as_declared, value, kind.__args__))
    return value if kind is None or isinstance(kind, vocabulary.Array) else arithmetic.convert(value, kind)


def _name(name):
    return ast.Name(name, ast.Load())


def _assign(name, value):
    return ast.Assign([ast.Name(name, ast.Store())], value)


def _is_constant_int(node):
    return isinstance(node, ast.Constant) and type(node.value) is int


class _Translator(ast.NodeTransformer):
    def __init__(self, function):
        self.function = function
        self.locals = function.__code__.co_varnames
        self.types = inspect.get_annotations(function, eval_str=True)
        self.outside = {}
        self.axes, self.uses_groups = 1, False

    def finish(self):
        function = self.function
        node = function.__globals__["__definitions__"][function.__name__]
        body = self.generic_visit(ast.Module(node.body, [])).body
        parameters = list(inspect.signature(function).parameters)
        arguments = ast.arguments([], [ast.arg(name) for name in parameters], None, [], [], None, [])
        node.args, node.body = arguments, self.conversions(parameters) + body
        node.name, node.decorator_list, node.returns = "<translated>", [], None
        module = ast.fix_missing_locations(ast.Module([node], []))
        exec(compile(module, function.__code__.co_filename, "exec"), self.outside)
        result = self.outside[node.name]
        result.__defaults__ = function.__defaults__
        return Translated(result, self.axes, self.uses_groups)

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
        return self.call(_as_declared, value, self.refer(self.types.get(name)))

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

    def visit_Attribute(self, node):
        self.generic_visit(node)
        owner = self.referent(node.value)
        return self.outer_value(getattr(owner, node.attr)) if isinstance(owner, types.ModuleType) else node

    def visit_Compare(self, node):
        return self.call(bool, self.generic_visit(node))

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
        if callee is None:
            node.func = self.call(_stand_in, node.func)
            return node
        if callee in _QUERIES:
            self.note_query(callee, node.args[0].value)
        elif callee in _TAKE_AN_ELEMENT:
            node.args = [node.args[0].value, node.args[0].slice]
        elif "__definitions__" in getattr(callee, "__globals__", ()):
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
        self.types[name] = eval(ast.unparse(node.annotation), self.function.__globals__)
        step = _assign(name, self.converted(self.visit(node.value), name)) if node.value else ast.Pass()
        return ast.copy_location(step, node)

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        target = node.target
        if isinstance(target, ast.Name):
            update = _assign(target.id, self.binary(node.op, _name(target.id), node.value))
            steps = [update, *self.conversions([target.id])]
        else:
            old, new = (ast.Subscript(_name("<array>"), _name("<index>"), use) for use in (ast.Load(), ast.Store()))
            update = ast.Assign([new], self.binary(node.op, old, node.value))
            steps = [_assign("<array>", target.value), _assign("<index>", target.slice), update]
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
