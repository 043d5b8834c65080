"""What the arms share whose content may be read at a git revision."""

from dokimi.content.git import ContentSource, Revision
from dokimi.core.contracts import Arm
from dokimi.core.plugin import Outline


class Versioned(Arm):
    argument = "path"

    path: ContentSource

    def outline(self) -> Outline:
        return Outline(commands=(f"git, to read {self.path}",) if isinstance(self.path, Revision) else ())
