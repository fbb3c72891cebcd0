"""Executes a kernel file, with the oracle's vocabulary in place of the package that it imports."""

import ast
import builtins
import functools
import types
from pathlib import Path

from . import vocabulary
from .translate import translate_class


def load(path):
    return load_source(Path(path).read_bytes(), path)


def load_source(source, path="kernel.py"):
    path = Path(path)
    tree = ast.parse(source, str(path))
    module = types.ModuleType(path.stem)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            node.decorator_list.insert(0, ast.copy_location(ast.Name("__translate_class__", ast.Load()), node))
    vars(module).update(
        __file__=str(path),
        __builtins__=vars(builtins) | {"__import__": functools.partial(_import, path.parent)},
        __definitions__={_start(node): node for node in reversed(functions)},
        __translate_class__=translate_class,
    )
    exec(compile(tree, str(path), "exec"), vars(module))
    return module


def _start(node):
    """The name and the first line of a function's code. Of two lambdas on a line, the first is taken."""
    if isinstance(node, ast.Lambda):
        return "<lambda>", node.lineno
    return node.name, (*node.decorator_list, node)[0].lineno


def _import(folder, name, *arguments):
    if name.split(".")[0] in ("pykern", "compyle"):
        return vocabulary
    sibling = folder / f"{name.replace('.', '/')}.py"
    return load(sibling) if sibling.is_file() else builtins.__import__(name, *arguments)
