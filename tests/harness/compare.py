"""Says how two arrays differ."""

import re

import numpy as np


def same(got, want, ulps=0):
    """Element by element: equal in every bit but a NaN's, or within `ulps` units in the last place."""
    if want.dtype.kind not in "fc":
        return got == want
    if want.dtype.kind == "c" and not ulps:
        return same(got.real, want.real) & same(got.imag, want.imag)
    both_nan = np.isnan(got) & np.isnan(want)
    if not ulps:
        return both_nan | (got == want) & (np.signbit(got) == np.signbit(want))
    with np.errstate(all="ignore"):
        return both_nan | (got == want) | (abs(got - want) <= ulps * np.spacing(abs(want)))


def differences(name, got, want, ulps=0, source="", operands=None):
    """A line for each difference worth telling.

    Kernels keep one expression's results in each row, `name[k, i] = ...`, so each wrong row is told with its line of
    `source`, and with the `operands` at `i`.
    """
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return [f"{name} is {got.dtype}{got.shape}, and should be {want.dtype}{want.shape}"]
    if want.dtype.names:
        return [line for at in want.dtype.names for line in differences(f"{name}.{at}", got[at], want[at], ulps)]
    wrong = np.argwhere(~same(got, want, ulps))
    rows = wrong[:, 0] if want.ndim > 1 else np.zeros(len(wrong), int)
    lines = []
    for row, first, count in zip(*np.unique(rows, return_index=True, return_counts=True), strict=True):
        at = tuple(wrong[first].tolist())
        line = f"{name}{list(at)} is {got[at]}, and should be {want[at]} ({count} wrong)"
        if statement := re.search(rf"^.*\b{name}\[{row}, .*", source, re.MULTILINE):
            line += f"\n      in {statement[0].strip()}"
            used = [word for word in operands or () if re.search(rf"\b{word}\b", statement[0])]
            line += "".join(f", {word} = {operands[word][at[-1]]!r}" for word in used)
        lines.append(line)
    return lines[:40]
