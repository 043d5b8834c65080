"""How a stored result can contradict itself. Whatever reads one may rely on there being none of these."""

from collections.abc import Iterable, Iterator

from dokimi.core.result import Comparison, Looks, Result
from dokimi.core.summary import Summary


def of_result(result: Result) -> Iterator[str]:
    if not result.arms or result.trials < 1:
        yield "it has no arm or no trial"
    for c in result.comparisons:
        yield from (f"it compares {name!r}, which is no arm" for name in (c.arm, c.against) if name not in result.arms)
    yield from _statistics(result, result.comparisons)
    yield from _looks(result.looks)


def of_summary(summary: Summary) -> Iterator[str]:
    for numbers in [*([row.job] for row in summary.comparisons), *(one.jobs for one in summary.differences)]:
        if not numbers or not all(0 <= n < len(summary.jobs) for n in numbers):
            yield "it has figures for a job that it does not list"
    yield from _statistics(summary, summary.comparisons)
    for job in summary.jobs:
        yield from _looks(job.looks)


def _statistics(stored: Result | Summary, comparisons: Iterable[Comparison]) -> Iterator[str]:
    if not 0 < stored.alpha < 1 or stored.margin < 0:
        yield "its alpha or margin is out of range"
    if any(c.ci and c.ci[0] > c.ci[1] for c in comparisons):
        yield "an interval ends below its start"


def _looks(looks: Looks | None) -> Iterator[str]:
    if looks and not (1 <= looks.taken <= len(looks.sizes) and min(*looks.sizes, looks.items_planned) > 0):
        yield "it ended at a look that was not planned"
