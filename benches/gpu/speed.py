"""The parts of the run for speed, and what its tables are held to."""

import importlib.util

from parts import Machine, Part, script
from summary import Table, Target

TABLES = {
    "Jobs": Table(
        "Only pykern checks bounds. Its first column launches from Rust, and fuses no multiply and add. Its second "
        'launches from Python with `fp="fused"`. The others fuse, and launch from Python.',
        [Target("pykern", "CUDA C", 1.05), Target("pykern fused", "CUDA C", 1.05)],
    ),
    "Atomics": Table("Each adds `f32` values to sums that it picks at random.", [Target("pykern", "CUDA C", 1.05)]),
    "Launches": Table("The job is too small to take any time but its launch's.", [Target("pykern fused", None, 4e-6)]),
    "Algorithms": Table(targets=[Target("pykern", "CuPy", 1.25)]),
    "Transfers": Table("The host's arrays are NumPy's, which are not page-locked."),
    "Replay": Table("A step is 100 launches on 64 elements, or 4 on a large array."),
}


def parts(machine: Machine) -> list[Part]:
    def lacks(*packages: str) -> str | None:
        if packages and not machine.is_gpu:
            return f"{packages[0]} cannot run on the stand-in"
        return next((f"there is no {name}" for name in packages if not importlib.util.find_spec(name)), None)

    def contender(column: str, module: str, share: int, *packages: str) -> Part:
        return Part(column.lower().replace(" ", "-"), share, [script("contend.py", module, column)], lacks(*packages))

    return [
        Part("overheads", 40, [script("time_overheads.py")]),
        Part("algorithms", 70, [script("time_algorithms.py")]),
        # The parts below need this one.
        Part("prepare", 80, [script("prepare.py")]),
        contender("pykern", "with_pykern", 70),
        contender("CUDA C", "with_cuda_c", 50),
        contender("pykern fused", "with_package", 40),
        contender("Triton", "with_triton", 50, "triton", "torch"),
        contender("Numba", "with_numba", 50, "numba"),
        contender("CuPy", "with_cupy", 60, "cupy"),
    ]
