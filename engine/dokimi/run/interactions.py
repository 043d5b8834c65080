"""Which arms of a plan form a two-by-two design."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import combinations

from dokimi.core.contracts import Arm
from dokimi.core.hashing import digest

Square = tuple[str, str, str, str]
"""The arms with both parts, with each part alone, and with neither."""


def squares(arms: Mapping[str, Arm]) -> Iterator[Square]:
    """The control comes first in `arms`. It stands for "neither" where no arm is bare."""
    if len(arms) < 4:
        return
    named: dict[tuple[str, ...], str] = {}
    for name, arm in arms.items():
        named.setdefault(tuple(sorted(digest(factor.dump()) for factor in arm.factors())), name)
    factors = {name: Counter(parts) for parts, name in named.items()}
    neither = named.get((), next(iter(arms)))
    common = factors.pop(neither)
    added = {name: parts - common for name, parts in factors.items() if parts > common}
    for first, second in combinations(added, 2):
        together = common + added[first] + added[second]
        if both := named.get(tuple(sorted(together.elements()))):
            yield both, first, second, neither
