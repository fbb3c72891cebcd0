"""`pk.Random`, against the published answers and the distributions that it names."""

import inspect
import math
import pickle
import re

import numpy as np
import pykern as pk
import pytest
from pykern import f32, f64, i8, i32, i64, u8, u32, u64, vec3

pytestmark = pytest.mark.filterwarnings("error")

#: Random123's known answers for philox4x32-10: the counter, the key and the block.
KNOWN = [
    ("00000000 00000000 00000000 00000000", "00000000 00000000", "6627e8d5 e169c58d bc57ac4c 9b00dbd8"),
    ("ffffffff ffffffff ffffffff ffffffff", "ffffffff ffffffff", "408f276d 41c83b0e a20bc7c6 6d5451fd"),
    ("243f6a88 85a308d3 13198a2e 03707344", "a4093822 299f31d0", "d16cfe09 94fdcceb 5001e420 24126ea1"),
]


def number(words):
    return int("".join(reversed(words.split())), 16)


@pytest.mark.parametrize(("counter", "key", "block"), KNOWN)
def test_the_published_answers(counter, key, block):
    stream, count = divmod(number(counter), 2**64)
    generator = pk.Random(number(key), stream)
    generator._high_count, generator._low_count = divmod(count, 2**32)
    assert " ".join(f"{generator.integers(2**32, dtype=u32):08x}" for _ in range(4)) == block


def test_only_the_low_64_bits_of_a_seed_count():
    assert len({pk.Random(seed, seed).random() for seed in (-1, i8(-1), u64(2**64 - 1), 2**70 - 1)}) == 1
    with pytest.raises(TypeError):
        pk.Random(0.5).random()


def test_the_parameters_are_numpys():
    generator = pk.Random(1)
    assert [type(draw()) for draw in (generator.random, generator.uniform, generator.normal)] == [f64] * 3
    assert type(generator.integers(5)) is i64 and type(generator.normal(dtype=f32)) is f32
    assert list(inspect.signature(generator.integers).parameters) == ["low", "high", "size", "dtype", "endpoint"]
    assert type(generator.uniform(vec3(0, 1, 2), 3, dtype=f32)) is vec3
    assert generator.integers((0, 10), (1, 11), size=(3, 2)).tolist() == [[0, 10]] * 3
    assert len(set(generator.normal(vec3(0)))) == 3


def assert_follows(values, distribution):
    """Kolmogorov and Smirnov's test, at a level of one in a thousand."""
    levels = np.array([distribution(float(value)) for value in np.sort(values)])
    assert abs(levels - (np.arange(len(values)) + 0.5) / len(values)).max() < 1.95 / math.sqrt(len(values))


@pytest.mark.parametrize("dtype", [f32, f64])
def test_floats(dtype):
    generator = pk.Random(2, 3)
    assert_follows([pk.Random(7, stream).random(dtype=dtype) for stream in range(500)], lambda x: x)
    assert_follows(generator.uniform(-1, 3, 1000, dtype), lambda x: (x + 1) / 4)
    assert_follows(generator.normal(1, 2, 1000, dtype), lambda x: (1 + math.erf((x - 1) / 8**0.5)) / 2)
    assert set(generator.uniform(1, np.nextafter(dtype(1), 2), 20, dtype)) == {1}


