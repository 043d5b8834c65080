"""A Markdown page as passages that follow its structure."""

import re
from collections.abc import Iterator

from dokimi.content.manual import Document
from dokimi.content.prose import block_parser

PASSAGE = 1600
"""Characters that a passage grows to. One block, such as a code example, stays whole up to twice that."""
_LINE = rf".{{1,{PASSAGE}}}(?:\s|$)|.{{{PASSAGE}}}"


def passages(document: Document) -> Iterator[str]:
    """Runs of whole blocks within one section, each under the file's name and the headings above it."""
    for headings, blocks in _sections(document.text):
        source = " > ".join([document.name, *dict.fromkeys(headings)])
        pieces = (piece for block in blocks for piece in _pieces(block))
        yield from (f"Source: {source}\n\n{text}" for text in _packed(pieces, "\n\n"))


def _sections(text: str) -> Iterator[tuple[list[str], list[str]]]:
    lines, tokens = text.split("\n"), block_parser().parse(text)
    starts = [(token.map, n) for n, token in enumerate(tokens) if token.level == 0 and token.map]
    # Each block runs to the start of the next, so that no line is lost, such as a link's definition.
    edges = [0, *(span[0] for span, _ in starts[1:]), len(lines)]
    above: dict[int, str] = {}
    blocks: list[str] = []
    for index, (span, n) in enumerate(starts):
        first = edges[index]
        if tokens[n].type == "heading_open" and len(title := tokens[n + 1].content) <= 200:
            level = int(tokens[n].tag[1])
            blocks += filter(None, ["\n".join(lines[first : span[0]]).strip()])
            # A heading with nothing under it would otherwise be in no passage.
            yield list(above.values()), blocks or [name for depth, name in above.items() if depth >= level][-1:]
            above = {depth: name for depth, name in above.items() if depth < level} | {level: title}
            blocks, first = [], span[1]
        if (block := "\n".join(lines[first : edges[index + 1]]).strip("\n")).strip():
            blocks.append(block)
    yield list(above.values()), blocks or list(above.values())[-1:] or [text]


def _pieces(block: str) -> Iterator[str]:
    if len(block) <= 2 * PASSAGE:
        return iter([block])
    lines = (part for line in block.split("\n") for part in re.findall(_LINE, line) or [""])
    return _packed(lines, "\n")


def _packed(parts: Iterator[str], separator: str) -> Iterator[str]:
    text = ""
    for part in parts:
        if text and len(text) + len(part) > PASSAGE:
            yield text
            text = ""
        text = f"{text}{separator}{part}" if text else part
    if text:
        yield text
