"""One version of a set of pages."""

from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from dokimi.arms._versioned import Versioned
from dokimi.content.git import ContentSource, on_disk
from dokimi.content.history import last_changed
from dokimi.content.tree import own_files
from dokimi.core.context import Context
from dokimi.core.errors import BadInput
from dokimi.core.files import digest_files, read_files, read_text
from dokimi.core.item import Item

SUFFIXES = (".md", ".markdown", ".mdx")
AGE = "age_days"
"""The attempt's metric for the days since its page was changed. It is absent where they are unknown."""
ABSENT = "(This snapshot has no such page.)"


class Snapshot(Versioned):
    """For the `docs` suite: the Markdown pages of a folder, as it is or at a git revision."""

    path: ContentSource = Field(description="A folder: DIR, DIR@REV or URL//DIR@REV.")

    @cached_property
    def _root(self) -> Path:
        root = on_disk(self.path)[0]
        if not root.is_dir():
            raise BadInput(self.path, "this is a file. Name the folder of the pages, and choose with suite.include.")
        return root

    @cached_property
    def pages(self) -> dict[str, Path]:
        pages = {name: path for name, path in own_files(self._root).items() if path.suffix.lower() in SUFFIXES}
        if not pages:
            raise BadInput(self.path, f"there is no Markdown page ({', '.join(SUFFIXES)}) here. Name another folder.")
        return pages

    @cached_property
    def changed(self) -> dict[str, int]:
        return last_changed(self.path, self.pages)

    def fingerprint(self) -> Any:
        return [self.kind, self.revision, digest_files(read_files(self._root, self.pages.values())), self.changed]

    def setup(self, context: Context) -> Context:
        return context.with_notes(f"{len(self.pages):,} Markdown files in {self.path}")

    async def apply(self, item: Item, context: Context) -> Context:
        """The page is the attempt. `item.given` is the day from which its age is counted."""
        if item.id not in self.pages:
            return replace(context, post=(lambda _: ABSENT,))
        if item.given:
            age = date.fromisoformat(item.given) - datetime.fromtimestamp(self.changed[item.id], UTC).date()
            context = context.with_metrics(**{AGE: max(0, age.days)})
        return replace(context, post=(lambda _: read_text(self.pages[item.id]),))
