"""Resolve, check and price an experiment. It calls no model and starts nothing."""

from argparse import ArgumentParser, Namespace

from dokimi.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)


def main(args: Namespace) -> int:
    experiments = [options.compose(part) for part in options.invocation(args).each_part()]

    from dokimi.cli import screen
    from dokimi.report.plan import describe
    from dokimi.run.forecast import preview
    from dokimi.run.plan import make_plan

    plans = [make_plan(experiment) for experiment in experiments]
    screen.show(block for plan in plans for block in describe(plan, preview(plan)))
    return 0
