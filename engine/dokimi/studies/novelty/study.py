"""The stages, in one session: extract, probe, shorten, and check the short version against the original."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from dokimi.content.atoms import read_atoms, refuse_stale
from dokimi.core.contracts import Arm, Model
from dokimi.core.errors import BadInput, Failure, Halt, unknown
from dokimi.core.experiment import Experiment
from dokimi.core.hashing import digest
from dokimi.core.plugin import Outline
from dokimi.core.record import Record
from dokimi.core.result import Comparison, Run
from dokimi.report.folder import CELLS
from dokimi.report.stored import write_files
from dokimi.run.diagnosis import FLOOR
from dokimi.run.forecast import Forecast, check_bounded, check_ready, check_set, preview
from dokimi.run.plan import BASELINE, Plan, make_plan, outlines
from dokimi.run.schedule import Progress
from dokimi.run.session import Session, open_session
from dokimi.run.slots import make_units
from dokimi.stats.novelty import UNMEASURED, classify
from dokimi.studies.novelty import extract
from dokimi.studies.novelty.artifact import Artifact
from dokimi.studies.novelty.shorten import LEAN, Evidence, Version, choose, propose
from dokimi.studies.single import make_folder, run_into, stored_units
from dokimi.suites.atoms import Atoms

ATOMS, VIEW, SUMMARY, VERSIONS, CHECK = "atoms.json", "novelty.html", "novelty.json", "versions", "check"


@dataclass
class Outcome:
    folder: Path
    atoms: Path
    evidence: Evidence | None = None
    records: Sequence[Record] = ()
    probes: Run | None = None
    versions: Sequence[Version] = ()
    chosen: Version | None = None
    check: Run | None = None
    calls: int = 0
    cost_usd: float | None = 0.0

    @property
    def exit_status(self) -> int:
        holes = self.probes and self.evidence and UNMEASURED in self.evidence.classes.values()
        runs = (run.result.exit_status for run in (self.probes, self.check) if run)
        return 3 if holes or any(runs) or self.verdict == "incomplete" else 0

    @property
    def verdict(self) -> str | None:
        return no_worse(self.check.result.comparisons[0], self.check.result.margin) if self.check else None


def no_worse(comparison: Comparison, margin: float) -> str:
    """A test of non-inferiority: failing to show a loss is not enough, the interval must rule one out."""
    if comparison.verdict in ("no_effect", "inconclusive") and (comparison.against_mean or 0) <= FLOOR:
        return "floor"
    if comparison.verdict in ("helps", "no_effect"):
        return "no_worse"
    if comparison.verdict == "inconclusive" and comparison.ci and comparison.ci[0] >= -margin:
        return "incomplete" if comparison.bounds else "no_worse"
    return "worse" if comparison.verdict == "hurts" else str(comparison.verdict)


@dataclass
class Study:
    experiment: Experiment
    artifact: Artifact
    stage: str = "all"
    budgets: Sequence[float] = (0.75, 0.5)
    pick: str | None = None
    rivals: Sequence[str] = ()
    suite: Atoms = field(init=False)

    def __post_init__(self) -> None:
        assert isinstance(self.experiment.suite, Atoms)
        self.suite = self.experiment.suite
        if not all(0 < budget < 1 for budget in self.budgets):
            raise BadInput("--budgets", "each is the share of tokens to keep. Write numbers such as 0.75,0.5.")
        if self.pick and self.pick not in (names := [LEAN, *(f"{100 * budget:g}" for budget in self.budgets)]):
            raise BadInput("--choose", unknown("version", self.pick, names))
        if self.experiment.judge and self.experiment.judge.together:
            raise BadInput("judge", "a comparison of answers cannot say which are right. Use a rubric or checks.")
        if self.stage == "shorten" and not self.suite.path:
            raise BadInput("suite.path", "`shorten` calls no model, so it needs atoms. Add suite.path=atoms.json.")
        if not self.extracts and self.suite.path:
            refuse_stale(read_atoms(self.suite.path).atoms, self.artifact.texts.values(), self.suite.path)

    @property
    def extracts(self) -> bool:
        return self.stage == "atoms" or not self.suite.path

    @property
    def _graders(self) -> list[Model]:
        judge = self.experiment.judge
        return [part for part in judge.parts() if isinstance(part, Model)] if judge else []

    @property
    def extractor(self) -> Model:
        model = self.suite.model or next(iter(self._graders), None)
        if model is None:
            fix = "Add judge=sonnet (or gpt, gemini, ...) or suite.model=sonnet, or give suite.path=atoms.json."
            raise BadInput("suite.model", f"extracting atoms takes a model. {fix}")
        model.check("judge")
        check_bounded(self.experiment.budget, [model])
        return model

    def plan(self, atoms: Path, short: Arm | None = None) -> Plan:
        """The probes or, given the short version, the check. That is reworded, and shares no sample with them."""
        ours = self.artifact.arm
        arms = {BASELINE: None, "original": ours, "short": short} if short else {self.artifact.arm_name: ours}
        suite = Atoms(path=atoms, limit=self.suite.limit, held_out=bool(short))
        changes = {"suite": suite, "arms": arms, "against": None, "stop": "all", "gate": None}
        return make_plan(self.experiment.model_copy(update=changes))

    @contextmanager
    def _expected_atoms(self) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            write_files(Path(scratch), {ATOMS: [extract.stand_ins(self.artifact)]})
            yield self.suite.path or Path(scratch) / ATOMS

    def forecast(self) -> tuple[Forecast, Sequence[Outline]]:
        """The cost of every stage, and what they need. The short version is priced as if nothing were cut."""
        total, needs = Forecast(), outlines([self.extractor] if self.extracts else [])
        if self.extracts:
            total.usage["extracting", self.extractor.label] = extract.estimate(self.artifact, self.extractor)
        stages = [("probes", None), ("check", self.artifact.arm)][: {"all": 2, "probe": 1}.get(self.stage, 0)]
        with self._expected_atoms() as atoms:
            for stage, short in stages:
                part = preview(plan := self.plan(atoms, short))
                total.usage |= {(f"{stage}: {role}", model): use for (role, model), use in part.usage.items()}
                needs += [*plan.outlines, Outline(warnings=tuple(plan.warnings))]
        return total, needs

    async def run(self, progress: Progress) -> Outcome:
        check_set(outlines([self.extractor] if self.extracts else []))
        if self.stage in ("all", "probe"):
            with self._expected_atoms() as atoms:
                plan = self.plan(atoms)
                if self.extracts:
                    check_ready(plan, make_units(plan))
        async with open_session(self.experiment, progress) as session:
            folder = self._folder()
            outcome = Outcome(folder, await self._atoms(session, folder))
            if self.stage != "atoms":
                await self._measure(session, outcome)
            outcome.calls, outcome.cost_usd = session.calls.spent.calls, session.calls.spent.cost_usd
            return outcome

    def _folder(self) -> Path:
        out, source = self.experiment.out, self.artifact.arm.path
        if out and isinstance(source, Path) and (source == out or source.is_relative_to(out / VERSIONS)):
            raise BadInput("out", f"{out} holds the artifact, which would be written over. Choose another folder.")
        taken = [out / name for name in (VIEW, SUMMARY, VERSIONS, CHECK) if out and (out / name).exists()]
        if out and taken and not (out / CELLS).exists():
            raise BadInput("out", f"{out} is not a run folder, and {taken[0]} would be lost. Choose another folder.")
        folder = make_folder(out, f"{self.artifact.name}-novelty")
        (folder / CELLS).touch()  # It marks a folder of results, which never counts as part of an artifact.
        self.experiment = self.experiment.model_copy(update={"out": folder})
        return folder

    async def _atoms(self, session: Session, folder: Path) -> Path:
        if self.suite.path and not self.extracts:
            return self.suite.path
        need_terms = self.stage != "atoms" and not self._graders
        try:
            data = await extract.extract(session, self.artifact, self.extractor, need_terms)
        except Failure as failure:
            raise Halt(failure.cause, f"{failure.detail} Run the command again, or set another suite.model.") from None
        path = folder / ATOMS
        if path.exists() and (earlier := path.read_bytes()) != data:  # Someone may have edited it.
            write_files(folder, {f"atoms.{digest(earlier)[:8]}.json": [earlier]})
        write_files(folder, {ATOMS: [data]})
        return path

    async def _measure(self, session: Session, outcome: Outcome) -> None:
        folder = outcome.folder
        if self.stage == "shorten":
            items = (suite := Atoms(path=outcome.atoms, limit=self.suite.limit)).items()
            if self.experiment.judge or suite.default_judge(items) == "checks":
                outcome.records = [
                    slot.record for unit in stored_units(self.plan(outcome.atoms)) for slot in unit.slots
                ]
        else:
            items = (plan := self.plan(outcome.atoms)).items
            outcome.probes = await run_into(session, plan, folder)
            outcome.records = outcome.probes.records
        classes = {item.id: UNMEASURED for item in items} | classify(outcome.records, self.artifact.arm_name, BASELINE)
        outcome.evidence = Evidence(self.artifact, read_atoms(outcome.atoms), classes)
        if self.stage == "probe" or (outcome.probes and outcome.probes.result.exit_status):
            return
        for name in (VERSIONS, CHECK):
            shutil.rmtree(folder / name, ignore_errors=True)
        outcome.versions = propose(outcome.evidence, self.budgets, self.rivals)
        paths = {v.name: _write(v.artifact, folder / VERSIONS / v.name) for v in outcome.versions if v.cut}
        outcome.chosen = choose([version for version in outcome.versions if self.pick in (None, version.name)])
        if outcome.chosen and self.stage == "all":
            short = self.artifact.arm.model_copy(update={"path": paths[outcome.chosen.name]})
            outcome.check = await run_into(session, self.plan(outcome.atoms, short), make_folder(folder / CHECK, ""))


def _write(artifact: Artifact, folder: Path) -> Path:
    root, loadable = artifact.place(folder)
    for file in artifact.files:
        path = root / file.path
        write_files(path.parent, {path.name: [file.data]})
        if file.executable:
            path.chmod(0o755)
    return loadable
