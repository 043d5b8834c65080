"""One command of a campaign: from the probe's worst failure to a pull request."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from dokimi.core.chat import Usage
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Budget, Settings
from dokimi.core.files import read_files
from dokimi.core.plugin import Outline
from dokimi.core.stage import Stage
from dokimi.core.workspace import Secrets
from dokimi.report import numbers
from dokimi.report.blocks import Block, Heading
from dokimi.report.plan import price
from dokimi.run.forecast import Forecast, check_bounded, check_ready, check_set, preview
from dokimi.run.session import Session
from dokimi.studies.optimize import gates, repository, review
from dokimi.studies.optimize.agents import MOST_REFERENCES, Agents, Optimizer
from dokimi.studies.optimize.bundle import Version, fault, quoting
from dokimi.studies.optimize.campaign import check_frozen, items, only_use
from dokimi.studies.optimize.measure import measure, planned
from dokimi.studies.optimize.references import Reference, read_catalogs
from dokimi.studies.optimize.state import Candidate, Issue, Outcome, Pull, State, home

_log = logging.getLogger("dokimi")
_UNTESTED = (
    "The runner gave no result for each item, so the gain was not tested for significance. "
    "An edit that changes nothing often clears such a gate. Have the runner write `traces`."
)


def settings(state: State, optimizer: Optimizer) -> Settings:
    """A manifest's own limits hold where the command sets none."""
    manifest = state.current().splits["probe"].experiment or {}
    budget = Budget(**manifest.get("budget", {}) | optimizer.budget.model_dump(exclude_none=True))
    concurrency = optimizer.concurrency or manifest.get("concurrency")
    return Settings(store=state.folder / "store.db", budget=budget, concurrency=concurrency, fresh=optimizer.fresh)


def _subject(state: State, split: str, pull: Pull | None) -> Version:
    campaign = state.current()
    check_frozen(campaign)
    if split not in campaign.splits:
        raise BadInput(campaign.eval_repo, f"there is no {split} split. Add one, and start a new campaign.")
    if split == "test" and not pull and (waiting := state.waiting):
        fix = f"Add --pr {waiting.number} to measure that, or merge or close it first."
        raise BadInput(f"the test split is measured once, and pull request {waiting.number} is open. {fix}")
    return Version(repository.at(state.skill, pull.commit) if pull else repository.clean_head(state.skill))


def _forecast(
    state: State, limits: Settings, version: Version, times: Mapping[str, int]
) -> tuple[Forecast, list[Outline]]:
    """The price of measuring each split so many times, and what that needs."""
    total, needs = Forecast(), list[Outline]()
    for name, split in state.current().splits.items():
        if name in times and split.experiment:
            with planned(split.experiment | {"fresh": True}, limits, [version]) as plan:
                for (role, model), use in preview(plan).usage.items():
                    total.usage[f"{name}: {role}", model] = sum([use] * times[name], Usage())
                needs += plan.outlines
        elif name in times:
            runs = numbers.counted(times[name] + (times[name] > 1), "time")
            note = f"The runner measures {name} up to {runs}, outside the price and the budget."
            needs.append(Outline(commands=(str(state.current().runner),), warnings=(note,)))
    return total, needs


def preview_split(state: State, limits: Settings, split: str, pull: Pull | None) -> Iterator[Block]:
    total, needs = _forecast(state, limits, _subject(state, split, pull), {split: 1})
    return price(total, limits.budget, needs, "A rough guess, if nothing is in the store.")


async def measure_split(session: Session, state: State, split: str, pull: Pull | None) -> str:
    campaign, version = state.current(), _subject(state, split, pull)

    async def in_words() -> str:
        [found] = await measure(session, state, split, version)
        failures = f" Failures: {numbers.tally(found.failures)}." if found.failures else ""
        return f"{version.base.commit[:12]} scores {found.score:.1f} on {found.attempts:,} {split} attempts.{failures}"

    if split != "test":
        return await in_words()
    if experiment := campaign.splits[split].experiment:  # A missing key must not cost the split.
        with planned(experiment, session.settings, [version]) as plan:
            check_ready(plan, session.restored(plan))
    with only_use(campaign.splits[split], version.key):
        campaign.test = await in_words()
        state.save()
    return campaign.test


