"""The manual's pages, taken apart.

A fence marked `file=PATH` is that file, for the commands of its page. A command that ends in `# exits with N` must.
"""

import re
import shlex
from dataclasses import dataclass
from functools import cache

from markdown_it import MarkdownIt

from support.command import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("skills/*/SKILL.md"))]
SHELLS = ("", "sh", "bash", "console")


@dataclass
class Fence:
    language: str
    file: str | None
    text: str


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def _inline(page, *kinds):
    return [child for token in _tokens(page) for child in token.children or () if child.type in kinds]


def fences(page):
    for token in _tokens(page):
        if token.type in ("fence", "code_block"):
            file = re.search(r"file=(\S+)", token.info)
            yield Fence(token.info.partition(" ")[0], file and file[1], token.content)


def spans(page):
    return [token.content for token in _inline(page, "code_inline")]


def links(page):
    return [token.attrs.get("href") or token.attrs["src"] for token in _inline(page, "link_open", "image")]


def anchors(page):
    """As GitHub makes them."""
    tokens = _tokens(page)
    titles = (tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(script):
    """The words after each `dokimi` that a script starts."""
    for line in re.sub(r" *\\\n *", " ", script).splitlines():
        if found := re.search(r"(?:^\s*|\$ |&& |uv run )dokimi (.*)", line):
            # In a verb's help, two spaces part an example from what it does.
            yield shlex.split(re.split(r"  | \| | > ", found[1])[0], comments=True)
