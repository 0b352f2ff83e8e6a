"""The manual's links lead somewhere, and its commands have the options that it gives them."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


@each_page
def test_commands_have_their_options(page, run):
    for line in re.findall(r"(?:^ *|[`$|] ?)catgan ([a-z][^`\n]*)", page.read_text(), re.MULTILINE):
        words = shlex.split(line, comments=True)
        offered = run(*words[: 2 if words[0] == "study" else 1], "--help")
        options = {word for word in words if re.match("--?[a-z]", word)}
        assert options <= set(re.findall(r"--?[a-z][\w-]*", offered)), line
