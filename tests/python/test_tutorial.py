"""The tutorial's cells run in IPython, and print what the page shows. `PYKERN_UPDATE_TUTORIAL=1` rewrites that."""

import json
import os
import re

from harness.command import ROOT
from harness.in_process import run_script

PAGE = ROOT / "docs/tutorial.md"
CELL = re.compile(r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?", re.DOTALL | re.MULTILINE)
NOTEBOOK = """
    import contextlib, io, json, sys, traceback
    from IPython.core.interactiveshell import InteractiveShell

    shell, outputs = InteractiveShell.instance(), []
    shell.showtraceback = lambda *_, **__: None
    for cell in json.load(sys.stdin):
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(output):
            result = shell.run_cell(cell, store_history=True)
            if error := result.error_before_exec or result.error_in_exec:
                print(*traceback.format_exception_only(error), sep="")
        outputs.append([result.success, output.getvalue().rstrip() + "\\n"])
    print(json.dumps(outputs))
"""


def without_times(output):
    """What must be the same in every run: all but a profile's times."""
    if "device time" in output:
        return sorted(re.sub(r"[\d.]+ [nµm]?s\b|\d+%|-", "", line).split() for line in output.splitlines())
    return output


def test_each_cell_prints_what_the_page_shows(tmp_path):
    page = PAGE.read_text()
    cells = list(CELL.finditer(page))
    codes = json.dumps([cell["code"] for cell in cells])
    outputs = json.loads(run_script(tmp_path, NOTEBOOK, codes, IPYTHONDIR=str(tmp_path)))
    assert cells
    for cell, (succeeded, output) in reversed(list(zip(cells, outputs, strict=True))):
        if cell["shown"] is None:
            assert succeeded, output
        elif os.environ.get("PYKERN_UPDATE_TUTORIAL"):
            page = page[: cell.start("shown")] + output + page[cell.end("shown") :]
            PAGE.write_text(page)
        else:
            assert without_times(output) == without_times(cell["shown"])
