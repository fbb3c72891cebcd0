"""The forms that the CPU chooses for speed give CPython's answers, and `--explain` says that they were chosen."""

import itertools

import numpy as np
import pytest

import oracle
from harness import Case, configurations
from harness.command import output_of
from harness.snippets import write
from random_programs import grids, rows, streams

ON_C = configurations.chosen(["c", *configurations.C_VARIANTS])
numbers = np.random.default_rng(0)


def whole(*shape, dtype=np.float32, below=9):
    return numbers.integers(0, below, shape).astype(dtype)


def explained(source, arguments, configuration, folder, **options):
    case = Case(oracle.load(write(folder, source)).sample, *arguments, flags=["--explain"], **options)
    return case.check(configuration, folder).stdout


@pytest.mark.parametrize(("seed", "configuration"), list(zip(range(36), itertools.cycle(ON_C))))
def test_random_grids_agree_with_cpython(seed, configuration, tmp_path):
    grids.case(seed, tmp_path).check(configuration, tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_random_streams_agree_with_cpython(seed, tmp_path):
    for configuration in configurations.chosen([["c", "c-clang"][seed % 2]]):
        streams.case(seed, tmp_path).check(configuration, tmp_path)


FORCED = configurations.chosen(["c-vector", "c-portable", "c-avx2", "c-scalar", "c-clang-vector", "c-vector"])


@pytest.mark.parametrize(("seed", "configuration"), list(zip(range(48), itertools.cycle(FORCED))))
def test_random_rows_agree_with_cpython(seed, configuration, tmp_path):
    rows.case(seed, tmp_path).check(configuration, tmp_path)


@pytest.mark.parametrize(
    ("guard", "index", "stray"),
    [
        ("0 <= v <= len(table)", "int(v)", 8.0),
        ("not (v < 0 or v >= 8)", "int(v)", np.nan),
        ("0 <= v < 8", "int(v + 0.5)", 7.5),
        ("-9 < v < 8", "math.floor(v)", -8.5),
        ("0 <= v < 1", "int(f32(f64(v) * 0.999999999 + 7))", 0.99999994),
        ("True", "int(min(max(v, 0), 7))", np.nan),
        ("True", "int(max(0, min(7, v)) * 1.2)", np.inf),
    ],
)
@pytest.mark.parametrize("configuration", configurations.chosen(["c", "c-vector", "opencl"]))
def test_a_float_just_past_what_its_guard_proves_still_faults(guard, index, stray, configuration, tmp_path):
    source = f"""
        @kernel
        def sample(o: Array[f32], x: Array[f32], table: Array[f32]):
            i = global_id(0)
            v = x[i]
            if {guard}:
                o[i] = table[{index}]
    """
    x = np.linspace(-1, 6, 40, dtype=np.float32)
    explained(source, [0 * x, x, whole(8)], configuration, tmp_path)
    x[21] = stray
    outcome, _ = Case(oracle.load(write(tmp_path, source)).sample, whole(40), x, whole(8)).run(configuration, tmp_path)
    assert outcome.refused and "work-item 21" in outcome.stderr, str(outcome)


@pytest.mark.parametrize("turn", ["assert j < 10; total += x[j, 0]", "assert total >= 0 and k < 9; total += x[i, k]"])
@pytest.mark.parametrize("configuration", configurations.chosen(["c-vector"]))
def test_no_load_is_made_ahead_of_an_assert_that_guards_it(turn, configuration, tmp_path):
    source = f"""
        @kernel
        def sample(o: Array[f32], x: Array2D[f32], picks: Array[i32]):
            i = global_id(0)
            j, total = picks[i], f32(0)
            for k in range(200):
                {turn}
            o[i] = total
    """
    arguments = [whole(32), whole(32, 9), np.full(32, 2**31 - 1, np.int32)]
    outcome, _ = Case(oracle.load(write(tmp_path, source)).sample, *arguments).run(configuration, tmp_path)
    assert outcome.refused and "assert" in outcome.stderr.splitlines()[0].lower(), str(outcome)


@pytest.mark.parametrize("configuration", configurations.chosen(["c"]))
def test_a_kernel_that_is_cut_into_parts_keeps_its_jumps_and_variables(configuration, tmp_path):
    step = ["t = t * 3 % 1009 + x[(i + turn) % len(x)]", "if t % 97 == 1: break", "if t % 89 == 1: continue"]
    step += ["if t % 997 == 1: return", "if turn: t += last", "last = t % 7"]
    lines = ["i = global_id(0)", "t = last = i", "for turn in range(3):", *(f"    {line}" for line in step * 130)]
    source = "@kernel\ndef sample(o: Array[i64], x: Array[i64]):\n" + "".join(
        f"    {line}\n" for line in [*lines, "o[i] = t"]
    )
    x = whole(30, dtype=np.int64)
    assert "noinline)) static void part" in output_of("compile", write(tmp_path, source), "--as-launched")
    explained(source, [0 * x, x], configuration, tmp_path)


@pytest.mark.parametrize(
    ("body", "is_a_stream"),
    [
        ("for k in range(a.shape[1]): o[i, k] = a[i, k] * 2", True),
        ("for k in range(a.shape[1]): total = max(total, a[i, k])", True),
        ("for k in range(a[i, 0] * 5): total += a[0, k] == i", True),
        ("for k in range(a.shape[1]): total = total * 3 + a[i, k]", False),
        ("for k in range(1, a.shape[1]): o[i, k] = o[i, k - 1] + a[i, k]", False),
        ("for k in range(len(a)): total += a[k, i]", False),
    ],
)
def test_a_loop_along_a_row_is_left_to_the_c_compiler(body, is_a_stream, tmp_path):
    source = f"""
        @kernel
        def sample(o: Array2D[i32], a: Array2D[i32]):
            i, total = global_id(0), i32(0)
            {body}
            o[i, 0] += total
    """
    a = whole(20, 45, dtype=np.int32)
    assert ("C compiler can vectorise" in explained(source, [0 * a, a], "c", tmp_path, size=20)) == is_a_stream


@pytest.mark.parametrize(("columns", "form"), [(131, "C compiler can vectorise"), (28, "lanes")])
def test_long_rows_of_bytes_are_left_to_the_c_compiler(columns, form, tmp_path):
    source = """
        @kernel
        def sample(o: Array2D[u8], a: Array2D[u8]):
            i, j = global_id(0), global_id(1)
            o[i, j] = min(i32(a[i, j]) + a[i, max(j - 1, 0)], 255)
    """
    a = whole(3, columns, dtype=np.uint8, below=256)
    assert form in explained(source, [0 * a, a], "c", tmp_path)


@pytest.mark.parametrize("configuration", configurations.chosen(["c-scalar", "c-sanitized"]))
def test_an_offset_that_wraps_in_32_bits_is_not_widened(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array[f32], x: Array[f32], half: i32):
            i = i32(global_id(0))
            at = half * 4 + i
            o[i] = x[at] + x[(half + half) * 2 + i]
    """
    explained(source, [whole(40), whole(40), np.int32(1 << 30)], configuration, tmp_path)


@pytest.mark.parametrize("kind", ["f32", "f64"])
@pytest.mark.parametrize("configuration", configurations.chosen(["c-vector", "c-avx2", "c-portable", "c-clang"]))
def test_lanes_convert_between_floats_and_integers_on_either_side_of_32_bits(configuration, kind, tmp_path):
    source = f"""
        @kernel
        def sample(signed: Array[i64], unsigned: Array[u64], back: Array[f32], x: Array[{kind}], n: Array[i64]):
            i = global_id(0)
            signed[i], unsigned[i], back[i] = int(x[i]), u64(abs(x[i])), f32(n[i])
    """
    n = whole(200, dtype=np.int64, below=1 << 25) - (1 << 24)
    n[::17] = [sign * (edge + step) for sign in (1, -1) for edge in (1 << 31, 1 << 40) for step in (-1, 0, 1)]
    x = (n + 0.5).astype(oracle.TYPES[kind])
    explained(source, [0 * n, np.zeros(200, np.uint64), whole(200), x, n], configuration, tmp_path)


@pytest.mark.parametrize("configuration", ON_C)
def test_a_stencil_has_an_interior(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array2D[u8], x: Array2D[u8]):
            i, j = global_id(0), global_id(1)
            o[i, j] = x[i - 1, max(j - 2, 0)] + x[(i + 1) % x.shape[0], min(j + 2, x.shape[1] - 1)]
    """
    x = whole(9, 75, dtype=np.uint8, below=100)
    assert "Interior: work-items 2 or more" in explained(source, [0 * x, x], configuration, tmp_path)


@pytest.mark.parametrize("steps", [1, 40])
@pytest.mark.parametrize("configuration", configurations.chosen(["c", "c-clang"]))
def test_edges_may_have_wider_values_than_the_interior(configuration, steps, tmp_path):
    source = f"""
        @kernel
        def sample(o: Array[f32], x: Array[f32], picks: Array[i64]):
            i = global_id(0)
            value = x[i]
            if i < 2 or i == len(o) - 1:
                value = f32(math.sqrt(f64(x[picks[i]])))
            {"; ".join(["value = f32(i32(value) % 5 + 1)"] * steps)}
            o[i] = value
    """
    x = whole(77)
    assert "lanes" in explained(source, [0 * x, x, whole(77, dtype=np.int64) - 4], configuration, tmp_path)


@pytest.mark.parametrize("configuration", [name for name in ON_C if name != "c-scalar"])
def test_rows_of_a_product_run_in_step_and_ragged_edges_are_right(configuration, tmp_path):
    source = """
        @kernel
        def sample(c: Array2D[f32], a: Array2D[f32], b: Array2D[f32]):
            i, j = global_id(0), global_id(1)
            total = f32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            c[i, j] = total
    """
    a, b = whole(19, 23), whole(23, 139)
    assert "run together" in explained(source, [whole(19, 139), a, b], configuration, tmp_path, want={"c": a @ b})


@pytest.mark.parametrize("configuration", configurations.chosen([*configurations.BACK_ENDS, "c-vector"]))
def test_checks_on_a_counter_are_hoisted_and_a_negative_one_still_wraps(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array[f32], starts: Array[i32], x: Array[f32]):
            i = global_id(0)
            for k in range(starts[i], starts[i + 1]):
                o[i] += x[k] * x[k + 1]
    """
    arguments = [whole(40), np.sort(whole(41, dtype=np.int32, below=79)) - 40, whole(40)]
    assert "counter of 1 loop" in explained(source, arguments, configuration, tmp_path)
    arguments[1][-1] = 40
    outcome, _ = Case(oracle.load(write(tmp_path, source)).sample, *arguments).run(configuration, tmp_path)
    assert "index 40 " in outcome.stderr, str(outcome)


@pytest.mark.parametrize(("channels", "dtype"), [(2, "f64"), (3, "u8"), (3, "f32"), (4, "i64")])
@pytest.mark.parametrize("configuration", configurations.chosen(["c-vector", "c-portable", "c-clang", "c-sanitized"]))
def test_channels_are_picked_from_whole_vectors(configuration, channels, dtype, tmp_path):
    source = f"""
        @kernel
        def sample(o: Array[{dtype}], x: Array2D[{dtype}]):
            i = global_id(0)
            o[i] = x[i, 0] * 2 + x[i, {channels - 1}]
    """
    x = whole(64, channels, dtype=oracle.TYPES[dtype], below=80)
    explained(source, [0 * x[:, 0], x], configuration, tmp_path, want={"o": x[:, 0] * 2 + x[:, -1]})


NEIGHBOURS = """
    @kernel
    def sample(o: Array2D[T], table: Array[T], image: Array2D[T], picks: Array2D[INDEX]):
        i = global_id(0)
        k, m = picks[0, i], picks[1, i]
        low = table[k]
        o[0, i] = low + 2 * (table[k + 1] - low)
        o[1, i] = table[m + 1] * 3 + table[m]
        a, b, c, d = image[k, m], image[k, m + 1], image[k + 1, m], image[k + 1, m + 1]
        o[2, i] = a + 2 * b + 4 * c + 8 * d
        # None of these may wait for its neighbour.
        before = table[k + 2]
        twice = before * 2
        o[3, i] = twice + table[k + 3]
        m = INDEX(table[m + 2])
        o[4, i] = table[m + 3]
"""


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "index"), [("f32", "i32"), ("f64", "i32"), ("i32", "i64"), ("i64", "i64")])
@pytest.mark.parametrize("configuration", configurations.chosen(["c-vector", "c-portable", "c-clang", "c-sanitized"]))
def test_neighbouring_gathers_are_right_where_an_index_wraps(configuration, dtype, index, tmp_path):
    source = NEIGHBOURS.replace("[T]", f"[{dtype}]").replace("INDEX", index)
    picks, dtype = whole(2, 150, dtype=oracle.TYPES[index], below=9), oracle.TYPES[dtype]
    picks[0, 40], picks[1, 70] = -1, -1
    arguments = [whole(5, 150, dtype=dtype), np.sort(whole(12, dtype=dtype)), whole(10, 10, dtype=dtype), picks]
    explained(source, arguments, configuration, tmp_path, size=150)
    explained(source.replace("@kernel", '@kernel(checks="off")'), arguments, configuration, tmp_path, size=150)


@pytest.mark.parametrize("configuration", configurations.chosen(["c-scalar", "c-vector", "c-clang"]))
@pytest.mark.parametrize("less", ["- o[i, 0]", "+ math.copysign(o[i, 0], -1.0)"])
def test_exact_products_are_rounded_before_they_are_added_and_subtracted(configuration, less, tmp_path):
    source = f"""
        @kernel(fp="exact")
        def sample(o: Array2D[f64], a: Array2D[f64], b: Array2D[f64]):
            i = global_id(0)
            o[i, 0], o[i, 1] = a[i, 0] * b[i, 0] {less}, a[i, 1] * b[i, 1] + o[i, 1]
    """
    arguments = np.random.default_rng(1).random((3, 200, 2))
    explained(source, [each.copy() for each in arguments], configuration, tmp_path, size=200)


@pytest.mark.parametrize("configuration", ON_C)
def test_a_trip_through_f32_rounds(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array[f64], a: Array[f64]):
            i = global_id(0)
            o[i] = f32(a[i])
    """
    explained(source, [np.zeros(46), np.random.default_rng(1).random(46)], configuration, tmp_path)


@pytest.mark.parametrize("checks", ["bounds", "off"])
def test_neighbouring_gathers_are_joined(checks, tmp_path, monkeypatch):
    source = f"""
        @kernel(checks="{checks}")
        def sample(o: Array[f32], table: Array[f32], picks: Array[i32]):
            i = global_id(0)
            k = picks[i]
            o[i] = table[k] + table[k + 1]
    """
    monkeypatch.setenv("PYKERN_C_FORM", "vector")
    assert "low_pairs" in output_of("compile", write(tmp_path, source), "--backend", "c", "--as-launched")


@pytest.mark.parametrize("configuration", configurations.chosen(["c-vector", "c-clang"]))
def test_a_gather_does_not_wait_past_a_store(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array[f32], table: Array[f32], picks: Array[i32]):
            i = global_id(0)
            k = picks[i]
            old = table[k]
            table[k] = 100
            o[i] = old + table[k + 1]
    """
    picks = (2 * numbers.permutation(64)).astype(np.int32)
    explained(source, [whole(64), whole(128), picks], configuration, tmp_path)


@pytest.mark.parametrize("shape", [(70, 128), (128, 70), (65, 1024)])
@pytest.mark.parametrize("configuration", configurations.chosen(["opencl"]))
def test_opencl_on_a_cpu_runs_each_work_item_once_with_or_without_a_guard(configuration, shape, tmp_path):
    source = """
        @kernel
        def sample(visits: Array2D[i32]):
            i, j = global_id(0), global_id(1)
            visits[i, j] += i * 2000 + j
    """
    rows, columns = np.indices(shape, np.int32)
    explained(source, [0 * rows], configuration, tmp_path, want={"visits": rows * 2000 + columns})


@pytest.mark.parametrize("shape", [(1000,), (3, 1031), (701, 3), (5, 7, 67)])
@pytest.mark.parametrize("configuration", configurations.chosen(["c", "opencl"]))
def test_a_privatised_sum_counts_each_work_item_once(configuration, shape, tmp_path):
    ids = ", ".join(f"global_id({axis})" for axis in range(len(shape)))
    source = f"""
        from pykern import Array3D

        @kernel
        def sample(x: {["Array", "Array2D", "Array3D"][len(shape) - 1]}[i32], sums: Array[f64]):
            value = x[{ids}]
            x[{ids}] += 1
            if value == 3:
                return
            atomic_add(sums, value - 4, value)
    """
    assert "own copy of 1 array" in explained(
        source, [whole(*shape, dtype=np.int32), np.ones(9)], configuration, tmp_path, fp="fused"
    )
    case = Case(oracle.load(write(tmp_path, source)).sample, np.full(shape, 13, np.int32), np.ones(9))
    assert "index 9 " in case.run(configuration, tmp_path)[0].stderr


@pytest.mark.parametrize("configuration", [*ON_C, *configurations.chosen(["opencl"])])
def test_threads_accumulate_apart_unless_a_result_is_used(configuration, tmp_path):
    source = """
        @kernel
        def sample(x: Array2D[u8], counts: Array2D[i64], tickets: Array[i32], odd: Array[i32]):
            i, j = global_id(0), global_id(1)
            atomic_add(counts[i % 2], x[i, j], 1)
            atomic_add(odd, 0, atomic_add(tickets, 0, 1) % 2)
    """
    x = whole(300, 501, dtype=np.uint8)
    counts = np.array([np.bincount(x[row::2].ravel()) for row in range(2)])
    want = {"counts": counts + 1, "tickets": np.int32([x.size]), "odd": np.int32([x.size // 2])}
    arguments = [x, np.ones_like(counts), np.int32([0]), np.int32([0])]
    assert "own copy of 2 arrays" in explained(source, arguments, configuration, tmp_path, want=want)


@pytest.mark.slow
@pytest.mark.parametrize("configuration", [name for name in ON_C if name in ("c", "c-clang")])
def test_a_huge_output_is_streamed(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array2D[f64], x: Array2D[f64]):
            i, j = global_id(0), global_id(1)
            o[i, j] = x[i, j] + 1
    """
    # Rows of an odd length start at every alignment.
    x = whole(1600, 2001, dtype=np.float64)
    said = explained(source, [0 * x, x], configuration, tmp_path, want={"o": x + 1})
    assert "past the caches" in said


@pytest.mark.parametrize("fp", ["fused", "fast"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("configuration", ON_C)
def test_the_commonest_functions_are_within_2_ulp(configuration, dtype, fp, tmp_path):
    source = """
        @kernel
        def sample(x: Array[T], o: Array2D[T]):
            i = global_id(0)
            o[0, i], o[1, i], o[2, i], o[3, i] = math.exp(x[i]), math.log(x[i]), math.sin(x[i]), math.cos(x[i])
    """.replace("[T]", f"[f{8 * np.dtype(dtype).itemsize}]")
    limits, random = np.finfo(dtype), np.random.default_rng(1)
    edges = [0, 1, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal, np.log(limits.max)]
    near_zeros = np.arange(5000) * np.pi / 2
    spread = [random.uniform(0, top, 20000) for top in (2, 110, 760, 8000)] + [2 ** random.uniform(-120, 19, 20000)]
    near_overflow = np.log(limits.max) - random.uniform(0, 0.5, 100)
    # `fast` may lose the sign of a zero.
    x = np.concatenate([edges[fp == "fast" :], near_zeros[1:], near_overflow, *spread]).astype(dtype)
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        want = np.array([f(x.astype(np.longdouble)) for f in (np.exp, np.log, np.sin, np.cos)]).astype(dtype)
    explained(source, [x, 0 * np.ones_like(want)], configuration, tmp_path, want={"o": want}, ulps={"o": 2}, fp=fp)


@pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS))
def test_rounding_a_huge_number_that_only_the_devices_compiler_knows(configuration, tmp_path):
    source = """
        @kernel
        def sample(o: Array[f64], p: Array[f32]):
            i = global_id(0)
            big = 2**62 + i - i
            o[i], p[i] = np.rint(float(big)), np.rint(f32(-big))
    """
    explained(source, [np.ones(64), np.ones(64, np.float32)], configuration, tmp_path)
