"""How an item is worked on: a suite says how it is staged, a sandbox provides the place, and a harness acts there."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.item import Item
from dokimi.core.record import Attempt
from dokimi.core.workspace import Environment, Job, Sandbox, Secrets, Workspace

HELD = "workspace"
"""The key in `Cell.held` under which a judge finds the workspace."""

Act = Callable[[Context, Job], Awaitable[Attempt]]
"""Does what `context.prompt` asks. The context's files are in the workspace already; its skills are not."""


@dataclass(frozen=True, slots=True)
class Script:
    """A shell command that acts as the agent."""

    command: str
    files: tuple[File, ...] = ()
    """What it needs in `SCRATCH`."""
    request: Callable[[Context], bytes] | None = None
    """Its input. Default: the prompt."""


@dataclass(frozen=True, kw_only=True)
class Stage:
    """The `Item.source` of an item that is worked on in a workspace. Suites extend it."""

    sandbox: Sandbox
    environment: Environment
    timeout: float | None = None
    user: str | None = None
    scripts: tuple[Script, ...] = ()
    """The item's own agent, if it brings one. A second one is for arms with a skill."""
    placeholders: Mapping[str, str] = field(default_factory=dict)
    """What a command may name in braces."""
    launch: Mapping[str, Any] = field(default_factory=dict)
    """How the item wants an agent started, such as its `folder` or `max_turns`. A harness's own setting wins."""

    async def open(self, cell: Cell, secrets: Secrets) -> Workspace:
        """A fresh workspace as the agent finds it, which lasts until the cell has been graded."""
        return await cell.stack.enter_async_context(self.sandbox.open(self.environment, secrets))

    async def perform(self, context: Context, cell: Cell, act: Act) -> Attempt:
        workspace = cell.held[HELD] = await self.open(cell, Secrets())
        if context.files:
            await workspace.put(workspace.workdir, context.files, self.user)
        return await act(context, Job(workspace, self.timeout, self.user))


def launch_of(item: Item) -> Mapping[str, Any]:
    """`Stage.launch`, which is empty for an item with no workspace."""
    return item.source.launch if isinstance(item.source, Stage) else {}


async def in_workspace(
    context: Context, cell: Cell, act: Act, default: Stage | None = None, mounts: Mapping[str, str] | None = None
) -> Attempt:
    """Attempt the cell's item in its own workspace, or in `default` if it has none.

    An item of several steps calls `act` once for each, with that step's prompt.
    """
    stage = cell.item.source if isinstance(cell.item.source, Stage) else default
    if stage is None:
        raise Failure("undelivered", f"{cell.item.id} has no workspace. Use a suite of tasks.", retry=False)
    if mounts:
        stage = replace(stage, environment=replace(stage.environment, mounts=mounts))
    return await stage.perform(context, cell, act)
