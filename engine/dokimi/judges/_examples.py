"""A page's fenced examples, run in a sandbox."""

from collections.abc import Sequence
from dataclasses import dataclass

from dokimi.content.prose import Fence
from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.workspace import Environment, Output, Sandbox, Secrets, Workspace

PYTHON = "python3"
PROGRAMS = {"python": PYTHON, "python3": PYTHON, "py": PYTHON, "sh": "sh -e", "bash": "bash -e", "shell": "bash -e"}
SKIPPED = {"no-run", "no_run", "skip", "ignore"}


def runnable(fences: Sequence[Fence]) -> list[Fence]:
    """A block that starts with a prompt is a transcript, with its output mixed in."""
    named = (fence for fence in fences if fence.info and fence.info[0] in PROGRAMS and SKIPPED.isdisjoint(fence.info))
    return [fence for fence in named if fence.code.strip() and not fence.code.lstrip().startswith(("$ ", ">>>"))]


@dataclass(frozen=True)
class Runner:
    """The `Item.source` of a page whose examples are to be run."""

    sandbox: Sandbox
    environment: Environment
    timeout: float

    async def failures(self, examples: Sequence[Fence]) -> list[str]:
        """Runs them in order in one workspace, as a reader would, and describes each that fails."""
        found, earlier = [], ""
        async with self.sandbox.open(self.environment, Secrets()) as workspace:
            for example in examples:
                program = PROGRAMS[example.info[0]]
                done = await self._run(workspace, program, example.code)
                if program == PYTHON and done.status and earlier and b"NameError" in done.stderr:
                    done = await self._run(workspace, program, earlier + example.code)
                if done.status != 0:
                    last = done.text.strip().rpartition("\n")[2][-200:] or f"exit status {done.status}"
                    why = f"it ran over {self.timeout:g} s" if done.status is None else last
                    found.append(f"the example at line {example.line} fails ({why})")
                elif program == PYTHON:
                    earlier += example.code
        return found

    async def _run(self, workspace: Workspace, program: str, code: str) -> Output:
        await workspace.put(workspace.workdir, [File(".example", code.encode())])
        done = await workspace.run(f"{program} .example", timeout=self.timeout)
        name = program.split()[0]
        if done.status == 127 and (await workspace.run(f"command -v {name}")).status:
            raise Failure("no_interpreter", f"The sandbox has no {name}. Set suite.image.", retry=False)
        return done
