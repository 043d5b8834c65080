"""A repository task in a workspace: an agent's work leaves as a diff, which is graded in a fresh one."""

import asyncio
import io
import shlex
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

from dokimi.content.documents import parse_json
from dokimi.content.git import Revision, git
from dokimi.content.repo.change import changed_lines
from dokimi.content.repo.manifest import PLACEHOLDER, EntryPoints, Manifest, matches
from dokimi.content.repo.tasks import Report, Task, Timing
from dokimi.content.repo.tree import Repository
from dokimi.content.shapes import parse
from dokimi.core.cell import Cell
from dokimi.core.context import Context
from dokimi.core.errors import BadInput, Failure
from dokimi.core.files import File, digest_files
from dokimi.core.hashing import digest
from dokimi.core.record import Attempt, Grade
from dokimi.core.stage import Act, Stage
from dokimi.core.workspace import MAX_COLLECTED, SCRATCH, Job, Output, Secrets, Workspace
from dokimi.judges.verifier import REPLAY

CONTENT, SOURCE, RUN = "/eval/content", "/eval/source", "/eval/run"
WORK, OUT = f"{RUN}/workspace", f"{RUN}/grade.json"
PATCH = "change.diff"
CHORE_SECONDS = 600

# Bytes stay as they are, whatever .gitattributes says, and running the tests is no change.
_INIT = (
    "git init -q --template= && mkdir .git/info && git config user.name dev && git config user.email dev@example.com "
    "&& echo '* -text -ident !eol !filter !working-tree-encoding' > .git/info/attributes "
    "&& printf '%s\\n' __pycache__/ .pytest_cache/ > .git/info/exclude"
)
_COMMIT = "git add -Af && git commit -q --allow-empty -m"
# From a copy of .git, since an agent may commit, reset or stash.
_OWN = f"git --git-dir={SCRATCH}/start.git --work-tree=."
# Status 1 is a file that git cannot add, such as a nested repository: no reason to lose the rest of the work.
_ADD = f"{{ {_OWN} add -A --ignore-errors || [ $? = 1 ]; }}"
_DIFF = f"{_ADD} && {_OWN} diff --cached --no-renames --no-ext-diff --no-textconv --no-color"


