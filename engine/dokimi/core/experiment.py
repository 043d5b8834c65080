"""A manifest, as typed objects."""

import re
from datetime import timedelta
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, WithJsonSchema, field_validator

from dokimi.core.context import Product
from dokimi.core.contracts import Arm, Harness, Judge, Model, Suite
from dokimi.core.executor import Executor
from dokimi.core.gate import Gate
from dokimi.core.node import ContentPath, Node, OutputPath, locate

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_FOREVER = timedelta(days=365_000)


def _duration(value: object) -> object:
    if isinstance(value, int | float):
        value = f"{value:.6f}d" if value >= 0 else str(value)
    if isinstance(value, str) and (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", value)):
        unit = timedelta(**{_UNITS[match[2]]: 1})
        return unit * min(float(match[1]), _FOREVER / unit)
    if isinstance(value, str) and not value.startswith("P"):
        raise ValueError(f'"{value}" is not a duration. Write a number of days, or 30s, 15m, 12h, 7d or 2w.')
    return value


Duration = Annotated[timedelta, BeforeValidator(_duration), WithJsonSchema({"type": ["string", "number"]})]


class Budget(Node):
    """The most that one command may spend."""

    usd: float | None = Field(None, ge=0, description="Dollars.")
    calls: int | None = Field(None, ge=0, description="Model calls.")


class Reuse(Node):
    """When stored work stands in for a new call."""

    max_age: Duration = Field(timedelta(days=7), description="The oldest attempt to reuse: days, or 12h, 2w.")


class Stats(Node):
    """How a verdict is reached."""

    alpha: float = Field(0.05, gt=0, le=0.2, description="The chance of a false helps or hurts.")
    margin: float = Field(5.0, gt=0, le=100, description="Points within which a difference is no effect.")
    correction: Literal["holm", "bh"] = Field("holm", description="Across comparisons: Holm or Benjamini-Hochberg.")


class Power(Node):
    """What `dokimi plan` sizes a suite for."""

    effect: float = Field(10.0, ge=0.1, le=100, description="The true difference to detect, in points out of 100.")
    chance: float = Field(0.8, ge=0.5, le=0.999, description="The chance of detecting it.")
    sd: float | None = Field(
        None,
        gt=0,
        le=100,
        description="The standard deviation of an item's difference in one trial. Default: from the store, or else 45.",
    )


class Settings(Node):
    """What the runs of one command share."""

    concurrency: int | None = Field(
        None, ge=1, le=4096, description="A ceiling on work in flight. By default the provider's limit is found."
    )
    budget: Budget = Budget()
    fresh: bool = Field(False, description="Reuse nothing from the store.")
    reuse: Reuse = Reuse()
    store: OutputPath = Field(
        default_factory=lambda: locate(".dokimi/store.db"),
        description="The SQLite file of attempts and grades, or a folder for it. Default: .dokimi/store.db",
    )
    out: OutputPath | None = Field(None, description="The folder for results. Default: a new one under runs/.")


class Experiment(Settings):
    """A Dokimi manifest: one thing is changed, and the paired delta is measured."""

    name: str = Field("experiment", description="Shown in reports. Default: the manifest's name.")
    description: str = Field("", description="What this experiment asks.")
    registry: ContentPath | None = Field(None, description="A products.yaml, in which `product` is looked up first.")
    product: Product | None = None
    suite: Suite = Field(description="The items. Default kind: questions.")
    arms: dict[str, Arm | None] = Field({}, description="By name. `baseline` is there unless it is null.")
    every_arm: tuple[Arm, ...] = Field((), description="Applied to all arms, after their own changes.")
    against: str | None = Field(None, description="The control. Default: baseline, or else the first arm.")
    harness: Harness | None = Field(None, description="Default: the one that suits the suite.")
    model: Model = Field(description="The model that answers. Default: local, the embedded one.")
    judge: Judge | None = Field(None, description="Default: the one that suits the suite.")
    executor: Executor | None = Field(None, description="Where cells run, such as `ray`. Default: this process.")
    withhold: tuple[OutputPath, ...] = Field((), description="More files and folders that no arm may deliver.")
    trials: int = Field(1, ge=1, le=1000, description="Attempts at each item in each arm.")
    seed: int = Field(0, ge=0, description="Fixes the order of the items.")
    stop: Literal["all", "sequential"] = Field(
        "all", description="Run all items, or stop at the first planned look at which every comparison is settled."
    )
    stats: Stats = Stats()
    gate: Gate | None = Field(None, description="What must hold for exit status 0: helps, no_regression, or rules.")
    power: Power = Power()
    _model_chosen: bool = PrivateAttr(False)
    """Whether the user asked for `model`, so that a run which would not call it is refused."""

    @field_validator("suite")
    @classmethod
    def _for_product(cls, suite: Suite, info: ValidationInfo) -> Suite:
        return suite.for_product(info.data.get("product"))
