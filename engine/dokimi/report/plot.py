"""Where an interval plot's marks go. Places are percentages of its width, so it fits any screen with text unscaled."""

from dataclasses import dataclass
from math import ceil, floor, log10

from dokimi.report.blocks import Plot

_INSET = 4


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is no less than this."""
    return next(size for n in (1, 2, 5, 10) if (size := n * 10.0 ** floor(log10(least))) >= least)


@dataclass(frozen=True)
class Scale:
    """An axis between round numbers that holds zero, the margin and every interval."""

    ticks: list[float]

    @classmethod
    def of(cls, plot: Plot) -> Scale:
        values = [plot.margin, -plot.margin]
        for _, comparison in plot.rows:
            values += [*(comparison.ci or ()), comparison.delta or 0]
        step = round_step((max(values) - min(values)) / 6 or 1)
        first, last = floor(min(values) / step), ceil(max(values) / step)
        return cls([n * step for n in range(first, max(last, first + 1) + 1)])

    def at(self, value: float) -> str:
        return f"{_INSET + self._share(value - self.ticks[0]):.2f}%"

    def length(self, points: float) -> str:
        return f"{self._share(points):.2f}%"

    def _share(self, points: float) -> float:
        return (100 - 2 * _INSET) * points / (self.ticks[-1] - self.ticks[0])
