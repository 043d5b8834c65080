"""Check a repository's guidance for agents: is it true, and does it reach them?

dokimi repo validate .                     do the manifest's and the guidance's paths, links and commands exist?
dokimi repo reach .                        which guidance do Claude Code and Codex send? Needs no key
dokimi repo reach . --agent codex --model gpt      ask a model what it was sent
dokimi suite=repo_tasks suite.source=. harness=agent model=sonnet     does the guidance help?
"""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import asdict

from dokimi.content.git import read_source
from dokimi.content.repo.manifest import MANIFEST
from dokimi.core.errors import BadInput

AGENTS = ("claude_code", "codex")


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["validate", "reach"])
    parser.add_argument("source", metavar="SOURCE", help="DIR, DIR@REV or URL@REV")
    parser.add_argument("--manifest", metavar="PATH", help=f"its path in the repository. Default: {MANIFEST}")
    parser.add_argument(
        "--json", action="store_true", help="validate: print each check as {status, kind, place, detail}"
    )
    parser.add_argument("--agent", action="append", choices=AGENTS, help="reach: default is each one that is installed")
    parser.add_argument("--model", help="reach: a model's preset. Default: the free loopback recorder")
    parser.add_argument("words", nargs="*", default=[], metavar="key=value", help="reach: overrides, such as out=DIR")


def main(args: Namespace) -> int:
    if args.json if args.action == "reach" else args.words or args.agent or args.model:
        raise BadInput("--json is for validate, and --agent, --model and overrides are for reach. Remove the others.")
    return _validate(args) if args.action == "validate" else _reach(args)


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
    from dokimi.cli import options
    from dokimi.cli.verbs.run import run_one
    from dokimi.config.compose import Invocation
    from dokimi.core.contracts import Harness

    agents = args.agent or [kind for kind in AGENTS if Harness.build(kind).driver.find(None)] or AGENTS[:1]
    given = {"suite.source": args.source, "suite.manifest": args.manifest}
    quoted = {key: value.replace("'", "\\'") for key, value in given.items() if value}
    words = ["name=reach", "suite=guidance", *(f"{key}='{value}'" for key, value in quoted.items())]
    if len(set(agents)) == 1:
        words.append(f"harness={agents[0]}")
    else:
        words += ["arms.baseline=null", *(f"+arms.{kind}=harness:{kind}" for kind in AGENTS)]
    return run_one(options.compose(Invocation.parse([*words, f"model={args.model or 'recorder'}", *args.words])))
