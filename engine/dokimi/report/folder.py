"""The folder that a run leaves, written and read back."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import orjson
import yaml
from pydantic import ValidationError

from dokimi.core.errors import BadInput, DokimiError, Halt
from dokimi.core.files import MIB, read_bytes, read_text
from dokimi.core.hashing import digest
from dokimi.core.record import Record
from dokimi.core.result import FORMAT, Part, Result, Run
from dokimi.report import ci, markdown, sections
from dokimi.report.blocks import Block, shorten
from dokimi.report.pairs import Pairs

RESULT, CELLS, CONFIG, EVIDENCE = "result.json", "cells.jsonl", "config.yaml", "evidence"
SEAL = "seal.json"
MAX_ROWS, MAX_SUMMARY_ROWS = 200, 30
MAX_STORED_BYTES = 1024 * MIB

NOTHING_LOST = "What was stored is safe. Mend that, and run the command again."

P = TypeVar("P", bound=Part)
_RESTORE = "Restore the file, or run the experiment again."


class Seal(Part):
    """seal.json, by which `verify` knows an edit that no figure shows, such as one to an answer or a report."""

    format: int = 1
    root: Path
    """The working directory, so that the paths in config.yaml can be followed in a checkout that has moved."""
    sha256: dict[str, str]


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
        RESULT: [result.model_dump_json(indent=2).encode(), b"\n"],
    }
    write_sealed(folder, files)


def _page(run: Run, pairs: Pairs, summary: list[Block], receipt: list[Block]) -> str:
    from dokimi.report import answers, page

    shown = answers.select(run, pairs)
    compared = bool(run.result.comparisons)
    return page.render(run.result.name, summary, "run.html", receipt=receipt, answers=shown, compared=compared)


def write_sealed(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    hashes = {name: sha256() for name in files}

    def hashed(name: str) -> Iterator[bytes]:
        for chunk in files[name]:
            hashes[name].update(chunk)
            yield chunk

    def seal() -> Iterator[bytes]:
        digests = {name: each.hexdigest() for name, each in hashes.items()}
        yield Seal(root=Path.cwd(), sha256=digests).model_dump_json(indent=2).encode() + b"\n"

    write_files(folder, {name: hashed(name) for name in files} | {SEAL: seal()})


def write_files(folder: Path, files: Mapping[str, Iterable[bytes]]) -> None:
    """Write all the files aside, then move them in, in order: a full disk leaves the folder as it was."""
    drafts = {name: folder / f".{name}.{uuid4().hex[:8]}" for name in files}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, chunks in files.items():
            with drafts[name].open("wb", buffering=MIB) as file:
                file.writelines(chunks)
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise Halt("output", f"cannot write to {folder}: {error.strerror}. {NOTHING_LOST}") from error
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def _write_evidence(run: Run, folder: Path) -> list[str]:
    """Returns why any file could not be had. That must not cost the run its result."""
    parts = (part for record in run.records for part in (record.attempt, record.grade) if part)
    lost = []
    for key in dict.fromkeys(key for part in parts for key in part.files.values()):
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
        folder = path.parent if path.is_file() else path
        runs = [file.parent.resolve() for file in sorted(folder.rglob(RESULT)) if (file.parent / CELLS).exists()]
        if not runs:
            raise BadInput(path, "there is no run here. Name folders that runs left, or a folder that holds them.")
        found |= dict.fromkeys(runs)
    return list(found)


def read_result(folder: Path) -> Result:
    return read_stored(_locate(folder), Result, FORMAT)


def read_stored(path: Path, cls: type[P], newest: int, fix: str = _RESTORE) -> P:
    try:
        data = orjson.loads(read_text(path))
        version = data.get("format") if isinstance(data, dict) else None
        if not isinstance(version, int):
            raise BadInput(path, f'this is not a result of Dokimi: it has no "format". {fix}')
        if version > newest:
            raise BadInput(path, f"the format is {version}, and this version reads up to {newest}. Upgrade Dokimi.")
        return cls.model_validate(data)
    except orjson.JSONDecodeError as error:
        raise BadInput(path, f"line {error.lineno}", f"the file is damaged ({error.msg}). {fix}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise BadInput(path, place, f"the file is damaged ({first['msg']}). {fix}") from error


def read_run(folder: Path) -> Run:
    result, folder = read_result(folder), _locate(folder).parent
    records = list(_read_records(folder / CELLS))
    if len(records) < (cells := sum(arm.cells for arm in result.arms.values())):
        raise BadInput(folder / CELLS, f"the file is damaged (it has {len(records):,} of {cells:,} cells). {_RESTORE}")
    return Run(result, records, read_config(folder), partial(_recall, folder))


def read_config(folder: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load(read_text(folder / CONFIG))
    except (yaml.YAMLError, ValueError, LookupError, RecursionError):
        config = None
    if not isinstance(config, dict):
        raise BadInput(folder / CONFIG, f"the file is damaged (not a YAML mapping). {_RESTORE}")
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
        raise BadInput(path, f"{error.strerror}. {_RESTORE}") from error
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise BadInput(path, number and f"line {number}", f"the file is damaged ({error}). {_RESTORE}") from error


def _recall(folder: Path, key: str) -> bytes:
    if not re.fullmatch("[0-9a-f]{64}", key):
        raise BadInput(folder / CELLS, f"the file is damaged ({key!r} is not a digest). {_RESTORE}")
    data = read_bytes(folder / EVIDENCE / key, MAX_STORED_BYTES)
    if digest(data) != key:
        raise BadInput(folder / EVIDENCE / key, f"the file is damaged (it does not match its digest). {_RESTORE}")
    return data
