"""Turns a live function, with the helpers and constants that it reaches, into files for the compiler.

Each function becomes a file that has its own file's name and its own lines, so messages need no translating.
Its free names follow, bound to what they hold now. An object whose attributes it reads becomes a file of those.
"""

from __future__ import annotations

import ast
import sys
import typing
from types import FunctionType, ModuleType
from typing import Any

from .. import _native, _numbers
from .._errors import CompileError
from .._torch import untraced
from . import _annotations, _spelling
from ._heading import Dropped, Files, Heading, Parameter, renumbered
from ._notes import function_of, notes_of, subject_of, word_of
from ._source import Definition, definition_of

#: The attributes that are read from a value, and from those in turn. `_WHOLE` is among them if it is used itself.
Uses = dict[str, "Uses"]

_WHOLE = ""
_OF_A_NUMBER = {_WHOLE, "real", "imag", "conjugate"}
_MISSING = object()
_MAX_FILES = 1000


class Snapshot:
    """What a function meant at one moment.

    `_native.Module.of_captured(files)` has it under `name`, and `guards.hold()` tells whether it still means that.
    Equal `files` mean equal code. It is pickled without what is live.
    """

    def __init__(self, files: Files, name: str, heading: Heading | None = None) -> None:
        self.files, self.name, self.heading = files, name, heading
        #: The heading, if a call must go through it to get its defaults.
        self.binder = None if heading is None or heading.is_plain else heading
        self.guards = _native.Guards([], [], _MISSING)
        #: What no kernel can use, by the message that refuses it. The interpreter's `print` can.
        self.refused: dict[str, object] = {}

    def without(self, dropped: Dropped) -> Snapshot:
        """The function for a call that passes nothing for these parameters."""
        assert self.heading
        form = Snapshot(self.heading.without(dropped, self.files, self.name), self.name)
        form.refused = self.refused
        return form

    def __reduce__(self) -> tuple[Any, ...]:
        return Snapshot, (self.files, self.name, self.heading)


#: What a kernel or another decorated object compiles. One that was unpickled has no function.
Subject = FunctionType | Snapshot


@untraced
def take_subject(source: object) -> Subject | None:
    """For decorators. The text is read now, and names are looked up at each call, as Python would."""
    subject = subject_of(source)
    if type(subject) is FunctionType:
        definition_of(subject)
        _annotations.note_enclosing_types(subject)
        return subject
    return subject if isinstance(subject, Snapshot) else None


def snapshot_of(subject: Subject) -> Snapshot:
    return subject if isinstance(subject, Snapshot) else _Capture().take(subject)


class _Capture:
    def __init__(self) -> None:
        self._files: list[tuple[str, str]] = []
        self._functions: dict[FunctionType, _FunctionFile] = {}
        self._unwritten: list[_FunctionFile] = []
        self._items: list[tuple[dict[str, Any], str, object]] = []
        self._attributes: list[tuple[object, str, object]] = []
        self._refused: dict[str, object] = {}

    def take(self, function: FunctionType) -> Snapshot:
        first = self._file_of(function)
        while self._unwritten:
            file = self._unwritten.pop()
            self._files[file.number] = file.definition.filename.encode(errors="replace").decode(), file.text()
        snapshot = Snapshot(tuple(self._files), first.name, first.heading())
        snapshot.guards, snapshot.refused = _native.Guards(self._items, self._attributes, _MISSING), self._refused
        self._functions.clear()
        return snapshot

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
            if isinstance(value, int) and (word := word_of(value)):
                imports.append(f"from pykern import {word} as {name}")
                continue
            try:
                statements.append(f"{name} = {self._expression(path + name, value, uses, imports)}")
            except CompileError as refusal:
                message = str(refusal).replace("\n  = help: ", "\n")
                if value is not _MISSING:
                    self._refused[message] = value
                statements.append(f"{name} = __uncaptured__({message!a})")
        return [_spelling.IMPORTS, *imports, *statements] if values else []

    def _expression(self, name: str, value: object, uses: Uses, imports: list[str]) -> str:
        if value is _MISSING:
            raise CompileError(f"`{name}` is not defined\n  = help: set it before the launch")
        spelled = _spelling.value(value)
        is_used_whole = _WHOLE in uses or uses.keys() <= _OF_A_NUMBER
        if spelled and (is_used_whole or value is None or isinstance(value, ModuleType)):
            return spelled
        if len(self._files) >= _MAX_FILES:
            raise CompileError(f"`{name}` is past the limit of {_MAX_FILES} functions and objects for one kernel")
        if _WHOLE not in uses:
            members = [(member, self.attribute(value, member), inner) for member, inner in uses.items()]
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
        if isinstance(snapshot := subject_of(value), Snapshot) and snapshot.heading:
            number = len(self._files)
            self._files += renumbered(snapshot.files, range(number, number + len(snapshot.files)))
            imports.append(f"import _captured_{number}")
            return f"_captured_{number}.{snapshot.name}"
        raise CompileError(_refusal(name, value))

    def _file_of(self, function: FunctionType) -> _FunctionFile:
        if function not in self._functions:
            file = self._functions[function] = _FunctionFile(self, function, len(self._files))
            self._files.append(("", ""))
            self._unwritten.append(file)
        return self._functions[function]

    def types_around(self, function: FunctionType) -> dict[str, object]:
        """What `note_enclosing_types` found for it, or for a function defined in the same place."""
        parent = function.__code__.co_qualname.rpartition(".")[0]
        siblings = [other for other in self._functions if other.__code__.co_qualname.rpartition(".")[0] == parent]
        return {name: kind for each in [*siblings, function] for name, kind in notes_of(each).types_around.items()}