@dataclass
class Round:
    """Making one checks all that can be checked for free."""

    state: State
    optimizer: Optimizer

    def __post_init__(self) -> None:
        campaign = self.campaign = self.state.current()
        check_frozen(campaign)
        self.left = campaign.left
        if campaign.test or self.left <= 0:
            why = "its test split is measured" if campaign.test else "all of its candidates are tried"
            raise BadInput(f"this campaign is over: {why}. Start another, on new questions.")
        if pull := self.state.waiting:
            raise BadInput(f"pull request {pull.number} is open. Merge or close it first.")
        self.original = Version(repository.clean_head(self.state.skill))
        self.branch = repository.branch_name(self.state.skill)
        private = (campaign.eval_repo, home())
        questions = [item.prompt for item in items(campaign.splits["probe"])]
        self.catalog = read_catalogs(self.optimizer.catalogs, private)
        self.agents = Agents(self.optimizer, self.original.bundle(), questions, private)
        held_out = [item.prompt for name, one in campaign.splits.items() if name != "probe" for item in items(one)]
        if leak := quoting([*self.agents.bundle, *(one.page("catalog") for one in self.catalog)], held_out):
            raise BadInput(leak, "it quotes a held-out question, which the optimiser would read. Remove that.")
        self._exploration = self.agents.exploration(Counter(), self.catalog)
        self._revision = self.agents.revision(Counter(), [], 1)
        self.settings = settings(self.state, self.optimizer)
        if self.agents.estimate(self._revision).calls:
            check_bounded(self.settings.budget, [self.optimizer.model])
        if self.optimizer.harness.uses_model:
            self.optimizer.model.check("tools")
        outlines = self.optimizer.outlines()
        if experiment := campaign.splits["probe"].experiment:
            with planned(experiment, self.settings, [self.original]) as plan:
                outlines += plan.outlines
        self.warnings = list(dict.fromkeys(warning for outline in outlines for warning in outline.warnings))

    def preview(self) -> Iterator[Block]:
        times = dict.fromkeys(("probe", "pr_val"), self.left + 1)
        total, needs = _forecast(self.state, self.settings, self.original, times)
        for role, item, count in (
            ("exploring", self._exploration, bool(self.catalog)),
            ("revising", self._revision, self.left),
        ):
            if (use := sum([self.agents.estimate(item)] * count, Usage())).calls:
                total.usage[role, self.optimizer.model.label] = use
        needs += [*self.optimizer.outlines(), Outline(warnings=tuple(review.too_small(self.campaign)))]
        note = "A rough guess, if no candidate is selected early and nothing is in the store."
        yield Heading(f"Plan for up to {numbers.counted(self.left, 'candidate')}")
        yield from price(total, self.settings.budget, needs, note)

    async def run(self, session: Session) -> tuple[Pull | None, bool]:
        """The pull request, if a candidate was selected, and whether there was anything to fix."""
        check_set(self.optimizer.outlines())
        desk = self._revision.source
        assert isinstance(desk, Stage)
        self.agents.context(self._revision)
        self.warnings += await self.optimizer.sandbox.ready([desk.environment])
        for warning in self.warnings:
            _log.info("warning: %s", warning)
        [baseline] = await measure(session, self.state, "probe", self.original)
        if not baseline.failures:
            return None, False
        issue = self._issue(*baseline.failures.most_common(1)[0], baseline.attempts)
        references = await self._explore(session, baseline.failures)
        for _ in range(self.left):
            number = len(self.campaign.candidates) + 1
            _log.info("Revising: candidate %d.", number)
            item = self.agents.revision(baseline.failures, references, number, self._tried())
            work = await self.agents.work(session, item, "skill")
            version = self.original.revised(work.files)
            candidate = Candidate(number=number, base=self.original.key, verdict="selected")
            borrowed = [file for reference in references for file in reference.files]
            if problem := work.fault or fault(version, self.agents.questions, borrowed):
                candidate.verdict = f"refused: {problem}"
                _log.info("Candidate %d was %s. The optimiser said: %s", number, candidate.verdict, work.note[-500:])
            else:
                await self._gate(session, candidate, version)
            selected = candidate.verdict == "selected"
            pull = self._propose(issue, candidate, version, references, work.note) if selected else None
            self.campaign.candidates.append(candidate)
            self.state.save()
            if pull:
                return pull, True
        return None, True

    def _issue(self, category: str, count: int, of: int) -> Issue:
        issues = self.state.issues
        issue = next((one for one in issues if one.open and one.category == category), None)
        if not issue:
            issues.append(issue := Issue(number=len(issues) + 1, category=category, count=count, of=of))
        issue.count, issue.of = count, of
        self.state.save()
        return issue

    async def _explore(self, session: Session, failures: Counter[str]) -> list[Reference]:
        if not self.catalog:
            return []
        _log.info("Exploring %s.", numbers.counted(len(self.catalog), "skill"))
        work = await self.agents.work(session, self.agents.exploration(failures, self.catalog), "picks.txt")
        words = b" ".join(file.data for file in work.files).decode(errors="replace").split()
        names = {word.rpartition("/")[2].strip("`,").removesuffix(".txt") for word in words}
        if not work.files:
            self.warnings.append("The explorer wrote no picks.txt, so the reviser had no references.")
        picked = [one for one in self.catalog if one.name in names][:MOST_REFERENCES]
        for page in (one.page("references") for one in picked):
            (self.state.folder / "references").mkdir(exist_ok=True)
            (self.state.folder / page.path).write_bytes(page.data)
        return picked

    def _tried(self) -> str:
        """Of pr_val, the reviser learns nothing beyond the fact that it is asked again."""
        return " ".join(
            f"Candidate {one.number} moved the score by {one.probe.delta:+.0f} points, and was not selected."
            if one.probe
            else f"Candidate {one.number} was {one.verdict}."
            for one in self.campaign.candidates
            if one.base == self.original.key
        )

    async def _gate(self, session: Session, candidate: Candidate, version: Version) -> None:
        least = max(self.campaign.min_improvement, 1e-6)
        candidate.probe = await self._compare(session, "probe", version, least, self.campaign.most_candidates)
        if not candidate.probe.passed:
            candidate.verdict = "gain too small" if candidate.probe.delta < least else "gain could be luck"
        elif "pr_val" in self.campaign.splits:
            candidate.pr_val = await self._compare(session, "pr_val", version, -gates.MOST_REGRESSION)
            candidate.verdict = "selected" if candidate.pr_val.passed else "regressed on pr_val"

    async def _compare(
        self, session: Session, split: str, version: Version, least: float, among: int | None = None
    ) -> Outcome:
        """A runner scores an outage as the skill's failure, which any edit then seems to mend.

        So a pass over an original that had errors must hold against a second measurement of it too.
        """
        before, after = await measure(session, self.state, split, self.original, version)
        outcome = gates.judge(before, after, least, among)
        if outcome.passed and self.campaign.runner and (set(before.failures) - {"wrong-answer"} or not before.score):
            before, after = await measure(session, self.state, split, self.original, version, again=True)
            second = gates.judge(before, after, least, among)
            return min(outcome, second, key=lambda one: (one.passed, one.delta))
        return outcome

    def _propose(
        self, issue: Issue, candidate: Candidate, version: Version, references: Sequence[Reference], note: str
    ) -> Pull:
        number, warnings = len(self.state.pulls) + 1, list(self.warnings)
        if candidate.probe and candidate.probe.p_adjusted is None:
            warnings.append(_UNTESTED)
        if not candidate.pr_val:
            warnings.append("There is no pr_val split, so it was measured only on questions that the optimiser saw.")
        name = f"dokimi/issue-{issue.number}-{issue.category}-pr-{number}"
        message = f"Reduce the skill's {issue.category} failures\n\nDokimi-Issue: {issue.number}\n"
        branch, commit = repository.make_branch(version.base, name, version.changes, message)
        pull = Pull(
            number=number,
            issue=issue.number,
            branch=branch,
            commit=commit,
            into=self.branch,
            base=version.base.commit,
            eval_commit=self.campaign.eval_commit,
            candidate=candidate,
            references={f"{one.name} ({one.origin})": one.licence for one in references},
            note=note,
            warnings=warnings,
        )
        self.state.pulls.append(pull)
        return pull

    async def follow_policy(self, session: Session, pull: Pull) -> str:
        """The test runs the candidate's code, so it runs in the sandbox. It sees the skill's hidden files too."""
        if not self.state.merge_if:
            return f"To merge it: dokimi optimize merge {pull.number}"
        if _UNTESTED in pull.warnings:
            return "Not merged: the policy merges only a gain that was tested for significance."
        folder = repository.at(self.state.skill, pull.commit).snapshot()
        files = read_files(folder, (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()))
        async with self.optimizer.sandbox.open(self.optimizer.environment(), Secrets()) as workspace:
            await workspace.put(workspace.workdir, files)
            done = await workspace.run(self.state.merge_if, timeout=self.optimizer.timeout)
        if (halt := session.calls.halted) and halt.cause == "interrupted":
            return "Not merged: the command was interrupted."
        if done.status != 0:
            return f"Not merged: the policy's test failed.\n{done.text[-2000:]}"
        try:
            return review.merge(self.state, pull)
        except BadInput as error:
            return f"Not merged: {error}"
