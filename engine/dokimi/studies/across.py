"""Contrasts between separate runs, for `compare` and for a sweep's models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from dokimi.core.experiment import Stats
from dokimi.core.result import Comparison, Run
from dokimi.run.analysis import Scores
from dokimi.stats.looks import look_of
from dokimi.stats.verdicts import Contrast, decide


class Across:
    """Contrasts between named runs, on the items that both ran. An arm is given as (run, arm)."""

    def __init__(self, runs: Mapping[str, Run]) -> None:
        self._looks = {name: run.result.looks for name, run in runs.items()}
        self._scores = Scores([replace(r, arm=repr((name, r.arm))) for name, run in runs.items() for r in run.records])

    def contrast(self, added: Sequence[tuple[str, str]], subtracted: Sequence[tuple[str, str]]) -> Contrast:
        """Where runs could stop early, it allows for the looks of the one that stopped first."""
        looks = [look_of(self._looks[name]) for name, _ in (*added, *subtracted) if self._looks[name]]
        look = min(looks, key=lambda look: look.sizes[look.number - 1], default=look_of(None))
        return replace(self._scores.contrast(list(map(repr, added)), list(map(repr, subtracted))), look=look)

    def effects(self, first: str, second: str, arm: str, against: str) -> Contrast:
        """One run's effect less another's. The two means are those effects, on the items that both runs paired."""
        found = self.contrast([(first, arm), (second, against)], [(first, against), (second, arm)])
        ours, theirs = (
            self._scores.arms[repr((run, arm))].means() - self._scores.arms[repr((run, against))].means()
            for run in (first, second)
        )
        both = ~np.isnan(ours - theirs)
        now, then = (float(effect[both].mean()) if both.any() else None for effect in (ours, theirs))
        return replace(found, arm=first, against=second, arm_mean=now, against_mean=then)


def compare_effects(runs: Mapping[str, Run], arm: str, against: str, stats: Stats) -> list[Comparison]:
    """Each pair of runs, on each item's difference of differences.

    Pairs are tested, and Holm's correction joins them, since shuffling all models within an item would assume that
    they are equally noisy.
    """
    across = Across(runs)
    family = [across.effects(first, second, arm, against) for first, second in combinations(runs, 2)]
    return decide(family, alpha=stats.alpha, margin=stats.margin, correction="holm")
