"""What a Markdown page is made of, and how hard its prose is to read."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from dokimi.content.frontmatter import HEADER

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

FEWEST_WORDS = 20

_TABLE = re.compile(r"^.*\n(?=.*\|)(?=.*-)[ |:-]+$", re.MULTILINE)
_CODE = re.compile(r"(?<!`)`++[^`]*+`+|https?://[^\s)]*[^\s).,]")
_MARKUP = re.compile(r"\]\([^()]*\)|<[^<>]*>")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)?")
_STOP = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?][)\"'*_]{0,3}\s+(?=\S)")


@dataclass(frozen=True, slots=True)
class Fence:
    line: int
    info: tuple[str, ...]
    """The words after the opening fence, in lower case. The first is the language."""
    code: str
    closed: bool


@dataclass(slots=True)
class Prose:
    headings: list[int] = field(default_factory=list)
    """Their levels. A `title` in the frontmatter is the first."""
    fences: list[Fence] = field(default_factory=list)
    shows: bool = False
    """Whether there is a code block or a table."""
    words: Counter[str] = field(default_factory=Counter)
    """Those of paragraphs and list items. A span of code or a URL is one short word."""
    sentences: int = 0

    def grade(self) -> float | None:
        """The Flesch-Kincaid grade, or None for a few words or another script: the formula is for English."""
        from readability import KincaidGradeLevel
        from readability.langdata import countsyllables_en

        total = self.words.total()
        if total < FEWEST_WORDS or sum(n for word, n in self.words.items() if word[0].isascii()) < 0.8 * total:
            return None
        syllables = sum(n * max(1, countsyllables_en(word)) for word, n in self.words.items())
        return float(KincaidGradeLevel(syllables, total, self.sentences))


def read_prose(text: str) -> Prose:
    prose = Prose()
    if header := HEADER.match(text):
        prose.headings += [1] * bool(re.search(r"(?mi)^title:", header[0]))
        text = "\n" * header[0].count("\n") + text[header.end() :]
    before = ""
    for token in block_parser().parse(f"{text}\n" if not text.endswith("\n") else text):
        if token.type == "heading_open":
            prose.headings.append(int(token.tag[1]))
        elif token.type == "html_block":
            prose.headings += map(int, re.findall(r"(?i)<h([1-6])\b", token.content))
        elif token.type == "fence" and token.map:
            start, end = token.map
            info = tuple(re.findall(r"[\w+#-]+", token.info.lower()))
            prose.fences.append(Fence(start + 1, info, token.content, end - start == token.content.count("\n") + 2))
        elif token.type == "inline" and before == "paragraph_open":
            table = _TABLE.search(token.content)
            prose.shows |= bool(table)
            plain = _MARKUP.sub(" ", _CODE.sub("code", token.content[: table.start() if table else None])).lower()
            if words := _WORD.findall(unicodedata.normalize("NFC", plain)):
                prose.words.update(words)
                prose.sentences += 1 + len(_STOP.findall(plain))
        prose.shows |= token.type in ("fence", "code_block")
        before = token.type
    return prose


@cache
def block_parser() -> MarkdownIt:
    """Blocks alone, since parsing inline text and table cells would take most of the time."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join"])
