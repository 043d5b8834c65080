"""Check a repository's guidance for agents: is it true, and does it reach them?

dokimi repo validate .
dokimi repo reach .
dokimi repo reach . harness=codex model=gpt                          ask a model what it was sent
dokimi suite=repo_tasks suite.source=. harness=agent model=sonnet    does the guidance help?
"""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import asdict

from dokimi.cli import shared
from dokimi.content.git import read_source
from dokimi.content.repo.manifest import MANIFEST

AGENTS = ("claude_code", "codex")
_STEPS = {
    "validate": "check that the paths, links and commands of the manifest and the guidance exist",
    "reach": "show which guidance Claude Code and Codex send; it needs no key",
}


def arguments(parser: ArgumentParser) -> None:
    group = parser.add_subparsers(dest="step", required=True, metavar="STEP")
    steps = {name: group.add_parser(name, help=text, description=text) for name, text in _STEPS.items()}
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
        from dokimi.report.blocks import Grid

        counts = Counter[tuple[str, str]]((finding.kind, finding.status) for finding in findings)
        statuses = ("ok", "unknown", "warning", "error")
        rows = [[kind, *(f"{counts[kind, one]:,}" for one in statuses)] for kind in sorted({k for k, _ in counts})]
        screen.show([Grid(["Checked", *statuses], rows, (1, 2, 3, 4))])
        for finding in findings:
            if finding.status in ("warning", "error"):
                screen.say(f"{finding.place}: {finding.status}: {finding.kind}: {finding.detail}")
    return int(any(finding.status == "error" for finding in findings))


def _reach(args: Namespace) -> int:
    from dokimi.cli.main import dispatch
    from dokimi.config.quoting import quote
    from dokimi.core.contracts import Harness

    given = {"suite.source": args.source, "suite.manifest": args.manifest}
    words = ["name=reach", "suite=guidance", *(f"{key}={quote(value)}" for key, value in given.items() if value)]
    chosen = {word.lstrip("+").partition("=")[0] for word in args.words}
    if "harness" not in chosen:
        agents = [kind for kind in AGENTS if Harness.build(kind).driver.find(None)] or AGENTS[:1]
        arms = ["arms.baseline=null", *(f"+arms.{kind}=harness:{kind}" for kind in agents)]
        words += arms if agents[1:] else [f"harness={agents[0]}"]
    words += ["model=recorder"] * ("model" not in chosen)
    return dispatch([*words, *args.words, *["--plan"] * args.plan, *["--json"] * args.json])
