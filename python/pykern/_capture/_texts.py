"""Keeps the text of each module as Python loaded it, since its file may change before a kernel needs it."""

from __future__ import annotations

import io
import linecache
import os
import sys
import tokenize
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_LIBRARIES = os.path.dirname(os.__file__) + os.sep, _PACKAGE + os.sep
#: By filename, oldest first. Each has the object that tells its load from the file's others.
_kept: dict[str, list[tuple[object, bytes]]] = {}
_generated: WeakKeyDictionary[CodeType, bytes] = WeakKeyDictionary()
_seen: set[str] = set()
#: By package, the installed modules, which are too many to read before one of them is known to matter.
_installed: dict[str, list[str]] = {}


def keep_loaded(package: str = "") -> None:
    """Reads the program's own modules that are new since the last call, and those of one installed package."""
    for name in set(sys.modules) - _seen:
        _seen.add(name)
        scope = _scope_of(name)
        if isinstance(filename := scope.get("__file__"), str):
            if _is_installed(filename):
                _installed.setdefault(name.partition(".")[0], []).append(name)
            else:
                _keep_module(scope)
    for name in _installed.pop(package, ()) if package != "pykern" else ():
        _keep_module(_scope_of(name))


def keep_generated(code: object, data: bytes) -> None:
    """The text of code that no file holds, and of the functions in it, for as long as they last."""
    if isinstance(code, CodeType) and code.co_filename.startswith("<"):
        _generated[code] = data
        for inner in code.co_consts:
            keep_generated(inner, data)


def candidates(code: CodeType, scope: dict[str, Any]) -> Iterator[list[str]]:
    """The texts that `code` may have come from, likeliest first. `scope` is its function's globals."""
    filename = code.co_filename
    keep_loaded(str(scope.get("__name__")).partition(".")[0])
    if not filename.startswith("<"):
        if scope.get("__file__") == filename:
            _keep_module(scope)
        load = _load_of(scope)
        for _, data in sorted(reversed(_kept.get(filename, [])), key=lambda each: each[0] is not load):
            yield _lines(data)
        yield _lines(_read(filename))
    # For a function that `exec` made, the scope's loader would give some other module's text.
    yield linecache.getlines(filename, None if filename.startswith("<") else scope)
    # From Python 3.13, the interactive prompt keeps its text apart.
    yield getattr(linecache, "_getlines_from_code", lambda _: [])(code)
    if filename == "<string>" and "-c" in sys.orig_argv[:-1]:
        yield _lines(sys.orig_argv[sys.orig_argv.index("-c") + 1].encode(errors="surrogateescape"))
    yield _lines(_generated.get(code, b""))
    if filename.startswith("<") and "IPython" in sys.modules:
        from ._magics import bodies

        yield from bodies("lambda" if code.co_name == "<lambda>" else code.co_name)


def _scope_of(name: str) -> dict[str, Any]:
    module = sys.modules.get(name)
    # Asking a lazy module for any attribute would load it.
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def _is_installed(filename: str) -> bool:
    return "-packages" + os.sep in filename or filename.startswith(_LIBRARIES)


def _load_of(scope: dict[str, Any]) -> object:
    """A reload makes a new spec. A script has none, and each run of it has a new string for its name."""
    return scope.get("__spec__") or scope.get("__file__")


def _keep_module(scope: dict[str, Any]) -> None:
    _keep(scope.get("__file__"), _load_of(scope))


def _keep(filename: object, load: object) -> None:
    if isinstance(filename, str) and filename.endswith(".py"):
        texts = _kept.setdefault(filename, [])
        if not any(known is load for known, _ in texts):
            data = _read(filename)
            texts.append((load, next((known for _, known in texts if known == data), data)))


def _read(filename: str) -> bytes:
    try:
        with open(filename, "rb") as file:
            return file.read()
    except (OSError, ValueError):
        return b""


def _lines(data: bytes) -> list[str]:
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        return io.TextIOWrapper(io.BytesIO(data), encoding).readlines()
    except (SyntaxError, UnicodeError):
        return []


class _Witness:
    """Stands just before Python's own finder of files, and reads each of the program's modules that it finds."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not any(pair == (_Witness, PathFinder) for pair in zip(sys.meta_path, sys.meta_path[1:], strict=False)):
            return None  # What has come between has the first say.
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin and not _is_installed(spec.origin):
            _keep(spec.origin, spec)
        return spec


def keep_imports() -> None:
    """Keeps the program's modules: those that it has loaded, and those that it will."""
    keep_loaded()
    if PathFinder in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _Witness)
