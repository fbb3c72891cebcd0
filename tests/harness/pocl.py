"""Spares PoCL the declarations that no kernel of ours can use.

PoCL parses its whole header for each kernel, which is two thirds of the time that a small one takes. Most of the header
declares built-ins for vectors. PoCL looks for it beside its library, so a link to the library can have a shorter one.
The source, the flags and the machine code stay the same. A call of a built-in that is left out does not compile.
"""

import os
import re
from pathlib import Path

_VENDORS, _SHARE = Path("/etc/OpenCL/vendors"), Path("/usr/share/pocl")
_HEADER = "include/opencl-c.h"
# Take a width out of this when generated code starts to pass such vectors to built-ins.
_UNUSED_VECTOR = re.compile(r"(char|short|int|long|half|float|double)(2|3|4|8|16)\b")


def with_shorter_header(folder):
    """The variables that choose a view of the system's PoCL, which is made in `folder`.

    There are none if the user has chosen drivers, or if PoCL is not laid out as Debian's is.
    """
    drivers = {path: path.read_text().strip() for path in _VENDORS.glob("*.icd")}
    name = drivers.pop(_VENDORS / "pocl.icd", "")
    library = next(Path("/usr/lib").glob(f"*/{name}"), None) if name.startswith("libpocl") else None
    if any(variable.startswith("OCL_ICD_") for variable in os.environ) or not (library and (_SHARE / _HEADER).exists()):
        return {}
    libraries, share, vendors = folder / "lib/host", folder / "share/pocl", folder / "vendors"
    _link([library, library.with_name("pocl")], libraries)
    _link(_SHARE.glob("*.bc"), share)
    _link(set(_SHARE.glob("include/*")) - {_SHARE / _HEADER}, share / "include")
    _link(drivers, vendors)
    (vendors / "pocl.icd").write_text(str(libraries / name))
    lines = (_SHARE / _HEADER).read_text().splitlines(keepends=True)
    (share / _HEADER).write_text("".join(line for line in lines if not _is_unused(line)))
    return {"OCL_ICD_VENDORS": str(vendors)}


def _link(paths, folder):
    folder.mkdir(parents=True)
    for path in paths:
        (folder / path.name).symlink_to(path)


def _is_unused(line):
    return "__ovld" in line and line.endswith(";\n") and _UNUSED_VECTOR.search(line)
