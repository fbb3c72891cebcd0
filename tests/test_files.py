"""Kernel files as people save them, which of their functions are kernels, and their imports."""

import re
import shutil
import textwrap
from pathlib import Path

import numpy as np
import pytest

import oracle
from harness import Case, configurations
from harness.command import ROOT, output_of, pykern
from harness.messages import assert_reported
from harness.snippets import write

CLEAN = '''\
from pykern import Array, f64, global_id, kernel

@kernel
def sample(x: Array[f64]):
    """Triples the odd elements,
    à la française."""
    i = global_id(0)

    if i % 2:
        # Größer.
        größe = (x[i] *
            2)
        x[i] += größe \\
            + 1
    if i == 0:
        print(f"""é {i}
{x[i]}""")
'''
NEWER_HOST_CODE = [
    'names = f"{", ".join(["a", "b"])}"\n',
    "def first[T = int](items: list[T]) -> T:\n    return items[0]\n",
    'greeting = t"hello {kernel}"\n',
    "try:\n    pass\nexcept KeyError, ValueError:\n    pass\n",
    "type Pair[T] = tuple[T, T]\n",
]


def with_host_code(host):
    return lambda text: (text.replace("@kernel", f"{host}\n@kernel") + host).encode()


SAVED_AS = {
    "clean": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "bom_and_crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "blank_line_of_mixed_space": lambda text: text.replace("\n\n", "\n \t \n").encode(),
    "form_feed": lambda text: text.replace("\n\n@", "\n\f\n@").encode(),
    "latin_1": lambda text: f"# -*- coding: latin-1 -*-\n{text}".encode("latin-1"),
    "cookie_on_the_second_line": lambda text: f"#!/usr/bin/env python\n# coding=iso-8859-1\n{text}".encode("latin-1"),
    "decomposed_name": lambda text: text.replace("+= größe", "+= gro\u0308ße").encode(),
    "no_final_newline": lambda text: text.rstrip().encode(),
    "indented": lambda text: textwrap.indent(text.replace("\n{", "\\n{"), "    ").encode(),
    "future_annotations": lambda text: f"from __future__ import annotations\n{text}".encode(),
    "no_imports": lambda text: text.partition("\n")[2].encode(),
    "star_import": lambda text: text.replace("Array, f64, global_id, kernel", "*").encode(),
    "host_code_is_not_run": with_host_code("import no_such_module\nraise SystemExit(3)\n"),
    **{f"newer_host_code_{number}": with_host_code(host) for number, host in enumerate(NEWER_HOST_CODE)},
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_form_gives_the_same_result(form, tmp_path):
    path = tmp_path / "sample.py"
    path.write_bytes(SAVED_AS[form](CLEAN))
    case = Case(oracle.load_source(CLEAN).sample, np.arange(9.0), path=path)
    assert case.printed(case.check("c", tmp_path)) == case.expected()[1]


@pytest.mark.parametrize("form", SAVED_AS)
def test_saved_form_keeps_its_line_numbers(form, tmp_path):
    saved = SAVED_AS[form](CLEAN.replace("i == 0", "i == ofset"))
    (tmp_path / "sample.py").write_bytes(saved)
    number = next(number for number, line in enumerate(saved.splitlines(), 1) if b"ofset" in line)
    outcome = pykern("check", "sample.py", folder=tmp_path)
    assert outcome.refused and f"sample.py:{number}:" in outcome.stderr, str(outcome)


@pytest.mark.parametrize(
    ("contents", "word"),
    [
        (b"", "kernel"),
        (b"def helper(v):\n    return v\n", "kernel"),
        (CLEAN.encode("latin-1"), "utf-8"),
        (CLEAN.encode("utf-16"), "utf-8|utf-16"),
        (b"# coding: klingon\n" + CLEAN.encode(), "klingon"),
        (CLEAN.encode().replace(b"i % 2", b"i \0 2"), "sample.py"),
        (CLEAN.encode().replace(b"    if i %", b"   if i %"), "indent"),
        (CLEAN.encode()[:-5], "string"),
        (bytes(range(256)) * 9, "sample.py"),
    ],
    ids=["empty", "no_kernel", "no_cookie", "utf_16", "unknown_cookie", "nul", "bad_indent", "cut_short", "binary"],
)
def test_unreadable_file_is_refused(contents, word, tmp_path):
    (tmp_path / "sample.py").write_bytes(contents)
    outcome = pykern("compile", "sample.py", folder=tmp_path)
    assert outcome.refused and re.search(word, outcome.stderr, re.IGNORECASE), str(outcome)


def test_which_functions_are_kernels(tmp_path):
    source = """
        @kernel
        def decorated(x: Array[f32]):
            called(x)

        @annotate(x="gfloatp")
        def in_compyles_spelling(x):
            x[LID_0] = 1

        def only_annotated(x: Array[f32]) -> None:
            x[0] = 1

        def called(x: Array[f32]):
            x[0] = 1

        def gives_a_value(x: Array[f32]) -> f32:
            return x[0]

        def host_function(x):
            return {x}
    """
    path = write(tmp_path, source)
    entries = re.findall(r"kernel void (\w+)\(", output_of("compile", path, "--backend", "opencl"))
    assert entries == ["decorated", "in_compyles_spelling", "only_annotated"]
    assert "kernel void called(" in output_of("compile", path, "--backend", "opencl", "--kernel", "called")


def test_the_last_definition_of_a_name_wins(tmp_path):
    source = """
        SIZE = 1
        def value():
            return 10
        SIZE = SIZE + 1
        def value():
            return 20

        @kernel
        def sample(x: Array[i32]):
            x[0] = value() + SIZE + LATER

        LATER = 300
    """
    Case(oracle.load(write(tmp_path, source)).sample, np.zeros(1, np.int32)).check("c", tmp_path)


SIBLINGS = {
    "units.py": """
        SCALE = 100

        def adjust(value):
            return value + SCALE
    """,
    "geometry.py": """
        from math import sqrt as root
        from pykern import local_barrier
        from units import SCALE as UNIT

        SCALE = 2.5

        def adjust(value):
            local_barrier()
            return root(value) * SCALE + UNIT

        def checked(cells, at):
            return cells[at]

        def unused():
            return {}
    """,
    "sample.py": """
        import geometry
        import units as u
        from geometry import adjust as stretch, checked
        from pykern import Array, f64, global_id, kernel

        SCALE = -1

        def adjust(value):
            return value * SCALE

        @kernel
        def sample(x: Array[f64], at: int):
            i = global_id(0)
            x[i] = adjust(stretch(x[i])) + u.adjust(i) + geometry.adjust(4.0) + geometry.SCALE + checked(x, i + at)
    """,
}


def siblings(folder, **edits):
    for name, source in SIBLINGS.items():
        (folder / name).write_text(textwrap.dedent(source).replace(*edits.get(name[:-3], ("", ""))))
    return folder / "sample.py"


def line_of(name, text):
    return next(number for number, line in enumerate(SIBLINGS[name].split("\n"), 1) if text in line)


@pytest.mark.parametrize("configuration", configurations.spread("siblings"))
def test_each_sibling_has_its_own_names(configuration, tmp_path):
    Case(oracle.load(siblings(tmp_path)).sample, np.arange(32.0), 0, group=16).check(configuration, tmp_path)


def test_a_changed_sibling_is_seen(tmp_path):
    for scale in ("100", "200"):
        path = siblings(tmp_path, units=("100", scale))
        Case(oracle.load(path).sample, np.arange(16.0), 0, group=16).check("c", tmp_path)


def test_a_fault_names_the_sibling(tmp_path):
    outcome, _ = Case(oracle.load(siblings(tmp_path)).sample, np.arange(16.0), 99, group=16).run("c", tmp_path)
    assert_reported(outcome, Path("geometry.py"), {line_of("geometry.py", "[at]"): ["bounds"]})


def test_an_error_names_the_sibling(tmp_path):
    outcome = pykern("check", siblings(tmp_path, units=("value + SCALE", "value + SCAEL")))
    assert_reported(outcome, Path("units.py"), {line_of("units.py", "return"): ["SCALE"]})


@pytest.mark.parametrize(
    ("edits", "word"),
    [
        ({"sample": ("import units as u", "import nowhere as u")}, "nowhere"),
        ({"sample": ("u.adjust", "u.adjsut")}, "adjsut"),
        ({"units": ("SCALE = 100", "from geometry import UNIT as SCALE")}, "SCALE|UNIT"),
    ],
    ids=["missing_file", "missing_name", "circular"],
)
def test_a_broken_import_is_refused(edits, word, tmp_path):
    outcome = pykern("check", siblings(tmp_path, **edits))
    assert outcome.refused and re.search(word, outcome.stderr), str(outcome)


@pytest.mark.parametrize("backend", ["c", "opencl", "cuda"])
@pytest.mark.parametrize("name", ["line\n#error.py", "ends in \\", "??=.py", '"数 %s%n.py'])
def test_a_files_name_changes_only_a_comment(name, backend, tmp_path):
    def code(name):
        source = output_of("compile", shutil.copy(ROOT / "kernels/saxpy.py", tmp_path / name), "--backend", backend)
        # As the preprocessor would: a line that ends in a backslash is joined to the next before comments go.
        return re.sub(r"//.*", "", re.sub(r"(\\|\?\?/) *\n", "", source))

    assert code(name) == code("plain.py")


HEADS = {
    "an import that works": ("C = 1\ntry:\n    import math\nexcept ImportError:\n    C = 4\n", 1),
    "a sibling that is there": ("try:\n    from settings import C\nexcept ImportError:\n    C = 4\n", 7),
    "a handler that raises": ("try:\n    import os\nexcept ImportError:\n    raise\nelse:\n    C = 2\n", 2),
    "a star that is not taken": ("C = 1\nif C > 2:\n    from settings import *\n", 1),
    "what the main guard does": ("C = 1\nif __name__ == '__main__':\n    globals().update(C=(C := 4))\n", 1),
    "an import that may work": ("C = 1\ntry:\n    import os\nexcept ImportError:\n    C = 4\n", None),
    "a submodule": ("C = 1\ntry:\n    import numpy.nothing\nexcept ImportError:\n    C = 4\n", None),
    "the else of one": ("try:\n    import absent\nexcept ImportError:\n    C = 4\nelse:\n    C = 2\n", None),
    "a star that may be taken": ("import os\nC = 1\nif os.name:\n    from settings import *\n", None),
    "a walrus": ("C = 1\nif (C := 4) > 2:\n    pass\n", None),
    "a copy after a walrus": ("D = 1\nif [D := 4 for _ in 'a']: pass\nC = D\n", None),
    "a capture": ("C = 1\nmatch 4, 5:\n    case _, C:\n        pass\n", None),
    "a deletion": ("C = 1\ndel C\n", None),
    "a global on one line": ("C = 1\ndef set(): global C; C = 4\nset()\n", None),
    "new syntax": ("C = 1\nif f'{'a'}':\n    C = 4\n", None),
    "reflection": ("C = 1\nglobals().update(C=4)\n", None),
    "reflection in a function": ("C = 1\ndef s():\n    globals()['C'] = 4\ndef t(): s()\nt()\n", None),
    "reflection through a name": ("C = 1\ng = globals()\ng['C'] = 4\n", None),
    "reflection in a loop": ("C = 1\nfor q in 'ab': globals().__setitem__('C', 4)\n", None),
    "reflection on the module": ("import sys\nC = 1\nsetattr(sys.modules[__name__], 'C', 4)\n", None),
    "reflection that reads": ("C = 1\nprint('C' in globals(), globals().get('C'), 'globals()')\n", 1),
    "reflection that is not called": ("C = 1\ndef s():\n    globals()['C'] = 4\n", 1),
    "a walrus in a default": ("C = 1\ndef f(a=(C := 4)): pass\n", None),
    "a walrus in a body": ("C = 1\ndef f(): return (C := 4)\n", 1),
    "a walrus after the main guard": ("C = 1\nif __name__ == '__main__': pass\nelif True: print(C := 4)\n", None),
    "a patch of a library": ("import math\nmath.pi = 3\nC = math.pi\n", None),
    "a patch": ("import settings\nsettings.C = 4\nC = settings.C\n", None),
}


@pytest.mark.parametrize(("head", "value"), HEADS.values(), ids=HEADS)
def test_a_constant_is_right_or_refused(head, value, tmp_path):
    (tmp_path / "settings.py").write_text("C = 7\n")
    path = write(tmp_path, f"{head}@kernel\ndef sample(y: Array[i32]):\n    y[global_id(0)] = C\n")
    outcome = pykern("compile", path, "--backend", "c")
    if value is None:
        assert outcome.refused and "`C` is not a constant" in outcome.stderr, str(outcome)
    else:
        assert re.search(rf"#define C {value}\b", outcome.stdout, re.MULTILINE), str(outcome)


OBJECTS = """
import random, settings
from dataclasses import dataclass
@dataclass
class P:
    x: int = 1
    table = [1]
    def bump(self): self.x += 1
L, D, M, R = [1, 2], {0: [1]}, np.array([[1, 2], [3, 4]]), P()
def clear(a, b=L): a[0] = 0
"""
# Host code, and the expressions that are then no constants. The rest of these still are.
PARTS = "L[0]", "D[0][0]", "int(M[0, 0])", "R.x", "P.table[0]", "settings.T[0]"
CHANGES = {
    "L[0] = 4; M[0][0] += 1; R.x = 4; settings.T.append(1)": "L int(M R settings",
    "K = L; del K[0]; D[0].reverse(); P.table[0] = 4": "L D R P",
    "clear(M.T); R.bump(); from settings import T; x = T.pop()": "int(M R settings",
    "for row in M: row[0] = 4\nfor k, v in D.items(): v += [1]\nrandom.shuffle(L)": "L D int(M",
    "T = (L, 1); T[0][0] = 4; x = np.add(M, 1, out=M); setattr(P, 'table', [4])": "L int(M R P",
    "K = L[0]; K += 1; B = M.copy(); B[0][0] = 4; E = list(L); clear(E); print(D, R); E.append(L)": "",
    "def f(): L[0] = 4\ndef g(M): M[0] = 4\ng([1])\nif __name__ == '__main__':\n    D[0] = 4": "",
}


@pytest.mark.parametrize(("code", "changed"), CHANGES.items(), ids=range(len(CHANGES)))
def test_what_host_code_changes_is_no_constant(code, changed, tmp_path):
    (tmp_path / "settings.py").write_text("T = [7]\n")
    body = "".join(f"    y[0] = {part}\n" for part in PARTS)
    outcome = pykern("check", write(tmp_path, f"{OBJECTS}{code}\n@kernel\ndef sample(y: Array[i32]):\n{body}"))
    refused = {re.split(r"[\[.]", part)[0] for part in PARTS if f"y[0] = {part}" in outcome.stderr}
    assert refused == set(changed.split()) and outcome.succeeded == (not changed), str(outcome)


def test_the_command_warns_of_a_sum_that_narrows(tmp_path):
    body = "    s = 0\n    for v in x:\n        s += v\n    x[0] = s\n"
    outcome = pykern("check", write(tmp_path, f"@kernel\ndef sample(x: Array[u8]):\n{body}"))
    assert outcome.succeeded and outcome.stderr.count("warning: `s` becomes u8 in this sum") == 1, str(outcome)
