"""An audit, from a run and the user's overrides to its findings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from dokimi.config.build import validate
from dokimi.config.compose import Composer, Invocation
from dokimi.config.keys import sections
from dokimi.config.layers import Layers
from dokimi.core.chat import Usage
from dokimi.core.context import Product
from dokimi.core.contracts import Judge, Model, Suite
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Settings
from dokimi.core.item import Item
from dokimi.core.node import Node
from dokimi.core.result import Run
from dokimi.report import numbers
from dokimi.report.folder import CONFIG
from dokimi.run.forecast import Forecast, check_ready, preview
from dokimi.run.receipt import items_hash
from dokimi.run.schedule import Progress
from dokimi.run.session import open_session
from dokimi.studies.audit.checks import COPIES, Check, damage, padding, second_judge
from dokimi.studies.audit.findings import Findings


class Audit(Settings):
    """What `dokimi audit` takes as overrides."""

    judge: Judge | None = Field(None, description="A second judge, to grade the run's answers again.")
    items: int = Field(80, ge=1, description="How many items get damaged and padded answers.")


class _Measured(Node):
    """The parts of a run's config that an audit needs. The arms' content may be long gone."""

    suite: Suite
    judge: Judge
    product: Product | None


def configure(run: Run, invocation: Invocation) -> Audit:
    """The store is the run's own if that is still there."""
    composer = Composer(invocation)
    layers = composer.compose()
    named = sections(invocation.overrides)
    data = {key: value for key, value in layers.data.items() if key in named and value is not None}
    if isinstance(store := run.config.get("store"), str) and Path(store).exists():
        data.setdefault("store", store)
    return validate(Audit, data, composer, layers)


def plan_checks(run: Run, folder: Path, audit: Audit) -> list[Check]:
    composer, layers = Composer(Invocation()), Layers(lambda place, name: {})
    layers.merge({name: run.config.get(name) for name in _Measured.model_fields}, str(folder / CONFIG))
    measured = validate(_Measured, layers.data, composer, layers)
    for judge in filter(None, (measured.judge, audit.judge)):
        if not judge.text_only:
            raise BadInput(folder, f"the judge {judge.label} grades more than an answer's text, so it has no audit.")
    if not any(r.attempt and r.attempt.text.strip() and r.score is not None for r in run.records):
        raise BadInput(folder, "this run has no graded answer. Finish the run first.")
    items = _items(run, folder, measured)
    checks = [check for make in (damage, padding) if (check := make(run, items, measured.judge, audit, audit.items))]
    if audit.judge:
        _check_second(run, measured.judge, audit.judge)
        checks.append(second_judge(run, items, audit.judge, audit))
    return checks


def _items(run: Run, folder: Path, measured: _Measured) -> list[Item]:
    items = measured.suite.for_product(measured.product).items()
    if items_hash(items) not in (source.sha256 for source in run.result.receipt.sources):
        raise BadInput(folder, "the items have changed since this run. Restore them, or run the experiment again.")
    ran = {record.item: record for record in run.records}
    return [replace(item, cluster=ran[item.id].cluster) for item in items if item.id in ran]


def _check_second(run: Run, first: Judge, second: Judge) -> None:
    if not any(c.verdict for c in run.result.comparisons):
        raise BadInput("judge", "this run has no verdict for a second judge to confirm. Leave out judge=.")
    if second.fingerprint() == first.fingerprint():
        raise BadInput("judge", f"{second.label} is the run's own judge. Name another one, or leave out judge=.")
    subjects = {arm.subject.rpartition("/")[2].lower() for arm in run.result.arms.values()}
    for model in (part for part in second.parts() if isinstance(part, Model)):
        if model.identity in subjects and not second.may_judge_itself:
            fix = "Choose another judge, or set judge.allow_self=true."
            raise BadInput("judge", f"{model.label} would grade its own answers, which inflates scores. {fix}")


def price(checks: Sequence[Check]) -> Forecast:
    """At most this: a damage that does not apply to an answer takes no call."""
    total = Forecast()
    for check in checks:
        one = preview(check.plan)
        total.cells, total.grades = total.cells + one.cells, total.grades + one.grades
        for (_, model), usage in one.usage.items():
            total.usage[check.name, model] = total.usage.get((check.name, model), Usage()) + usage
    return total


async def run_audit(run: Run, audit: Audit, checks: Sequence[Check], progress: Progress) -> Findings:
    findings = Findings(title=f"Audit of {run.result.judge} in {run.result.name}")
    if all(check.name != COPIES for check in checks):
        findings.summary.append("Does it rank an answer above damaged copies? Not tested: no answer is good enough.")
    async with open_session(audit, progress) as session:
        for check in checks:
            check_ready(check.plan, session.restored(check.plan))
        for check in checks:
            done = await session.run(check.plan)
            check.read(done, findings)
            lost = [record.missing for record in done.records if record.missing]
            if stop := done.result.stopped:
                findings.complete = False
                findings.warnings.append(f"The check of {check.name} was cut short ({stop.cause}): {stop.detail}")
            elif lost:
                cells = numbers.counted(len(lost), "cell")
                findings.warnings.append(f"{check.name}: no grade for {cells}. {lost[0].cause}: {lost[0].detail}")
        findings.calls, findings.cost_usd = session.calls.spent.calls, session.calls.spent.cost_usd
    if not audit.judge and run.result.comparisons:
        findings.summary.append("Does the verdict survive another judge? Not tested: name one, as with judge=gpt.")
    return findings
