"""Input below a stated limit works, however large, and input past it is refused."""

import numpy as np
import pytest

import oracle
from harness import Case, configurations
from harness.command import output_of, pykern
from harness.snippets import IMPORTS, write

KIB, MIB = 1 << 10, 1 << 20
HEADER = "@kernel\ndef sample(x: Array[i64]):\n    i = global_id(0)\n"
# These take well under a second. Only a blow-up comes near this.
PATIENCE_SECONDS = 60


def brackets(n):
    return f"{HEADER}    x[i] = {'(i - ' * n}x[i]{')' * n}\n"


def calls(n):
    return f"{HEADER}    x[i] = {'abs(' * n}x[i]{')' * n}\n"


def indentation(n):
    lines = (f"{'    ' * level}if x[i] > {level}:\n{'    ' * level}    x[i] += 1\n" for level in range(1, n))
    return HEADER + "".join(lines)


def operators(n):
    return f"{HEADER}    x[i] = x[i]{' + i' * n}\n"


def signed_factors(n):
    return f"{HEADER}    x[i] = x[i]{(' * i' * 200 + ' * -1e-1') * (n // 200)}\n"


def unary_operators(n):
    return f"{HEADER}    x[i] = {'-' * n}x[i]\n"


def boolean_operators(n):
    return f"{HEADER}    x[i] = {''.join(f'x[i] == {2 * k} or ' for k in range(n // 2))}False\n"


def conditionals(n):
    return f"{HEADER}    x[i] = {''.join(f'{k + 1} if i == {k} else ' for k in range(n))}0\n"


def elifs(n):
    branches = (f"    elif x[i] == {k}:\n        x[i] = {k * k}\n" for k in range(n))
    return f"{HEADER}    if i < 0:\n        pass\n{''.join(branches)}"


def helper_instances(n):
    helpers = "".join(f"def h{k}(v):\n    return v + {k}\n" for k in range(n))
    return helpers + HEADER + "".join(f"    x[i] = h{k}(x[i])\n" for k in range(n))


def helper_chain(n):
    helpers = "".join(f"def h{k}(v):\n    return h{k + 1}(v) + 1\n" for k in range(n))
    return f"{helpers}def h{n}(v):\n    return v\n{HEADER}    x[i] = h0(x[i])\n"


def fixed_arrays(function, total):
    """Two arrays, since the limit is on their sum."""
    declarations = f"    a = {function}({total // 2}, u8)\n    b = {function}({total - total // 2}, u8)\n"
    use = "    a[x[i]], b[-1 - x[i]] = 3, 4\n    local_barrier()\n    x[i] = a[x[i]] * b[-1 - x[i]]\n"
    return HEADER + declarations + use


def private_bytes(n):
    return fixed_arrays("private_array", n)


def local_bytes(n):
    return fixed_arrays("local_array", n)


