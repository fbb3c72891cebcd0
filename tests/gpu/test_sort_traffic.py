"""What the radix sort asks of a GPU's memory, counted by the stand-in."""

import re

import numpy as np
import pytest

import cuda_standin
from harness import in_process

# A group has 256 counts, which are written, scanned and read in each pass. They weigh most in a short sort,
# whose groups take only three tiles of 2,304 keys.
KEYS = 12 * 2304

SCRIPT = f"""
    import os
    import numpy as np, pykern as pk

    for keys in (np.random.default_rng(0).integers(0, 1 << 32, {KEYS}, np.uint32), np.zeros(5000, np.uint32)):
        assert (pk.sort(pk.asarray(keys)).numpy() == np.sort(keys)).all()
        with open(os.environ["CUDA_STANDIN_TRAFFIC"], "r+") as file:
            print(file.read(), end="\\f")
            file.truncate(0)
"""


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sort")
    variables = cuda_standin.environment() | {"CUDA_STANDIN_TRAFFIC": str(folder / "traffic"), "PYKERN_BACKEND": "cuda"}
    random, equal, _ = in_process.run_script(folder, SCRIPT, **variables).split("\f")
    return {"random": random, "equal": equal}


def requests_and_wavefronts(text):
    return np.array(re.findall(r"^shared \w+ (\d+) (\d+)", text, re.MULTILINE), int).sum(axis=0)


def test_the_sort_moves_at_most_13n_elements_and_has_no_conflicts_but_its_keys_own(traffic):
    moved = sum(map(int, re.findall(r"^global \w+ (\d+)", traffic["random"], re.MULTILINE))) / 4
    assert 12 * KEYS <= moved <= 13 * KEYS
    # Equal keys stay where they are, so a conflict would come from the layout.
    requests, wavefronts = requests_and_wavefronts(traffic["equal"])
    assert 0 < requests == wavefronts
    # Counting a digit and moving a key go wherever the key says, and some of 32 random words share a bank.
    requests, wavefronts = requests_and_wavefronts(traffic["random"])
    assert requests < wavefronts < 1.3 * requests
