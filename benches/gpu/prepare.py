"""Makes the jobs at sizes that fill an H100 and outgrow its 50 MB cache, and saves each with NumPy's answer."""

import os
import pickle
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np

import libcuda
import records
from further_workloads import further_workloads
from workloads import Tensor, Workload, workloads

# There is a vortex for each of 1,024 threads on 132 multiprocessors.
SIZES = 1 << 26, 1 << 25, 1536, 132 * 1024, 8192, 4096, 1 << 21
FURTHER_SIZES = 1 << 21, 12288, 1 << 26, 1 << 27, 1 << 19, 512
ADDITIONS = 1 << 24

# A job's table and row.
Key = tuple[str, str]


def _scatter_add(xp: ModuleType, sums: Tensor, places: Tensor, values: Tensor) -> None:
    xp.add.at(sums, places, values)


def atomics(small: bool) -> dict[str, Workload]:
    generator, count = np.random.default_rng(3), 2000 if small else ADDITIONS
    # Their sums are exact in any order.
    values = generator.choice(np.array([-1, 1], np.float32), count + 1)
    jobs = {}
    for size in (1, 256, count):
        inputs = [generator.integers(0, size, len(values), np.int32), values]
        jobs[f"among {size:,}"] = Workload(
            "scatter_add", [np.zeros(size, np.float32)], inputs, _scatter_add, global_size=values.shape
        )
    return jobs


def jobs(small: bool) -> dict[Key, Workload]:
    first = workloads(small, sizes=None if small else SIZES)
    tables = {
        "Launches": {"saxpy of 32": first.pop("launch")},
        "Jobs": first | further_workloads(small, sizes=None if small else FURTHER_SIZES),
        "Atomics": atomics(small),
    }
    return {(table, row): job for table, rows in tables.items() for row, job in rows.items()}


def _folder() -> Path:
    return Path(os.environ["PYKERN_GPU_SCRATCH"])


def saved() -> Iterator[tuple[Key, Workload, list[np.ndarray]]]:
    for path in sorted(_folder().glob("*.job")):
        with open(path, "rb") as file:
            yield pickle.load(file)


def main() -> None:
    every = jobs(small=libcuda.is_stand_in())
    with ThreadPoolExecutor(len(every)) as pool:
        # A job and its tiled form have one answer.
        plain = {id(job.inputs): job for job in every.values()}
        answers = {inputs: pool.submit(job.answers) for inputs, job in plain.items()}

        def save(number: int, key: Key) -> None:
            path = _folder() / f"{number:02}"
            with open(path, "wb") as file:
                pickle.dump((key, every[key], answers[id(every[key].inputs)].result()), file, protocol=5)
            path.rename(path.with_suffix(".job"))
            records.write(records.Record(key[1], "passed"))

        list(pool.map(save, range(len(every)), every))


if __name__ == "__main__":
    # A pickle must name this module, and not `__main__`.
    import prepare

    prepare.main()
