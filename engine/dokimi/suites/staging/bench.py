"""One step of a task in one workspace: getting it ready, solving it, collecting the work and verifying that."""

import posixpath
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch

from dokimi.content.tasks.task import Artifact, Program, Step
from dokimi.core.errors import Failure
from dokimi.core.files import MIB, File
from dokimi.core.workspace import Output, TooLarge, Workspace, located, wait_until
from dokimi.suites.staging import verdicts
from dokimi.suites.staging.variables import resolve
from dokimi.suites.staging.verdicts import NoVerdict, Verdict

VERIFIER_LOGS, SHARED_FILES = "/logs/verifier", "/logs/artifacts"
SETUP_SECONDS = 600
MAX_LOG = MIB // 4


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    step: Step
    variables: Sequence[str]

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.workspace.workdir, path))

    async def prepare(self) -> None:
        workspace, step = self.workspace, self.step
        if step.files:
            await workspace.put(workspace.workdir, step.files, step.user)
        if step.setup and (done := await workspace.run(step.setup, timeout=SETUP_SECONDS, user=step.user)).status != 0:
            raise Failure("broken_setup", f"{step.setup} failed. {verdicts.tail(done)}", retry=False)
        if step.health:
            await wait_until(step.health, workspace, "the task")
        if step.setup or step.health:
            await workspace.spare()

    async def run(self, program: Program, stdin: bytes = b"") -> Output:
        workspace = self.workspace
        if program.files:
            await workspace.put(program.folder, ())  # From now on `locate` knows this folder.
            await workspace.put(program.folder, [located(file, workspace) for file in program.files], program.user)
        env = resolve(program.env, self.variables, workspace.secrets)
        return await workspace.run(
            program.command, timeout=program.timeout, stdin=stdin, env=env, user=program.user, limit=MAX_LOG
        )

    async def skill_names(self) -> list[str]:
        """The name and the folder of each skill in the container, or in the working folder where there is none."""
        workspace = self.workspace
        top = "/" if workspace.locate(workspace.workdir) == workspace.workdir else "."
        each = """sed -n '1,20s/^name: *//p' "$file"; basename "${file%/*}\""""
        search = f"find {top} -xdev -iname SKILL.md -type f | while read -r file; do {each}; done"
        found = await workspace.run(search, timeout=SETUP_SECONDS, user="0")
        return [line.strip("'\" ") for line in found.stdout.decode(errors="replace").splitlines()]

    async def solve(self) -> Output:
        solution = self.step.solution
        assert solution, "only a task with a solution is solved"
        return await self.run(replace(solution, timeout=solution.timeout or self.step.timeout, user=self.step.user))

    async def settle(self) -> None:
        """End the agent's processes, and remove whatever it left where the verifier will look."""
        verifier = self.step.verifier
        await self.workspace.settle(() if verifier.apart else (verifier.folder, VERIFIER_LOGS))

    @property
    def artifacts(self) -> tuple[Artifact, ...]:
        verifier = self.step.verifier
        carried = verifier.apart and verifier.protocol == "reward"
        return (*self.step.artifacts, *([Artifact(SHARED_FILES)] if carried else []))

    async def collect(self, limit: int) -> list[File]:
        """The artifacts by their absolute paths, not yet scrubbed. Raises `TooLarge`."""
        files: dict[str, File] = {}
        for artifact in self.artifacts:
            top = self.absolute(artifact.path)
            for file in await self.workspace.get(top, limit, raw=True):
                names = (*file.path.split("/")[1:], file.path.partition("/")[2])
                if not any(fnmatch(name, pattern) for name in names for pattern in artifact.exclude):
                    path = posixpath.join(posixpath.dirname(top), file.path)
                    files[path] = replace(file, path=path)
        if sum(len(file.data) for file in files.values()) > limit:
            raise TooLarge("The collected work", limit)
        return list(files.values())

    async def receive(self, files: Sequence[File]) -> None:
        """Take over collected files. What the agent deleted must be absent here too."""
        workspace, verifier = self.workspace, self.step.verifier
        kept = [replace(file, path=file.path.lstrip("/")) for file in files if not self._intrudes(file.path)]
        if verifier.protocol == "reward":
            await workspace.remove([self.absolute(artifact.path) for artifact in self.step.artifacts])
        await workspace.put("/", kept)
        if verifier.protocol == "reward":
            await workspace.settle([VERIFIER_LOGS])

    def _intrudes(self, path: str) -> bool:
        """Whether this lies among the verifier's files or, where they share a folder, poses as a module of Python's."""
        inside = path.removeprefix(f"{self.step.verifier.folder}/")
        if self.step.verifier.folder != self.workspace.workdir:
            return inside != path
        module = inside.partition("/")[0].partition(".")[0]
        return inside != path and inside.endswith((".py", ".pyc", ".so")) and module in sys.stdlib_module_names

    async def verify(self, logs: dict[str, bytes], primary: str | None, by_exit: bool) -> Verdict:
        """Adds the verifier's output to `logs`, whether or not it has a verdict."""
        workspace, verifier = self.workspace, self.step.verifier
        output = await self.run(verifier, verifier.stdin)
        if text := output.stdout + output.stderr:
            logs["verifier.log"] = text
        if output.status is None:
            detail = f"The verifier took more than {verifier.timeout:g} s. {verdicts.tail(output)}"
            raise Failure("verifier_timeout", detail.strip(), retry=False)
        if verifier.protocol != "reward":
            return verdicts.from_checks(output) if verifier.protocol == "checks" else verdicts.from_exit(output)
        written = await self._written()
        logs |= {workspace.secrets.scrub_text(file.path): workspace.secrets.scrub(file.data) for file in written}
        if by_exit and not any(file.path in ("verifier/reward.json", "verifier/reward.txt") for file in written):
            verdict = verdicts.from_exit(output)
        else:
            verdict = verdicts.from_rewards(written, output, primary)
            if verifier.strict and output.status != 0:
                raise NoVerdict("verifier_error", "failed", output)
        if not verdict.reward:
            verdicts.require_programs(output, self.step.prompt)
        return replace(verdict, rewards={workspace.secrets.scrub_text(k): v for k, v in verdict.rewards.items()})

    async def _written(self) -> Sequence[File]:
        try:
            return await self.workspace.get(VERIFIER_LOGS, MIB, raw=True)
        except TooLarge:
            found = [
                await self.workspace.get(f"{VERIFIER_LOGS}/reward.{end}", MIB, raw=True) for end in ("json", "txt")
            ]
            return [replace(file, path=f"verifier/{file.path}") for files in found for file in files]
