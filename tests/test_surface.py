"""Lists every public name of the crate, the package and the command, so that a change to one shows in a diff.

What is in `surface/` stays supported. After adding to it on purpose, run with `PYKERN_UPDATE_SURFACE=1`.
"""

import html
import importlib
import inspect
import os
import pkgutil
import re
import subprocess

import pykern as pk
import pytest

from harness.command import ROOT, output_of


def rust():
    """From rustdoc, which fails on a broken link. It leaves out what is hidden, and what every type implements."""
    words = ["cargo", "doc", "--quiet", "--locked", "--no-deps", "--workspace", "--lib", "--all-features"]
    subprocess.run(words, cwd=ROOT, env=os.environ | {"RUSTDOCFLAGS": "-D warnings"}, check=True)
    folder = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "doc/pykern"
    for name in sorted(re.findall(r'<li><a href="([\w/]+\.\w+\.html)"', (folder / "all.html").read_text())):
        page = re.split('id="(?:synthetic|blanket)-implementations"', (folder / name).read_text())[0]
        own, _, of_traits = page.partition('id="trait-implementations"')
        found = re.findall(r'<pre class="rust item-decl">(.*?)</pre>', own, re.DOTALL)[:1]
        found += re.findall(r'<h4 class="code-header">(pub .*?)</h4>', own, re.DOTALL)
        found += re.findall(r'<h3 class="code-header">(impl.*?)</h3>', of_traits, re.DOTALL)
        texts = (re.sub(r"<summary.*?</summary>|<[^>]*>", "", text.replace("<div", " <div")) for text in found)
        first, *rest = (" ".join(html.unescape(text).replace("ⓘ", "").split()) for text in texts)
        yield from [first, *(f"    {line}" for line in sorted(rest) if "Structural" not in line)]


def parameters(function):
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return ""
    plain = [
        each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
        if not each.name.startswith("_")
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def public_modules(package):
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def public_names(module):
    def is_its_own(name, value):
        is_defined = inspect.isfunction(value) or inspect.isclass(value) or type(value).__module__ == "typing"
        return (
            name[0] != "_" and not inspect.ismodule(value) and (not is_defined or value.__module__ == module.__name__)
        )

    return getattr(module, "__all__", [name for name, value in vars(module).items() if is_its_own(name, value)])


def members(kind):
    bases = [base for base in getattr(kind, "__mro__", ()) if base.__module__.startswith("pykern")]
    names = {name for base in bases for name in (*vars(base), *inspect.get_annotations(base))}
    # The `python` back end keeps notes on a class, under names that no program can write.
    public = sorted(name for name in names if name.isidentifier() and not name.startswith("_"))
    return [f"    {name}{parameters(getattr(kind, name, None))}" for name in public]


def objects_of_unnamed_classes():
    def plain(self):
        pass

    yield "what pykern.function makes", pk.function(plain)
    yield "what pykern.vectorize makes", pk.vectorize(plain)
    yield "a kernel or a function as a method", pk.function(plain).__get__(object())
    yield "what pykern.numba.njit makes", pk.numba.njit(plain)
    yield "what pykern.numba.cuda.jit makes", pk.numba.cuda.jit(plain)


def python():
    described = set()
    for module in public_modules(pk):
        for name in sorted(public_names(module)):
            value = getattr(module, name)
            is_ours = str(getattr(value, "__module__", "")).startswith("pykern") and id(value) not in described
            described.add(id(value))
            yield f"{module.__name__}.{name}{parameters(value) if is_ours and callable(value) else ''}"
            yield from members(value) if is_ours else ()
    for title, made in objects_of_unnamed_classes():
        yield title
        yield from members(type(made))


def command(*verbs):
    text = output_of(*verbs, "--help")
    yield " ".join(["pykern", *verbs])
    flags = re.findall(r"^ +((?:-\w, )?--[\w-]+(?: ?\[?=?<\S+>\]?)?)", text, re.MULTILINE)
    yield from (f"    {flag}" for flag in flags if flag != "-h, --help")
    for verb in re.findall(r"^  (\w+)", text.partition("Commands:")[2].partition("\n\n")[0], re.MULTILINE):
        yield from command(*verbs, verb) if verb != "help" else ()


@pytest.mark.cheap
@pytest.mark.parametrize("lister", [rust, python, command])
def test_the_public_names_are_those_on_record(lister):
    path, names = ROOT / "tests/surface" / f"{lister.__name__}.txt", list(lister())
    if os.environ.get("PYKERN_UPDATE_SURFACE"):
        path.write_text("\n".join(names) + "\n")
    assert names == path.read_text().splitlines()
