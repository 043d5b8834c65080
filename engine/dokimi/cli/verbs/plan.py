"""Resolve, check and price an experiment. It calls no model."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from dokimi.cli import options, shared


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    options.add_mode(parser)
    shared.add_json(parser, "the calls, their cost and what is missing, in all and for each job")


def main(args: Namespace) -> int:
    invocation = options.invocation(args)
    parts = invocation.each_part()
    found = [options.unless_sweep(part, args) for part in parts]
    from dokimi.cli import screen
    from dokimi.core.summary import Job
    from dokimi.report import plan_json
    from dokimi.report.blocks import Block
    from dokimi.report.plan import PricedJob, describe, describe_sweep
    from dokimi.run.forecast import preview
    from dokimi.run.plan import make_plan

    jobs: list[PricedJob]
    blocks: Iterable[Block]
    if all(found):
        priced = [(plan, preview(plan)) for plan in [make_plan(experiment) for experiment in found if experiment]]
        varied = (list(part.overrides[len(invocation.overrides) :]) for part in parts)
        jobs = [(Job(overrides=words), one) for words, one in zip(varied, priced, strict=True)]
        blocks = (block for one in priced for block in describe(*one))
    else:
        from dokimi.config.grid import Grid
        from dokimi.studies.sweep import price_sweep

        jobs = price_sweep(Grid.of(invocation.over_parts()))
        blocks = describe_sweep(jobs)
    if args.json:
        print(plan_json.dumps(jobs))
    else:
        screen.show(blocks)
    return 0 if all(one for _, one in jobs) else 2