def file_bytes(n):
    text = HEADER + "    x[i] = 1\n"
    padding = n - len(IMPORTS) - len(text)
    return ("# " + "-" * 77 + "\n") * (padding // 80) + "\n" * (padding % 80) + text


def long_kernel(lines):
    pattern = "    v{0} = v{1} * 3 + i\n    if v{0} % 5 == 0:\n        v{0} -= x[i]\n    x[i] ^= v{0}\n"
    return f"{HEADER}    v0 = x[i]\n" + "".join(pattern.format(k + 1, k) for k in range(lines // 4))


def doubling(body):
    helpers = "".join(f"def h{k}(v):\n{body.format(f'h{k + 1}')}\n" for k in range(30))
    return f"{helpers}def h30(v):\n    return v\n{HEADER}    x[i] = h0(x[i])\n"


def nested_lists(n):
    return HEADER + "    items = i\n" + "    items = [items]\n" * n


def nested_functions(n):
    lines = "".join(f"    def f{k + 1}(): return f{k}()\n" for k in range(n))
    return f"{HEADER}    def f0(): return i\n{lines}    x[i] = f{n}()\n"


# What to write, a size that is allowed, and one that is not.
LIMITS = [
    (brackets, 95, 105),
    (calls, 95, 105),
    (indentation, 95, 105),
    (nested_lists, 95, 105),
    (nested_functions, 95, 5000),
    (operators, 990, 1010),
    (elifs, 990, 1010),
    (helper_instances, 1990, 2010),
    (helper_chain, 50, 2010),
    (private_bytes, 256 * KIB, 256 * KIB + 1),
    (local_bytes, MIB, MIB + 1),
    (file_bytes, 4 * MIB, 4 * MIB + 1),
]
FAR_PAST = [
    (make, 100_000)
    for make in (brackets, calls, operators, signed_factors, unary_operators, boolean_operators, conditionals)
]
FAR_PAST += [(elifs, 50_000), (indentation, 900), (private_bytes, 2**63), (local_bytes, 2**63)]
LARGE = {make.__name__: make(allowed) for make, allowed, _ in LIMITS} | {
    "long_kernel": long_kernel(5000),
    "doubling": doubling("    return {0}(v + 1) + {0}(v * 2)"),
}


@pytest.mark.parametrize(("make", "size"), [(make, refused) for make, _, refused in LIMITS] + FAR_PAST)
def test_past_a_limit_is_refused(make, size, tmp_path):
    outcome = pykern("check", write(tmp_path, make(size)), timeout=PATIENCE_SECONDS)
    assert outcome.refused and "limit" in outcome.stderr.replace(str(tmp_path), ""), str(outcome)


@pytest.mark.parametrize("name", LARGE)
def test_within_the_limits_compiles(name, tmp_path):
    path = write(tmp_path, LARGE[name])
    output_of("check", path, timeout=PATIENCE_SECONDS)
    for backend in configurations.BACK_ENDS:
        for form in ([], ["--as-launched"]):
            source = output_of("compile", path, "--backend", backend, *form, timeout=PATIENCE_SECONDS)
            assert "sample" in source and len(source) < 16 * MIB


@pytest.mark.parametrize(
    "constant", ["2 ** 2**40", "1 << 10**12", "9**9**9**9", "9" * 100_000], ids=lambda text: text[:12]
)
def test_an_enormous_constant_is_refused(constant, tmp_path):
    outcome = pykern("check", write(tmp_path, f"{HEADER}    x[i] = {constant}\n"), timeout=PATIENCE_SECONDS)
    assert outcome.refused, str(outcome)


@pytest.mark.parametrize("make", [unary_operators, boolean_operators, conditionals, helper_chain])
def test_long_chains_of_other_kinds_compile_or_meet_a_limit(make, tmp_path):
    outcome = pykern("compile", write(tmp_path, make(990)), "--as-launched", timeout=PATIENCE_SECONDS)
    assert outcome.succeeded or (outcome.refused and "limit" in outcome.stderr.replace(str(tmp_path), "")), str(outcome)


X = np.arange(0, 1100, 29)
IDS = np.arange(len(X))
# Sources too deep for CPython or the oracle, with NumPy's answers.
DEEP = {
    "brackets": (brackets(95), IDS - X),
    "indentation": (indentation(95), np.where(X > 1, X + 94, X)),
    "operators": (operators(990), X + 990 * IDS),
    "terms": (f"{HEADER}    x[i] = x[i]{' + -2 * i * i // 2' * 400}\n", X - 400 * IDS * IDS),
    "elifs": (elifs(990), np.where(X < 990, X * X, X)),
}


def case_of(source, folder, want=None, **options):
    kernel = oracle.load_source(IMPORTS + (HEADER if want is not None else source)).sample
    return Case(kernel, X, want=want if want is None else {"x": want}, path=write(folder, source), **options)


@pytest.mark.slow
@pytest.mark.parametrize("configuration", configurations.chosen([*configurations.BACK_ENDS, "c-clang"]))
@pytest.mark.parametrize("name", DEEP)
def test_deep_code_runs(name, configuration, tmp_path):
    source, want = DEEP[name]
    case_of(source, tmp_path, want).check(configuration, tmp_path)


@pytest.mark.parametrize("configuration", configurations.chosen(["c"]))
def test_helpers_that_branch_30_deep_run(configuration, tmp_path):
    source = doubling("    if v % 2:\n        return {0}(v * 3 + 1)\n    else:\n        return {0}(v // 2)")
    case_of(source, tmp_path).check(configuration, tmp_path)


@pytest.mark.parametrize("configuration", configurations.chosen(configurations.BACK_ENDS))
@pytest.mark.parametrize("name", ["private_bytes", "local_bytes"])
def test_the_largest_fixed_arrays_run_or_are_too_much_for_the_device(name, configuration, tmp_path):
    case = case_of(LARGE[name], tmp_path, np.full_like(X, 12), group=len(X))
    outcome, got = case.run(configuration, tmp_path)
    if outcome.refused and configurations.CONFIGURATIONS[configuration].backend != "c":
        assert "memory" in outcome.stderr.replace(str(tmp_path), ""), str(outcome)
    else:
        assert outcome.succeeded, str(outcome)
        assert not case.differences(got, case.want)


HUGE = """
@kernel
def sample(x: Array[u8], seen: Array[i64]):
    i = global_id(0)
    if i % 2**24 == 0:
        atomic_add(seen, 0, i)
    if i >= len(x) - 6:
        x[i] = i % 251
        seen[i - len(x)] = int(x[i - len(x)]) + i * 1000
"""


@pytest.mark.slow
@pytest.mark.parametrize("configuration", configurations.chosen(["c", "opencl"]))
def test_an_array_and_a_launch_past_2_to_the_31(configuration, tmp_path):
    n = 2**31 + 3
    arguments = [f"x=zeros:{n}", "seen=zeros:7", "--out", f"seen={tmp_path}/seen.npy"]
    output_of("run", write(tmp_path, HUGE), *arguments, configuration=configuration, alone=True)
    want = [sum(range(0, n, 2**24)), *(i % 251 + i * 1000 for i in range(n - 6, n))]
    assert np.load(tmp_path / "seen.npy").tolist() == want
