"""An agent profile: Markdown whose body is a system prompt."""

from dataclasses import dataclass
from pathlib import Path

from dokimi.content.frontmatter import parse_page, text_field
from dokimi.core.errors import BadInput
from dokimi.core.files import read_text


@dataclass(frozen=True, slots=True)
class Profile:
    id: str
    body: str
    warnings: tuple[str, ...]


def read_profile(path: Path) -> Profile:
    page = parse_page(read_text(path), path)
    if not page.body:
        raise BadInput(path, "the profile has no text. Write the system prompt below the frontmatter.")
    return Profile(text_field(page, "id", path) or path.stem, page.body, page.warnings)
