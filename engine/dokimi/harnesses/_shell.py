"""The model's hands in a workspace."""

from dokimi.core.chat import Json, Tool
from dokimi.core.workspace import Job

_PARAMETERS = {
    "type": "object",
    "properties": {"command": {"type": "string", "description": "The command line."}},
    "required": ["command"],
}
_MAX_COMMAND_BYTES = 100_000
"""The kernel takes no longer argument."""


def shell_tool(job: Job, seconds: float, limit: int) -> Tool:
    workspace = job.workspace

    async def run(arguments: Json) -> str:
        command = arguments["command"]
        if "\0" in command or len(command.encode(errors="replace")) > _MAX_COMMAND_BYTES:
            return f"Error: a command may hold no NUL and at most {_MAX_COMMAND_BYTES:,} bytes. Split it."
        done = await workspace.run(f"exec 2>&1\n{command}", timeout=seconds, user=job.user, limit=limit)
        ending = f"ended after {seconds:g} s" if done.status is None else f"exit status {done.status}"
        return f"{done.text}\n[{ending}]".lstrip("\n")

    description = (
        f"Run a shell command in {workspace.locate(workspace.workdir)} and see its output. "
        f"Files persist between calls; the current folder and variables do not. "
        f"A command is ended after {seconds:g} seconds."
    )
    return Tool("shell", description, _PARAMETERS, run)