def _refusal(name: str, value: object) -> str:
    if _numbers.is_number(value) and (problem := _numbers.subclass_problem(value)):
        return f"`{name}` is {problem}"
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
        match node:
            # Any object can be told from `None`.
            case ast.Compare(ast.Name() | ast.Attribute() as left, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                node, path = left, []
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
    def __init__(self, capture: _Capture, function: FunctionType, number: int) -> None:
        self.capture, self.function, self.number = capture, function, number
        self.definition: Definition = definition_of(function)
        self.code = capture.attribute(function, "__code__")
        self.uses: Uses = {}
        for statement in self.definition.node.body:
            _add_uses(statement, self.uses)
        for local in self.code.co_varnames + self.code.co_cellvars:
            self.uses.pop(local, None)
        self.types = capture.types_around(function)
        self.notes = notes_of(function)
        arguments = self.definition.node.args
        self.positional = arguments.posonlyargs + arguments.args
        self.parameters = self.positional + arguments.kwonlyargs
        #: By parameter, the value of each default, and the text for each default and annotation.
        self.default_values: dict[str, object] = {}
        self.defaults: dict[str, str] = {}
        self.annotations: dict[str, str] = {}
        #: The annotations that mean the same in any file.
        self.portable: dict[str, str] = {}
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
        above = [f"{definition.indent}{line}\n" for line in (prelude, *self.notes.decorators()) if line]
        if len(above) + len(definition.comments) < definition.first_line:
            above[bool(prelude) : bool(prelude)] = definition.comments
        values = [(name, self._look_up(name), uses) for name, uses in self.uses.items()]
        # The compiler finds what no scope binds among the built-ins, or says that it is not defined.
        below = self.capture.bindings([each for each in values if each[1] is not _MISSING])
        blank = "\n" * (definition.first_line - 1 - len(above))
        return "".join([blank, *above, *self._edited_lines(), "\n", "\n".join(below)])

    def heading(self) -> Heading:
        """It is known once the text is written."""
        defaults = {name: [value] for name, value in self.default_values.items()}
        names = [each.arg for each in self.parameters]
        parameters = [Parameter(name, self.portable.get(name), *defaults.get(name, ())) for name in names]
        node = self.definition.node
        returns = any(
            isinstance(each, ast.Return) and each.value and getattr(each.value, "value", ...) is not None
            for each in ast.walk(node)
        )
        return Heading(parameters, len(self.positional), self.definition.first_line, returns, self.notes.decorators())

    def _written_annotations(self) -> dict[str, ast.expr]:
        found = [*((each.arg, each.annotation) for each in self.parameters), ("return", self.definition.node.returns)]
        return {name: node for name, node in found if node}

    def _written_defaults(self) -> dict[str, ast.expr]:
        arguments = self.definition.node.args
        last = zip(reversed(self.positional), reversed(arguments.defaults), strict=False)
        found = [*last, *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)]
        return {parameter.arg: node for parameter, node in found if node}

    def _settle_annotations(self) -> None:
        """Each is replaced by its value, since the names in it may have changed or gone."""
        written, values = self._written_annotations(), _annotations.recorded(self.function)
        # The code object says nothing of annotations, so the values decide which there are, unless they were replaced.
        is_whole = values is not None and not self.notes.annotated and self.function.__name__ == self.code.co_name
        for name in [*(each.arg for each in self.parameters), "return"]:
            node = written.get(name)
            if not (values and name in values if is_whole else node):
                continue
            text = self._text_of(node) if node else ""
            # To compyle, the string "float" is not Python's `float`.
            if self.notes.decorators() and isinstance(node, ast.Constant):
                self.annotations[name] = self.portable[name] = text
                continue
            value = _annotations.evaluate((values or {}).get(name, text), self.function, self.types)
            if spelled := _spelling.type_name(value):
                is_plain = text.replace("pk.", "") == spelled and "pk" in self.uses and self._is_pykern("pk")
                self.annotations[name], self.portable[name] = text if is_plain else spelled, spelled
            elif type(None) in typing.get_args(value):
                self.annotations[name] = "object"
            elif node:
                # The compiler will read it as it is written.
                self.annotations[name] = text
                _add_uses(node, self.uses)
                if portable := text if isinstance(node, ast.Constant) else word_of(value):
                    self.portable[name] = portable

    def _is_pykern(self, name: str) -> bool:
        return name not in self.code.co_freevars and self.function.__globals__.get(name) is sys.modules["pykern"]

    def _settle_defaults(self) -> list[tuple[str, object, Uses]]:
        """Replaces each by its value, and gives those that need a name bound above the function."""
        function, named = self.function, list[tuple[str, object, Uses]]()
        if not (function.__defaults__ or function.__kwdefaults__ or self._written_defaults()):
            return named
        values = self.capture.attribute(function, "__defaults__") or ()
        keywords = self.capture.attribute(function, "__kwdefaults__") or {}
        defaults = list(zip(reversed(self.positional), reversed(values), strict=False))
        defaults += [(each, self.capture.item(keywords, each.arg)) for each in self.parameters[len(self.positional) :]]
        for parameter, value in defaults:
            if value is _MISSING:
                continue
            spelled = _spelling.value(value)
            if not spelled or "_pk_" in spelled:
                spelled = f"default{len(named)}_"
                named.append((spelled, value, {_WHOLE: {}}))
            self.default_values[parameter.arg], self.defaults[parameter.arg] = value, spelled
        return named

    def _text_of(self, node: ast.expr) -> str:
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.definition.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def _edited_lines(self) -> list[str]:
        annotations, defaults = self._written_annotations(), self._written_defaults()
        if annotations.keys() != self.annotations.keys() or defaults.keys() != self.defaults.keys():
            return self._with_new_heading()
        edits = [(node, self.annotations[name]) for name, node in annotations.items()]
        edits += [(node, self.defaults[name]) for name, node in defaults.items()]
        lines = list(self.definition.lines)
        for node, text in sorted(edits, key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
            first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
            before, after = lines[first].encode()[: node.col_offset], lines[last].encode()[node.end_col_offset :]
            text = text if first == last else "(" + text + "\n" * (last - first) + ")"
            lines[first : last + 1] = [before.decode() + text + after.decode(), *[""] * (last - first)]
        name = self.definition.node.name
        start = lines[0].index("def") + len("def")
        lines[0] = lines[0][:start] + lines[0][start:].replace(name, self.name, 1)
        return lines

    def _with_new_heading(self) -> list[str]:
        """For a function whose text has other defaults or annotations than it does."""
        old = self.definition.node

        def parsed(texts: dict[str, str], name: str) -> ast.expr | None:
            return ast.parse(f"({texts[name]})", mode="eval").body if name in texts else None

        def annotated(parameters: list[ast.arg]) -> list[ast.arg]:
            return [ast.arg(each.arg, parsed(self.annotations, each.arg)) for each in parameters]

        arguments = ast.arguments(
            posonlyargs=annotated(old.args.posonlyargs),
            args=annotated(old.args.args),
            vararg=old.args.vararg,
            kwonlyargs=annotated(old.args.kwonlyargs),
            kw_defaults=[parsed(self.defaults, each.arg) for each in old.args.kwonlyargs],
            kwarg=old.args.kwarg,
            defaults=[node for each in self.positional if (node := parsed(self.defaults, each.arg))],
        )
        result = f" -> ({self.annotations['return']})" if "return" in self.annotations else ""
        heading = f"{self.definition.indent}def {self.name}({ast.unparse(arguments)}){result}:"
        above, column = old.body[0].lineno - 1, old.body[0].col_offset
        first, *others = self.definition.lines[above:]
        if first.encode()[:column].strip():
            return ["\n" * above, heading, " ", first.encode()[column:].decode(), *others]
        return [heading, "\n" * above, first, *others]
