"""What a report is made of. Blocks hold plain text: each renderer escapes it for its own medium."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dokimi.core.result import Comparison, Table, Verdict
from dokimi.report import numbers

Tone = Literal["plain", "muted", "warning"]


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    rows: Sequence[str]
    tone: Tone = "plain"


@dataclass(frozen=True)
class Grid:
    """A table whose cells are already in words."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()
    """The columns that hold numbers."""


@dataclass(frozen=True)
class Finding:
    """One comparison: what it shows, the figures behind that, and what to make of them."""

    verdict: Verdict | Literal["no_worse"] | None
    headline: str
    figures: str
    remarks: Sequence[str]


@dataclass(frozen=True)
class Plot:
    """Labelled intervals around zero. Only a page draws it, so its figures must stand in another block too."""

    rows: Sequence[tuple[str, Comparison]]
    margin: float


Block = Heading | Paragraph | Bullets | Grid | Finding | Plot


def cautions(found: Sequence[str], title: str = "Warnings") -> list[Block]:
    """A section of warnings, or nothing where there are none."""
    return [Heading(title), Bullets(found, "warning")] if found else []


def from_table(table: Table) -> list[Block]:
    """A suite's or a study's table, with its title and its note."""
    words = {n for row in table.rows for n, value in enumerate(row) if isinstance(value, str)}
    figures = [n for n in range(len(table.columns)) if n not in words]
    blocks: list[Block] = [Heading(table.title)] if table.title else []
    blocks.append(Grid(table.columns, [[numbers.number(value) for value in row] for row in table.rows], figures))
    return [*blocks, Paragraph(table.note, "muted")] if table.note else blocks


def shorten(blocks: Sequence[Block], rows: int) -> list[Block]:
    """A run's blocks with at most so many rows in each, and a word on the rest."""
    short: list[Block] = []
    for block in blocks:
        if isinstance(block, Bullets | Grid | Plot) and len(block.rows) > rows:
            short.append(replace(block, rows=block.rows[:rows]))  # type: ignore[arg-type]
            if not isinstance(block, Plot):
                short.append(Paragraph(f"The first {rows:,} of {len(block.rows):,}. All are in result.json.", "muted"))
        else:
            short.append(block)
    return short
