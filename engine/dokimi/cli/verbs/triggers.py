"""Build a trigger set from question sets, and lint it against a catalog.

dokimi triggers skills/ --out set.json                   from each skill's own evals/
dokimi triggers skills/ -q sql.json=sql-tuning -q web.csv=none --out set.json
dokimi triggers skills/ -q set.json --check              lint a set that you have
"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dokimi.cli import shared


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("catalog", type=Path, metavar="CATALOG", help="a folder that holds one skill or many")
    parser.add_argument(
        "--questions",
        "-q",
        action="append",
        default=[],
        metavar="PATH[=LABEL]",
        help="a question set, and what should load: a skill, `none`, or @dotted.field. Default: its own labels",
    )
    parser.add_argument("--skill", metavar="NAME", help="the skill that `should_trigger` speaks of")
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the set to this new file")
    parser.add_argument(
        "--format",
        choices=["questions", "skill-creator"],
        default="questions",
        help="of that file (default: questions)",
    )
    parser.add_argument("--drop", action="store_true", help="leave out the queries that the lint flags")
    parser.add_argument("--check", action="store_true", help="exit with 1 if a query of the set is flagged")
    shared.add_json(parser, "the flags, as a list of {rule, query, evidence}")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.studies.trigger_set import build_set

    built = build_set(args.catalog, args.questions, args.skill, args.drop)
    if not args.json:
        screen.show(built.describe())
    if args.out:
        built.write(args.out, args.format)
    if args.json:
        flags = [{"rule": flag.rule, "query": flag.query, "evidence": flag.evidence} for flag in built.flags]
        print(json.dumps(flags, indent=1))
    elif args.out:
        screen.say(f"\nWrote {args.out}.")
    return int(args.check and built.flagged)