def test_integers():
    generator = pk.Random(4)
    assert set(generator.integers(-2, 2, 60, i8)) == {-2, -1, 0, 1}
    assert set(generator.integers(u8(254), u8(255), 30, u8, endpoint=True)) == {254, 255}
    assert generator.integers(-129, i8(-128), dtype=i32) == -129
    for low, high, dtype in [(-(2**63), 2**63, i64), (0, 2**64, u64), (5, 3 << 62, u64), (-(2**31), 2**30, i32)]:
        values = generator.integers(low, high, 600, dtype)
        assert_follows(values, lambda x, low=low, high=high: (x - low) / (high - low))
        # Without its second draw, a multiplication would make one remainder twice as common as the others.
        assert max(np.bincount([(int(value) - low) % 3 for value in values])) < 245


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("integers", (0,)),
        ("integers", (3, 2, None, i64, True)),
        ("integers", (0, 257, None, u8)),
        ("integers", (-1, 5, None, u64)),
        ("integers", (0, 2**63, None, i64, True)),
        ("uniform", (2, 1)),
        ("uniform", (0, np.inf)),
        ("uniform", (-1e308, 1e308)),
        ("uniform", (np.nan, 1)),
        ("normal", (0, -1)),
        ("random", (None, i32)),
    ],
)
def test_what_numpy_refuses_is_refused(name, arguments):
    for generator in (np.random.default_rng(0), pk.Random(0)):
        with pytest.raises((ValueError, OverflowError, TypeError)):
            getattr(generator, name)(*arguments)


def test_a_pickled_one_goes_on():
    generator = pk.Random(5, 6)
    generator.random(dtype=f32)
    assert pickle.loads(pickle.dumps(generator)).random(5).tolist() == generator.random(5).tolist()


def extremes(seed, stream, low, high, out):
    generator = pk.Random(seed, stream)
    out[0] = generator.integers(2**32, dtype=u32)
    out[1] = generator.integers(low, high, endpoint=True).view(u64)
    out[2] = generator.integers(-(2**63), 2**63).view(u64)
    out[3] = generator.integers(0, 2**64, dtype=u64)
    out[4] = generator.integers(u64(2**63), seed | u64(2**63), dtype=u64, endpoint=True)
    out[5] = generator.integers(-(2**31), 2**30, dtype=i32).view(u32)
    out[6:] = generator.integers((0, 10), 20, size=(2, 2), dtype=u8).sum(axis=0)


@pk.kernel
def draw_extremes(out: pk.Array2D[u64], seed: u64, bounds: pk.Array2D[i64]):
    i = pk.global_id(0)
    extremes(seed, -i, bounds[i, 0], bounds[i, 1], out[i])


def test_kernels_draw_the_hosts_integers_over_any_range(backend):
    ends = [-(2**63), -(2**32), -1, 0, 2**32 - 1, 2**32, 2**63 - 1]
    bounds = np.array([(low, high) for low in ends for high in ends if low <= high])
    got, want = np.zeros((2, len(bounds), 8), u64)
    for seed in (u64(0), u64(3 << 62)):
        draw_extremes(got, seed, bounds, global_size=len(bounds))
        for i, row in enumerate(want):
            extremes(seed, -i, *bounds[i], row)
        assert got.tolist() == want.tolist()
    bounds[3] = 1, 0
    for place in (backend, "python"):
        with pytest.raises(pk.KernelFault, match=r"not empty(.|\n)*out\[1\] = generator(.|\n)*work-item 3"):
            draw_extremes(got, 0, bounds, global_size=len(bounds), backend=place)


def test_draws_of_32_bits_need_nothing_wider():
    @pk.kernel
    def draw(out: pk.Array[f32], seed: int):
        generator = pk.Random(seed, pk.global_id(0))
        value = generator.normal(dtype=f32) + generator.uniform(-1, 0.1, dtype=f32)
        out[pk.global_id(0)] = value + f32(generator.integers(1, 7, dtype=i32))

    assert "double" not in draw.source("opencl", as_launched=True)
    assert not re.search(r"pk_vu64[^;]", draw.source("c", as_launched=True))


def test_draws_of_f32_need_no_double_in_readable_source():
    @pk.kernel
    def noise(out: pk.Array[f32], seed: int):
        rng = pk.Random(seed, pk.global_id(0))
        out[pk.global_id(0)] = rng.random(dtype=f32) + rng.normal(dtype=f32)

    assert "double" not in noise.source("opencl") and "rng = rng" not in noise.source("opencl")
