"""What was measured, by hash, so that a result can be checked."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from dokimi.core.files import digest_files
from dokimi.core.hashing import digest
from dokimi.core.item import Item
from dokimi.core.record import Record
from dokimi.core.result import Receipt, Source
from dokimi.run.plan import Plan


def items_hash(items: Sequence[Item]) -> str:
    return digest(
        sorted((item.id, digest([item.prompt, item.given, item.key, digest_files(item.files)])) for item in items)
    )


def sources(plan: Plan) -> Iterator[Source]:
    """Everything here is worked out from the plan alone, so a later plan can be held against it."""
    yield Source(role="items", sha256=items_hash(plan.items))
    for name, arm in plan.arms.items():
        yield Source(role=f"arm {name}", sha256=arm.key)
        for outline in arm.outlines:
            yield from (Source(role=f"arm {name}: {label}", sha256=value) for label, value in outline.hashes.items())
        yield from (Source(role=f"arm {name}: {label}", sha256=value) for label, value in arm.artifacts.items())
    yield Source(role="judge", sha256=plan.judge_key)
    for outline in (*plan.suite_outlines, *plan.judge_outlines):
        yield from (Source(role=label, sha256=value) for label, value in outline.hashes.items())


def make_receipt(plan: Plan, records: Sequence[Record]) -> Receipt:
    served = {
        "model": {name for record in records if record.attempt for name in record.attempt.usage.served},
        "judge": {name for record in records if record.grade for name in record.grade.usage.served},
    }
    return Receipt(
        sources=list({source.role: source for source in sources(plan)}.values()),
        served={role: sorted(names) for role, names in served.items() if names},
        versions={"dokimi": version("dokimi-engine"), "python": platform.python_version()},
    )
