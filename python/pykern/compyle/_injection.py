"""Turns an `Extern` into code for each back end, and finds the type of its result."""

from __future__ import annotations

import re
import textwrap
from types import FunctionType
from typing import Any

from .. import _native
from .._errors import CompileError
from .._kernels._function import Function
from . import _functions
from .extern import Extern
from .types import KnownType, annotate

_IDS = {"LID": ("local_id", "threadIdx"), "GID": ("group_id", "blockIdx")}
_IDS |= {"LDIM": ("local_size", "blockDim"), "GDIM": ("num_groups", "gridDim")}
#: What PyOpenCL and PyCUDA define for such code: in C, in OpenCL C and in CUDA C. None where it has no meaning.
_MACROS: dict[str, tuple[str | None, str | None, str | None]] = {
    "WITHIN_KERNEL": ("static", "", "__device__"),
    "GLOBAL_MEM": ("", "__global", ""),
    "LOCAL_MEM": ("", "__local", "__shared__"),
    "LOCAL_MEM_ARG": ("", "__local", ""),
    "__global": ("", None, None),
    **{
        f"{name}_{axis}": (None, f"get_{opencl}({axis})", f"{cuda}.{'xyz'[axis]}")
        for name, (opencl, cuda) in _IDS.items()
        for axis in range(_native.MAX_AXES)
    },
}
_SCALAR = (
    r"(?:unsigned\s+)?(?:long\s+long|long|int|short|char)|unsigned|u(?:long|int|short|char)|size_t|float|double|bool"
)
_CYTHON = re.compile(r"^\s*(cp?def|cimport|from\s+[\w.]+\s+c?import)\b", re.MULTILINE)


def spelled(extern: Extern, name: str) -> str:
    """The compiler's expression for it."""
    given = {backend: _code(extern, backend) for backend in ("cython", "c", "opencl", "cuda")}
    texts = [text for text in given.values() if isinstance(text, str)]
    if not texts:
        raise CompileError(f"the extern `{name}` has no code: {given['cython']!r}\n  = help: give it a `code` method")
    if _native.is_in_vocabulary("pykern", name) and all(re.fullmatch(r"(from cython\b.*)?", text) for text in texts):
        return name
    codes = [_for_c(given, name), given["opencl"], given["cuda"]]
    complete = [
        _with_macros(code, at) if isinstance(code, str) else _refusal(name, code) for at, code in enumerate(codes)
    ]
    return f"__foreign__({', '.join(map(ascii, [name, _result_type(name, texts), *complete]))})"


def _code(extern: Extern, backend: str) -> str | Exception:
    # It is asked about back ends that may never be used, so a failure counts only when one is.
    try:
        return textwrap.dedent(extern.code(backend) or "").strip()
    except Exception as error:
        return error


def _refusal(name: str, error: Exception) -> str:
    reason = re.sub(r"[^\w ,.:`]+", " ", str(error).partition("\n")[0] or type(error).__name__)
    return f'#error "the extern `{name}` has no code for this back end: {reason}"'


def _with_macros(code: str, column: int) -> str:
    words = set(re.findall(r"\w+", code))
    used = [(name, forms[column]) for name, forms in _MACROS.items() if name in words and forms[column] is not None]
    return "".join(f"#define {name} {form}".rstrip() + "\n" for name, form in used) + code


def _for_c(given: dict[str, str | Exception], name: str) -> str | Exception:
    """A ported extern answers to `cython` in Cython, and a new one in C, to either name."""
    problem = given["cython"]
    for code in filter(lambda code: isinstance(code, str) and code, [given["cython"], given["c"]]):
        try:
            c = _from_cython(str(code), name) if _CYTHON.search(str(code)) else str(code)
        except (CompileError, SyntaxError) as error:
            problem = CompileError(f"its Cython cannot be read, so give C instead: {error}")
            continue
        # In C, a plain `inline` function may be left undefined.
        return "#include <math.h>\n" + re.sub(r"^inline\b", "static inline", c, flags=re.MULTILINE)
    is_built_in = not isinstance(problem, CompileError) and "" in (given["cython"], given["c"])
    return "#include <math.h>\n#include <stdlib.h>" if is_built_in else problem


def _result_type(name: str, texts: list[str]) -> str:
    """From its declaration. Without one it is `double`, as in compyle."""
    for text in texts:
        if found := re.search(rf"\b({_SCALAR}|bint|void)\s+{re.escape(name)}\s*[(=;]", text):
            return found[1].replace("bint", "int")
        if re.search(rf"^#define\s+{re.escape(name)}\s+\(?-?\d+\)?\s*$", text, re.MULTILINE):
            return "long"
    return "double"


def _from_cython(code: str, name: str) -> str:
    """C for imports from `libc`, `cdef extern` blocks, and `cdef` functions that the kernel language can say."""
    lines, scope = [], dict[str, Any]()
    for block in re.split(r"\n(?=[^\s#)])", re.sub(r"^#.*\n", "", code, flags=re.MULTILINE).strip()):
        if found := re.match(r"from\s+libc\.(\w+)\s+cimport\b", block):
            lines.append(f"#include <{found[1]}.h>")
            lines += [f"#define {new} {old}" for old, new in re.findall(r"(\w+)\s+as\s+(\w+)", block)]
        elif found := re.match(r"""cdef\s+extern\s+from\s+["']<?(.+?)>?["']""", block):
            lines.append(f'#include "{found[1]}"')
        elif found := re.match(r"cp?def\s+(?:inline\s+)?([\w ]+?)\s+(\w+)\s*\(([^)]*)\)[^:]*:", block):
            scope[found[2]] = _in_python(found[1], found[2], found[3], block[found.end() :], scope)
        else:
            raise CompileError(block.partition("\n")[0])
    if name in scope:
        lines.append(Function(scope[name]).source())
        # That is what becomes of a name which some C library claims.
        if f" {name}_(" in lines[-1]:
            lines.append(f"#define {name} {name}_")
    return "\n".join(lines)


def _in_python(result: str, name: str, parameters: str, body: str, scope: dict[str, Any]) -> FunctionType:
    def declarations(found: re.Match[str]) -> str:
        variables = [each.partition("=") for each in re.split(r",(?![^(]*\))", found[2])]
        return "; ".join(f"{new.strip()}: {found[1]!r} = {value or 0}" for new, _, value in variables)

    types = {each: KnownType(kind.strip()) for kind, each in re.findall(r"([^,]+?)\s*\b(\w+)\s*(?:,|$)", parameters)}
    body = re.sub(rf"cdef\s+({_SCALAR})\s+(.*)", declarations, body)
    function = _functions.from_text(f"def {name}({', '.join(types)}):{body}\n", name, scope)
    return annotate(function, return_=KnownType(result), **types)
