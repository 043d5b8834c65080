"""A plan's power and its looks, in words."""

from collections.abc import Iterator

from dokimi.report import numbers
from dokimi.report.blocks import Block, Bullets, Grid, Heading, Paragraph
from dokimi.report.numbers import counted
from dokimi.run.forecast import Forecast
from dokimi.run.plan import Plan
from dokimi.run.sizing import Reach, Sizing

_SOURCES = {
    "pairs": "measured on {stored:,} stored pairs",
    "control": "assumed from {against}'s own spread on {stored:,} stored items",
    "given": "from power.sd",
    "assumed": "assumed, for pass/fail scores on which the arms disagree a fifth of the time",
}


def looks(plan: Plan, forecast: Forecast) -> Iterator[Block]:
    if len(forecast.looks) > 1:
        noun = "clusters or single items" if forecast.looks[-1] < len(plan.items) else "items"
        sizes = ", ".join(f"{size:,}" for size in forecast.looks)
        outcome = "The store already settles it at an early look." if forecast.settled else "An early stop costs less."
        yield Paragraph(f"stop=sequential looks after {sizes} {noun}. {outcome}")


def power(plan: Plan, sizing: Sizing) -> Iterator[Block]:
    experiment, wanted = plan.experiment, plan.experiment.power
    size = f"{counted(len(plan.items), 'item')} and {counted(experiment.trials, 'trial')}"
    yield Heading("Power")
    yield Paragraph(f"The smallest effect that {size} detect {100 * wanted.chance:g}% of the time:")
    yield Bullets([_smallest(reach, effect, experiment.trials) for reach, effect in sizing.smallest])
    yield Paragraph(f"To detect {wanted.effect:g} points (set power.effect), any one of these:")
    rows = [[f"{o.items:,}", str(o.trials), f"{o.calls:,}", numbers.dollars(o.cost_usd)] for o in sizing.options]
    yield Grid(["items", "trials", "calls", "cost"], rows, range(4))
    prices = "what the stored cells cost" if sizing.priced_from_store else "guessed tokens"
    notes = [f"Costs are for a whole run, from {prices}."]
    if not all(reach.repeats for reach, _ in sizing.smallest):
        notes.append("Half of the variance is assumed to be trial noise; a run with trials=2 measures it.")
    if wanted.effect < experiment.stats.margin:
        notes.append("An effect this small lies within stats.margin, so its verdict can be no effect.")
    yield Paragraph(" ".join(notes), "muted")


def _smallest(reach: Reach, effect: float | None, trials: int) -> str:
    name = f"{reach.arm} against {reach.against}"
    if effect is None:
        return f"{name}: none. The suite is too small to show an effect of any size."
    source = _SOURCES[reach.source].format(stored=reach.stored, against=reach.against)
    return f"{name}: {effect:.1f} points. The standard deviation per item, {reach.noise.sd(trials):.1f}, is {source}."
