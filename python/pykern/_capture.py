"""Turns a live function, with the helpers and constants that it reaches, into files for the compiler.

Each function becomes a file that has its own file's name and its own lines, so messages need no translating.
Its free names follow, bound to what they hold now. An object whose attributes it reads becomes a file of those.

Four attributes let other objects take part:

- `__pykern_function__`: the object stands for this function, as a `Kernel` does for its own.
- `__pykern_word__`: the object is this name of the kernel language.
- `__pykern_decorator__`, on a function: the lines to put above it, such as `@annotate(x="doublep")`.
- `__pykern_foreign__(name)`: the object is an extern, and this gives the compiler's expression for it.
"""

from __future__ import annotations
import __future__

import ast
import sys
from types import FunctionType, ModuleType
from typing import Any

from . import _native, _spelling
from ._errors import CompileError
from ._source import Definition, definition_of

Files = tuple[tuple[str, str], ...]
#: The attributes that are read from a value, and from those in turn. `_WHOLE` is among them if it is used itself.
Uses = dict[str, "Uses"]

_WHOLE = ""
_OF_A_NUMBER = {_WHOLE, "real", "imag", "conjugate"}
_MISSING = object()
_MAX_FILES = 1000


class Capture:
    """What a function means at this moment.

    `_native.Module.of_captured(files)` has it under `name`, and `guards.hold()` tells whether it still means that.
    Equal `files` mean equal code.
    """

    def __init__(self, function: FunctionType) -> None:
        self._files: list[tuple[str, str]] = []
        self._functions: dict[FunctionType, _FunctionFile] = {}
        self._unwritten: list[_FunctionFile] = []
        self._items: list[tuple[dict[str, Any], str, object]] = []
        self._attributes: list[tuple[object, str, object]] = []
        #: What no kernel can use, by the message that refuses it. The interpreter's `print` can.
        self.refused: dict[str, object] = {}
        self.name = self._file_of(function).name
        while self._unwritten:
            file = self._unwritten.pop()
            self._files[file.number] = file.definition.filename.encode(errors="replace").decode(), file.text()
        self.files: Files = tuple(self._files)
        self.guards = _native.Guards(self._items, self._attributes, _MISSING)
        self._functions.clear()

    def item(self, dictionary: dict[str, Any], key: str) -> Any:
        value = dictionary.get(key, _MISSING)
        self._items.append((dictionary, sys.intern(key), value))
        return value

    def attribute(self, owner: object, name: str) -> Any:
        try:
            value = getattr(owner, name)
        except (AttributeError, ValueError):  # The second is an empty cell's.
            value = _MISSING
        self._attributes.append((owner, sys.intern(name), value))
        return value

    def bindings(self, values: list[tuple[str, object, Uses]], path: str = "") -> list[str]:
        """Statements that bind each name to its value, or to the reason why a kernel cannot use it."""
        imports: list[str] = []
        statements = []
        for name, value, uses in values:
            # An id such as `LID_0` is no constant, so it can be imported but not assigned.
            if isinstance(value, int) and (word := getattr(value, "__pykern_word__", None)):
                imports.append(f"from pykern import {word} as {name}")
                continue
            try:
                statements.append(f"{name} = {self._expression(path + name, value, uses, imports)}")
            except CompileError as refusal:
                message = str(refusal).replace("\n  = help: ", "\n")
                if value is not _MISSING:
                    self.refused[message] = value
                statements.append(f"{name} = __uncaptured__({message!a})")
        return [_spelling.IMPORTS, *imports, *statements] if values else []

    def _expression(self, name: str, value: object, uses: Uses, imports: list[str]) -> str:
        if value is _MISSING:
            raise CompileError(f"`{name}` is not defined\n  = help: set it before the launch")
        spelled = _spelling.value(value)
        if spelled and (isinstance(value, ModuleType) or _WHOLE in uses or uses.keys() <= _OF_A_NUMBER):
            return spelled
        if len(self._files) >= _MAX_FILES:
            raise CompileError(f"`{name}` is past the limit of {_MAX_FILES} functions and objects for one kernel")
        if _WHOLE not in uses:
            members = [
                (member, self.attribute(value, _mangled(value, member)), inner) for member, inner in uses.items()
            ]
            text = "\n".join(self.bindings(members, name + "."))
            self._files.append((f"<{name}>", text))
            imports.append(f"import _captured_{len(self._files) - 1}")
            return f"_captured_{len(self._files) - 1}"
        if spell := getattr(type(value), "__pykern_foreign__", None):
            self._files.append((f"<extern {name}>", f"foreign = {spell(value, name.rpartition('.')[2])}"))
            imports.append(f"import _captured_{len(self._files) - 1}")
            return f"_captured_{len(self._files) - 1}.foreign"
        if isinstance(value, tuple):
            items = (self._expression(f"{name}[{k}]", item, {_WHOLE: {}}, imports) for k, item in enumerate(value))
            return f"({''.join(item + ', ' for item in items)})"
        if found := _spelling.library_name(value):
            raise CompileError(
                "`{}.{}` is not part of the kernel language\n  = help: write it as a helper".format(*found)
            )
        if function := function_of(value):
            file = self._file_of(function)
            imports.append(f"import _captured_{file.number}")
            return f"_captured_{file.number}.{file.name}"
        raise CompileError(_refusal(name, value))

    def _file_of(self, function: FunctionType) -> _FunctionFile:
        if function not in self._functions:
            file = self._functions[function] = _FunctionFile(self, function, len(self._files))
            self._files.append(("", ""))
            self._unwritten.append(file)
        return self._functions[function]

    def types_around(self, function: FunctionType) -> dict[str, object]:
        """What `note_enclosing_types` found for it, or for a function defined in the same place."""
        parent = function.__qualname__.rpartition(".")[0]
        siblings = [other for other in self._functions if other.__qualname__.rpartition(".")[0] == parent]
        return {name: kind for each in [*siblings, function] for name, kind in vars(each).get("__pykern_types__", ())}


