"""The folder that a run leaves, written and read back."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import yaml

from dokimi.core.errors import BadInput, DokimiError
from dokimi.core.files import MIB, read_bytes, read_text
from dokimi.core.hashing import digest
from dokimi.core.record import Record
from dokimi.core.result import FORMAT, Result, Run
from dokimi.report import ci, contradictions, markdown, sections
from dokimi.report.blocks import Block, shorten
from dokimi.report.pairs import Pairs
from dokimi.report.stored import RESTORE, damaged, json_file, read_stored, write_files, write_sealed

RESULT, CELLS, CONFIG, EVIDENCE = "result.json", "cells.jsonl", "config.yaml", "evidence"
MAX_ROWS, MAX_SUMMARY_ROWS = 200, 30
MAX_STORED_BYTES = 1024 * MIB


def write_run(run: Run, folder: Path) -> None:
    if lost := _write_evidence(run, folder / EVIDENCE):
        warning = f"{len(lost):,} of the evidence files could not be saved. The first: {lost[0]}"
        run = replace(run, result=run.result.model_copy(update={"warnings": [*run.result.warnings, warning]}))
    result, pairs = run.result, Pairs(run.records)
    summary, receipt = shorten(sections.summary(run, pairs), MAX_ROWS), shorten(sections.receipt(result), MAX_ROWS)
    files = {
        CELLS: map(_line, run.records),
        CONFIG: [yaml.safe_dump(run.config, sort_keys=False, allow_unicode=True).encode()],
        "report.md": [markdown.render(result.name, [*summary, *receipt]).encode()],
        "report.html": [_page(run, pairs, summary, receipt).encode()],
        "summary.md": [markdown.render(result.name, shorten([*ci.pull_request(result)], MAX_SUMMARY_ROWS)).encode()],
        "junit.xml": [ci.run_junit(result)],
        RESULT: json_file(result),
    }
    write_sealed(folder, files)


def _page(run: Run, pairs: Pairs, summary: list[Block], receipt: list[Block]) -> str:
    from dokimi.report import answers, page

    shown = answers.select(run, pairs)
    compared = bool(run.result.comparisons)
    return page.render(run.result.name, summary, "run.html", receipt=receipt, answers=shown, compared=compared)


def evidence_keys(run: Run) -> Iterable[str]:
    parts = (part for record in run.records for part in (record.attempt, record.grade) if part)
    return dict.fromkeys(key for part in parts for key in part.files.values())


def _write_evidence(run: Run, folder: Path) -> list[str]:
    """Returns why any file could not be had. That must not cost the run its result."""
    lost = []
    for key in evidence_keys(run):
        try:
            data = run.recall(key)
        except DokimiError as error:
            lost.append(str(error))
        else:
            write_files(folder, {key: [data]})
    return lost


def _line(record: Record) -> bytes:
    """The record, after the format's version and a flat score for jq and data frames."""
    fields = orjson.dumps(record, default=dict, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    score = orjson.dumps(record.score, option=orjson.OPT_SERIALIZE_NUMPY)
    return b'{"format":%d,"score":%b,%b\n' % (FORMAT, score, fields[1:])


def folder_of(path: Path) -> Path:
    """A user may name a folder of results, or the JSON file in it."""
    return path.parent if path.is_file() else path


def _locate(path: Path) -> Path:
    """The result file, given it or its folder."""
    if path.is_file():
        return path
    if not (path / RESULT).is_file():
        if (path / "summary.json").is_file():
            raise BadInput(path, f"this is a sweep. Name one of its jobs, such as {path / '0'}.")
        problem = f"there is no {RESULT} here" if path.is_dir() else "there is no such folder"
        raise BadInput(path, f"{problem}. Name the folder that a run left, or its {RESULT}.")
    return path / RESULT


def find_runs(paths: Iterable[Path]) -> list[Path]:
    """The folders of runs at or below these paths."""
    found: dict[Path, None] = {}
    for path in paths:
        runs = [
            file.parent.resolve() for file in sorted(folder_of(path).rglob(RESULT)) if (file.parent / CELLS).exists()
        ]
        if not runs:
            raise BadInput(path, "there is no run here. Name folders that runs left, or a folder that holds them.")
        found |= dict.fromkeys(runs)
    return list(found)


def read_result(folder: Path) -> Result:
    return read_stored(_locate(folder), Result, FORMAT, contradictions=contradictions.of_result)


def read_run(folder: Path) -> Run:
    result, folder = read_result(folder), folder_of(folder)
    records = list(_read_records(folder / CELLS))
    if len(records) < (cells := sum(arm.cells for arm in result.arms.values())):
        raise damaged(folder / CELLS, f"it has {len(records):,} of {cells:,} cells")
    arms = list(result.arms)
    if stray := next((record for record in records if record.arm not in arms), None):
        raise damaged(folder / CELLS, f"it has a cell of {stray.arm!r}, which is no arm in {RESULT}")
    return Run(result, records, read_config(folder), partial(_recall, folder))


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(read_text(folder / CONFIG))
    except yaml.YAMLError, ValueError, LookupError, RecursionError:
        config = None
    if not isinstance(config, dict):
        raise damaged(folder / CONFIG, "not a YAML mapping")
    return config


def _read_records(path: Path) -> Iterator[Record]:
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                if not line.isspace():
                    data = orjson.loads(line)
                    del data["format"], data["score"]
                    yield Record.from_json(data)
    except OSError as error:
        raise BadInput(path, f"{error.strerror}. {RESTORE}") from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise damaged(path, error, f"line {number}" if number else "") from error


def _recall(folder: Path, key: str) -> bytes:
    if not re.fullmatch("[0-9a-f]{64}", key):
        raise damaged(folder / CELLS, f"{key!r} is not a digest")
    data = read_bytes(folder / EVIDENCE / key, MAX_STORED_BYTES)
    if digest(data) != key:
        raise damaged(folder / EVIDENCE / key, "it does not match its digest")
    return data
