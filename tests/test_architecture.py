"""The pages on the internals name only files that exist, and list the passes that the compiler runs."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = "\n".join((ROOT / f"docs/{name}.md").read_text() for name in ["architecture", "decisions", "contributing"])
NAMED_PASS = r'\b(?:each_function|on_kernel|on_program|decision)(?:::<Self>)?\(\s*"([a-z-]+)"'


def lists_in_the_code():
    text = "".join(path.read_text() for path in (ROOT / "src/compile/pipeline").glob("*.rs") if path.stem != "tests")
    shared = dict(re.findall(rf"const (\w+): Pass<Self> =\s*{NAMED_PASS}", text))
    entry = re.compile(rf"{NAMED_PASS}|Self::([A-Z_]+)\b")
    return {
        name: [own or shared[other] for own, other in entry.findall(body)]
        for name, body in re.findall(r"const (\w+): &(?:'a )?\[Pass<\w+>\] = &\[(.*?)\n *\];", text, re.DOTALL)
    }


def test_the_lists_of_passes_are_the_compilers():
    rows = re.findall(r"^\| `([A-Z_]+)` \|[^|]*\| (.*) \|$", PAGES, re.MULTILINE)
    assert rows and {name: passes.split(", ") for name, passes in rows} == lists_in_the_code()


def test_every_path_exists():
    paths = re.findall(r"`((?:src|tests|python|kernels|templates|scripts)/[\w./-]*)`", PAGES)
    for folder, rows in re.findall(r"^\| In `(\S+)` \|.*\n((?:\|.*\n)+)", PAGES, re.MULTILINE):
        paths += [folder + name for row in rows.splitlines() for name in re.findall(r"`(\S+)`", row.split("|")[1])]
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []
