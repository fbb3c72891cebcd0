"""Imports point one way: between the modules of `src/`, and between the files of each folder of the host's side.

It reads paths from the text, so it needs no build. A call of a method that is defined in a later layer names no path,
and so is not seen.
"""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

SOURCE = Path(__file__).parent.parent / "src"
#: The folders whose files, at any depth, must form no cycle. The modules of `src/` itself never may.
LAYERED = ["runtime", "algorithms"]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \br(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""", re.VERBOSE | re.DOTALL
)
TOKEN = re.compile(r"\w+|::|\S")


def tree_at(tokens, at, prefix=()):
    """Reads a path, or a `use` tree of them. It gives each with the name that it binds, and where the tree ends."""
    path = prefix
    while tokens[at] != "{":
        path += () if tokens[at] == "self" and path else (tokens[at],)
        if tokens[at + 1] != "::" or tokens[at + 2] == "<":
            return ([(tokens[at + 2], path)], at + 3) if tokens[at + 1] == "as" else ([(path[-1], path)], at + 1)
        at += 2
    leaves = []
    while tokens[at] != "}" and tokens[at + 1] != "}":
        more, at = tree_at(tokens, at + 1, path)
        leaves += more
    return leaves, at + (1 if tokens[at] == "}" else 2)


class Crate:
    """The paths that each file names. A module is the tuple of the names that lead to it."""

    def __init__(self, files):
        # The command is another crate, and a file of tests may use any layer.
        names = [name for name in files if not name.startswith("bin/") and not name.endswith("tests.rs")]
        texts = {module_of(name): files[name] for name in names}
        self.modules = set(texts)
        self.paths, self.imports = defaultdict(list), defaultdict(dict)
        for module, text in texts.items():
            self._read(module, TOKEN.findall(COMMENT_OR_LITERAL.sub('""', text)) + [";", ";"])

    def _read(self, module, tokens):
        # For each open brace, the module that it lies in. `mod tests { ... }` is one deeper than its file.
        scopes, at = [module], 0
        while at < len(tokens) - 2:
            word, before = tokens[at], tokens[max(at - 2, 0) : at]
            is_root = word in ("crate", "super", "self") or (*module, word) in self.modules
            if is_root and tokens[at + 1] == "::" and "::" not in before[-1:] and before != ["(", "in"]:
                leaves, at = tree_at(tokens, at)
                for name, path in leaves:
                    self.paths[module].append(absolute(scopes[-1], path))
                    if "use" in before[-1:]:
                        self.imports[module][name] = absolute(scopes[-1], path)
                continue
            if word == "{":
                scopes.append((*scopes[-1], before[1]) if before[:1] == ["mod"] else scopes[-1])
            elif word == "}":
                scopes.pop()
            at += 1

    def home(self, path):
        """The module that defines what a path names, through any re-exports."""
        length = max(length for length in range(len(path) + 1) if path[:length] in self.modules)
        module, rest = path[:length], path[length:]
        imported = self.imports[module].get(rest[0]) if rest else None
        return self.home(imported + rest[1:]) if imported and imported[: length + 1] != path[: length + 1] else module

    def cycle_in(self, folder):
        """A cycle among a folder's children and its own file, with the imports that make it, or None."""
        depth, edges = len(folder), defaultdict(dict)
        for module, paths in self.paths.items():
            for home in map(self.home, paths):
                source, target = module[: depth + 1], home[: depth + 1]
                if module[:depth] == home[:depth] == folder and source != target:
                    edges[source].setdefault(target, f"{'::'.join(module) or 'lib'} uses {'::'.join(home) or 'lib'}")
        try:
            graphlib.TopologicalSorter(edges).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            return "; ".join(edges[source][target] for source, target in zip(cycle, cycle[1:], strict=False))
        return None


def module_of(name):
    parts = tuple(name.removesuffix(".rs").split("/"))
    return parts[:-1] if parts[-1] in ("mod", "lib") else parts


def absolute(module, path):
    if path[0] == "crate":
        return path[1:]
    while path[:1] == ("super",):
        module, path = module[:-1], path[1:]
    return module + (path[1:] if path[:1] == ("self",) else path)


def test_no_imports_form_a_cycle():
    crate = Crate({file.relative_to(SOURCE).as_posix(): file.read_text() for file in SOURCE.rglob("*.rs")})
    assert all((name,) in crate.modules for name in LAYERED)
    folders = sorted({module[:-1] for module in crate.modules if module[:1] and module[0] in LAYERED})
    cycles = [f"in {'/'.join(('src', *folder))}: {cycle}" for folder in folders if (cycle := crate.cycle_in(folder))]
    assert not cycles, "\n".join(cycles)


@pytest.mark.parametrize(
    ("text", "is_cycle"),
    [
        ("use crate::a::A;", True),
        ("use super::{c::{self, C}, a::A as Other,};", True),
        ("fn f() { crate::a::g::<u8>() }", True),
        ("use crate::Exported;", True),
        ("use crate::c::Passed;", True),
        ("mod tests { use super::super::a::A; }", True),
        ("mod tests { use super::a; }", False),
        ("use crate::c::C;", False),
        ('/// crate::a::A\nconst S: (char, &str) = (\'"\', "crate::a::A");', False),
        ("pub(in crate::a) struct B;", False),
    ],
)
def test_each_way_to_name_a_module_is_seen(text, is_cycle):
    files = {
        "lib.rs": "pub use a::A as Exported;",
        "a.rs": "use crate::b::B;",
        "b.rs": text,
        "c/mod.rs": "pub use crate::a::Passed;" if "Passed" in text else "",
    }
    cycle = Crate(files).cycle_in(())
    assert sorted(cycle.split("; ")) == ["a uses b", "b uses a"] if is_cycle else cycle is None
