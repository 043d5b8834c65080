"""Have a model write questions from documentation, and save them as a new set.

  dokimi generate suite.docs=docs suite.path=questions.json suite.model=sonnet
  dokimi generate MANIFEST --plan         the calls and their cost; the manifest's suite is of kind `generated`

No file is overwritten. Running it again resumes. A run of such a manifest does this step itself.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from dokimi.cli import options, shared
from dokimi.core.errors import BadInput


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    shared.add_plan(parser)


def main(args: Namespace) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.config.sources import shown
    from dokimi.core.chat import Usage
    from dokimi.report.blocks import Bullets
    from dokimi.report.plan import price
    from dokimi.run.forecast import Forecast, add_making, check_bounded, check_set
    from dokimi.run.plan import outlines
    from dokimi.run.session import open_session
    from dokimi.suites.generated import Generated

    given = options.invocation(args)
    if any(word.lstrip("+").startswith("out=") for word in given.overrides):
        raise BadInput("out", "this writes one file, and no folder of results. Name it with suite.path=NEW.json.")
    if not given.manifest and not any(
        word.lstrip("+").startswith(("experiment=", "suite=")) for word in given.overrides
    ):
        given = replace(given, overrides=("suite=generated", *given.overrides))
    experiment = options.compose(given)
    if not isinstance(suite := experiment.suite, Generated):
        fix = "Add suite=generated suite.docs=DOCS suite.model=sonnet suite.path=NEW.json"
        raise BadInput("suite", f"the kind `{suite.kind}` is not written by a model. {fix}")
    suite.items_for([*filter(None, experiment.arms.values()), *experiment.every_arm], experiment.withhold)
    if not suite.unmade():
        raise BadInput(suite.path, "this file exists, and a set is never overwritten. Name a new suite.path.")
    check_bounded(experiment.budget, [suite.model])
    found = outlines([suite])
    screen.show([Bullets(suite.outline().notes), *price(add_making(Forecast(), suite), experiment.budget, found)])
    if args.plan:
        return 0
    check_set(found)

    async def make() -> Usage:
        async with open_session(experiment) as session:
            await suite.make(session.remember)
            return session.calls.spent

    with screen.progress():
        spent = asyncio.run(make())
    screen.say(f"Questions: {shown(suite.path)}")
    screen.spent(spent.calls, spent.cost_usd)
    return 0