@dataclass(frozen=True, kw_only=True)
class Checkout(Stage):
    task: Task
    repo: Repository
    manifest: Manifest
    commands: EntryPoints
    base: Revision
    content: tuple[File, ...]
    """`eval_dir` without the other tasks."""
    grade_timeout: float
    search: str
    """The folder in which the self-check looks for a copy of the task."""
    sample: str | None = None
    """One of the rubric's diffs, which stands in for the oracle."""

    @cached_property
    def verifier_key(self) -> str:
        timing = self.task.spec.timing
        return digest([digest_files(self.content), self.commands.grade, timing and dict(timing), self.grade_timeout])

    @property
    def solution_key(self) -> str | None:
        return digest([self.commands.oracle, self.sample]) if self.commands.oracle or self.sample else None

    @property
    def key(self) -> str:
        spec = self.task.spec
        patches = [[digest(self.task.patches[n]) for n in names] for names in (spec.setup_patches, spec.review_patch)]
        tree = [self.base.commit, str(self.base.inside), self.manifest.eval_dir, self.repo.globs, self.repo.for_agents]
        place = [self.sandbox.fingerprint(), self.environment.fingerprint(), self.timeout, dict(self.launch)]
        return digest([tree, patches, place])

    def _kept_back(self, path: str) -> bool:
        return self.manifest.hides(path) or matches(path, *self.repo.globs) or path in self.repo.for_agents

    def _archive(self) -> bytes:
        """The base commit's files with no history, no tasks and no guidance, be it today's or that commit's own."""
        tree, buffer = Repository(self.base, self.manifest), io.BytesIO()

        def wanted(info: tarfile.TarInfo) -> tarfile.TarInfo | None:
            path = info.name.removeprefix("./")
            return None if self._kept_back(path) or path in tree.for_agents else info

        with tarfile.open(fileobj=buffer, mode="w") as archive:
            archive.add(tree.root, ".", filter=wanted)
        return buffer.getvalue()

    async def _start(self, cell: Cell, files: Sequence[File]) -> Workspace:
        workspace, spec = await self.open(cell, Secrets()), self.task.spec
        await workspace.settle([RUN])
        unpack = f"mkdir -p {WORK} && cd {WORK} && tar -xof - && {_INIT}"
        await _chore(workspace, unpack, await asyncio.to_thread(self._archive))
        for name in spec.setup_patches:
            await self._apply(workspace, name)
        await workspace.put(WORK, files)
        await _chore(workspace, f"{_COMMIT} Start")
        for name in spec.review_patch:
            await self._apply(workspace, name)
            await _chore(workspace, f"{_COMMIT} 'The change to review'")
        await _chore(workspace, f"cp -R .git {SCRATCH}/start.git")
        return workspace

    async def _apply(self, workspace: Workspace, name: str) -> None:
        patch = self.task.patches[name]
        skipped = [f"--exclude={path}" for path, _ in changed_lines(patch) if self._kept_back(path)]
        await _chore(workspace, shlex.join(["git", "apply", *skipped]), patch)

    async def perform(self, context: Context, cell: Cell, act: Act) -> Attempt:
        workspace, extra = await self._start(cell, context.files), {REPLAY: True}
        if context.harness.free:
            name = shlex.quote(f'"{self.task.spec.id}"')
            look = f"find {self.search} -xdev -name task.json -exec grep -lF {name} {{}} +"
            seen = await workspace.run(look, timeout=CHORE_SECONDS)
            extra["sees_task"] = bool(seen.stdout)
        attempt = await act(replace(context, files=()), Job(workspace, self.timeout))
        await workspace.settle()
        # The grader is blind: what an arm delivered is no part of the change.
        others = shlex.join(f":(exclude,literal){file.path}" for file in context.files)
        diff = await _chore(workspace, f"{_DIFF} --binary -- . {others}")
        files = {**attempt.files, **({} if diff.cut else {PATCH: cell.keep(diff.stdout)})}
        return replace(attempt, files=files, extra={**(attempt.extra or {}), **extra})

    async def solve(self, context: Context, cell: Cell) -> Attempt:
        async def act(context: Context, job: Job) -> Attempt:
            if self.sample:
                await self._apply(job.workspace, self.sample)
                return Attempt("")
            command = await self._entry(job.workspace, self.commands.oracle or "")
            done = await job.workspace.run(command, timeout=self.grade_timeout)
            if done.status != 0:
                raise Failure("oracle_error", f"The oracle failed. {done.tail}", retry=False)
            written = await job.workspace.get(f"{RUN}/answer.txt")
            return Attempt((written[0].data if written else done.stdout).decode(errors="replace"))

        return await self.perform(context, cell, act)

    async def _entry(self, workspace: Workspace, command: str) -> str:
        """Bring in what an entry point needs, and fill in its placeholders."""
        await workspace.put(CONTENT, self.content)
        if "{source_dir}" in command:
            bundle = await asyncio.to_thread(git, self.base.repository, "bundle", "create", "-", "--all")
            clone = f"git clone -q --mirror {SCRATCH}/bundle {SOURCE}/.git && git -C {SOURCE} config core.bare false"
            await _chore(workspace, f"cat > {SCRATCH}/bundle && {clone}", bundle)
        values = {"eval_dir": f"{CONTENT}/{self.manifest.eval_dir}", "source_dir": SOURCE, "run_dir": RUN, "out": OUT}
        values["task"] = self.task.spec.id
        return PLACEHOLDER.sub(lambda found: shlex.quote(values[found[1]]), command)

    def change(self, attempt: Attempt, cell: Cell) -> bytes:
        return cell.recall(attempt.files[PATCH]) if self.task.spec.agent_mode == "edit" else b""

    async def verify(self, attempt: Attempt, cell: Cell) -> Grade:
        """Leaves the change in `cell.held`, with the whole of each file where the rubric needs that."""
        if PATCH not in attempt.files:
            return Grade(0, {"pass_rate": 0}, "oversized", f"The change holds more than {MAX_COLLECTED:,} bytes.")
        workspace, rubric = await self._start(cell, ()), self.task.rubric
        if patch := self.change(attempt, cell):
            await _chore(workspace, "git apply --whitespace=nowarn", patch)
        whole = rubric and any(one.needs_tree for one in (*rubric.blockers, *rubric.non_blockers))
        cell.held[PATCH] = (await _chore(workspace, f"{_DIFF} -U{100_000 if whole else 10}")).text if rubric else ""
        await workspace.put(RUN, [File("answer.txt", attempt.text.encode(errors="replace")), File(PATCH, patch)])
        command, timing = await self._entry(workspace, self.commands.grade), self.task.spec.timing
        timing = timing or Timing(warmup=0, repeats=1)
        runs = [await self._report(workspace, command) for _ in range(timing.warmup + timing.repeats)]
        grade = self._grade([report for report, _ in runs[timing.warmup :]])
        return replace(grade, files={name: cell.keep(data) for name, data in runs[-1][1].items() if data})

    async def _report(self, workspace: Workspace, command: str) -> tuple[Report, dict[str, bytes]]:
        await workspace.remove([OUT])
        done = await workspace.run(command, timeout=self.grade_timeout)
        written = await workspace.get(OUT)
        try:
            if done.status != 0 or not written:
                ended = "ran out of time" if done.status is None else f"exited with {done.status}"
                raise BadInput(f"The grader {ended}{'' if written else ', and wrote no grade.json'}.")
            report = parse(Report, parse_json(written[0].data.decode("utf-8-sig", "replace"), OUT), OUT)
            if report.passed is None and report.errors:
                raise BadInput("The grader gave up", " ".join(report.errors))
        except BadInput as error:
            raise Failure("grader_error", f"{error} {done.tail}".strip(), retry=False) from error
        return report, {"grade.json": written[0].data, "grader.log": done.stdout + done.stderr}

    def _grade(self, reports: Sequence[Report]) -> Grade:
        """A number is the median of the runs, and a condition must hold in all."""
        spec, values = self.task.spec, dict[str, float]()
        runs = [{**report.metrics, "pass": report.passed} for report in reports]
        for name, first in runs[0].items():
            if len(each := [value for run in runs if (value := run.get(name)) is not None]) == len(runs):
                values[name] = float(min(each) if isinstance(first, bool) else median(each))
        gate = [(one, 1.0) if isinstance(one, str) else (one.metric, one.min) for one in spec.gate]
        gate = [(name, least) for name, least in gate if name != "pass" or name in values or not spec.score]
        unmet = [f"Not met: {name}." for name, least in gate if values.get(name, least) < least]
        needed = [*(name for name, _ in gate), *([spec.score.metric] if spec.score else [])]
        if not unmet and (absent := [name for name in needed if name not in values]):
            raise Failure("grader_error", f"grade.json has no value for {absent[0]}.", retry=False)
        share = 0 if unmet else min(max(values[spec.score.metric] / spec.score.max, 0), 1) if spec.score else 1
        values.pop("pass", None)
        reason = " ".join([*unmet, *reports[-1].errors])
        return Grade(100 * share, {**values, "pass_rate": float(not unmet)}, "fail" if unmet else "pass", reason)


async def _chore(workspace: Workspace, command: str, stdin: bytes = b"") -> Output:
    done = await workspace.run(command, stdin=stdin, timeout=CHORE_SECONDS, limit=MAX_COLLECTED)
    if done.status != 0:
        said = done.stderr.decode(errors="replace")[-500:].strip()
        raise Failure("checkout_error", f"{said} (The image needs git and tar, and each diff must apply.)")
    return done
