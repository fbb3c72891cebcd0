"""Writes a live function as a file that has its own file's name and its own lines, so messages need no translating.

Its free names follow, bound to what they hold now.
"""

from __future__ import annotations

import ast
import re
import sys
from types import FunctionType
from typing import TYPE_CHECKING

from . import _annotations, _spelling
from ._heading import Heading, Parameter
from ._notes import function_of, notes_of, word_of
from ._places import MISSING, Place
from ._source import Definition, definition_of
from ._uses import WHOLE, Reads, Uses, only_in_comprehensions, own_nodes

if TYPE_CHECKING:
    from ._capture import Capture

_NO_SUPER = "a kernel cannot use `super`\nname the class, as in `Base.method(self)`"


class FunctionFile:
    def __init__(self, capture: Capture, function: FunctionType, number: int) -> None:
        self.capture, self.watch, self.function, self.number = capture, capture.watch, function, number
        self.definition: Definition = definition_of(function)
        self.code = self.watch.attribute(function, "__code__").value
        self.reads = Reads(self.definition.node)
        self.uses = self.reads.uses
        own = {*self.code.co_varnames, *self.code.co_cellvars} - only_in_comprehensions(self.definition.node)
        #: What it does with each of its own variables.
        self.own_uses = {name: self.uses.pop(name, {}) for name in own}
        self.types = capture.types_around(function) | _annotations.type_parameters(function)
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
        #: The parameters whose annotations leave their types to their arguments.
        self.loosely_typed: set[str] = set()
        #: The expression for each name that only an annotation needs.
        self.aliases: dict[str, str] = {}
        self.name = self.definition.node.name
        while self.name in self.uses and function_of(self._look_up(self.name).value) is not function:
            self.name += "_"
        self.uses.pop(self.name, None)

    @property
    def expression(self) -> str:
        """The function, in another file."""
        return f"_captured_{self.number}.{self.name}"

    def uses_of_parameter(self, at: int) -> Uses:
        return self.own_uses.get(self.positional[at].arg, {}) if at < len(self.positional) else {WHOLE: {}}

    def _look_up(self, name: str) -> Place:
        if name in self.code.co_freevars and self.function.__closure__:
            cell = self.function.__closure__[self.code.co_freevars.index(name)]
            return self.watch.attribute(cell, "cell_contents", name)
        # A name that only annotations have is not in the closure.
        if name in self.types and name not in self.code.co_names:
            return self.watch.constant(name, self.types[name])
        return self.watch.item(self.function.__globals__, name, name)

    def text(self) -> str:
        definition = self.definition
        self._settle_annotations()
        prelude = "; ".join(self.capture.bindings(self._settle_defaults()))
        above = [f"{definition.indent}{line}\n" for line in (prelude, *self.notes.decorators()) if line]
        if len(above) + len(definition.comments) < definition.first_line:
            above[bool(prelude) : bool(prelude)] = definition.comments
        values = [(name, self._look_up(name), uses) for name, uses in self.uses.items()]
        # The compiler finds what no scope binds among the built-ins, or says that it is not defined.
        below = self.capture.bindings([each for each in values if each[1].value is not MISSING])
        if "super" in self.uses:
            below.append(f"super = __uncaptured__({_NO_SUPER!a})")
        aliases = [f"{name} = {expression}" for name, expression in self.aliases.items()]
        below += [*_spelling.preamble([*aliases, *self.annotations.values()]), *aliases]
        blank = "\n" * (definition.first_line - 1 - len(above))
        return "".join([blank, *above, *self._edited_lines(), "\n", "\n".join(dict.fromkeys(below))])

    def heading(self) -> Heading:
        """It is known once the text is written."""
        parameters = []
        for name in (each.arg for each in self.parameters):
            default = [self.default_values[name]] if name in self.default_values else []
            parameters.append(parameter := Parameter(name, self.portable.get(name), *default))
            if (name not in self.annotations or name in self.loosely_typed) and name not in (self.notes.c_types or ()):
                parameter.annotation, parameter.uses = None, self.own_uses.get(name, {})
        returns = any(
            isinstance(each, ast.Return) and each.value and getattr(each.value, "value", ...) is not None
            for each in own_nodes(self.definition.node)
        )
        decorators = self.notes.decorators(is_for_caller=True)
        return Heading(parameters, len(self.positional), self.definition.first_line, returns, decorators)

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
        around = {**self.capture.classes.local(), **self.types}
        for name in [*(each.arg for each in self.parameters), "return"]:
            node = written.get(name)
            if not (values and name in values if is_whole else node):
                continue
            text = self._text_of(node) if node else ""
            # To compyle, the string "float" is not Python's `float`.
            if self.notes.decorators() and isinstance(node, ast.Constant):
                self.annotations[name] = self.portable[name] = text
                continue
            annotation = (values or {}).get(name, text)
            value = _annotations.evaluate(annotation, self.function, around)
            if spelled := self.capture.classes.type_name(value):
                self.annotations[name], self.portable[name] = self._readable(spelled, text), spelled
                if not self.capture.classes.is_concrete(value):
                    self.loosely_typed.add(name)
            elif _annotations.is_foreign(annotation, value):
                self.annotations[name] = "object"
                self.loosely_typed.add(name)
            elif node:
                # The compiler will read it as it is written.
                self.annotations[name] = text
                self.reads.add(node)
                if portable := text if isinstance(node, ast.Constant) else word_of(value):
                    self.portable[name] = portable

    def _readable(self, spelled: str, written: str) -> str:
        """Messages show it, so it has short names wherever the function has no other use for them."""

        def shortened(found: re.Match[str]) -> str:
            name = found[1]
            if name in self.uses and (value := self._look_up(name).value) is not MISSING:
                if found[0] != (self.capture.classes.known(value) or _spelling.value(value)):
                    return found[0]
                self.uses[name][WHOLE] = {}
            elif name == self.name or self.aliases.get(name, found[0]) != found[0]:
                return found[0]
            elif found[0].startswith("_captured_"):
                self.aliases[name] = found[0]
            return name

        bare = re.sub(r"\b_pk_\w+\.", "", spelled)
        if written.replace("pk.", "") == bare != written and "pk" in self.uses and self._is_pykern("pk"):
            if (self.uses.keys() - {"pk"}).isdisjoint(re.findall(r"(?<![.\w])\w+", written)):
                return written
        return re.sub(r"\b(?:_captured_\d+|_pk_\w+)\.(\w+)", shortened, spelled)

    def _is_pykern(self, name: str) -> bool:
        return name not in self.code.co_freevars and self.function.__globals__.get(name) is sys.modules["pykern"]

    def _settle_defaults(self) -> list[tuple[str, Place, Uses]]:
        """Replaces each by its value, and gives those that need a name bound above the function."""
        function, named = self.function, list[tuple[str, Place, Uses]]()
        if not (function.__defaults__ or function.__kwdefaults__ or self._written_defaults()):
            return named
        values = self.watch.attribute(function, "__defaults__").value or ()
        keywords = self.watch.attribute(function, "__kwdefaults__").value or {}
        last = zip(reversed(self.positional), reversed(range(len(values))), strict=False)
        places = [self.watch.item(values, at, each.arg) for each, at in last]
        names = [each.arg for each in [*self.positional[::-1][: len(places)], *self.parameters[len(self.positional) :]]]
        places += [self.watch.item(keywords, name, name) for name in names[len(places) :]]
        for name, place in zip(names, places, strict=True):
            if place.value is MISSING:
                continue
            spelled = _spelling.value(place.value)
            if not spelled or "_pk_" in spelled:
                spelled = f"default{len(named)}_"
                named.append((spelled, place, {WHOLE: {}}))
            self.default_values[name], self.defaults[name] = place.value, spelled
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
