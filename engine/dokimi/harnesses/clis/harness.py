"""What the harnesses of all agent CLIs share."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, cast

import orjson
from pydantic import Field

from dokimi.content.traces.trace import Trace
from dokimi.core.cell import Cell
from dokimi.core.chat import Request, Usage, count_tokens
from dokimi.core.context import Context
from dokimi.core.contracts import Estimate, Harness
from dokimi.core.errors import BadInput, Failure, Halt, some
from dokimi.core.item import Item
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt
from dokimi.core.stage import Stage, in_workspace, launch_of
from dokimi.core.workspace import Job
from dokimi.harnesses._loop import OVER_BUDGET, used_up
from dokimi.harnesses._prompt import messages
from dokimi.harnesses.clis import evidence
from dokimi.harnesses.clis.access import access, address_of
from dokimi.harnesses.clis.driver import Driver, Launch, Rights
from dokimi.harnesses.clis.session import EMPTY_FOLDER, run_cli
from dokimi.models._cli import PARALLEL, LoggedIn
from dokimi.models.wire.remote import in_words
from dokimi.sandboxes.local import Local

SETUP_SECONDS, DEFAULT_SECONDS = 600, 1800
TURNS = {"read": 2, "task": 15}
TURN_INPUT, TURN_OUTPUT = 1500, 400
"""What a typical turn adds, for the plan's price."""


def rights_for(item: Item) -> Rights:
    if not isinstance(item.source, Stage):
        return "read"
    usual: Rights = "host" if isinstance(item.source.sandbox, Local) else "container"
    return cast(Rights, item.source.launch.get("rights", usual))


def typical_calls(context: Context, own_tokens: int, turns: int) -> Iterable[Estimate]:
    texts = (*context.system, *context.passages, context.prompt, *(skill.description for skill in context.skills))
    first = own_tokens + sum(map(count_tokens, texts))
    return [Estimate(context.model, first + turn * TURN_INPUT, TURN_OUTPUT) for turn in range(turns)]


