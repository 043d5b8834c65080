"""Resolve, check and price an experiment. It calls no model."""

from argparse import ArgumentParser, Namespace

from dokimi.cli import options


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    options.add_mode(parser)


def main(args: Namespace) -> int:
    invocation = options.invocation(args)
    found = [options.unless_sweep(part, args) for part in invocation.each_part()]
    if not all(found):
        from dokimi.cli import sweep

        return sweep.plan(invocation.over_parts())

    from dokimi.cli import screen
    from dokimi.report.plan import describe
    from dokimi.run.forecast import preview
    from dokimi.run.plan import make_plan

    plans = [make_plan(experiment) for experiment in found if experiment]
    screen.show(block for plan in plans for block in describe(plan, preview(plan)))
    return 0
