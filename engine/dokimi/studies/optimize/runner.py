"""An eval repository's own command, and the JSON that it writes."""

import asyncio
import os
import re
import shlex
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dokimi.content.documents import read_json
from dokimi.core.errors import BadInput, Halt
from dokimi.core.record import Grade, Record
from dokimi.studies.optimize.gates import Measurement
from dokimi.studies.optimize.state import Campaign

MAX_SECONDS = 7200
_VOID = "instrument"
_CATEGORIES = [
    (_VOID, r"harness.failed|provider.rate.limit|harness.model.not.configured"),
    ("wrong-answer", r"wrong|assert|mismatch"),
    (_VOID, r"\b429\b|rate.?limit"),
    ("timeout", r"time.?out|timed out"),
    ("no-answer-produced", r"no.answer|empty"),
    ("skill-script-error", r"script"),
    ("agent-process-error", r"process|exit"),
    ("verification-error", r"verif"),
    ("evaluation-failure", r"evaluat"),
]
Share = Annotated[float, Field(ge=0, le=1)]


class Trace(BaseModel):
    model_config = ConfigDict(extra="allow")

    passed: bool
    category: Any = None
    error: Any = None

    @property
    def bucket(self) -> str:
        said = f"{self.category or ''} {self.error or ''}".strip().lower() or "wrong"
        return next((name for name, pattern in _CATEGORIES if re.search(pattern, said)), "failed")


class Report(BaseModel):
    score: Share = Field(validation_alias=AliasChoices("score", "pass_rate"))
    n_total: int | None = None
    traces: Annotated[list[Trace], BeforeValidator(lambda traces: traces or [])] = []
    model: Any = None

    def _names(self, rows: int) -> list[str]:
        """By the field that tells most traces apart, since a runner may write one `uid` for all rows that have none."""
        fields = ([str(getattr(trace, key, "")) for trace in self.traces] for key in ("uid", "id", "query", "question"))
        names = max(fields, key=lambda names: min(len(set(names)), rows))
        return names if len(set(names)) > 1 else [str(place % rows) for place in range(len(names))]

    def measurement(self, rows: int) -> Measurement:
        """Traces count as per-item results if they cover every row. Those with one `uid` are trials of one item."""
        trials: Counter[str] = Counter()
        records = []
        for name, trace in zip(self._names(rows), self.traces, strict=True):
            records.append(Record(name, "", trials[name], "", grade=Grade(100.0 * trace.passed)))
            trials[name] += 1
        failures = Counter(trace.bucket for trace in self.traces if not trace.passed)
        attempts = self.n_total or max(rows, len(records))
        if not failures and self.score < 1:
            failures["failed"] = max(1, round(attempts * (1 - self.score)))
        return Measurement(100 * self.score, records if len(records) >= rows else [], failures, attempts)


async def run(campaign: Campaign, split: str, skill: Path, private: Path) -> Report:
    """What the command prints can hold answers, so it goes to a log in `private`, and never to the screen."""
    private.mkdir(exist_ok=True)
    folder = Path(mkdtemp(prefix=f"{split}-", dir=private))
    output, log = folder / "result.json", folder / "log.txt"
    values = {"skill": skill, "split": split, "output": output, "eval": campaign.eval_repo}
    command = re.sub(
        r"""(["']?)\{(skill|split|output|eval)\}\1""", lambda m: shlex.quote(str(values[m[2]])), campaign.runner or ""
    )
    with log.open("wb") as stream:
        process = await asyncio.create_subprocess_shell(
            command,
            cwd=campaign.eval_repo,
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), MAX_SECONDS)
        status = process.returncode
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()

    def void(problem: str) -> Halt:
        return Halt("runner", f"{problem}, so {split} has no score. See {log}, and run the command again.")

    if status != 0:
        raise void("it ran out of time" if status is None else f"it exited with {status}")
    try:
        report = Report.model_validate(read_json(output))
    except BadInput as error:
        raise void("it wrote no JSON to {output}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise void(f"its result is unusable ({'.'.join(map(str, first['loc']))}: {first['msg']})") from error
    if any(not trace.passed and trace.bucket == _VOID for trace in report.traces):
        raise void("a trace tells of a broken harness or a rate limit")
    if report.n_total is not None and report.n_total < (rows := len(campaign.splits[split].rows)):
        raise void(f"it measured {report.n_total:,} of {rows:,} items")
    return report
