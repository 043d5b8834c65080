"""Scores for versions of the skill on one split. Whatever was measured before comes from the store."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count

from dokimi.core.cell import Asker
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput, Halt
from dokimi.core.experiment import Experiment, Settings
from dokimi.core.record import Record
from dokimi.run.plan import Plan, make_plan
from dokimi.run.session import Session
from dokimi.stats.novelty import RIGHT_FROM, is_right
from dokimi.studies.optimize import runner
from dokimi.studies.optimize.bundle import Version
from dokimi.studies.optimize.campaign import check_frozen
from dokimi.studies.optimize.gates import Measurement
from dokimi.studies.optimize.state import State

_OUTCOMES = {
    "timeout": "timeout",
    "empty": "no-answer-produced",
    "truncated": "answer-cut-off",
    "refused": "refused",
    "overflow": "context-overflow",
}


async def measure(
    session: Session, state: State, split: str, *versions: Version, again: bool = False
) -> list[Measurement]:
    """`again` asks a runner for a second, independent result for the first version."""
    campaign = state.current()
    check_frozen(campaign)
    logging.getLogger("dokimi").info("Measuring %s.", split)
    if experiment := campaign.splits[split].experiment:
        found = await _by_manifest(session, experiment, versions)
    else:
        found = await _by_runner(session, state, split, versions, again)
    check_frozen(campaign)
    return found


@contextmanager
def planned(experiment: Json, settings: Settings, versions: Sequence[Version]) -> Iterator[Plan]:
    """Each version is an arm, so the loop's rules against drift hold between them."""
    with ExitStack() as stack:
        arm = experiment["arms"]["skill"]
        arms = {f"v{n}": arm | {"path": stack.enter_context(one.copy())} for n, one in enumerate(versions)}
        own = settings.model_dump(include={"store", "budget", "concurrency"}, exclude_none=True)
        yield make_plan(Experiment.model_validate(experiment | own | {"arms": {"baseline": None, **arms}}))


async def _by_manifest(session: Session, experiment: Json, versions: Sequence[Version]) -> list[Measurement]:
    with planned(experiment, session.settings, versions) as plan:
        run = await session.run(plan)
    if stop := run.result.stopped:
        raise Halt(stop.cause, stop.detail)
    found = []
    for name, arm in run.result.arms.items():
        if arm.mean is None or arm.has_holes:
            causes = ", ".join(arm.causes)
            raise Halt("incomplete", f"{arm.missing} of {arm.cells} cells have no grade ({causes}). Run again.")
        records = [record for record in run.records if record.arm == name]
        found.append(Measurement(arm.mean, records, Counter(filter(None, map(_category, records))), arm.scored))
    return found


def _category(record: Record) -> str | None:
    """A model judge seldom gives 100, so an answer that it found correct is no failure."""
    score = record.score
    if score is None or not record.attempt or score == 100 or (score >= RIGHT_FROM and is_right(record.grade)):
        return None
    return _OUTCOMES.get(record.attempt.outcome, "partial-answer" if score >= 50 else "wrong-answer")


async def _by_runner(
    session: Session, state: State, split: str, versions: Sequence[Version], again: bool
) -> list[Measurement]:
    """A result is made again once it is too old, or where a later one names another model."""
    campaign = state.current()
    oldest = time.time() - session.settings.reuse.max_age.total_seconds()

    async def newest(version: Version, since: float) -> Json:
        async def make(asker: Asker) -> Json:
            session.calls.check()
            with version.copy() as folder:
                report = await runner.run(campaign, split, folder, state.folder / "raw")
            try:
                check_frozen(campaign)
            except BadInput as error:
                hint = "If the runner itself writes there, add those files to .gitignore."
                raise Halt("runner", f"its result is void, since {error} {hint}") from error
            return {"time": time.time(), **report.model_dump()}

        identity = [campaign.eval_commit, campaign.runner, campaign.splits[split].sha256, split, version.key]
        identity += ["again"] * (again and version is versions[0])
        for generation in count():
            if (made := await session.remember([identity, generation], make))["time"] >= since:
                break
        return dict(made)

    reports = [await newest(version, oldest) for version in versions]
    if any(report["model"] != reports[0]["model"] for report in reports):
        latest = max(report["time"] for report in reports)
        reports = [await newest(version, latest) for version in versions]
        if any(report["model"] != reports[0]["model"] for report in reports):
            raise Halt("drift", "the runner's `model` differs from run to run, so versions cannot be compared. Pin it.")
    return [runner.Report.model_validate(one).measurement(len(campaign.splits[split].rows)) for one in reports]
