"""What the arms share whose content may be read at a git revision."""

from pathlib import Path

from dokimi.content.git import ContentSource, Revision
from dokimi.core.contracts import Arm
from dokimi.core.plugin import Outline


class Versioned(Arm):
    argument = "path"
    # What is hashed is the content that the arm delivers, which holds no answer key.
    operational = frozenset({"path"})

    path: ContentSource

    def outline(self) -> Outline:
        return Outline(commands=git_commands(self.path))


def git_commands(source: Path | Revision) -> tuple[str, ...]:
    return (f"git, to read {source}",) if isinstance(source, Revision) else ()
