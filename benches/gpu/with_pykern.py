"""The jobs' kernels, with checks on, launched by `time_kernel.rs` through the Rust API."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from timing import ROUND_SECONDS, ROUNDS, Measurement
from workloads import Workload

ROOT = Path(__file__).resolve().parents[2]
FILES = [ROOT / "benches" / name for name in ("jobs.py", "further_jobs.py", "gpu/atomic_jobs.py")]


def file_of(job: Workload) -> Path:
    return next(file for file in FILES if f"def {job.kernel}(" in file.read_text())


def measure(job: Workload) -> Measurement:
    seconds, results = time_kernel(ROOT / "bin/time_kernel", job, ROUNDS)
    return float(seconds), results


def time_kernel(program: Path, job: Workload, rounds: int) -> tuple[str, list[np.ndarray]]:
    """What the program prints, and the job's outputs."""
    sizes = [",".join(map(str, size)) for size in (job.size, job.local_size or ["auto"])]
    words = [program, "cuda", file_of(job), job.kernel, *sizes, rounds, ROUND_SECONDS, len(job.outputs)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(index)) for index in range(len(job.arguments))]
        for value, file in zip(job.arguments, files, strict=True):
            value.tofile(file)
            words.append(f"{value.dtype}:{','.join(map(str, value.shape))}:{file}")
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        results = [np.fromfile(file, o.dtype).reshape(o.shape) for o, file in zip(job.outputs, files, strict=False)]
    return done.stdout, results
