"""Whether a result follows from its evidence, and whether the content on disk is still what was measured."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment, Stats
from dokimi.core.gate import Gate
from dokimi.core.result import Run
from dokimi.report.folder import CONFIG, read_result, read_run
from dokimi.report.sweep import SUMMARY, read_summary
from dokimi.run.analysis import recompute
from dokimi.run.plan import make_plan
from dokimi.run.receipt import sources
from dokimi.studies.gate import gated
from dokimi.studies.summary import summarize

Findings = dict[str, list[str]]
"""The mismatches that each check found."""


def verify(folder: Path, content: bool = True) -> Findings:
    """A run's folder or a sweep's. Without `content`, only what lies in the folder is read."""
    if not (folder / SUMMARY).is_file():
        read_result(folder)  # What is no run at all is bad input. A run that is damaged is a mismatch.
        return _verify_run(folder, content)[0]
    summary = read_summary(folder)
    runs: dict[int, Run] = {}
    findings: Findings = {}
    for n, job in enumerate(summary.jobs):
        if job.folder:
            found, run = _verify_run(folder / job.folder, content)
            runs |= {n: run} if run else {}
            for check, mismatches in found.items():
                findings.setdefault(check, []).extend(f"{job.label}: {text}" for text in mismatches)
    stats = Stats(alpha=summary.alpha, margin=summary.margin, correction=summary.correction)
    again = summarize(summary.name, summary.jobs, runs, stats, summary.rules)
    return findings | {"summary": list(_mismatches(summary.model_dump(), again.model_dump()))}


def _verify_run(folder: Path, content: bool) -> tuple[Findings, Run | None]:
    try:
        run = read_run(folder)
    except BadInput as error:
        return {"evidence": [str(error)]}, None
    findings = {"figures": list(_figures(run)), "evidence": list(_evidence(run))}
    return findings | ({"content": list(_content(run))} if content else {}), run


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
    parts = (part for record in run.records for part in (record.attempt, record.grade) if part)
    for key in dict.fromkeys(key for part in parts for key in part.files.values()):
        try:
            run.recall(key)
        except BadInput as error:
            yield str(error)


def _content(run: Run) -> Iterator[str]:
    try:
        now = {source.role: source.sha256 for source in sources(make_plan(Experiment.model_validate(run.config)))}
    except ValidationError as error:
        for fault in error.errors():
            problem = fault["msg"].removeprefix("Value error, ").partition(" A path in a manifest")[0]
            yield f"{'.'.join(map(str, fault['loc']))} can no longer be read: {problem}"
        return
    except BadInput as error:
        yield f"It can no longer be read: {error}"
        return
    then = {source.role: source.sha256 for source in run.result.receipt.sources}
    for role in {**then, **now}:
        if then.get(role) != now.get(role):
            yield f"{role} {'is new' if role not in then else 'is gone' if role not in now else 'has changed'}."
