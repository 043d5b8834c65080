"""Checks of content, as blocks: a scan, a coverage matrix and a repository's guidance."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from dokimi.content.scan import Entry
from dokimi.core.errors import some
from dokimi.report.blocks import Block, Grid, Heading, Paragraph, cautions

if TYPE_CHECKING:
    from dokimi.content.coverage import Coverage
    from dokimi.content.repo.references import Finding


def describe_scan(root: Path, entries: Sequence[Entry]) -> Iterator[Block]:
    """Errors come last, where a long listing leaves them in view."""
    for kind, group in groupby(entries, lambda entry: entry.kind):
        listed = list(group)
        yield Heading(f"{kind}: {_tally(listed)}")
        rows = [[entry.name, entry.status, "" if entry.status == "error" else entry.detail] for entry in listed]
        yield Grid(["Name", "Status", "Detail"], rows)
    yield from cautions([entry.detail for entry in entries if entry.status == "error"], "Errors")
    if entries:
        yield Heading(f"{root}: {_tally(entries)}")
    else:
        yield Paragraph(f"Nothing was found in {root}. Check the path and --kind.", "warning")


def _tally(entries: Sequence[Entry]) -> str:
    counts = Counter(entry.status for entry in entries)
    return ", ".join(f"{counts[status]:,} {status}" for status in ("ok", "skipped", "error") if counts[status])


def describe_coverage(coverage: Coverage) -> Iterator[Block]:
    rows = [
        [row.product, *("?" if count is None else f"{count:,}" for count in (row.questions, row.tasks)), row.status]
        for row in coverage.rows
    ]
    yield Grid(["Product", "Question sets", "Tasks", "Status"], rows, (1, 2))
    for half, flag in (("questions", "--questions-root"), ("tasks", "--tasks-root")):
        if any(getattr(row, half) is None for row in coverage.rows):
            yield Paragraph(
                f"No folder of {half} was named, so they are not counted or checked. Add {flag}.", "warning"
            )
    if coverage.unmatched:
        yield Paragraph(f"Counted for no product: {some(coverage.unmatched)}.", "muted")
    yield from cautions(coverage.problems, "Problems") or [Paragraph("No problems were found.")]


def describe_validation(findings: Sequence[Finding]) -> Grid:
    counts = Counter[tuple[str, str]]((finding.kind, finding.status) for finding in findings)
    statuses = ("ok", "unknown", "warning", "error")
    rows = [[kind, *(f"{counts[kind, one]:,}" for one in statuses)] for kind in sorted({k for k, _ in counts})]
    return Grid(["Checked", *statuses], rows, (1, 2, 3, 4))


def faults(findings: Sequence[Finding]) -> list[str]:
    """Lines that start with their place, as a compiler's do."""
    return [f"{f.place}: {f.status}: {f.kind}: {f.detail}" for f in findings if f.status in ("warning", "error")]
