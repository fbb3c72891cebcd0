"""Maturin's build back end, with no folder of the building machine left in a wheel.

A panic's message names its source file, and cargo gives the compiler a dependency's files by their full paths.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import maturin
from maturin import *  # noqa: F403

#: Cargo's separator of flags.
_SEPARATOR = "\x1f"


def _short_names() -> dict[str, str]:
    """By folder. Of two that match a path, the compiler takes the later."""
    host = subprocess.check_output(["rustc", "--print", "host-tuple"], text=True).strip()
    toolchain = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
    metadata = json.loads(
        subprocess.check_output(["cargo", "metadata", "--format-version=1", "--filter-platform", host])
    )
    registries = {str(Path(each["manifest_path"]).parents[1]) for each in metadata["packages"] if each["source"]}
    return {toolchain: "rust", metadata["target_directory"]: "target"} | dict.fromkeys(sorted(registries), "crates")


def build_wheel(*args: Any, **named: Any) -> str:
    # With no Rust, maturin fetches one for itself, to build for this machine alone.
    if shutil.which("cargo"):
        given = os.environ.get("CARGO_ENCODED_RUSTFLAGS", _SEPARATOR.join(os.environ.get("RUSTFLAGS", "").split()))
        flags = [f"--remap-path-prefix={folder}={name}" for folder, name in _short_names().items()]
        os.environ["CARGO_ENCODED_RUSTFLAGS"] = _SEPARATOR.join(filter(None, [given, *flags]))
    return str(maturin.build_wheel(*args, **named))
