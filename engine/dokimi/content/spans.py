"""Markdown as spans: the smallest pieces that can be credited with a claim, or cut."""

import math
import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from dokimi.content.frontmatter import HEADER

FRAMES = ("heading", "table_header")
_RISKS = {
    "negation": r"\b(?:no|not|never|cannot|avoid|without|forbidden|prohibited|disallowed)\b|n['’]t\b|❌",
    "warning": r"\b(?:must|always|only|unless|required?|warning|caution|danger\w*|important|critical|unsafe)\b|⚠",
    "version": r"\b(?:deprecated|removed in|(?:since|version) v?\d|v\d+|\d+\.\d+)",
    "order": r"\b(?:before|after|first|until|prior to)\b",
    "threshold": r"\b(?:at (?:least|most)|(?:more|less|fewer) than|up to|exceeds?|max(?:imum)?|min(?:imum)?|limit"
    r"|above|below|over|under|within)\b\D{0,20}\d|[<>≤≥]=? ?\d",
}
_PROTECTIONS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _RISKS.items()}
_BLOCKS = {"fence": "code", "code_block": "code", "html_block": "markup", "blockquote_open": "quote"}
_SENTENCE = re.compile(r"`[^`]*`|\*\*[^*]*\*\*|\[[^\]]*\]|(?<!e\.g)(?<!i\.e)(?<!\bvs)(?P<end>[.!?]\s+)(?=[A-Z`*])")
_REFERS_BACK = re.compile(r"^(?:That|Then|But|However|So)\b|\b(?i:its?|this|these|those|they|them|otherwise|do so)\b")
_WARNS_IN_CODE = re.compile(r"\b(?:never|do not|don['’]t|must|warning|caution|danger\w*)\b|❌|⚠", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Span:
    id: str
    file: str
    kind: str
    start: int
    end: int
    """Like `start`, an offset in the file's text. The white space that goes with a cut is inside."""
    text: str
    heading_path: tuple[str, ...] = ()
    protection: tuple[str, ...] = ()
    """Why it is never cut."""
    parent: str | None = None
    """The span without which this one would misread: its heading, lead-in, outer item or table header."""


def flat(text: str) -> str:
    return " ".join(text.split())


def holds(text: str, part: str) -> int:
    """Where `part` stands in `text` as whole words, or -1: "port 80" is not in "port 8080"."""
    at = text.find(part) if part else -1
    while at >= 0:
        before, after = text[at - 1 : at], text[at + len(part) : at + len(part) + 1]
        if not any(re.fullmatch(r"\w\w", edge) for edge in (before + part[0], part[-1] + after)):
            break
        at = text.find(part, at + 1)
    return at


def split(texts: Mapping[str, str]) -> list[Span]:
    """The spans of each file. Frontmatter is in none, and a file that is not Markdown is one, and protected."""
    spans: list[Span] = []
    names = [posixpath.basename(path) for path in list(texts)[1:]]
    for number, (file, text) in enumerate(texts.items()):
        if number and not file.lower().endswith((".md", ".markdown")):
            spans.append(Span(f"s{len(spans) + 1:04}", file, "code", 0, len(text), text.strip(), (), ("file",)))
            continue
        above: list[tuple[float, Span]] = []
        for kind, depth, start, end in _pieces(text):
            words = text[start:end].strip()
            last = above[-1][1] if above else None
            follows = kind == "sentence" and last and last.kind == kind and _REFERS_BACK.search(words)
            while above and not follows and above[-1][0] >= depth:
                above.pop()
            parent = above[-1][1] if above else None
            reasons = _protection(kind, words) + ["link"] * any(name in words for name in names)
            # What stands under "Never do this" is forbidden without saying so itself.
            reasons += [r for r in parent.protection if parent.kind != "heading" or r != "version"] if parent else []
            path = tuple(span.text.strip("#=- \n") for _, span in above if span.kind == "heading")
            name, protection = f"s{len(spans) + 1:04}", tuple(dict.fromkeys(reasons))
            spans.append(Span(name, file, kind, start, end, words, path, protection, parent.id if parent else None))
            closed = kind in ("code", "markup") or (kind == "sentence" and words.endswith("."))
            above.append((math.inf if closed else depth, spans[-1]))
    return spans


def _protection(kind: str, words: str) -> list[str]:
    """Code is full of `not` and `>= 1`, so only a plain warning protects it. A cut in markup could unbalance it."""
    if kind == "code":
        return ["warning"] * bool(_WARNS_IN_CODE.search(words))
    found = [name for name, pattern in _PROTECTIONS.items() if pattern.search(words)]
    return found + ["order"] * bool(re.match(r"\d+[.)]\s", words)) + ["markup"] * (kind == "markup")


def _pieces(text: str) -> Iterator[tuple[str, float, int, int]]:
    """Each piece's kind, depth, start and end. A piece depends on the nearest one above it that is less deep."""
    from markdown_it import MarkdownIt

    header = HEADER.match(text, len(text) - len(text.lstrip()))
    skip = header.end() if header else 0
    lines = list(accumulate((len(line) + 1 for line in text[skip:].split("\n")), initial=skip))
    tokens, done = MarkdownIt("commonmark").enable("table").disable("inline").parse(text[skip:]), 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        if not token.map or lines[token.map[0]] < done:
            continue
        start, end = (min(lines[line], len(text)) for line in token.map)
        depth = 10.0 + token.level
        if token.type == "heading_open":
            yield "heading", int(token.tag[1]), start, end
        elif token.type == "thead_open":
            end = min(lines[token.map[1] + 1], len(text))
            yield "table_header", depth + 1, start, end
        elif token.type == "tr_open":
            yield "table_row", depth + 1, start, end
        elif token.type in _BLOCKS:
            yield _BLOCKS[token.type], depth + 0.5, start, end
        elif token.type == "paragraph_open" and token.level:
            yield "list_item", depth + 0.5 * bool(before and before.type != "list_item_open"), start, end
        elif token.type == "paragraph_open":
            cuts = [found.end() for found in _SENTENCE.finditer(text, start, end) if found["end"]]
            yield from (("sentence", depth, a, b) for a, b in pairwise([start, *cuts, end]))
        else:
            continue
        done = end


def without(text: str, spans: Iterable[Span], cut: Collection[str]) -> str:
    """One file's text less some of its spans. Nothing is reworded, and the blank lines that a cut leaves are closed."""
    kept, at, gap = "", 0, False
    for span in spans:
        between = text[at : span.start]
        if gap and not between.strip():
            between = between[: 2 - (len(kept) - len(kept.rstrip("\n")))] if kept[-2:] != "\n\n" else ""
        kept, at, gap = kept + between, span.end, span.id in cut
        if not gap:
            kept += text[span.start : span.end]
        elif kept.endswith(" ") and text[span.end - 1] == "\n":
            kept = kept.rstrip(" ") + "\n"
    return (kept + text[at:]).rstrip("\n") + "\n" if gap else kept + text[at:]


class Finder:
    """Finds text among spans, however it was split when it was quoted."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans, texts = spans, [flat(span.text) for span in spans]
        self._text, self._starts = " ".join(texts), list(accumulate((len(text) + 1 for text in texts), initial=0))
        self._whole: dict[str, list[Span]] = {}
        for text, span in zip(texts, spans, strict=True):
            self._whole.setdefault(text, []).append(span)

    def find(self, quote: str) -> Sequence[Span]:
        if (quote := flat(quote)) in self._whole:
            return self._whole[quote]
        if (at := holds(self._text, quote)) < 0:
            return ()
        return self._spans[bisect_right(self._starts, at) - 1 : bisect_right(self._starts, at + len(quote) - 1)]
