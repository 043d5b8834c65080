"""One trial of Harbor's: what it is given, its process, and what it leaves."""

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

import orjson

from dokimi.content.tasks.contexts import read_context
from dokimi.content.traces.trace import Call, Trace, Use, text_in
from dokimi.core.cell import Cell
from dokimi.core.chat import Json, Usage
from dokimi.core.context import Skill
from dokimi.core.errors import Failure, Halt
from dokimi.core.files import File, write_files
from dokimi.core.record import Attempt
from dokimi.core.workspace import MAX_COLLECTED, Output, Secrets
from dokimi.harnesses._atif import TRAJECTORY
from dokimi.harnesses.clis.evidence import tool_calls
from dokimi.harnesses.clis.session import NETWORK_VARIABLES
from dokimi.judges.verifier import VERIFIED
from dokimi.suites.staging.stage import TaskStage
from dokimi.suites.staging.verdicts import from_rewards

STOP_SECONDS = 30
_OUTCOMES = {
    "timeout": r"^AgentTimeout",
    "overflow": r"Context(?:Window|Length)",
    "truncated": r"Output(?:Token|Length)",
    "refused": r"Refusal",
    "agent_error": r"^NonZeroAgentExit",
}
"""The subject's failures, by Harbor's class of error. Any other error is the instrument's."""
_HALTS = {"auth": r"Authentication", "not_found": r"ModelNotFound", "quota": r"UsageLimit"}


def stage_trial(folder: Path, stage: TaskStage, skills: Sequence[Skill], agent: Json, texts: Sequence[str]) -> Json:
    """Harbor gets a copy of the task, without the skills that its image would give to every arm."""
    task, copy = stage.task, folder / "task" / stage.task.path.name
    shutil.copytree(task.path, copy, ignore=lambda at, names: ["environment"] if Path(at) == task.path else [])
    write_files(copy / "environment", read_context(task.path / "environment", task.path, task.hidden))
    for skill in skills:
        write_files(folder / "skills" / skill.name, skill.files)
    overlays = []
    route = getattr(stage.sandbox, "network", "auto")
    if route != "auto" and stage.environment.network == "public":
        write_files(folder, [File("network.yaml", orjson.dumps({"services": {"main": {"network_mode": route}}}))])
        overlays.append(str(folder / "network.yaml"))
    return {
        "task": {"path": str(copy)},
        "trial_name": f"dokimi-{uuid4().hex[:16]}",
        "trials_dir": str(folder / "trials"),
        "agent": agent | {"skills": [str(folder / "skills" / skill.name) for skill in skills]},
        "environment": {"extra_docker_compose": overlays},
        "extra_instructions": texts,
    }


