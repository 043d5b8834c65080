"""Resolve, check and price an experiment. It calls no model and starts nothing."""

from argparse import ArgumentParser, Namespace

from dokimi.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)


def main(args: Namespace) -> int:
    experiment = options.experiment(args)

    from dokimi.cli import screen
    from dokimi.report.plan import describe
    from dokimi.run.forecast import preview
    from dokimi.run.plan import make_plan

    plan = make_plan(experiment)
    screen.show(describe(plan, preview(plan)))
    return 0
