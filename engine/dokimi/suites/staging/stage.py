"""A task as the source of an item: its steps are performed, and its last one is verified for the judge."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import fmean

import orjson

from dokimi.content.tasks.task import Program, Step, Task, Verifier
from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.errors import Failure, some
from dokimi.core.files import File, digest_files
from dokimi.core.hashing import digest
from dokimi.core.record import Attempt, Grade
from dokimi.core.resources import shared
from dokimi.core.stage import HELD, Act, Script, Stage
from dokimi.core.workspace import Environment, Job, Secrets, TooLarge, Workspace
from dokimi.judges.verifier import POST_HOC, REPLAY
from dokimi.suites.staging.bench import VERIFIER_LOGS, Bench
from dokimi.suites.staging.evidence import Evidence, combine
from dokimi.suites.staging.variables import resolved
from dokimi.suites.staging.verdicts import REWARD, NoVerdict, Verdict

_LIVE = "task"


@dataclass
class _Live:
    """A cell's last step, from the end of the agent's work to its grade."""

    bench: Bench
    files: Sequence[File] | None
    """Unscrubbed. None where they were too large."""


@dataclass(frozen=True, kw_only=True)
class TaskStage(Stage):
    task: Task
    variables: tuple[str, ...] = ()
    reward: str | None = None
    by_exit: bool = False
    survey: bool = False
    """Whether to note the skills that the image holds."""

    @cached_property
    def verifier_key(self) -> str:
        steps = [[_program(step.verifier), step.required] for step in self.task.steps]
        return digest([steps, self.task.final_only, self.reward, self.by_exit])

    @cached_property
    def solution_key(self) -> str | None:
        solutions = [_program(step.solution) for step in self.task.steps if step.solution]
        return digest(solutions) if self.task.has_oracle else None

    @cached_property
    def key(self) -> str:
        """All that an agent meets. The verifier is not part of it, so that stored work can be graded again."""
        task = self.task
        unseen = {"verifier": None, "solution": None, "artifacts": None, "required": None}
        steps = [vars(step) | unseen | {"files": digest_files(step.files)} for step in task.steps]
        bundled = [dict(task.knowledge), [digest_files(skill.files) for skill in task.skills], task.skills_folder]
        return digest([self.sandbox.fingerprint(), task.environment.fingerprint(), steps, bundled, self.variables])

    async def open(self, cell: Cell, secrets: Secrets) -> Workspace:
        return await cell.stack.enter_async_context(self._fresh(self.environment, secrets))

    @asynccontextmanager
    async def _fresh(self, environment: Environment, secrets: Secrets) -> AsyncIterator[Workspace]:
        async with self.sandbox.open(resolved(environment, self.variables, secrets), secrets) as workspace:
            if self.task.skills_folder:
                await workspace.settle([self.task.skills_folder])
            yield workspace

    async def perform(self, context: Context, cell: Cell, act: Act) -> Attempt:
        workspace = cell.held[HELD] = await self.open(cell, Secrets())
        evidence, attempts = Evidence(cell, workspace.secrets), list[tuple[str, Attempt]]()
        extra: dict[str, object] = {"verifier": self.verifier_key}
        earlier: list[Verdict] = []
        for number, step in enumerate(self.task.steps):
            bench = Bench(workspace, step, self.variables)
            try:
                await bench.prepare()
            except Failure as failure:
                # A later step builds on the agent's work, and the check before the run shows that it can start.
                if not number or failure.cause not in ("broken_setup", "unhealthy"):
                    raise
                break
            if self.survey and not number:
                extra["skills"] = await bench.skill_names()
            if context.files and not number:
                await workspace.put(workspace.workdir, context.files, step.user)
            prompt = workspace.locate(step.prompt if number else context.prompt)
            cell.held[_LIVE] = _Live(bench, None)
            attempts.append(
                (step.name, await act(replace(context, prompt=prompt), Job(workspace, step.timeout, step.user)))
            )
            live = cell.held[_LIVE] = await self._close(bench)
            if step is self.task.steps[-1]:
                break
            earlier.append(await self._verdict(live, evidence, cell))
            await bench.settle()
            if not earlier[-1].reaches(step.least):
                break
        evidence.keep_work(live.files or ())
        extra |= {"earlier": [asdict(verdict) for verdict in earlier], "stopped": len(earlier) == len(attempts)}
        extra[REPLAY] = await self._keep_replay(live, evidence) if not context.harness.free else None
        return combine(attempts, evidence.files, extra)

    async def _close(self, bench: Bench) -> _Live:
        await bench.settle()
        for hook in bench.step.hooks:
            await bench.run(hook)
        if bench.step.hooks:
            await bench.settle()
        try:
            return _Live(bench, await bench.collect(self.task.max_bytes))
        except TooLarge:
            return _Live(bench, None)

    async def _keep_replay(self, live: _Live, evidence: Evidence) -> dict[str, object] | None:
        """What it takes to show a verifier the same work again, or None where stored files cannot do that."""
        step, workspace = live.bench.step, live.bench.workspace
        if len(self.task.steps) > 1 or self.environment.services:
            return None
        if step.verifier.apart:
            return evidence.listing(live.files) | {"collected": self._collected} if evidence.intact else None
        snapshot = await workspace.snapshot((step.verifier.folder, VERIFIER_LOGS, "/logs/agent"))
        return None if snapshot is None else {"snapshot": evidence.keep_snapshot(snapshot)}

    @property
    def _collected(self) -> str:
        return digest(self.task.steps[-1].artifacts)

    async def solve(self, context: Context, cell: Cell) -> Attempt:
        async def act(context: Context, job: Job) -> Attempt:
            # Solutions often end by calling the tests, which are not there yet, so their exit status says nothing.
            output = await cell.held[_LIVE].bench.solve()
            return Attempt(output.text, "timeout" if output.status is None else "ok")

        return await self.perform(context, cell, act)

    async def verify(self, attempt: Attempt, cell: Cell) -> Grade:
        extra, steps = attempt.extra, self.task.steps
        live: _Live = cell.held.get(_LIVE) or await self._replay(attempt, cell)
        evidence = Evidence(cell, live.bench.workspace.secrets)
        verdicts = [Verdict(**verdict) for verdict in extra["earlier"]]
        verdicts += [] if extra["stopped"] else [await self._verdict(live, evidence, cell)]
        # A step that was never reached counts as 0, so that stopping early cannot raise the score.
        rewards = [*(verdict.reward for verdict in verdicts), *[0.0] * (len(steps) - len(verdicts))]
        reward, last = rewards[-1] if self.task.final_only else fmean(rewards), verdicts[-1]
        metrics = {f"reward {name}": value for name, value in last.rewards.items() if name != REWARD}
        metrics |= {f"step {step.name}": value for step, value in zip(steps, rewards, strict=True) if step.name}
        post_hoc = extra["verifier"] != self.verifier_key
        reason = ("Post hoc: the verifier changed after this attempt.\n" if post_hoc else "") + last.reason
        label = "pass" if reward >= 1 else last.label or "fail"
        return Grade(
            100 * reward,
            {"pass_rate": float(reward >= 1), **metrics},
            label,
            reason,
            evidence.files,
            {POST_HOC: post_hoc},
        )

    async def _replay(self, attempt: Attempt, cell: Cell) -> _Live:
        step, replay = self.task.steps[-1], attempt.extra[REPLAY] or {}
        if not (replay.get("collected") == self._collected if step.verifier.apart else "snapshot" in replay):
            fix = "Run with fresh=true to attempt it again, or undo the change."
            raise Failure("not_regradable", f"The stored files are not enough for another verifier. {fix}", retry=False)
        bench = Bench(await self.open(cell, Secrets()), step, self.variables)
        if step.verifier.apart:
            return _Live(bench, Evidence.recall(cell, replay))
        await bench.workspace.restore(cell.recall(replay["snapshot"]))
        await bench.settle()
        return _Live(bench, ())

    async def _verdict(self, live: _Live, evidence: Evidence, cell: Cell) -> Verdict:
        bench, step = live.bench, live.bench.step
        if step.verifier.apart and live.files is None:
            return Verdict(
                0, reason=f"The agent's files hold more than {self.task.max_bytes:,} bytes.", label="oversized"
            )
        paths = [f"{file.path}/" for file in live.files or ()]
        if absent := [
            name for name in step.required if not any(p.startswith(f"{bench.absolute(name)}/") for p in paths)
        ]:
            return Verdict(0, reason=f"The agent left no {some(absent)}.", label="missing_files")
        logs: dict[str, bytes] = {}
        try:
            try:
                return await self._ask(live, logs)
            except NoVerdict as error:
                # Untouched files may fail before the verifier gets to the program that it lacks.
                unsure = error.lacking and not self.task.has_oracle
                if unsure or not (error.crashed and await self._works(step)):
                    raise
            # It answers for other work, so if it crashes on this work twice, the work is at fault.
            await bench.settle()
            try:
                return await self._ask(live, logs)
            except NoVerdict as error:
                return Verdict(0, reason=error.detail, label="broken_output")
        finally:
            evidence.keep_logs(logs, step.name)

    async def _ask(self, live: _Live, logs: dict[str, bytes]) -> Verdict:
        bench = live.bench
        async with AsyncExitStack() as stack:
            if apart := bench.step.verifier.apart:
                bench = replace(
                    bench, workspace=await stack.enter_async_context(self._fresh(apart, bench.workspace.secrets))
                )
                await bench.receive(live.files or ())
            return await bench.verify(logs, self.reward, self.by_exit)

    async def _works(self, step: Step) -> bool:
        """Whether this step's verifier answers for the solution, or else for untouched files. Asked once a run."""

        @asynccontextmanager
        async def find_out() -> AsyncIterator[bool]:
            yield await self._answers(step, self.task.has_oracle)

        return await shared(("verifier", self.key, self.verifier_key, self.solution_key, step.name), find_out)

    async def _answers(self, step: Step, solved: bool) -> bool:
        async with self._fresh(self.environment, Secrets()) as workspace:
            for one in self.task.steps[: self.task.steps.index(step) + 1]:
                bench = Bench(workspace, one, self.variables)
                await bench.prepare()
                if solved:
                    await bench.solve()
            try:
                await self._ask(await self._close(bench), {})
            except Failure as failure:
                # Stopping at a file that the agent was to make shows that the verifier itself runs.
                wanted = [
                    *step.required,
                    *(artifact.path for artifact in step.artifacts if step.verifier.protocol != "exit"),
                ]
                return not solved and isinstance(failure, NoVerdict) and failure.misses(wanted)
        return True


def _program(program: Program) -> dict[str, object]:
    fields = vars(program) | {"files": digest_files(program.files)}
    if isinstance(program, Verifier):
        return fields | {"stdin": program.stdin.decode(), "apart": program.apart and program.apart.fingerprint()}
    return fields


def scripts_of(task: Task) -> tuple[Script, ...]:
    def request(context: Context) -> bytes:
        knowledge = "\n\n".join((*context.system, *context.passages))
        return orjson.dumps({"input": {"inputKind": "text", "text": context.prompt}, "knowledge": knowledge})

    agents = filter(None, (task.agent, task.agent_with_skill))
    return tuple(Script(agent.command, agent.files, request if task.samples else None) for agent in agents)
