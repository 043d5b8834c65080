"""The items that a page shows side by side: the most telling ones, up to a size that a browser opens at once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from dokimi.core.errors import DokimiError
from dokimi.core.record import Record
from dokimi.core.result import Run
from dokimi.report import page
from dokimi.report.pairs import Pairs, mean_score
from dokimi.report.text import clip

MAX_ITEMS = 500
MAX_BYTES = 3_000_000
MAX_TRIALS = 5
MAX_FILES = 10
TEXT_LIMITS = (2_000, 20_000)
"""Characters of one text: the fewer cells a page holds, the more it shows of each."""


@dataclass(frozen=True, slots=True)
class Case:
    """How one item went."""

    item: str
    kinds: tuple[str, ...]
    """What the filter calls it. With several comparisons an item can be both worse and better."""
    worst: float
    best: float
    """Its lowest and highest delta, or its scores where nothing is compared."""


@dataclass(frozen=True)
class Answers:
    cards: Sequence[str]
    """Markup, worst first."""
    shown: Counter[str]
    total: Counter[str]
    """Like `shown`, items by kind, with "all" for their number."""
    limit = f"{MAX_ITEMS} items or about {MAX_BYTES // 10**6} MB"


_ORDER = ("worse", "missing", "better", "same", "scored", "unscored")


def select(run: Run, pairs: Pairs) -> Answers:
    cases = [_case(item, run, pairs) for item in pairs.items]
    cells = min(len(cases), MAX_ITEMS) * len(run.result.arms) * min(run.result.trials, MAX_TRIALS)
    view = _View(run, pairs, max(TEXT_LIMITS[0], min(TEXT_LIMITS[1], MAX_BYTES // max(cells, 1))))
    card = page.templates().get_template("answers.html").module.card  # type: ignore[attr-defined]
    cards: dict[Case, str] = {}
    size = 0
    for case in _by_interest(cases):
        if len(cards) == MAX_ITEMS or size >= MAX_BYTES:
            break
        if case not in cards:
            cards[case] = card(case, view)
            size += len(cards[case].encode())
    shown = sorted(cards, key=lambda case: (_ORDER.index(case.kinds[0]), _rank(case, case.kinds[0])))
    return Answers([cards[case] for case in shown], _count(shown), _count(cases))


def _count(cases: Sequence[Case]) -> Counter[str]:
    counts = Counter(kind for case in cases for kind in case.kinds)
    return Counter({"all": len(cases)} | {kind: counts[kind] for kind in _ORDER if counts[kind]})


def _delta(score: float | None, other: float | None) -> float | None:
    return None if score is None or other is None else round(score - other, 9)


def _case(item: str, run: Run, pairs: Pairs) -> Case:
    trials = {arm: pairs.trials(arm, item) for arm in run.result.arms}
    scores = {arm: mean_score(records) for arm, records in trials.items()}
    compared = [_delta(scores.get(c.arm), scores.get(c.against)) for c in run.result.comparisons]
    values = [value for value in compared or scores.values() if value is not None]
    worst, best = min(values, default=0), max(values, default=0)
    kinds: tuple[str, ...] = ("worse",) if worst < 0 else ()
    if any(record.grade is None for records in trials.values() for record in records):
        kinds += ("missing",)
    if compared and best > 0:
        kinds += ("better",)
    return Case(item, kinds or ("unscored" if not values else "same" if compared else "scored",), worst, best)


def _rank(case: Case, kind: str) -> float:
    return -case.best if kind == "better" else case.worst


def _by_interest(cases: Sequence[Case]) -> Iterator[Case]:
    """Regressions, missing cells and gains take turns, so that a limit drops none of them whole. Ties come last."""
    queues = [sorted((c for c in cases if kind in c.kinds), key=lambda c: _rank(c, kind)) for kind in _ORDER]
    for group in (queues[:3], queues[3:]):
        yield from filter(None, chain.from_iterable(zip_longest(*group)))


@dataclass(frozen=True)
class _View:
    """What a card's template asks about an item."""

    run: Run
    pairs: Pairs
    limit: int
    max_trials = MAX_TRIALS
    max_files = MAX_FILES

    def arms(self, item: str) -> list[tuple[str, float | None, Sequence[Record]]]:
        """Each arm's mean and trials: the missing and the lowest first, in case not all are shown."""
        arms = [(arm, self.pairs.trials(arm, item)) for arm in self.run.result.arms]
        return [
            (arm, mean_score(trials), sorted(trials, key=lambda r: (-1 if r.score is None else r.score, r.trial)))
            for arm, trials in arms
            if trials
        ]

    def text(self, text: str) -> str:
        return clip(text, self.limit)

    def files(self, record: Record) -> list[tuple[str, str]]:
        return [pair for part in (record.attempt, record.grade) if part for pair in part.files.items()]

    def evidence(self, key: str, files: int) -> str:
        try:
            data = self.run.recall(key)
        except DokimiError as error:
            return f"[not available: {error}]"
        if b"\0" in data:
            return f"[{len(data):,} bytes that are not text]"
        return clip(data.decode(errors="replace"), max(1_000, self.limit // min(files, MAX_FILES)))
