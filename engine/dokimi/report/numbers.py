"""Numbers in words. What is unknown says so, and rounding never carries a figure across a line that decides."""

from collections.abc import Iterable, Mapping
from itertools import count
from math import floor, isfinite, log10

from dokimi.core.errors import counted as counted
from dokimi.core.result import Comparison, Figure, Interval

UNKNOWN = "unknown"


def _side(value: float, line: float) -> int:
    return (value > line) - (value < line)


def _places(values: Iterable[float], lines: Iterable[float], least: int) -> int:
    """The fewest decimals that leave every value on its side of every line."""
    pairs = [(value, line) for line in lines for value in values]
    return next(n for n in count(least) if all(_side(round(v, n), line) == _side(v, line) for v, line in pairs))


def _significant(value: float, digits: int) -> int:
    return digits - 1 - floor(log10(abs(value))) if value else 0


def score(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:.1f}"


def signed(value: float | None, places: int = 1) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:+,.{places}f}" if round(value, places) else f"{0:.{places}f}"


def change(value: float) -> str:
    """A difference that keeps its sign, however small."""
    value = round(value, 9)
    return signed(value, _places([value], [0], 1))


def beside(value: float, limit: float, places: int = 1) -> str:
    """A figure that is held against a limit."""
    return f"{value + 0:,.{_places([value], [limit], places)}f}"


def span(interval: Interval | None) -> str:
    return UNKNOWN if interval is None else " to ".join(map(score, interval))


def lift(comparison: Comparison, margin: float) -> tuple[str, str]:
    """The delta and its interval, with as many decimals as it takes to agree with the verdict."""
    places = _places(comparison.ci or [round(comparison.delta or 0, 9)], (0, margin, -margin), 1)
    if comparison.ci and round(comparison.ci[0], places) == round(comparison.ci[1], places):
        places = max(places, _significant(comparison.ci[1] - comparison.ci[0], 1))
    interval = " to ".join(signed(end, places) for end in comparison.ci) if comparison.ci else UNKNOWN
    return signed(comparison.delta, places), interval


def p_value(p: float | None, alpha: float) -> str:
    if p is None:
        return UNKNOWN
    if p < 0.0001 <= alpha:
        return "<0.0001"
    return f"{p:.{_places([p], [alpha], max(2, _significant(p, 2)))}f}"


def p_is(p: float | None, alpha: float) -> str:
    return f"p = {p_value(p, alpha)}".replace("= <", "< ")


def level(alpha: float) -> str:
    return f"{100 - 100 * alpha:g}%"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"${value:,.{max(2, _significant(value, 2))}f}" if value else "$0"


def number(value: Figure | str | float | None) -> str:
    """Any value that a `Table` can hold."""
    match value:
        case None:
            return UNKNOWN
        case Figure(ci=(low, high)):
            return f"{number(value.value)} ({number(low)} to {number(high)})"
        case Figure():
            return number(value.value)
        case str():
            return value
        case int():
            return f"{value:,}"
    if not isfinite(value):
        return UNKNOWN
    return f"{value:,.{max(1, min(6, _significant(value, 2)))}f}"


def metric(name: str, value: float | None) -> str:
    """A metric whose name ends in `_rate` is a share."""
    if value is None or not isfinite(value):
        return UNKNOWN
    if name.endswith("_rate"):
        return f"{100 * value:.{_places([round(100 * value, 6)], (0, 100), 0)}f}%"
    return number(int(value) if value == int(value) else value)


def spending(calls: int, cost_usd: float | None) -> str:
    return f"{counted(calls, 'call')} (cost {dollars(cost_usd)})"


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in sorted(counts.items(), key=lambda pair: -pair[1]))
