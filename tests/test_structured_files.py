"""Records, vectors and enums as the command's values, and structured arrays as its files."""

import numpy as np
import pytest

from harness.command import pykern

SOURCE = """
from enum import Enum
from typing import NamedTuple

class Kind(Enum):
    SAND = 5
    INF = 7

class Motion(NamedTuple):
    position: vec2
    größe: float

class Grain(NamedTuple):
    wet: bool
    motion: Motion

@kernel
def wash(grains: Array[Grain], seen: Array[vec2], by: Motion, kind: Kind):
    i = global_id(0)
    grains[i].wet = kind == Kind.INF
    grains[i].motion.position += by.position * f32(grains[i].motion.größe + by.größe)
    seen[i] = grains[i].motion.position
"""
MOTION = [("position", "f4", (2,)), ("größe", "f8")]
GRAIN = [("wet", "?"), ("motion", MOTION)]
USUAL = {"grains": "zeros:5", "seen": "zeros:5", "by": "(1,-2),0.5", "kind": "INF"}


def run(folder, *words, **values):
    (folder / "wash.py").write_text(SOURCE, encoding="utf-8")
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            np.save(folder / f"{name}.npy", value)
            values[name] = folder / f"{name}.npy"
    given = (f"{name}={value}" for name, value in (USUAL | values).items())
    return pykern("run", folder / "wash.py", *given, *words, "--out", f"grains={folder / 'out.npy'}")


@pytest.mark.parametrize(
    "dtype",
    [
        np.dtype(GRAIN),
        np.dtype(GRAIN, align=True),
        np.dtype(
            [("name", "U3"), ("motion", MOTION[::-1]), ("day", "M8[D]"), (("a title", "wet"), "?")]
        ).newbyteorder(),
    ],
    ids=["packed", "aligned", "shuffled"],
)
@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_fields_are_matched_by_name_and_the_file_keeps_its_dtype(dtype, tmp_path):
    grains = np.ones(5, dtype)
    grains["wet"], grains["motion"]["größe"] = False, np.arange(5)
    outcome = run(tmp_path, grains=grains, by=np.array(((1, -2), 0.5), MOTION))
    assert "seen: f32[5, 2] = [1.5, 0, 2.5, ..., -6, 5.5, -8]" in outcome.stdout, str(outcome)
    grains["wet"] = True
    grains["motion"]["position"] += np.outer(np.arange(5) + 0.5, (1, -2))
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), grains, strict=True)


def test_records_are_made_and_a_field_can_be_given_by_itself(tmp_path):
    outcome = run(tmp_path, "grains.motion.größe=ones:5", "by.größe=2", **{"by.position": np.float32([2, 4])})
    assert "grains.motion.position: f32[5, 2]" in outcome.stdout, str(outcome)
    saved = np.load(tmp_path / "out.npy")
    assert saved.dtype == np.dtype(GRAIN, align=True)
    np.testing.assert_array_equal(saved, np.array([(True, ((6, 12), 1))] * 5, saved.dtype))


@pytest.mark.cheap
@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"grains": np.zeros(5, GRAIN[1:])}, "no field `wet`"),
        ({"grains": np.zeros(5, [("wet", "u1"), GRAIN[1]])}, "field `wet` is u8, but must be bool"),
        ({"grains": np.zeros(5, [GRAIN[0], ("motion", [("position", "f4", 3)])])}, "must be f32 with shape (2,)"),
        ({"grains": np.zeros((5, 1), GRAIN)}, "takes Array[Grain], but was given a structured array of shape [5, 1]"),
        ({"grains": np.zeros(5)}, "with no fields"),
        ({"seen": np.zeros(5, GRAIN)}, "`seen` takes Array[vec2], but was given a structured array"),
        ({"seen": "zeros:5,3"}, "takes Array[vec2], whose shape ends in [2]"),
        ({"grains.wet": "zeros:4"}, "fields of one array"),
        ({"grains.dry": "zeros:5"}, "the fields of `grains` are (grains.wet, grains.motion)"),
        ({"by": "1,2"}, "takes Motion, but was given 2 values in place of 3"),
        ({"kind": "7"}, "SAND, INF"),
    ],
)
def test_what_does_not_suit_is_refused_by_name(values, words, tmp_path):
    outcome = run(tmp_path, **values)
    assert outcome.refused, str(outcome)
    assert words in outcome.stderr, str(outcome)
