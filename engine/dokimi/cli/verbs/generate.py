"""Have a model write questions from documentation, and save them as a new set.

  dokimi generate suite.docs=docs suite.path=questions.json suite.model=sonnet
  dokimi generate MANIFEST --plan         the calls and their cost; the manifest's suite is of kind `generated`

No file is overwritten. Running it again resumes. A run of such a manifest does this step itself.
"""

from argparse import ArgumentParser, Namespace

from dokimi.cli import options, shared


def arguments(parser: ArgumentParser) -> None:
    options.add_manifest(parser)
    shared.add_plan(parser)


def main(args: Namespace) -> int:
    import asyncio

    from dokimi.cli import screen
    from dokimi.config.sources import shown
    from dokimi.studies.generate import Generation

    generation = Generation.of(options.invocation(args))
    screen.show(generation.preview())
    if args.plan:
        return 0
    with screen.progress():
        spent = asyncio.run(generation.run())
    screen.say(f"Questions: {shown(generation.suite.path)}")
    screen.spent(spent.calls, spent.cost_usd)
    return 0
