"""Whether a result follows from its evidence, and whether the content on disk is still what was measured."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment, Stats
from dokimi.core.files import read_bytes
from dokimi.core.gate import Gate
from dokimi.core.hashing import digest
from dokimi.core.result import Run
from dokimi.report.blocks import Block, Bullets, Paragraph
from dokimi.report.folder import CONFIG, MAX_STORED_BYTES, evidence_keys, folder_of, read_result, read_run
from dokimi.report.stored import SEAL, Seal, read_stored
from dokimi.report.sweep import SUMMARY, read_summary
from dokimi.run.analysis import recompute
from dokimi.run.plan import make_plan
from dokimi.run.receipt import sources
from dokimi.studies.gate import gated
from dokimi.studies.summary import summarize

Findings = dict[str, list[str]]
"""The mismatches that each check found."""
MOST_SHOWN = 20
_SOUND = {
    "files": "the results and reports are as the run left them",
    "figures": "the scores, comparisons and gate follow from cells.jsonl",
    "evidence": "every stored file matches its digest",
    "content": "the items, arms and judge on disk are those that were measured",
    "summary": "the corrected results follow from the jobs' cells",
}


def describe(findings: Findings) -> Iterator[Block]:
    for check, found in findings.items():
        if found:
            rest = [f"and {len(found) - MOST_SHOWN:,} more"] if len(found) > MOST_SHOWN else []
            yield Paragraph(f"MISMATCH {check}:", "warning")
            yield Bullets([*found[:MOST_SHOWN], *rest])
        else:
            yield Paragraph(f"ok {check}: {_SOUND[check]}")


def verify(folder: Path, content: bool = True) -> Findings:
    """A run's folder or a sweep's. Without `content`, only what lies in the folder is read."""
    folder = folder_of(folder)
    if not (folder / SUMMARY).is_file():
        read_result(folder)  # What is no run at all is bad input. A run that is damaged is a mismatch.
        return _verify_run(folder, content)[0]
    summary = read_summary(folder)
    runs: dict[int, Run] = {}
    findings: Findings = {"files": _unsealed(folder)[1]}
    for n, job in enumerate(summary.jobs):
        if job.folder:
            found, run = _verify_run(folder / job.folder, content)
            runs |= {n: run} if run else {}
            for check, mismatches in found.items():
                findings.setdefault(check, []).extend(f"{job.label}: {text}" for text in mismatches)
    try:
        stats = Stats(alpha=summary.alpha, margin=summary.margin, correction=summary.correction)
    except ValueError:
        return findings | {"summary": ["its alpha or margin is out of range"]}
    again = summarize(summary.name, summary.jobs, runs, stats, summary.rules)
    return findings | {"summary": list(_mismatches(summary.model_dump(), again.model_dump()))}


def _verify_run(folder: Path, content: bool) -> tuple[Findings, Run | None]:
    try:
        run = read_run(folder)
    except BadInput as error:
        return {"evidence": [str(error)]}, None
    root, edited = _unsealed(folder)
    try:
        findings = {"files": edited, "figures": list(_figures(run)), "evidence": list(_evidence(run))}
    except (TypeError, ValueError, AttributeError, LookupError) as error:
        if not edited:
            raise
        return {"files": edited, "figures": [f"they cannot be worked out from the edited files ({error!r:.200})"]}, None
    if content:
        findings["content"] = list(
            _content(run, _relocated(run.config, root, folder.resolve()) if root else run.config)
        )
    return findings, run


def _unsealed(folder: Path) -> tuple[Path | None, list[str]]:
    """Where the command was run, and the files that are not as it left them. Git may have changed line ends."""
    try:
        seal = read_stored(folder / SEAL, Seal, 1)
    except BadInput as error:
        return None, [str(error)]
    edited = []
    for name, expected in seal.sha256.items():
        if not (file := folder / Path(name).name).is_file():
            edited.append(f"{name} is gone.")
        elif expected not in (digest(data := read_bytes(file, MAX_STORED_BYTES)), digest(data.replace(b"\r\n", b"\n"))):
            edited.append(f"{name} was changed after the run.")
    return seal.root, edited


def _relocated(config: dict[str, Any], root: Path, folder: Path) -> Any:
    """The config as it reads in the checkout that holds the run now, or else in the working directory.

    The one with most of the config's files wins, so a run that was moved out of its checkout still finds that.
    """

    def move(value: Any, to: Path, found: list[bool]) -> Any:
        if isinstance(value, dict):
            return {key: move(child, to, found if key not in ("store", "out") else []) for key, child in value.items()}
        if isinstance(value, list):
            return [move(child, to, found) for child in value]
        if not isinstance(value, str) or not os.path.isabs(value):  # noqa: PTH117
            return value
        path = Path(os.path.normpath(to / os.path.relpath(value, root)))
        if not Path(value).is_relative_to(root) and not os.path.exists(path):  # noqa: PTH110
            return value
        found.append(os.path.exists(path) and Path(value) != root)  # noqa: PTH110
        return str(path)

    def fit(to: Path) -> int:
        move(config, to, found := list[bool]())
        return sum(found)

    best = max([*folder.parents, Path.cwd(), root], key=fit)
    return move(config, best, []) if fit(best) else config


def _figures(run: Run) -> Iterator[str]:
    result = recompute(run.records, run.result).model_copy(update={"gate": None})
    result.items = len({record.item for record in run.records})
    try:
        gate = Gate.model_validate(run.config["gate"]) if run.config.get("gate") else None
    except ValidationError:
        yield f"{CONFIG} holds a gate that cannot be read."
        return
    result = gated(Run(result, run.records, run.config, run.recall), gate).result
    yield from _mismatches(run.result.model_dump(), result.model_dump())
    for key, value in (run.config.get("stats") or {}).items():
        if getattr(result, key, value) != value:
            yield f"{key} is {getattr(result, key)} in the result, and {value} in {CONFIG}."


def _mismatches(stated: Any, found: Any, place: str = "") -> Iterator[str]:
    """Floats may differ in their last digits between machines."""
    if isinstance(stated, dict) and isinstance(found, dict):
        for key in {**stated, **found}:
            yield from _mismatches(stated.get(key), found.get(key), f"{place}.{key}")
    elif isinstance(stated, list | tuple) and isinstance(found, list | tuple) and len(stated) == len(found):
        for index, pair in enumerate(zip(stated, found, strict=True)):
            yield from _mismatches(pair[0], pair[1], f"{place}.{index}")
    elif stated != found and not (
        isinstance(stated, float)
        and isinstance(found, float)
        and math.isclose(stated, found, rel_tol=1e-6, abs_tol=1e-12)
    ):
        yield f"{place[1:]} is given as {stated!s:.200}, and the cells give {found!s:.200}."


def _evidence(run: Run) -> Iterator[str]:
    for key in evidence_keys(run):
        try:
            run.recall(key)
        except BadInput as error:
            yield str(error)


def _content(run: Run, config: dict[str, Any]) -> Iterator[str]:
    try:
        now = {source.role: source.sha256 for source in sources(make_plan(Experiment.model_validate(config)))}
    except ValidationError as error:
        for fault in error.errors():
            problem = fault["msg"].removeprefix("Value error, ").partition(" A path in a manifest")[0]
            yield f"{'.'.join(map(str, fault['loc']))} can no longer be read: {problem}"
        return
    except BadInput as error:
        yield f"It can no longer be read: {error}"
        return
    then = run.result.receipt.hashes
    for role in {**then, **now}:
        if then.get(role) != now.get(role):
            yield f"{role} {'is new' if role not in then else 'is gone' if role not in now else 'has changed'}."
