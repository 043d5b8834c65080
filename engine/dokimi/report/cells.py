"""Runs' cells as CSV."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from dokimi.core.record import Record
from dokimi.report.folder import read_run
from dokimi.report.stored import write_files

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r']")


def as_text(value: object) -> object:
    """A leading `'` stops a spreadsheet from running text. Text that has one gets another, so it can be undone."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    """UTF-8 with the byte order mark that Excel needs. Text is quoted, and numbers are not."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    buffer.write("\ufeff")
    for row in chain([dict(zip(columns, columns, strict=True))], rows):
        writer.writerow([as_text(row.get(column)) for column in columns])
        yield buffer.getvalue().encode(errors="replace")
        buffer.seek(0)
        buffer.truncate()


def export_cells(folders: Sequence[Path], file: Path) -> int:
    rows: list[dict[str, object]] = []
    for folder in folders:
        run, name = read_run(folder), os.path.relpath(folder)
        rows += ({"run": name, "model": run.result.arms[r.arm].subject, **_fields(r)} for r in run.records)
    write_files(file.parent, {file.name: csv_lines(list(dict.fromkeys(key for row in rows for key in row)), rows)})
    return len(rows)


def _fields(record: Record) -> dict[str, object]:
    attempt, grade = record.attempt, record.grade
    return {
        "item": record.item,
        "arm": record.arm,
        "trial": record.trial,
        "score": record.score,
        "label": grade and grade.label,
        "outcome": attempt and attempt.outcome,
        "missing": record.missing and record.missing.cause,
        "prompt": record.prompt,
        "reference": record.reference,
        "answer": attempt and attempt.text,
        "reason": grade and grade.reason,
        "input_tokens": attempt and attempt.usage.input,
        "output_tokens": attempt and attempt.usage.output,
        "cost_usd": attempt and attempt.usage.cost_usd,
        "seconds": attempt and attempt.seconds,
        **{f"tag.{name}": value for name, value in record.tags.items()},
        **{f"metric.{name}": value for part in (attempt, grade) if part for name, value in part.metrics.items()},
    }
