"""What one of Harbor's trials left, read as an attempt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import orjson

from dokimi.content.traces.trace import Call, Trace, Use, text_in
from dokimi.core.cell import Cell
from dokimi.core.chat import Json, Usage
from dokimi.core.context import Skill
from dokimi.core.errors import Failure, Halt
from dokimi.core.files import File
from dokimi.core.record import Attempt
from dokimi.core.workspace import Output
from dokimi.harnesses._atif import TRAJECTORY
from dokimi.harnesses.clis.driver import classify
from dokimi.harnesses.clis.evidence import tool_calls
from dokimi.judges.verifier import VERIFIED
from dokimi.suites.staging.stage import TaskStage
from dokimi.suites.staging.verdicts import from_rewards

_OUTCOMES = {
    "timeout": r"^AgentTimeout",
    "overflow": r"Context(?:Window|Length)",
    "truncated": r"Output(?:Token|Length)",
    "refused": r"Refusal",
    "agent_error": r"^NonZeroAgentExit",
}
"""The subject's failures, by Harbor's class of error. Any other error is the instrument's."""
_HALTS = {"auth": r"Authentication", "not_found": r"ModelNotFound", "quota": r"UsageLimit"}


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
            if cause := classify(kind, _HALTS):
                raise Halt(cause, detail)
            if kind == "ValueError" and "does not support skills" in detail:
                raise Halt("unsupported", f"{detail} Choose another agent.")
            outcome = classify(kind, _OUTCOMES) or ""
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
