"""Writes a run's records as Markdown."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from parts import Ending
from records import Record

# The rest are in the records.
MOST_FAILURES = 5


@dataclass(frozen=True)
class Target:
    """A column's time is at most `limit` times that of `against`, or else at most `limit` seconds."""

    column: str
    against: str | None
    limit: float

    @property
    def heading(self) -> str:
        if self.against:
            return f"{self.column} / {self.against}, at most {self.limit}"
        return f"{self.column}, at most {self.limit * 1e6:g}"

    def judge(self, seconds: dict[str, float]) -> str:
        if self.column not in seconds or self.against not in (None, *seconds):
            return "-"
        figure = seconds[self.column] / (seconds[self.against] if self.against else 1)
        verdict = "met" if figure <= self.limit else "MISSED"
        return f"{figure:.2f}, {verdict}" if self.against else verdict


@dataclass(frozen=True)
class Table:
    note: str = ""
    targets: list[Target] = field(default_factory=list)


def verdict(found: list[Record], ending: Ending | None) -> str:
    outcomes = {record.outcome for record in found}
    if ending is None:
        return "not run"
    if "failed" in outcomes:
        return "FAILED"
    if ending.ran_out_of_time:
        return "OUT OF TIME"
    if "skipped" in outcomes:
        return "partly skipped" if "passed" in outcomes else "skipped"
    return "passed" if outcomes else "FAILED"


def of_parts(found: dict[str, list[Record]], endings: dict[str, Ending | None]) -> Iterator[str]:
    rows, notes = [["Part", "Result", "Passed", "Failed", "Skipped", "Seconds"]], []
    for name, ending in endings.items():
        own = found.get(name, [])
        counts = Counter(record.outcome for record in own)
        figures = [counts["passed"], counts["failed"], counts["skipped"], round(ending.seconds) if ending else "-"]
        rows.append([name, verdict(own, ending), *map(str, figures)])
        reasons = Counter(record.reason for record in own if record.outcome == "skipped")
        notes += [f"- {name} skipped {count}: {reason}" for reason, count in reasons.items()]
        failures = [record for record in own if record.outcome == "failed"][:MOST_FAILURES]
        notes += [f"- {name} FAILED `{record.name}`: {_gist(record.reason)}" for record in failures]
        if ending and not own and not ending.ran_out_of_time:
            notes.append(f"- {name} FAILED: it checked nothing")
    yield _grid(rows)
    if notes:
        yield "\n".join(notes)


def of_measurements(found: Iterable[Record], tables: dict[str, Table], judges: bool) -> Iterator[str]:
    cells: dict[str, dict[str, dict[str, Record]]] = {}
    for record in found:
        if record.table:
            cells.setdefault(record.table, {}).setdefault(record.name, {})[record.column] = record
    for title, rows in cells.items():
        table = tables.get(title, Table())
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        targets = table.targets if judges else []
        grid = [["Microseconds", *columns, *(target.heading for target in targets)]]
        for name, row in rows.items():
            seconds = {column: record.seconds for column, record in row.items() if record.seconds is not None}
            texts = [_cell(row.get(column)) for column in columns]
            grid.append([name, *texts, *(target.judge(seconds) for target in targets)])
        yield from filter(None, [f"## {title}", table.note, _grid(grid)])


def _cell(record: Record | None) -> str:
    if record is None:
        return "-"
    return record.outcome if record.seconds is None else f"{record.seconds * 1e6:.2f}"


def _gist(reason: str) -> str:
    """pytest marks an error's lines with an E, and a traceback ends in its error."""
    lines = reason.strip().splitlines() or ["see the log"]
    return next((line[1:].strip() for line in lines if line.startswith("E ")), lines[-1])[:160]


def _grid(rows: list[list[str]]) -> str:
    heading, *body = ("| " + " | ".join(row) + " |" for row in rows)
    return "\n".join([heading, "|---" * len(rows[0]) + "|", *body])
