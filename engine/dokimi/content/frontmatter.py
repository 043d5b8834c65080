"""Markdown with a YAML header."""

import json
import re
from dataclasses import dataclass
from typing import Any

from dokimi.content.documents import parse_yaml
from dokimi.core.errors import BadInput

MAX_HEADER = 100_000
HEADER = re.compile(r"---[ \t]*\n(?:.*?\n)??---[ \t]*(?:\n|$)", re.DOTALL)
"""For a reader that only passes over it."""
_OPENING = re.compile(r"(\s*\n)?---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_UNQUOTED = re.compile(r"""^([\w-]+):[ \t]+([^\s|>'"].*(?:\n[ \t]+.*)*)""", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Page:
    fields: dict[str, Any]
    body: str
    warnings: tuple[str, ...] = ()
    """What was read here although a stricter reader may refuse it."""


def parse_page(text: str, where: object) -> Page:
    """Split text from `read_text`. Only a whole line of `---` opens or closes the header."""
    opening = _OPENING.match(text)
    if not opening:
        return Page({}, text.strip())
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise BadInput(where, "the frontmatter is never closed. End it with a line that holds only ---.")
    header, first_line = text[opening.end() : closing.start()], opening[0].count("\n") + 1
    if len(header) > MAX_HEADER:
        raise BadInput(where, f"the frontmatter has more than {MAX_HEADER:,} characters. Move text into the body.")
    warnings = [f"{where}: some agents ignore frontmatter after a blank line. Make --- line 1."] if opening[1] else []
    try:
        fields = parse_yaml(header, where, first_line)
    except BadInput:
        fields = parse_yaml(_UNQUOTED.sub(_quoted_if_invalid, header), where, first_line)
        warnings.append(
            f"{where}: the frontmatter is not valid YAML, and some agents skip such a file. "
            'Put quotes around each value that holds ": " or starts with a symbol.'
        )
    if not isinstance(fields, dict | None):
        raise BadInput(where, f"line {first_line}", "the frontmatter has no fields. Write lines of `key: value`.")
    return Page(fields or {}, text[closing.end() :].strip(), tuple(warnings))


def text_field(page: Page, name: str, where: object) -> str:
    """A field's text, which is empty where the field is absent."""
    value = page.fields.get(name)
    if isinstance(value, list | dict):
        raise BadInput(where, name, "this must be text. Put it in quotes.")
    return "" if value is None else str(value).strip()


def _quoted_if_invalid(entry: re.Match[str]) -> str:
    try:
        parse_yaml(entry[0], "")
    except BadInput:
        # The line count stays, so that a later error names the right line.
        return f"{entry[1]}: {json.dumps(' '.join(entry[2].split()), ensure_ascii=False)}" + "\n" * entry[0].count("\n")
    return entry[0]
