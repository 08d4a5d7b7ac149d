"""The manual's code runs as it is printed."""

import re
import shlex
from pathlib import Path

import pytest

from freeboundary.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, languages):
    return re.finditer(rf"^```(?:{languages})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = "".join(block[1] for block in blocks(page, "sh|bash")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith("freeboundary ")]


@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p, "python"))], ids=lambda page: page.name)
def test_python_blocks_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        padding = "\n" * block.string.count("\n", 0, block.start(1))  # Tracebacks then name the page's line.
        exec(compile(padding + block[1], page, "exec"), namespace)


@pytest.mark.parametrize("command", sorted({command for page in PAGES for command in commands(page)}))
def test_commands_succeed(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(shlex.split(command, comments=True)[1:]) == 0
