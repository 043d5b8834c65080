"""Reports as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from dokimi.report import verdicts
from dokimi.report.blocks import Block, Bullets, Finding, Grid, Heading, Paragraph
from dokimi.report.text import line

_SYNTAX = re.compile(
    r"(?P<link>(?<![\w.+-])[\w.+-]*(?:@|://|www\.|#\d)[^\s`|\\]*)"
    r"|[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|^[-+](?=[- ]|$)",
    re.IGNORECASE,
)


def escape(text: str) -> str:
    """One line that renders as it reads. Addresses and mentions become code: no backslash keeps GitHub off them."""
    escaped = _SYNTAX.sub(lambda match: f"`{match[0]}`" if match["link"] else "\\" + match[0], line(text))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def render(title: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, [f"# {escape(title)}", *map(_block, blocks)])) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"## {escape(block.text)}"
        case Paragraph():
            return ("> " if block.tone == "warning" else "") + escape(block.text)
        case Bullets():
            return "\n".join(f"- {escape(row)}" for row in block.rows)
        case Finding():
            tag = f"{verdicts.label(block.verdict).capitalize()}: " if block.verdict else ""
            return f"## {tag}{escape(block.headline)}\n\n{_block(Bullets([block.figures, *block.remarks]))}"
        case Grid():
            header, *rows = [[escape(cell) for cell in row] for row in (block.columns, *block.rows)]
            rule = ["--:" if n in block.figures else "---" for n in range(len(header))]
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return ""
