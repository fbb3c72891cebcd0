"""The manual's Python and its `pykern` commands run as they stand.

`test_tutorial.py` has the tutorial, and `tests/manual.rs` has the Rust.
"""

import re
import shlex
import shutil
import subprocess

import pytest

from harness.command import ROOT, output_of, pykern
from harness.compilers import assert_c_compiles
from harness.in_process import run_script

PAGES = {path.name: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def pages_with(language):
    return [page for page in PAGES if blocks(page, language)]


SCRIPTS = [page for page in pages_with("python") if page not in [*pages_with("console"), "tutorial.md"]]


@pytest.mark.parametrize("page", SCRIPTS)
def test_a_pages_python_runs_from_top_to_bottom(page, tmp_path):
    script = "\n".join(blocks(page, "python"))
    assert "assert" in script
    run_script(tmp_path, script)


@pytest.mark.parametrize("page", pages_with("console"))
def test_a_transcript_is_what_the_command_says_of_the_kernel_above(page, tmp_path):
    for source, transcript in zip(blocks(page, "python"), blocks(page, "console"), strict=True):
        command, _, said = transcript.partition("\n")
        words = shlex.split(command.removeprefix("$ pykern "))
        (tmp_path / words[1]).write_text(source)
        outcome = pykern(*words, folder=tmp_path)
        assert outcome.stdout + outcome.stderr == said


COMMANDS = [
    found
    for page in PAGES
    for block in blocks(page, "sh")
    for found in re.findall(r"^(?:pykern|cargo run --release --) (.*)", block, re.MULTILINE)
]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_succeeds(command, tmp_path):
    shutil.copytree(ROOT / "kernels", tmp_path / "kernels")
    own_cache = {"PYKERN_CACHE_DIR": str(tmp_path / "cache")}
    outcome = pykern(*shlex.split(command, comments=True), folder=tmp_path, variables=own_cache)
    assert outcome.succeeded, str(outcome)


def test_the_readmes_source_is_the_generated_one(tmp_path):
    (path := tmp_path / "saxpy.py").write_text(blocks("README.md", "python")[0])
    assert blocks("README.md", "c")[0] in output_of("compile", path, "--backend", "opencl")


def test_a_c_program_calls_readable_source_without_pykern(tmp_path):
    output_of("compile", ROOT / "kernels/reduce.py", "--backend", "c", "-o", tmp_path / "reduce.c")
    main = "int main(void) { double x[100] = {1, [99] = 2}; return sum(x, 100) != 3; }\n"
    (tmp_path / "main.c").write_text(blocks("source.md", "c")[0] + main)
    subprocess.run("gcc -std=c99 -Wall -Werror main.c -lm && ./a.out", shell=True, cwd=tmp_path, check=True)


def test_c_programs_use_a_header_and_a_library(tmp_path):
    through_header, through_library = blocks("shipping.md", "c")
    saxpy = ["compile", ROOT / "kernels/saxpy.py"]
    output_of(*saxpy, "--backend", "opencl", "--emit", "header", "-o", tmp_path / "saxpy.h")
    assert_c_compiles(through_header, "gcc", "-Wall", "-Werror", f"-I{tmp_path}")

    output_of(*saxpy, "--emit", "library-header", "-o", tmp_path / "saxpy.h")
    output_of(*saxpy, "-o", tmp_path / "libsaxpy.so")
    (tmp_path / "main.c").write_text(through_library)
    said = subprocess.check_output("gcc -Wall -Werror main.c ./libsaxpy.so && ./a.out", shell=True, cwd=tmp_path)
    assert said.decode().startswith(re.search(r"// (.*)\.\.\.", through_library)[1])


@pytest.mark.cheap
@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", prose)):
        target = folder / (file or page)
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
