"""Questions from a spreadsheet that was saved as CSV, as the records that the other formats give."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from pathlib import Path
from typing import Any

from dokimi.content.bounds import check_count
from dokimi.content.fields import TRUTHS, field_name
from dokimi.content.question import ASSERTIONS, CHECKS, FIELDS, PROMPTS, NoQuestions
from dokimi.core.errors import BadInput
from dokimi.core.files import MAX_FILE_BYTES, read_text

MAX_TITLE_ROWS = 20
MAX_COLUMNS = 16_384
_CHECKS = [name for name in CHECKS if name.startswith("must_")]
_LISTS = frozenset((*_CHECKS, *ASSERTIONS, "expected_topics", "files"))
_SEPARATED = re.compile(r"[;|,]\s*\S")
_BRACKETED = re.compile(r"\([^()]*\)|<[^<>]*>|\{[^{}]*\}|\[[^\[\]]*\]|(?<=\d),(?=\d{3}\b)")


def read_sheet(path: Path) -> list[dict[str, Any]]:
    problem = "no column is called `question`. Add a header row, such as id,question,expected_answer."
    columns, rows = read_table(
        read_text(path), path, {*PROMPTS, "questions"}, FIELDS | _LISTS, NoQuestions(path, problem)
    )
    return [_record(columns, row, path, f"line {line}") for line, row in rows]


def read_table(
    text: str, path: Path, needed: Set[str], known: Set[str], headless: BadInput
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The columns' plain names, and each row with its line. Raises `headless` if no row has a `needed` column."""
    check_count(text, ",;\t|\n", path)
    csv.field_size_limit(MAX_FILE_BYTES)
    if not (found := _header(text, needed, known)):
        raise headless
    separator, start = found
    rows = islice(_rows(text, separator, path), start, None)
    _, header = next(rows)
    if len(header) > MAX_COLUMNS:
        raise BadInput(path, f"there are more than {MAX_COLUMNS:,} columns. Remove those that are not needed.")
    columns = [_column(name) for name in header]
    for name in set(columns) & (known - _LISTS):
        if columns.count(name) > 1:
            raise BadInput(path, f'two columns are called "{name}". Keep one.')
    return columns, ((line, row) for line, row in rows if any(row) and row != header)


def _column(title: str) -> str:
    """`Must include 2` and `checks.must_include` are both `must_include`."""
    name = field_name(title).removeprefix("checks.")
    stem = re.sub(r"[_./]?\d+$", "", name)
    return next((each for each in (stem, f"{stem}s") if each in _LISTS), name)


def _header(text: str, needed: Set[str], known: Set[str]) -> tuple[str, int] | None:
    """The separator and the row of the header: the widest of the first rows to have a needed column."""
    found = [
        (sum(name in known for name in names), -number, len(names), separator == ",", separator)
        for separator in ",;\t|"
        for number, row in enumerate(
            islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), MAX_TITLE_ROWS)
        )
        if set(names := [_column(title[:100]) for title in row[:MAX_COLUMNS]]) & needed
    ]
    if not found:
        return None
    _, number, *_, separator = max(found)
    return separator, -number


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(re.sub(r'"[ ]+$', '"', text, flags=re.MULTILINE)),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            yield line, [cell.strip() for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'Close each quote, and double a quote inside one ("").'
        raise BadInput(path, f"line {line}", f"this is not valid CSV ({error}). {fix}") from error


def _record(columns: Sequence[str], row: Sequence[str], *where: object) -> dict[str, Any]:
    if any(row[len(columns) :]):
        raise BadInput(
            *where, "this row has more cells than the header. Put quotes around a cell with a separator in it."
        )
    record: dict[str, Any] = {}
    for name, cell in zip(columns, row, strict=False):
        if not (name and cell):
            continue
        if name in _LISTS:
            target = record.setdefault("checks", {}) if name in _CHECKS else record
            target.setdefault(name, []).extend(_entries(name, cell, *where))
        elif name == "checks":
            if not isinstance(checks := _json(cell), dict):
                raise BadInput(*where, "checks", f"this is not a JSON object. Use the columns {', '.join(_CHECKS)}.")
            record[name] = checks | record.get(name, {})
        elif name == "should_trigger":
            record[name] = TRUTHS.get(cell.lower(), cell)
        elif name.startswith("metadata.") and isinstance(record.setdefault("metadata", {}), dict):
            record["metadata"][name.removeprefix("metadata.")] = cell
        else:
            record["question" if name == "questions" else name] = cell
    if not record.keys() & PROMPTS:
        raise BadInput(*where, "this row has no question. Fill it in, or remove the row.")
    return record


def _json(cell: str) -> Any:
    try:
        return json.loads(cell, parse_int=str, parse_float=str)
    except ValueError, RecursionError:
        return None


def _entries(name: str, cell: str, *where: object) -> list[Any]:
    """A JSON list, or an entry on each line. A term that could be several would fail every answer, so it is refused."""
    pattern = name.endswith("match")
    if cell.startswith('["' if pattern else "[") and isinstance(entries := _json(cell), list):
        return entries
    if (
        name.endswith("include")
        and "\n" not in cell
        and (cell.startswith(("['", '["')) or _SEPARATED.search(_BRACKETED.sub("", cell)))
    ):
        fix = 'Put each term on its own line or in its own column, or write a JSON list: ["a", "b"] or ["a; b"].'
        raise BadInput(*where, name, f'"{cell[:80]}" could be one term or several. {fix}')
    return [line.strip() for line in cell.split("\n") if line.strip()]
