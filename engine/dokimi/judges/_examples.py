"""A page's fenced examples, run in a sandbox."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dokimi.content.prose import Fence
from dokimi.core.errors import Failure
from dokimi.core.files import File
from dokimi.core.workspace import Environment, Output, Sandbox, Secrets, Workspace

PYTHON = "python3"
PROGRAMS = {"python": PYTHON, "python3": PYTHON, "py": PYTHON, "sh": "sh -e", "bash": "bash -e", "shell": "bash -e"}
SKIPPED = {"no-run", "no_run", "skip", "ignore"}
UNTRIED = "could not be tried"
_OFFLINE = re.compile(r"(?i)failure in name resolution|could not resolve host|network is unreachable|EAI_AGAIN")
_LACKING = re.compile(r"(?m)No module named '?\w+'?$|^\.example: (line )?\d+: [\w.+-]+: (command )?not found$")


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
    files: tuple[File, ...]
    equipped: bool
    """Whether the user chose the image, so that a program or a package which it lacks is the example's fault."""

    async def failures(self, examples: Sequence[Fence]) -> tuple[list[str], list[str]]:
        """Runs them in order in one workspace, as a reader would. Describes the failed, and the untried."""
        failed, untried, earlier, broken = list[str](), list[str](), "", False
        async with self.sandbox.open(self.environment, Secrets()) as workspace:
            await workspace.put(workspace.workdir, self.files)
            for example in examples:
                program = PROGRAMS[example.info[0]]
                done = await self._run(workspace, program, example.code)
                if program == PYTHON and done.status and earlier and b"NameError" in done.stderr:
                    done = await self._run(workspace, program, earlier + example.code)
                if done.status != 0:
                    last = done.text.strip().rpartition("\n")[2][-200:] or f"exit status {done.status}"
                    why = f"it ran over {self.timeout:g} s" if done.status is None else last
                    # What follows may need what this one would have installed or defined.
                    broken |= bool(_OFFLINE.search(done.text) or (not self.equipped and _LACKING.search(done.text)))
                    unfair = broken and not re.match(r"(Syntax|Indentation)Error|.*[Ss]yntax error", last)
                    said = f"the example at line {example.line} {UNTRIED if unfair else 'fails'} ({why})"
                    (untried if unfair else failed).append(said)
                elif program == PYTHON:
                    earlier += example.code
        return failed, untried

    async def _run(self, workspace: Workspace, program: str, code: str) -> Output:
        await workspace.put(workspace.workdir, [File(".example", code.encode())])
        done = await workspace.run(f"{program} .example", timeout=self.timeout)
        name = program.split()[0]
        if done.status == 127 and (await workspace.run(f"command -v {name}")).status:
            raise Failure("no_interpreter", f"The sandbox has no {name}. Set suite.image.", retry=False)
        return done
