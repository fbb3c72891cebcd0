"""What the parts of a run found. Each check is a line of JSON, written at once, so that a crash loses none."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

# A run gives these to its parts.
FILE, PART = "PYKERN_GPU_RECORDS", "PYKERN_GPU_PART"

Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class Record:
    name: str
    outcome: Outcome
    # Why it failed or was skipped.
    reason: str = ""
    # A measurement's name is its row. It has passed if its answer was right.
    table: str = ""
    column: str = ""
    seconds: float | None = None


def write(record: Record, file: Path | None = None, part: str | None = None) -> None:
    with open(file or os.environ[FILE], "a") as lines:
        lines.write(json.dumps({"part": part or os.environ[PART]} | asdict(record)) + "\n")


def read(file: Path) -> dict[str, list[Record]]:
    """By part."""
    found: dict[str, list[Record]] = {}
    for line in file.read_text().splitlines():
        fields = json.loads(line)
        found.setdefault(fields.pop("part"), []).append(Record(**fields))
    return found
