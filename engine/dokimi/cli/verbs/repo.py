"""Check a repository's guidance for agents: is it true, and does it reach them?

dokimi repo validate .
dokimi repo reach .
dokimi repo reach . harness=codex model=gpt                          ask a model what it was sent
dokimi suite=repo_tasks suite.source=. harness=agent model=sonnet    does the guidance help?
"""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from dokimi.cli import shared
from dokimi.content.git import read_source
from dokimi.content.repo.manifest import MANIFEST

_STEPS = {
    "validate": "check that the paths, links and commands of the manifest and the guidance exist",
    "reach": "show which guidance Claude Code and Codex send; it needs no key",
}


def arguments(parser: ArgumentParser) -> None:
    steps = shared.add_steps(parser, _STEPS)
    for step in steps.values():
        step.add_argument("source", metavar="SOURCE", help="DIR, DIR@REV or URL@REV")
        step.add_argument("--manifest", metavar="PATH", help=f"its path in the repository (default: {MANIFEST})")
    shared.add_json(steps["validate"], "a list of {status, kind, place, detail}")
    about = "overrides. By default each installed CLI is an arm, and the model is the free recorder"
    steps["reach"].add_argument("words", nargs="*", default=[], metavar="key=value", help=about)
    shared.add_plan(steps["reach"])
    shared.add_json(steps["reach"], "result.json")


def main(args: Namespace) -> int:
    return _validate(args) if args.step == "validate" else _reach(args)


def _validate(args: Namespace) -> int:
    from dokimi.content.repo.tree import Repository
    from dokimi.content.repo.validate import validate

    findings = list(validate(Repository(read_source(args.source), args.manifest)))
    if args.json:
        print(json.dumps([asdict(finding) for finding in findings], indent=1))
    else:
        from dokimi.cli import screen
        from dokimi.report.content import describe_validation, faults

        screen.show([describe_validation(findings)])
        for fault in faults(findings):
            screen.say(fault)
    return int(any(finding.status == "error" for finding in findings))


def _reach(args: Namespace) -> int:
    from dokimi.cli.main import dispatch
    from dokimi.studies.reach import overrides

    return dispatch(
        [*overrides(args.source, args.manifest, args.words), *["--plan"] * args.plan, *["--json"] * args.json]
    )
