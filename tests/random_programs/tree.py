"""A program as a tree of templates. What keeps a program valid sits in the templates, out of the shrinker's reach."""

import ast
import re
import textwrap
from dataclasses import dataclass

import oracle
from harness import Case
from oracle import vocabulary

# The type of an `and` or `or` of unrelated types, of which only the truth is used.
TRUTH = "truth"
_IMPORTS = {
    "dataclass": "from dataclasses import dataclass\n",
    "NamedTuple": "from typing import NamedTuple\n",
    "math": "import math\n",
    "np": "import numpy as np\n",
}


@dataclass(frozen=True)
class Node:
    template: str
    parts: tuple = ()

    def __str__(self):
        return self.template.format(*self.parts)


@dataclass(frozen=True)
class Expr(Node):
    type: str = ""
    # A literal is exact, and so cannot stand wherever a run-time value of its type can.
    is_literal: bool = False

    def __str__(self):
        return f"({super().__str__()})"


@dataclass(frozen=True)
class Statement(Node):
    # Names whose type depends on this statement.
    defines: tuple = ()


@dataclass(frozen=True)
class Block:
    parts: tuple

    def __str__(self):
        return textwrap.indent("\n".join(map(str, self.parts)) or "pass", "    ")


@dataclass(frozen=True)
class Program:
    # The helpers, and then the kernel's body.
    parts: tuple
    prologue: str
    # Each parameter's annotation and value. The kernel takes those that it uses.
    parameters: dict
    size: tuple
    group: tuple | None

    def code(self):
        helpers, body = self.parts
        return "\n".join(map(str, helpers.parts)), f"{textwrap.indent(self.prologue, '    ')}\n{body}"

    def used_parameters(self):
        words = set(re.findall(r"\w+", self.code()[1]))
        return {name: each for name, each in self.parameters.items() if name in words} or {"n": self.parameters["n"]}

    def source(self):
        helpers, body = self.code()
        signature = ", ".join(f"{name}: {annotation}" for name, (annotation, _) in self.used_parameters().items())
        # Unparsing leaves only the brackets that are needed.
        code = ast.unparse(ast.parse(f"{helpers}\n@kernel\ndef random_kernel({signature}):\n{body}"))
        words = set(re.findall(r"(?<![.\w])\w+", code))
        others = "".join(line for word, line in _IMPORTS.items() if word in words)
        return (
            f"{others}from pykern import {', '.join(sorted(words & set(vars(vocabulary)) - set(_IMPORTS)))}\n\n{code}\n"
        )

    def case(self, path):
        path.write_text(self.source())
        values = [value for _, value in self.used_parameters().values()]
        return Case(oracle.load(path).random_kernel, *values, size=self.size, group=self.group, fp=None)
