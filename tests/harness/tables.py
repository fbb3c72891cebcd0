"""Packs many expressions into one kernel, because a launch costs far more than an expression."""

import textwrap
from dataclasses import dataclass

import numpy as np

import oracle

from .cases import Case
from .values import COMPLEXES, FLOATS, NAMES, STORAGE, dtype, element

_IMPORTS = """\
import math
import numpy as np
import pykern as pk
from pykern import Array, Array2D, c64, c128, f16, f32, f64, global_id, i8, i16, i32, i64, kernel, u8, u16, u32, u64
"""
# A result that is never stored must not pass for a zero.
_BLANK = 77


@dataclass(frozen=True)
class Check:
    text: str
    # What the oracle computes instead, where it needs a promotion spelled out.
    meaning: str = ""
    ulps: int = 0


@dataclass(frozen=True)
class Table:
    """`operands` maps each name to its type and its values, one for each work-item.

    An exact result is stored in the widest type of its kind, so a result of the wrong type shows as a wrong value.
    Where CPython raises, or needs more than 64 bits, the work-item skips the expression. Nowhere else may it fault.
    """

    label: str
    operands: dict
    checks: list
    setup: str = ""
    helpers: str = ""

    def case(self, folder):
        checks = [Check(check) if isinstance(check, str) else check for check in self.checks]
        rows, ulps, stores, masks = {}, {}, [], []
        for whole, answers in zip(checks, self._answers(checks), strict=True):
            steps, numbers = _numbers(whole, answers)
            for check, values in numbers:
                name, kind = _destination(check, [value for value in values if value is not None])
                ulps[name] = min(check.ulps, 2) if kind == "f16" else check.ulps
                steps.append(f"{name}[{len(rows.setdefault((name, kind), []))}, i] = {check.text}")
                with np.errstate(all="ignore"):
                    rows[name, kind].append(
                        [oracle.convert(_BLANK if v is None else v, oracle.TYPES[kind]) for v in values]
                    )
            store = "; ".join(steps)
            if any(answer is None for answer in answers):
                store = f"if has_answer[{len(masks)}, i]: {store}"
                masks.append([answer is not None for answer in answers])
            stores.append(store)
        parameters = [f"{name}_: Array[{element(kind)}]" for name, (kind, _) in self.operands.items()]
        parameters += [f"{name}: Array2D[{kind}]" for name, kind in rows] + ["has_answer: Array2D[bool]"] * bool(masks)
        loads = [f"{name} = {_load(f'{name}_[i]', kind)}" for name, (kind, _) in self.operands.items()]
        path = folder / f"{self.label}.py"
        path.write_text(self._file("@kernel\ndef table", parameters, ["i = global_id(0)", *loads], stores))
        want = {name: np.array(values, dtype(kind)) for (name, kind), values in rows.items()}
        blanks = [np.full_like(values, _BLANK) for values in want.values()] + [np.array(masks)] * bool(masks)
        return Case(oracle.load(path).table, *self.columns().values(), *blanks, want=want, ulps=ulps)

    def columns(self):
        return {name: np.array(values, dtype(kind)) for name, (kind, values) in self.operands.items()}

    def _file(self, opening, parameters, before, after):
        body = "\n".join([*before, textwrap.dedent(self.setup), *after])
        function = f"{opening}({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}"
        return f"{_IMPORTS}\n{textwrap.dedent(self.helpers)}\n{function}\n"

    def _answers(self, checks):
        attempt = "try:\n    found.append({})\nexcept Exception:\n    found.append(None)"
        steps = ["found = []", *(attempt.format(check.meaning or check.text) for check in checks), "return found"]
        function = oracle.load_source(self._file("def answers", ["i", *self.operands], [], steps)).answers
        kinds = [oracle.TYPES[kind] for kind, _ in self.operands.values()]
        columns = [list(map(kind, values)) for kind, values in zip(kinds, self.columns().values(), strict=True)]
        rows = zip(range(len(columns[0])), *columns, strict=True)
        return zip(*oracle.call_each(function, rows), strict=True)


def _load(text, kind):
    if kind == "complex":
        return f"complex({text}.real, {text}.imag)"
    return f"{kind}({text})" if kind in STORAGE else text


def _numbers(check, answers):
    """Statements to run first, and the checks of single numbers that make up this one, each with its answers."""
    sample = next((each for each in answers if isinstance(each, np.ndarray)), None)
    if sample is None:
        return [], [(check, answers)]
    form = Check(f"result.dtype == np.{sample.dtype.type.__name__} and result.shape == {sample.shape}")
    numbers = [(form, [None if each is None else True for each in answers])]
    for at in np.ndindex(sample.shape):
        values = [None if each is None else each[at] for each in answers]
        numbers.append((Check(f"result{list(at)}", ulps=check.ulps), values))
    return [f"result = {check.text}"], numbers


def _destination(check, values):
    assert values, f"`{check.text}` has no answer"
    kinds = {NAMES[type(value)] for value in values}
    if check.ulps:
        (kind,) = {element(kind) for kind in kinds}
        return f"near_{kind}_{check.ulps}", kind
    if kinds & set(COMPLEXES):
        return "complexes", "c128"
    return ("floats", "f64") if kinds & set(FLOATS) else ("ints", "i64")
