"""Does one run of the bundle that `bundle.py` built, and writes its report as it goes."""

import argparse
import importlib
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import correctness
import parts
import records
import speed
import summary
from parts import ROOT, Ending, Machine, Part

RUNS = {"correctness": correctness, "speed": speed}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", choices=RUNS)
    parser.add_argument("folder", type=Path, help="it gets RUN.md, RUN.log and RUN.jsonl")
    parser.add_argument("--only", nargs="+", metavar="PART", help="run just these, which then share all the time")
    parser.add_argument("--minutes", type=float, default=8.5, help="the time for all the parts (default: 8.5)")
    parser.add_argument("--stand-in", action="store_true", help="use small sizes and the tests' stand-in for a GPU")
    parser.add_argument("--sample", type=int, default=1, metavar="N", help="run only every Nth of pytest's tests")
    options = parser.parse_args()
    if options.sample < 1 or options.minutes <= 0:
        parser.error("--sample and --minutes must be positive")
    if not (ROOT / "bin/pykern").exists():
        parser.error("this runs from a bundle: build one with benches/gpu/bundle.py, and unpack it")
    return options


def set_environment(options: argparse.Namespace, scratch: str) -> None:
    def prepend(name: str, *folders: Path) -> None:
        os.environ[name] = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))

    # pykern finds NVRTC's wheels through the Pythons on PATH.
    prepend("PATH", Path(sys.executable).parent)
    prepend("PYTHONPATH", *(ROOT / name for name in ("python", "tests", "benches", "benches/gpu", "packages")))
    os.environ.update(PYKERN=str(ROOT / "bin/pykern"), PYKERN_CACHE_DIR=f"{scratch}/cache", PYTHONUNBUFFERED="1")
    os.environ.update(PYKERN_GPU_SCRATCH=scratch, PYKERN_GPU_SAMPLE=str(options.sample))
    if options.stand_in:
        sys.path.append(str(ROOT / "tests"))
        # Like most machines with a GPU, it has only one.
        os.environ.update(importlib.import_module("cuda_standin").environment(), CUDA_STANDIN_DEVICES="1")
    elif not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        # A container often has NVIDIA's OpenCL without the file that names it.
        os.environ.setdefault("OCL_ICD_FILENAMES", "libnvidia-opencl.so.1")


def find_machine() -> tuple[Machine, str]:
    """With the name of its CUDA device. The loader reads its path when a process starts, so this one cannot ask."""
    ask = "import libcuda; print(libcuda.is_stand_in(), libcuda.describe_device())"
    answer = subprocess.run([sys.executable, "-c", ask], capture_output=True, text=True)
    if answer.returncode:
        why = answer.stderr.strip().rpartition("\n")[2]
        sys.exit(f"error: found no CUDA device ({why})\n  = help: `--stand-in` tries the bundle without one")
    is_stand_in, device = answer.stdout.strip().split(" ", 1)
    devices = subprocess.run([os.environ["PYKERN"], "devices"], capture_output=True, text=True).stdout
    return Machine(is_stand_in == "False", devices), device


def heading(options: argparse.Namespace, machine: Machine, device: str) -> list[str]:
    build = (ROOT / "BUILD").read_text().strip()
    lines = [f"# pykern's {options.run} on {device}", f"{build}; Python {platform.python_version()}."]
    if not machine.is_gpu:
        lines.append("**This is a stand-in on the CPU, NOT A GPU.** Its sizes are small, and its times say nothing.")
    if options.sample > 1:
        lines.append(f"**Only one in {options.sample} of pytest's tests was run.**")
    return [*lines, f"```text\n{machine.devices.strip()}\n```"]


def chosen(every: list[Part], names: list[str] | None) -> list[Part]:
    known = [part.name for part in every]
    if unknown := [name for name in names or [] if name not in known]:
        sys.exit(f"error: no part is called {unknown[0]}\n  = help: there are {', '.join(known)}")
    return [part for part in every if part.name in (names or known)]


def main() -> int:
    options = arguments()
    with tempfile.TemporaryDirectory() as scratch:
        # This may build the stand-in, which is no part's time.
        set_environment(options, scratch)
        start = time.monotonic()
        (machine, device), run = find_machine(), RUNS[options.run]
        every = run.parts(machine)
        to_run = chosen(every, options.only)
        options.folder.mkdir(parents=True, exist_ok=True)
        report, log, file = (options.folder.resolve() / f"{options.run}.{kind}" for kind in ("md", "log", "jsonl"))
        log.write_text("")
        file.write_text("")
        endings: dict[str, Ending | None] = {part.name: None for part in every}

        def write_report() -> dict[str, str]:
            found = records.read(file)
            everything = [record for each in found.values() for record in each]
            tables = summary.of_measurements(everything, run.TABLES, judges=machine.is_gpu)
            blocks = [*heading(options, machine, device), *summary.of_parts(found, endings), *tables]
            report.write_text("\n\n".join(blocks) + "\n")
            return {name: summary.verdict(found.get(name, []), ending) for name, ending in endings.items()}

        verdicts, deadline = write_report(), start
        for part in to_run:
            deadline += 60 * options.minutes * part.share / sum(each.share for each in to_run)
            endings[part.name] = parts.run(part, deadline, log, file)
            verdicts = write_report()
            print(f"{time.monotonic() - start:3.0f} s  {part.name}: {verdicts[part.name]}", flush=True)
    print(f"\n{report.read_text()}")
    return int(any(verdict in ("FAILED", "OUT OF TIME") for verdict in verdicts.values()))


if __name__ == "__main__":
    sys.exit(main())
