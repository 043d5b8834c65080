"""What an audit leaves."""

from collections.abc import Iterator
from pathlib import Path

from dokimi.core.result import Part, Table
from dokimi.report import markdown
from dokimi.report.blocks import Block, Paragraph, cautions, from_table
from dokimi.report.stored import write_files


class Findings(Part):
    format: int = 1
    title: str
    summary: list[str] = []
    tables: list[Table] = []
    warnings: list[str] = []
    complete: bool = True
    """False where evidence is missing."""
    calls: int = 0
    cost_usd: float | None = 0.0
    """Like `calls`, what this command itself spent."""

    def blocks(self) -> Iterator[Block]:
        yield from map(Paragraph, self.summary)
        yield from cautions(self.warnings)
        for table in self.tables:
            yield from from_table(table)

    def write(self, folder: Path, stem: str) -> Path:
        """Returns the page."""
        from dokimi.report import page

        files = {
            f"{stem}.md": markdown.render(self.title, self.blocks()),
            f"{stem}.html": page.render(self.title, list(self.blocks())),
            f"{stem}.json": self.model_dump_json(indent=2) + "\n",
        }
        write_files(folder, {name: [text.encode()] for name, text in files.items()})
        return folder / f"{stem}.html"
