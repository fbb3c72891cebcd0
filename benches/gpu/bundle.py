"""Packs what `run.py` needs for a GPU machine that has the driver, NVRTC, Python and NumPy, and no Rust or network.

Run it with the Python of the tests' environment: it takes pytest and Mako from there.
"""

import argparse
import importlib.metadata
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NAME = "pykern-gpu"
MAX_BYTES = 60_000_000
SOURCES = [
    "benches",
    "docs",
    "kernels",
    "python/examples",
    "python/pykern",
    "tests",
    "pytest.ini",
    "README.md",
    "LICENSE",
]
RUST_TESTS = ["gpu", "graphs", "algorithms"]
# pytest, pytest-xdist, Mako and what they need. All work as pure Python.
PACKAGES = ["pytest", "pytest-xdist", "execnet", "iniconfig", "packaging", "pluggy", "pygments", "mako", "markupsafe"]

# A file, and its name in the bundle.
Member = tuple[Path, str]


def programs(profile: str, scratch: Path) -> Iterator[Member]:
    words = ["cargo", "build", "--locked", "--workspace", "--all-features", "--profile", profile, "--lib"]
    words += ["--bin", "pykern", "--example", "time_kernel", *(f"--test={name}" for name in RUST_TESTS)]
    words += ["--message-format=json-render-diagnostics"]
    environment = os.environ | {"PYO3_PYTHON": os.path.realpath(sys.executable)}
    built = subprocess.run(words, cwd=ROOT, env=environment, stdout=subprocess.PIPE)
    if built.returncode:
        sys.exit(built.returncode)
    for message in map(json.loads, built.stdout.splitlines()):
        if message["reason"] != "compiler-artifact":
            continue
        name, kinds = message["target"]["name"], message["target"]["kind"]
        if name == "_native":
            path, member = message["filenames"][0], "python/pykern/_native.abi3.so"
        elif path := message["executable"]:
            member = f"bin/test-{name}" if "test" in kinds else f"bin/{name}"
        else:
            continue
        subprocess.run(["strip", "--strip-debug", "-o", scratch / name, path], check=True)
        yield scratch / name, member


def sources() -> Iterator[Member]:
    for source in SOURCES:
        for path in [ROOT / source, *sorted((ROOT / source).rglob("*"))]:
            yield path, str(path.relative_to(ROOT))


def packages() -> Iterator[Member]:
    for package in PACKAGES:
        try:
            files = importlib.metadata.files(package) or []
        except importlib.metadata.PackageNotFoundError:
            sys.exit(f"error: this Python has no {package}\n  = help: run this with .venv/bin/python")
        yield from ((Path(file.locate()), f"packages/{file}") for file in files if ".." not in file.parts)


def note_of_build(profile: str, scratch: Path) -> Member:
    described = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    (scratch / "BUILD").write_text(f"Built from {described.stdout.strip() or 'no commit'} with the {profile} profile\n")
    return scratch / "BUILD", "BUILD"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "target" / f"{NAME}.tar.gz")
    parser.add_argument("--profile", default="release", help="cargo's profile; `dev` is enough to try the bundle")
    options = parser.parse_args()
    texts = [(path, name) for path, name in [*packages(), *sources()] if path.is_file() and path.suffix != ".so"]
    options.output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        built = [*programs(options.profile, Path(folder)), note_of_build(options.profile, Path(folder))]
        with tarfile.open(options.output, "w:gz", compresslevel=6, dereference=True) as archive:
            for path, name in [*texts, *built]:
                if "__pycache__" not in path.parts:
                    archive.add(path, f"{NAME}/{name}")
    size = options.output.stat().st_size
    if size > MAX_BYTES:
        sys.exit(f"error: the bundle takes {size / 1e6:.1f} MB, and must stay under {MAX_BYTES / 1e6:.0f}")
    print(f"{options.output}: {size / 1e6:.1f} MB. On the GPU machine:\n  tar xf {options.output.name}")
    for run in ("correctness", "speed"):
        print(f"  python3 {NAME}/benches/gpu/run.py {run} report")


if __name__ == "__main__":
    main()
