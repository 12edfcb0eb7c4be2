"""Runs the commands and the code of the manual, page by page, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest
from folders import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = re.compile(r"^python scripts/(\w+)\.py(.*)", re.MULTILINE)


@pytest.mark.draws
@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCKS.search(page.read_text())], ids=lambda page: page.name
)
def test_the_commands_and_code_of_a_page_run(page, command):
    Path("examples").symlink_to(ROOT / "examples")
    for language, block in BLOCKS.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), {"__name__": "__main__"})
        for name, arguments in COMMANDS.findall(block):
            assert command(name, *shlex.split(arguments, comments=True))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_of_a_page_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