def function_of(value: object) -> FunctionType | None:
    """The Python function that `value` is, or stands for."""
    function = value if isinstance(value, FunctionType) else getattr(value, "__pykern_function__", None)
    return function if isinstance(function, FunctionType) else None


def note_enclosing_types(function: FunctionType) -> None:
    """For decorators: a postponed annotation may name a variable of an enclosing function, which no closure keeps."""
    postponed = function.__code__.co_flags & __future__.annotations.compiler_flag
    if "." not in function.__qualname__ or not (
        postponed or any(type(a) is str for a in _annotations(function).values())
    ):
        return
    inner, names = function.__code__, dict[str, object]()
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if any(constant is inner for constant in frame.f_code.co_consts) and frame.f_locals is not frame.f_globals:
            inner, names = frame.f_code, {**frame.f_locals, **names}
    if names:
        found = [item for item in names.items() if isinstance(item[1], ModuleType) or _is_type(item[1])]
        vars(function)["__pykern_types__"] = found


def _is_type(value: object) -> bool:
    return bool(_spelling.type_name(value)) or (isinstance(value, type) and hasattr(value, "__pykern_word__"))


def _annotations(function: FunctionType) -> dict[str, Any]:
    try:
        return function.__annotations__
    except NameError:  # From Python 3.14, this evaluates them.
        return {}


def _mangled(owner: object, name: str) -> str:
    """What Python calls an attribute, which differs for a class's `__private` ones."""
    if not name.startswith("__") or name.endswith("__"):
        return name
    classes = (owner if isinstance(owner, type) else type(owner)).__mro__
    names = (f"_{each.__name__.lstrip('_')}{name}" for each in classes)
    return next((each for each in names if hasattr(owner, each)), name)


def _refusal(name: str, value: object) -> str:
    if hasattr(value, "shape") or isinstance(value, list):
        advice = "pass it as an array argument, or if it is short, make it a tuple"
    elif callable(value):
        advice = "a helper is a plain function, written in Python"
    else:
        advice = "a kernel can capture numbers, tuples, types and functions, and attributes that hold these"
    return f"`{name}` is of type `{type(value).__name__}`, which a kernel cannot capture\n  = help: {advice}"


def _add_uses(root: ast.AST, uses: Uses) -> None:
    stack = [root]
    while stack:
        node, path = stack.pop(), [_WHOLE]
        while isinstance(node, ast.Attribute):
            path.append(node.attr)
            node = node.value
        if isinstance(node, ast.Name):
            inner = uses.setdefault(node.id, {})
            for attribute in reversed(path):
                inner = inner.setdefault(attribute, {})
        else:
            stack.extend(ast.iter_child_nodes(node))


