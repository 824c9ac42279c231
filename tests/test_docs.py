"""The manual's code runs, its links lead somewhere, and what it quotes is what is printed."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tinygrad_lr as tg

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def run_python(page, folder, extra=""):
    """All of a page's Python as one program. Returns what it prints."""
    script = folder / "example.py"
    script.write_text("".join(blocks(page, "python")) + extra, encoding="utf-8")
    command = [sys.executable, "-X", "utf8", "-W", "error::RuntimeWarning", script]
    return subprocess.check_output(command, cwd=folder, encoding="utf-8")


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "python")], ids=lambda x: x.name)
def test_the_python_runs_and_prints_what_the_page_shows(page, tmp_path):
    extra = "print(tg.explain(loss))" if page.name == "README.md" else ""
    printed = run_python(page, tmp_path, extra)
    for shown in blocks(page, "text"):
        assert shown in printed


@pytest.mark.parametrize("line", "".join(blocks(ROOT / "docs/command-line.md", "sh")).splitlines())
def test_the_commands_run(line, tmp_path):
    command = [sys.executable, "-m", "tinygrad_lr", *shlex.split(line)[1:]]
    assert subprocess.check_output(command, cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in tg.__all__ if not re.search(rf"tg\.{name}\b", reference)] == []
    assert all(getattr(tg, name) for name in tg.__all__)


def test_the_install_without_pygraphviz_names_every_other_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    names = [re.match(r"[\w-]+", line)[0] for line in project["dependencies"]]
    names.remove("pygraphviz")
    assert f"pip install {' '.join(names)} &&" in "".join(blocks(ROOT / "README.md", "sh"))
