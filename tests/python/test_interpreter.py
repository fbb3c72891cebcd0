"""The `python` back end. The kernels of tests/language are its main test."""

import io
import pdb
import re
import sys

import numpy as np
import pykern as pk
import pytest

import oracle
from harness.in_process import run_script
from harness.messages import marks_of
from random_programs.programs import generate
from test_language import CASES, RESULTS


@pytest.fixture(autouse=True)
def interpreter():
    with pk.use_backend("python"):
        yield


def launch(case):
    def argument(value):
        if isinstance(value, tuple):
            return value
        return pk.LocalMem(value.count) if isinstance(value, oracle.LocalMem) else np.array(value)[()]

    kernel = pk.Kernel(case.path.read_text(), case.kernel.__name__, elementwise="--elementwise" in case.flags)
    given = {name: value if np.isscalar(value) else argument(value) for name, value in case.arguments.items()}
    kernel(*given.values(), global_size=case.size, local_size=case.group)
    return {name: given[name] for name in case.arrays()}


def cases(chosen):
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case.label)


def is_small(case):
    return max(np.prod(case.size or 1), *(case.arguments[name].size for name in case.arrays()), 0) <= 2000


@cases([case for case in RESULTS + CASES["printing"] if is_small(case) and not case.races])
def test_agrees_with_the_oracle(case, capsys):
    want, printed = case.expected()
    assert not case.differences(launch(case), want)
    assert case.want or sorted(capsys.readouterr().out.split("\n")) == sorted(printed.split("\n"))


@pytest.mark.parametrize("seed", range(12))
def test_random_programs(seed, tmp_path):
    case = generate(seed).case(tmp_path / "random_kernel.py")
    assert not case.differences(launch(case), case.expected()[0])


@cases(CASES["faults"])
def test_faults_at_the_marked_line(case):
    with pytest.raises(pk.KernelFault) as fault:
        launch(case)
    line = int(re.search(r"--> .*>:(\d+):", str(fault.value))[1])
    for words in marks_of(case)[line]:
        assert any(word in str(fault.value).lower() for word in words.lower().split("|"))


STEP = 3


def bump(x: pk.u8) -> pk.u8:
    return x + STEP


def test_pdb_sees_the_true_lines_and_variables(monkeypatch):
    @pk.kernel
    def rotate(x: pk.Array[pk.i32]):
        shared = pk.local_array(4, pk.i32)
        i = pk.local_id(0)
        shared[i] = bump(x[i])
        pk.local_barrier()
        if i == 2:
            breakpoint()
        x[i] = shared[i - 1]

    screen = io.StringIO()
    debugger = pdb.Pdb(
        stdin=io.StringIO("p i, shared, pk.global_id(0)\nlist\ncontinue\n"), stdout=screen, nosigint=True
    )
    monkeypatch.setattr(sys, "breakpointhook", lambda: debugger.set_trace(sys._getframe(1)))
    rotate(x := np.array([0, 1, 2, 255], np.int32), local_size=4)
    assert x.tolist() == [2, 3, 4, 5]
    assert "(2, array([3, 4, 5, 2], dtype=int32), 2)" in screen.getvalue()
    assert re.search(r"test_interpreter.py\(\d+\)rotate(.|\n)*x\[i\] = shared\[i - 1\]", screen.getvalue())
    with pytest.raises(pk.CompileError, match="`python` back end"):
        rotate(x, backend="c")


def test_the_real_debugger_starts_in_a_process_that_has_not_imported_it(tmp_path):
    script = """
        import numpy as np, pykern as pk

        @pk.kernel
        def spill(y):
            beyond = len(y) + 4
            breakpoint()
            y[beyond] = np.sqrt(2.0)

        try:
            spill(np.arange(3.0), global_size=1, backend="python")
        except pk.KernelFault:
            import pdb
            pdb.post_mortem()
    """
    commands = "p 'live', int(np.sum(y[1:])), int(y.max())\ncontinue\np 'after', beyond\ncontinue\n"
    screen = run_script(tmp_path, script, commands)
    assert "('live', 3, 2)" in screen
    assert "('after', 7)" in screen


def test_print_may_say_what_the_compiler_refuses(capsys):
    @pk.kernel
    def show(x):
        print([int(x[0])], f"{x!s}", sep="|")
        print(labels[x[1]], file=sys.stderr)

    for labels in (["a", "b"], ["c", "d"]):
        show(np.arange(2), global_size=1)
        assert capsys.readouterr() == ("[0]|[0 1]\n", labels[1] + "\n")


def test_arguments_are_checked_and_arrays_belong_to_it():
    @pk.kernel
    def fill(x: pk.Array[pk.f32], *, value: pk.i8 = 7):
        x[pk.global_id(0)] = value / 0

    with pytest.raises(ValueError, match="parameter `value`"):
        fill(np.zeros(1, np.float32), value=300)
    on_device = pk.zeros(2, pk.f32)
    fill(on_device)
    assert on_device.backend == "python" and on_device.tolist() == [np.inf] * 2
    with pytest.raises(ValueError, match="opencl"):
        fill(pk.zeros(2, pk.f32, "opencl"), backend="python")


def test_a_texts_host_code_never_runs(capsys):
    text = "N = 2\nprint('host')\nM = print('host')\nN *= 3\n@kernel\ndef put(x): x[0] = N * M_PI"
    pk.Kernel(text)(x := np.zeros(1))
    assert x[0] == 6 * np.pi and not capsys.readouterr().out


def test_the_vocabulary_is_refused_outside_a_kernel():
    with pytest.raises(pk.Error, match="only inside a kernel"):
        pk.global_id(0)
