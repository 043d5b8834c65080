"""What a verifier answered, in each of the three ways that it may."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import orjson
from pydantic import Field, ValidationError

from dokimi.core.errors import Failure, some
from dokimi.core.files import File
from dokimi.core.structured import Shape
from dokimi.core.workspace import Output

REWARD = "reward"
_CANNOT_RUN = (126, 127)
_ABSENT = re.compile("No such file|ENOENT|Cannot find module")
_LACKED = re.compile(
    r"^\S*test\.sh: (?:line )?\d+: ([^\s/]+): (?:command )?not found$|^\S*python[\d.]*: No module named (\S+)$", re.M
)
_SHOWN = 600


@dataclass(frozen=True, slots=True)
class Verdict:
    reward: float
    """0-1."""
    rewards: Mapping[str, float] = field(default_factory=dict)
    reason: str = ""
    label: str | None = None
    """Why the agent failed, where it was not the verifier that said so."""

    def reaches(self, least: Mapping[str, float]) -> bool:
        rewards = {**self.rewards, REWARD: self.reward}
        return all(rewards.get(name, 0) >= value for name, value in least.items())


class NoVerdict(Failure):
    """The verifier ended without an answer. Either it is broken, or the agent's work broke it."""

    def __init__(self, cause: str, problem: str, output: Output, lacking: bool = False) -> None:
        super().__init__(cause, f"The verifier {problem} (exit {output.status}). {tail(output)}".strip(), retry=False)
        self.lacking = lacking or output.status in _CANNOT_RUN
        """Whether it could not start a program."""
        self.crashed = lacking or output.status != 0
        self._absences = [line for line in output.text.splitlines() if _ABSENT.search(line)]

    def misses(self, paths: Sequence[str]) -> bool:
        """Whether it crashed for want of one of these files."""
        return self.crashed and any(path.rpartition("/")[2] in line for path in paths for line in self._absences)


def tail(output: Output) -> str:
    return output.text.strip()[-_SHOWN:]


def require_programs(output: Output, prompt: str) -> None:
    """Scripts write 0 on any failure, such as a download's. A program that the prompt names is the agent's to make."""
    for found in _LACKED.finditer(output.text):
        if not re.search(rf"(?<![\w-]){re.escape(name := found[1] or found[2])}(?![\w-])", prompt):
            raise NoVerdict("verifier_error", f"could not start {name}, which its image must hold", output, True)


def from_exit(output: Output) -> Verdict:
    crashed = b"Traceback (most recent call last)" in output.stderr and b"AssertionError" not in output.stderr
    unstarted = b"SyntaxError" in output.stderr or b"can't open file" in output.stderr
    if output.status and (output.status in _CANNOT_RUN or crashed or unstarted):
        raise NoVerdict("verifier_error", "crashed", output)
    return Verdict(float(output.status == 0), reason=tail(output))


def from_rewards(files: Sequence[File], output: Output, primary: str | None) -> Verdict:
    """reward.json outranks reward.txt. The score is the `primary` reward, or `reward`, or else the mean of all."""
    written = {file.path.partition("/")[2]: file.data.removeprefix(b"\xef\xbb\xbf") for file in files}
    name = next((name for name in ("reward.json", "reward.txt") if name in written), None)
    if name is None:
        raise NoVerdict("verifier_error", "wrote no /logs/verifier/reward.txt or reward.json", output)
    try:
        data = orjson.loads(written[name]) if name == "reward.json" else float(written[name])
    except ValueError:
        data = None
    given = data if isinstance(data, dict) else {REWARD: data}
    rewards = {
        key: float(value) for key, value in given.items() if isinstance(value, int | float) and math.isfinite(value)
    }
    counted = [primary] if primary else [REWARD] if REWARD in given else list(given)
    if not counted or not all(0 <= rewards.get(key, -1) <= 1 for key in counted):
        wanted = " and ".join(key for key in counted if not 0 <= rewards.get(key, -1) <= 1) or REWARD
        choice = f"; suite.reward can choose one of {some(rewards)}" if set(rewards) - {REWARD} else ""
        problem = f"wrote a {name} with no number from 0 to 1 for {wanted}{choice}"
        raise NoVerdict("invalid_verifier_output", problem, output)
    return Verdict(math.fsum(rewards[key] for key in counted) / len(counted), rewards, tail(output))


class _Check(Shape):
    name: str = Field(alias="checkId")
    passed: bool
    detail: str = Field(max_length=4000)


class _Acceptance(Shape):
    version: Literal["omk.local-task-acceptance/v1"] = Field(alias="schemaVersion")
    passed: bool
    checks: list[_Check] = Field(min_length=1)


def from_checks(output: Output) -> Verdict:
    if output.status != 0:
        raise NoVerdict("verifier_error", "crashed", output)
    try:
        answer = _Acceptance.model_validate_json(output.stdout)
    except ValidationError as error:
        first = error.errors()[0]
        problem = " ".join([*map(str, first["loc"]), first["msg"]])
        raise NoVerdict("invalid_verifier_output", f"printed no valid result: {problem}", output) from error
    checks = {check.name: float(check.passed) for check in answer.checks}
    if len(checks) < len(answer.checks) or answer.passed != all(checks.values()):
        raise NoVerdict("invalid_verifier_output", "repeated a check, or its checks disagree with `passed`", output)
    lines = (f"{'pass' if check.passed else 'FAIL'} {check.name}: {check.detail}" for check in answer.checks)
    return Verdict(float(answer.passed), checks, "\n".join(lines))
