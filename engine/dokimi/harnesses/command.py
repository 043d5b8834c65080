"""Any program as the agent."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from dokimi.content.tasks.reading import runnable
from dokimi.core.cell import Cell
from dokimi.core.chat import Usage
from dokimi.core.context import Context
from dokimi.core.contracts import Harness
from dokimi.core.errors import BadInput, Failure, some
from dokimi.core.files import File, digest_files, read_artifact, read_bytes
from dokimi.core.item import Item
from dokimi.core.node import ContentPath, like, locate
from dokimi.core.plugin import Outline
from dokimi.core.record import Attempt
from dokimi.core.stage import Script, Stage, in_workspace
from dokimi.core.workspace import SCRATCH, SKILL, Job, located
from dokimi.harnesses._atif import TRAJECTORY, Trajectory
from dokimi.harnesses._mount import mount_skills
from dokimi.harnesses._prompt import messages

PROMPT_FILE = f"{SCRATCH}/prompt.md"
_SCRIPTED = re.compile(r"(?<![\w./-])(?:(?:echo|printf|tee)\s|cat\s*(?:>|<<)|python3?\s+-c|(?:node|ruby|perl)\s+-e)")
_INTERPRETER = "(?:sh|bash|python3?|node|ruby|perl)"
_SCRIPT = re.compile(rf"\s*(?:{_INTERPRETER}\s+|\./)(?:\./)?(\w[\w.-]*(?:/\w[\w.-]*)*)(?:\s|$)")
_PROGRAM = re.compile(
    r"\s*(?:(?!PATH=)\w+=[^\s'\"`(]*\s+)*(?P<program>[\w./][\w./-]*)(?:\s+(?P<script>/[\w./-]+))?(?:\s|$)"
)


def _started(command: str) -> str | None:
    """The script that a command starts, where it is named relative to the working folder."""
    found = _SCRIPT.match(command)
    return found[1] if found and "." in found[1] else None


class Command(Harness):
    """Runs a shell command in the workspace, with the prompt on its input and the arm's skill at /skill."""

    argument = "command"
    uses_model = False

    command: str | None = Field(
        None,
        min_length=1,
        description="It may use {task_dir}, {output_path}, {prompt_file} and {skill_dir}. Default: the task's own.",
    )
    script: ContentPath | None = Field(
        None, description="The script that the command starts. Default: the file of that name beside the manifest."
    )
    files: tuple[ContentPath, ...] = Field((), description="Files and folders to copy into the working folder.")
    variables: tuple[str, ...] = Field((), description="Host variables for the command. Their values are never stored.")
    allow_scripted: bool = Field(False, description="Allow a command that prints its answer, to test the plumbing.")

    @model_validator(mode="before")
    @classmethod
    def _find_script(cls, fields: Any) -> Any:
        command = fields.get("command")
        if isinstance(command, str) and not fields.get("script") and (name := _started(command)):
            path = locate(like(command, name))
            return {**fields, "script": path if path.is_file() else None}
        return fields

    def outline(self) -> Outline:
        notes = (f"{self.script} is copied into each workspace that has no such script",) if self.script else ()
        return Outline(notes, variables=self.variables)

    def prepare(self, context: Context) -> Context:
        if context.tools:
            names = some(tool.name for tool in context.tools)
            raise BadInput(f"a command cannot call this arm's tools ({names}). Use harness=agent.")
        own = [runnable(_below(path, file)) for path in self.files for file in read_artifact(path, context.withheld)]
        notes = [f"{skill.name} is in {SKILL}, {len(skill.files)} files" for skill in context.skills]
        return replace(context, files=(*context.files, *own)).with_notes(*notes)

    def check(self, items: Sequence[Item]) -> None:
        if bare := [item.id for item in items if not isinstance(item.source, Stage)]:
            fix = "Set suite.sandbox to docker or local, or use a suite of tasks."
            raise BadInput("harness", f"a command needs a workspace, and these items have none: {some(bare)}. {fix}")
        for item in items:
            commands = [self.command] if self.command else [script.command for script in _scripts(item)]
            if not commands:
                raise BadInput(
                    "harness.command", f"{item.id} brings no command. Set one: \"harness.command='sh fix.sh'\""
                )
            if not self.allow_scripted and (found := next(filter(None, map(_SCRIPTED.search, commands)), None)):
                raise BadInput(
                    "harness.command" if self.command else item.id,
                    f"the command writes scripted output ({found[0].strip()}), which measures no agent. "
                    "Run an agent, or set harness.allow_scripted=true to test the plumbing.",
                )

    def depends_on(self, item: Item) -> Any:
        return None if self.command else [[script.command, digest_files(script.files)] for script in _scripts(item)]

    async def attempt(self, context: Context, cell: Cell) -> Attempt:
        stage = cell.item.source
        assert isinstance(stage, Stage)

        async def act(context: Context, job: Job) -> Attempt:
            own = _scripts(cell.item)
            script = own[-1 if context.skills else 0] if own and not self.command else Script(self.command or "")
            return await self._run(script, stage, context, job, cell)

        return await in_workspace(context, cell, act)

    async def _run(self, script: Script, stage: Stage, context: Context, job: Job, cell: Cell) -> Attempt:
        workspace = job.workspace
        prompt = "\n\n".join(message["content"] for message in messages(replace(context, files=())))
        await workspace.put(SCRATCH, [File("prompt.md", prompt.encode()), *script.files])
        name = _started(script.command) or (self.script and self.script.name)
        if name and (await workspace.run(shlex.join(["test", "-e", name]))).status:
            if self.script is None:
                raise Failure("undelivered", f"{name} is neither in the task nor beside the manifest.", retry=False)
            file = runnable(File(name, read_bytes(self.script), True))
            await workspace.put(workspace.workdir, [located(file, workspace)], job.user)
        env = workspace.secrets.read(self.variables) | {"DOKIMI_PROMPT_FILE": PROMPT_FILE}
        if await mount_skills(context.skills, workspace):
            env |= {"DOKIMI_SKILL_PATH": SKILL, "FLOOM_SKILL_PATH": SKILL}
        values = {"task_dir": workspace.workdir, "prompt_file": PROMPT_FILE, "skill_dir": SKILL, **stage.placeholders}
        command = re.sub(
            r"(?<!\$)\{(\w+)\}",
            lambda found: shlex.quote(values[found[1]]) if found[1] in values else found[0],
            script.command,
        )
        stdin = script.request(context) if script.request else prompt.encode()
        done = await workspace.run(command, timeout=job.timeout, stdin=stdin, env=env, user=job.user)
        if done.status and (absent := await _absent(command, job)):
            fix = "Install it in the task's image, or copy it in with harness.files."
            raise Failure(
                "agent_start", f"The command did not start: the workspace has no {absent}. {fix}", retry=False
            )
        if self.variables:
            # With a key, the command may have spent anything.
            cell.charge(Usage(input=None, output=None, cost_usd=None))
        text, trajectory = done.stdout.decode(errors="replace"), Trajectory("command", "")
        trajectory.say("user", prompt)
        trajectory.reply(text)
        files = {TRAJECTORY: cell.keep(trajectory.dump())} | (
            {"stderr.log": cell.keep(done.stderr)} if done.stderr else {}
        )
        outcome = "timeout" if done.status is None else "error" if done.status else "ok"
        return Attempt(text, outcome, files=files, extra={"exit_status": done.status})


async def _absent(command: str, job: Job) -> str | None:
    """The program or the script that a command starts with, if it is not there: then no agent has run."""
    found = _PROGRAM.match(command)
    if not found or f"{SKILL}/" in found[0]:  # An arm with no skill lacks its scripts by design.
        return None
    program = found["program"]
    script = found["script"] if re.fullmatch(_INTERPRETER, program) else None
    probe = f"command -v {program} >/dev/null || echo {program}"
    if script:
        probe += f"; test -e {script} || echo {script}"
    return " and no ".join((await job.workspace.run(probe, timeout=60, user=job.user)).text.split())


def _scripts(item: Item) -> Sequence[Script]:
    return item.source.scripts if isinstance(item.source, Stage) else ()


def _below(path: Path, file: File) -> File:
    return replace(file, path=f"{path.name}/{file.path}") if path.is_dir() else file