class _FunctionFile:
    def __init__(self, capture: Capture, function: FunctionType, number: int) -> None:
        self.capture, self.function, self.number = capture, function, number
        self.definition: Definition = definition_of(function)
        self.code = capture.attribute(function, "__code__")
        self.uses: Uses = {}
        for statement in self.definition.node.body:
            _add_uses(statement, self.uses)
        for local in self.code.co_varnames + self.code.co_cellvars:
            self.uses.pop(local, None)
        self.types = capture.types_around(function)
        self.decorator: str = getattr(function, "__pykern_decorator__", "")
        #: Replacements within the heading.
        self.edits: list[tuple[ast.expr, str]] = []
        self.name = self.definition.node.name
        while self.name in self.uses and function_of(self._look_up(self.name)) is not function:
            self.name += "_"
        self.uses.pop(self.name, None)

    def _look_up(self, name: str) -> object:
        if name in self.code.co_freevars and self.function.__closure__:
            return self.capture.attribute(self.function.__closure__[self.code.co_freevars.index(name)], "cell_contents")
        if name in self.types and name not in self.code.co_names:
            return self.types[name]
        return self.capture.item(self.function.__globals__, name)

    def text(self) -> str:
        definition = self.definition
        self._settle_annotations()
        prelude = "; ".join(self.capture.bindings(self._settle_defaults()))
        above = [f"{definition.indent}{line}\n" for line in (prelude, *self.decorator.split("\n")) if line]
        if len(above) + len(definition.comments) < definition.first_line:
            above[bool(prelude) : bool(prelude)] = definition.comments
        values = [(name, self._look_up(name), uses) for name, uses in self.uses.items()]
        # The compiler finds what no scope binds among the built-ins, or says that it is not defined.
        below = self.capture.bindings([each for each in values if each[1] is not _MISSING])
        blank = "\n" * (definition.first_line - 1 - len(above))
        return "".join([blank, *above, *self._edited_lines(), "\n", "\n".join(below)])

    def _settle_annotations(self) -> None:
        """Each is replaced by its value, since the names in it may have changed or gone."""
        node, values = self.definition.node, _annotations(self.function)
        parameters = node.args.posonlyargs + node.args.args + node.args.kwonlyargs
        for name, annotation in [*((each.arg, each.annotation) for each in parameters), ("return", node.returns)]:
            # To compyle, the string "float" is not Python's `float`.
            if annotation is None or (self.decorator and isinstance(annotation, ast.Constant)):
                continue
            written = self._text_of(annotation)
            spelled = _spelling.type_name(self._evaluate(values.get(name, written)))
            is_plain = written.replace("pk.", "") == spelled and "pk" in self.uses and self._is_pykern("pk")
            if spelled is None:
                _add_uses(annotation, self.uses)
            elif not is_plain:
                self.edits.append((annotation, spelled))

    def _is_pykern(self, name: str) -> bool:
        return name not in self.code.co_freevars and self.function.__globals__.get(name) is sys.modules["pykern"]

    def _evaluate(self, annotation: object) -> object:
        cells = zip(self.code.co_freevars, self.function.__closure__ or (), strict=True)
        try:
            # A string that was postponed is quoted twice.
            for _ in range(2):
                if isinstance(annotation, str):
                    code = compile(f"({annotation})", "<annotation>", "eval")
                    scope = self.types | {name: cell.cell_contents for name, cell in cells if name in code.co_names}
                    annotation = eval(code, self.function.__globals__, scope)
        except Exception:
            return None  # The compiler will read it as it is written.
        return annotation

    def _settle_defaults(self) -> list[tuple[str, object, Uses]]:
        """Replaces each by its value, and gives those that need a name bound above the function."""
        arguments, named = self.definition.node.args, list[tuple[str, object, Uses]]()
        if not arguments.defaults and not any(arguments.kw_defaults):
            return named
        values = self.capture.attribute(self.function, "__defaults__") or ()
        keywords = self.capture.attribute(self.function, "__kwdefaults__") or {}
        defaults = list(zip(reversed(arguments.defaults), reversed(values), strict=False))
        for parameter, node in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            if node:
                defaults.append((node, self.capture.item(keywords, parameter.arg)))
        for node, value in defaults:
            spelled = _spelling.value(value)
            if not spelled or "_pk_" in spelled:
                spelled = f"default{len(named)}_"
                named.append((spelled, value, {_WHOLE: {}}))
            self.edits.append((node, spelled))
        return named

    def _text_of(self, node: ast.expr) -> str:
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.definition.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def _edited_lines(self) -> list[str]:
        lines = list(self.definition.lines)
        for node, text in sorted(self.edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first].encode()[: node.col_offset], lines[last].encode()[node.end_col_offset :]
            text = text if first == last else "(" + text + "\n" * (last - first) + ")"
            lines[first : last + 1] = [before.decode() + text + after.decode(), *[""] * (last - first)]
        name = self.definition.node.name
        start = lines[0].index("def") + len("def")
        lines[0] = lines[0][:start] + lines[0][start:].replace(name, self.name, 1)
        return lines
