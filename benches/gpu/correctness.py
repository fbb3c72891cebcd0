"""The parts of the run for correctness, the most telling first."""

import re
import shutil
from collections.abc import Iterable

from parts import Command, Machine, Part, pytest, rust_tests
from records import Record
from summary import Table

TABLES: dict[str, Table] = {}

SHARING = "tests/gpu/test_sharing.py", "tests/gpu/test_libraries.py"
MPI = "tests/gpu/test_mpi.py"
GRAPHS = [f"tests/python/test_{name}.py" for name in ("graphs", "random_graphs", "fusion", "scopes")]
ALGORITHMS = "tests/python/test_algorithms.py"
LANGUAGE = "tests/test_language.py"
LIBRARIES = ["torch", "cupy", "jax", "numba"]
# One kernel with barriers races on purpose.
RACE_FREE = "barriers and not racing"


def ignoring(*paths: str) -> list[str]:
    return [f"--ignore={path}" for path in paths]


def sanitized(tool: str, command: Command) -> Command:
    def read(output: str) -> Iterable[Record]:
        yield from command.read(output)
        said = re.findall(r"^=+ ((?:ERROR|RACECHECK) SUMMARY: (\d+).*)", output, re.MULTILINE)
        is_clean = said and not any(int(count) for _, count in said)
        reason = "" if is_clean else "\n".join(line for line, _ in said) or "it gave no summary"
        yield Record(f"{tool} of {command.words[-1]}", "passed" if is_clean else "failed", reason)

    # pykern asks the driver about addresses that may be the host's, and it answers those with an error.
    options = ["--tool", tool, "--target-processes", "all", "--report-api-errors", "no", "--error-exitcode", "1"]
    # pytest itself never starts CUDA.
    options += ["--require-cuda-init", "no"]
    return Command([_sanitizer() or "compute-sanitizer", *options, *command.words], command.variables, read)


def _sanitizer() -> str | None:
    return shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")


def parts(machine: Machine) -> list[Part]:
    rust = rust_tests("gpu", "--ignored", backend="cuda")
    no_sanitizer = None if _sanitizer() else "there is no compute-sanitizer"
    no_sanitizer = no_sanitizer if machine.is_gpu else "compute-sanitizer needs a GPU"
    no_opencl = None if re.search(r"^opencl:0", machine.devices, re.MULTILINE) else "OpenCL does not load"
    opencl = [
        rust_tests("gpu", "--ignored", backend="opencl"),
        pytest(LANGUAGE, configuration="opencl"),
        rust_tests("graphs", backend="c"),
        rust_tests("algorithms", backend="c"),
    ]
    # A library has a process to itself, since a stream that is held back or captured concerns the whole context.
    of_library = {name: pytest(*SHARING, "-k", name, in_parallel=False) for name in LIBRARIES}
    of_driver = pytest(*SHARING, "-k", f"not ({' or '.join(LIBRARIES)})", in_parallel=False)
    return [
        Part("driver", 20, [of_driver]),
        Part("language", 110, [pytest("tests", *ignoring("tests/python", *SHARING, MPI))]),
        *(Part(name, 30, [command]) for name, command in of_library.items()),
        Part("mpi4py", 20, [pytest(MPI)]),
        Part("package", 50, [pytest("tests/python", *ignoring(*GRAPHS, ALGORITHMS))]),
        Part("rust", 15, [rust]),
        Part("graphs", 30, [pytest(*GRAPHS)]),
        Part("algorithms", 35, [pytest(ALGORITHMS)]),
        Part("memcheck", 35, [sanitized("memcheck", each) for each in (rust, _language("faults"))], no_sanitizer),
        Part("racecheck", 35, [sanitized("racecheck", each) for each in (rust, _language(RACE_FREE))], no_sanitizer),
        Part("opencl", 40, opencl, no_opencl),
    ]


def _language(selection: str) -> Command:
    return pytest(LANGUAGE, "-k", selection)