class CliHarness(Harness):
    """A subclass names its driver. Its fields that a `Launch` has too are passed on."""

    driver: ClassVar[Driver]
    operational = frozenset({"program", "retries"})

    program: str | None = Field(None, description="The CLI's name or path. With `setup`, as the container has it.")
    setup: str | Literal[True] | None = Field(
        None,
        description="A command that installs the CLI, run as root in each container (`true` if the image has it). "
        "Default: this machine's CLI is mounted read-only.",
    )
    effort: str | None = Field(None, description="The reasoning effort, such as low or high. Default: the CLI's own.")
    timeout: float | None = Field(
        None, gt=0, description=f"Seconds for one attempt. Default: the task's own limit, or {DEFAULT_SECONDS}."
    )
    retries: int = Field(5, ge=0, le=20, description="How often the CLI tries a failed request again.")
    other_skills: tuple[str, ...] = Field((), description="Skills that every arm may find, such as a repository's own.")
    settings: dict[str, Any] = Field({}, description="More of the CLI's own settings, as in its settings file.")

    def outline(self) -> Outline:
        program = self.program or self.driver.program
        settings = f", with the settings {orjson.dumps(self.settings).decode()}" if self.settings else ""
        return Outline(commands=() if self.setup else (f"{program}{settings}",), parallel=PARALLEL)

    def fingerprint(self) -> Any:
        """Another release is another agent. Its size tells it apart without a start or a read of 300 MB."""
        found = None if self.setup else self.driver.find(self.program)
        return [super().fingerprint(), found and found.stat().st_size]

    def prepare(self, context: Context) -> Context:
        address_of(context.model, self.driver)
        if context.tools:
            tools = some(tool.name for tool in context.tools)
            raise BadInput(f"{self.driver.title} cannot be given this arm's tools ({tools}). Use harness=agent.")
        evidence.check_installable(context.skills)
        for skill in context.skills:
            if refusal := self.driver.refusal(skill):
                raise BadInput(f"{self.driver.title} would skip the skill {skill.name}: {refusal}")
            context = context.with_notes(f"installed {skill.name}: {some((file.path for file in skill.files), 20)}")
        return context

    def check(self, items: Sequence[Item]) -> None:
        title = self.driver.title
        contained = [(item.id, item.source) for item in items if rights_for(item) == "container"]
        if offline := [name for name, s in contained if isinstance(s, Stage) and s.environment.network == "none"]:
            fix = (
                'Give them one (network_mode = "public", or for a repository suite.network=public), '
                "or use harness=agent, which calls the model from outside."
            )
            raise BadInput(
                "harness", f"{title} cannot reach its model from tasks with no network: {some(offline)}. {fix}"
            )
        if self.setup:
            if len(contained) < len(items):
                raise BadInput("harness.setup", "it runs only in containers, and this suite has none. Remove it.")
            return
        with self.driver.require(self.program).open("rb") as program:
            if contained and program.read(4) != b"\x7fELF":
                fix = f"Install it there: \"harness.setup='npm install -g {self.driver.package}@VERSION'\"."
                raise BadInput("harness", f"this machine's {title} is no Linux program, as a container needs. {fix}")

    def estimate(self, item: Item, context: Context) -> Iterable[Estimate]:
        self._check_login(item, context)
        turns = TURNS["read" if rights_for(item) in ("read", "guided") else "task"]
        return typical_calls(context, self.driver.prompt_tokens, turns)

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        asked = dict(launch_of(cell.item))
        budget_usd = asked.pop("budget_usd", None)
        changes = {name: value for name, value in asked.items() if getattr(self, name, None) is None}
        if context.tools:
            raise Failure("undelivered", f"{self.driver.title} cannot be given this arm's tools.", retry=False)
        self._check_login(cell.item, context)
        cell.check()
        rights, mounts = rights_for(cell.item), None
        program = (self.program or self.driver.program) if self.setup else str(self.driver.require(self.program))
        if rights == "container" and not self.setup:
            mounts, program = self.driver.lend(self.driver.require(self.program))
        pending = [self.setup] if self.setup and self.setup is not True else []

        async def act(context: Context, job: Job) -> Attempt:
            launch = replace(self._launch(context, program, rights), **changes)
            if not job.workspace.online:
                fix = "If the Docker engine has no bridge, set suite.sandbox.network=host."
                raise Halt("unreachable", f"the container has no network, so the model cannot be reached. {fix}")
            if pending:
                done = await job.workspace.run(pending.pop(), timeout=SETUP_SECONDS, user="0")
                if done.status != 0:
                    raise Failure("agent_setup", f"harness.setup failed: {done.tail}")
            limited = replace(job, timeout=self.timeout or job.timeout or DEFAULT_SECONDS)
            return await self._run(launch, limited, context, cell, budget_usd)

        return await in_workspace(context, cell, act, EMPTY_FOLDER, mounts)

    def _check_login(self, item: Item, context: Context) -> None:
        if isinstance(context.model, LoggedIn) and rights_for(item) == "container":
            self.driver.check_login_travels()

    def _launch(self, context: Context, program: str, rights: Rights) -> Launch:
        # The files are in the workspace. Only a task's own text can be counted on to point to them.
        paths = some((file.path for file in context.files), 100)
        listing = f"Files in the working folder: {paths}\n\n" if paths and rights == "read" else ""
        request = Request(messages(replace(context, files=(), prompt=listing + context.prompt)), schema=context.schema)
        *system, user = (message["content"] for message in (in_words(request) if request.schema else request).messages)
        own = {name: value for name, value in self if name in Launch.__annotations__ and value is not None}
        given = {"program": program, "prompt": user, "system": "".join(system), "skills": context.skills}
        return Launch(**access(context.model, self.driver) | own | given, rights=rights, withheld=context.withheld)

    async def _run(self, launch: Launch, job: Job, context: Context, cell: Cell, budget_usd: float | None) -> Attempt:
        charged = Usage()

        def account(trace: Trace) -> None:
            nonlocal charged
            more = evidence.beyond(evidence.spent(trace, context.model), charged)
            charged += more
            cell.charge(more)
            evidence.check_no_others(trace, launch.skills, self.other_skills)

        def watch(trace: Trace) -> bool:
            account(trace)
            try:
                cell.check()
            except Halt as halt:
                # Where another cell stopped the run for another cause, this one is paid for and may finish.
                if halt.cause == "budget":
                    raise
            return used_up(charged, budget_usd)

        session = await run_cli(self.driver, launch, job, watch)
        account(session.trace)
        outcome = OVER_BUDGET if session.stopped and not session.trace.ending else session.outcome()
        evidence.check_delivered(session.trace, launch.skills)
        return evidence.to_attempt(session, outcome, launch, charged, cell)