async def run_trial(
    command: Sequence[str], folder: Path, config: Json, env: Mapping[str, str], secrets: Secrets
) -> "Trial":
    write_files(folder, [File("trial.json", orjson.dumps(config)), File("home/", b"")])
    passed = {n: v for n, v in os.environ.items() if n.startswith("DOCKER_") or n in ("PATH", *NETWORK_VARIABLES)}
    own = {"HOME": str(folder / "home"), "HARBOR_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with (folder / "output").open("w+b") as output:
        process = await asyncio.create_subprocess_exec(
            *(*command, "--config", "trial.json"),
            cwd=folder,
            env={"DOCKER_CONFIG": str(Path.home() / ".docker"), **passed, **env, **own},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            await process.wait()
        finally:
            await _stop(process)
    results = folder / "trials" / config["trial_name"]
    if not (results / "result.json").exists():
        said = secrets.scrub((folder / "output").read_bytes()).decode(errors="replace")
        raise Halt("harbor", f"Harbor could not start a trial: {' '.join(said.split())[-500:]}")
    return Trial(_collect(results, secrets))


async def _stop(process: asyncio.subprocess.Process) -> None:
    """Harbor removes its containers when it is interrupted, and cannot when it is killed."""
    with suppress(ProcessLookupError):
        process.send_signal(signal.SIGINT)
        try:
            await asyncio.wait_for(process.wait(), STOP_SECONDS)
        except TimeoutError:
            process.kill()


def _collect(results: Path, secrets: Secrets) -> dict[str, bytes]:
    """The smallest files first, as far as there is room. A link that the agent left is not followed."""
    root, room = results.resolve(), MAX_COLLECTED
    paths = (path for path in root.rglob("*") if path.is_file() and path.resolve() == path)
    files = {}
    for path in sorted(paths, key=lambda path: (path != root / "result.json", path.stat().st_size)):
        name = path.relative_to(root).as_posix()
        if name not in ("lock.json", "config.json") and (room := room - path.stat().st_size) >= 0:
            with suppress(OSError):
                files[secrets.scrub_text(name)] = secrets.scrub(path.read_bytes())
    return files


class _Atif(Trace):
    def add(self, row: Json) -> None:
        for step in (step for step in row["steps"] if step["source"] == "agent"):
            call = Call(text=text_in(step["message"]))
            self.calls.append(call)
            results = (step.get("observation") or {}).get("results", ())
            for made in step.get("tool_calls") or ():
                key = made["tool_call_id"]
                text = "\n".join(
                    text_in(one.get("content")) for one in results if one.get("source_call_id", key) == key
                )
                self._use(call, Use(key, made["function_name"], made["arguments"], text))


@dataclass(frozen=True)
class Trial:
    files: Mapping[str, bytes]

    @cached_property
    def _parts(self) -> list[Json]:
        """The trial's result, and then those of its steps."""
        result = orjson.loads(self.files["result.json"])
        return [result, *(result.get("step_results") or ())]

    @cached_property
    def _trace(self) -> Trace:
        trace = _Atif()
        trace.read(data for name, data in sorted(self.files.items()) if name.endswith(f"agent/{TRAJECTORY}"))
        return trace

    @cached_property
    def usage(self) -> Usage:
        counts = [part["agent_result"] for part in self._parts[1:] or self._parts if part.get("agent_result")]
        names = ("n_input_tokens", "n_output_tokens", "n_cache_tokens", "cost_usd")
        rows = ([one.get(name) for name in names] for one in counts)
        parts = (Usage(0, read, output, cached or 0, cost_usd=cost) for read, output, cached, cost in rows)
        return sum(parts, Usage(len(self._trace.calls) or len(counts)))

    def _outcome(self) -> str:
        outcome = "ok"
        for error in filter(None, (part.get("exception_info") for part in self._parts)):
            kind = error["exception_type"]
            detail = f"Harbor said: {kind}: {' '.join(error['exception_message'].split())[-500:]}"
            if cause := next((name for name, signs in _HALTS.items() if re.search(signs, kind)), None):
                raise Halt(cause, detail)
            if kind == "ValueError" and "does not support skills" in detail:
                raise Halt("unsupported", f"{detail} Choose another agent.")
            outcome = next((name for name, signs in _OUTCOMES.items() if re.search(signs, kind)), "")
            # An agent that failed before its model said anything was not put to the test.
            if not outcome or (outcome == "agent_error" and not (self._trace.calls or self.usage.output)):
                raise Failure("harbor_error", detail, retry=(error.get("policy") or {}).get("should_retry", False))
        return outcome

    def attempt(self, stage: TaskStage, skills: Sequence[Skill], cell: Cell) -> Attempt:
        outcome, result = self._outcome(), self._parts[0]
        rewards = (result.get("verifier_result") or {}).get("rewards")
        if not rewards or result.get("reward_valid") is False:
            raise Failure("verifier_error", "Harbor has no valid reward for this trial.", retry=False)
        said = Output(0, self.files.get("verifier/test-stdout.txt", b""), b"")
        verdict = from_rewards([File("verifier/reward.json", orjson.dumps(rewards))], said, stage.reward)
        calls, loaded = tool_calls(self._trace, skills)
        metrics = {"turns": len(self._trace.calls), "tool_calls": len(self._trace.uses), **loaded}
        kept = {TRAJECTORY if name == f"agent/{TRAJECTORY}" else name: data for name, data in self.files.items()}
        named = {name: value for name, value in verdict.rewards.items() if len(rewards) > 1}
        label = "pass" if verdict.reward == 1 else "fail"
        grade = {"score": 100 * verdict.reward, "metrics": named, "label": label, "reason": verdict.reason}
        return Attempt(
            self._trace.calls[-1].text if self._trace.calls else "",
            outcome,
            metrics if self._trace.calls else {},
            {name: cell.keep(data) for name, data in kept.items() if data},
            {"tool_calls": calls, VERIFIED: grade},
        )
