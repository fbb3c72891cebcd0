"""Counts the instructions that NVIDIA's assembler makes of each job, with checks on, and of `handwritten.cu`.

    pip install nvidia-cuda-nvdisasm
    cargo build --example time_kernel
    PYTHONPATH=tests:benches python -m cuda_standin python benches/gpu/sass.py target/debug/examples/time_kernel

It needs no GPU. The figure is for one turn of the innermost loop, however far that was unrolled, or for a whole
work-item of a job with no loop. Neither side fuses multiplies and adds, so that both give NumPy's bits.
"""

import re
import subprocess
import sys
import tempfile
from collections import deque
from pathlib import Path

import nvrtc
from further_workloads import further_workloads
from with_pykern import time_kernel
from workloads import workloads

HERE = Path(__file__).resolve().parent
# An instruction that each turn of a job's innermost loop has once.
TURNS = {
    "saxpy": None,
    "axpb_sin": None,
    "black_scholes": None,
    "mandelbrot": r"FSETP.*, 4,",
    "vortex": "MUFU.RCP64H",
    "vortex_tiled": "MUFU.RCP64H",
    "stencil": None,
    "matmul": "FMUL|FFMA",
    "matmul_tiled": "FMUL|FFMA",
    "spmv": "DMUL|DFMA",
    "collatz": r"LOP3.*, 0x1, RZ, 0xc0",
    "sobel": None,
    "lookup": None,
    "histogram": None,
    "monte_carlo": "MUFU.RSQ",
}


def disassemble(cubin: bytes) -> dict[str, list[str]]:
    """The instructions and the labels of each kernel."""
    program = next(path for entry in sys.path if (path := Path(entry, "nvidia/cu13/bin/nvdisasm")).is_file())
    with tempfile.NamedTemporaryFile() as file:
        file.write(cubin)
        file.flush()
        text = subprocess.run([program, "--print-code", file.name], capture_output=True, text=True, check=True).stdout
    _, *parts = re.split(r"^\.text\.(\w+):$", text, flags=re.MULTILINE)
    lines = [re.findall(r"^(\.L_x_\d+):|/\*[0-9a-f]{4}\*/\s+(.*?) ?;", part, re.MULTILINE) for part in parts[1::2]]
    return {name.rstrip("_"): ["".join(line) for line in code] for name, code in zip(parts[::2], lines, strict=True)}


def instructions(code: list[str]) -> int:
    return sum(not line.startswith((".L", "NOP")) for line in code)


def usual_path(code: list[str]) -> list[str]:
    """The shortest way from the start to the store of a result, or its atomic addition."""
    paths, reached = deque([[0]]), {0}
    while True:
        path = paths.popleft()
        line = code[path[-1]]
        is_result = line.startswith("RED") or line.startswith("STG") and "STRONG" not in line
        # A fault is reported by atomics whose old values are used.
        if is_result and not any("ATOM" in code[at] for at in path):
            return [code[at] for at in path]
        label = re.search(r"BRA.*`\((.*)\)", line)
        onward = [code.index(label[1])] if label else []
        if not re.match(r"(BRA `|EXIT|RET)", line):
            onward.append(path[-1] + 1)
        paths.extend([*path, at] for at in onward if at not in reached)
        reached.update(onward)


def without_reports(loop: list[str]) -> list[str]:
    """The code that reports a fault runs from a branch to an exit."""
    kept: list[str] = []
    for line in loop:
        kept.append(line)
        while line == "EXIT" and "BRA" not in kept[-1]:
            kept.pop()
    return kept


def for_each_element(code: list[str], turn: str | None) -> float:
    if turn is None:
        # The code that reports a fault, and the rare paths of math functions, are not run.
        return instructions(usual_path(code))
    jumps = [(at, found[1]) for at, line in enumerate(code) if (found := re.search(r"BRA.*`\((.*)\)", line))]
    loops = [without_reports(code[code.index(label) : at + 1]) for at, label in jumps if label in code[:at]]
    turns = [sum(bool(re.search(turn, line)) for line in loop) for loop in loops]
    return min(instructions(loop) / count for loop, count in zip(loops, turns, strict=True) if count)


def main() -> None:
    by_hand, jobs = (
        disassemble(nvrtc.cubin((HERE / "handwritten.cu").read_text(), 90)),
        workloads() | further_workloads(),
    )
    print("| Job | pykern | CUDA C | Ratio |\n|---|---|---|---|")
    for name, turn in TURNS.items():
        source, _ = time_kernel(Path(sys.argv[1]), jobs[name], rounds=0)
        ours, theirs = (for_each_element(code[name], turn) for code in (disassemble(nvrtc.cubin(source, 90)), by_hand))
        print(f"| `{name}` | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
