"""A plan, for a script. A single run is a sweep of one job. What is unknown is null."""

import json
from collections.abc import Sequence

from dokimi.core.chat import Json, Usage
from dokimi.core.plugin import Outline
from dokimi.report.plan import PricedJob
from dokimi.run.forecast import Forecast
from dokimi.run.plan import Plan, unset_variables

FORMAT = 1


def dumps(jobs: Sequence[PricedJob]) -> str:
    total = sum((priced[1].total for _, priced in jobs if priced), Usage())
    rows = [
        {"overrides": job.overrides, "problem": job.problem, **(_job(*priced) if priced else {})}
        for job, priced in jobs
    ]
    return json.dumps({"format": FORMAT, **_usage(total), "jobs": rows}, indent=2)


def dumps_study(forecast: Forecast, outlines: Sequence[Outline]) -> str:
    """A study is one job, with a price and needs but no power."""
    job = _price(forecast, outlines, [warning for outline in outlines for warning in outline.warnings])
    return json.dumps({"format": FORMAT, **_usage(forecast.total), "jobs": [job]}, indent=2)


def _job(plan: Plan, forecast: Forecast) -> Json:
    smallest = forecast.sizing.smallest if forecast.sizing else ()
    return {
        "name": plan.experiment.name,
        "items": len(plan.items),
        "arms": list(plan.arms),
        "trials": plan.experiment.trials,
        "cells": forecast.cells,
        "attempts": forecast.attempts,
        "grades": forecast.grades,
        "power": [{"arm": one.arm, "against": one.against, "smallest_effect": effect} for one, effect in smallest],
        **_price(forecast, plan.outlines, [*plan.warnings, *forecast.warnings]),
    }


def _price(forecast: Forecast, outlines: Sequence[Outline], warnings: Sequence[str]) -> Json:
    return {
        **_usage(forecast.total),
        "usage": [{"role": role, "model": model, **_usage(use)} for (role, model), use in forecast.usage.items()],
        "missing_variables": list(unset_variables(outlines)),
        "commands": list(dict.fromkeys(command for outline in outlines for command in outline.commands)),
        "warnings": list(dict.fromkeys(warnings)),
    }


def _usage(use: Usage) -> Json:
    return {"calls": use.calls, "input_tokens": use.input, "output_tokens": use.output, "cost_usd": use.cost_usd}
