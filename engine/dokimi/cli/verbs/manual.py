"""Print the folder of the manual, or of the skill that teaches Dokimi to a coding agent.

To install the skill: cp -r "$(dokimi manual --skill)" .claude/skills/
"""

from argparse import ArgumentParser, Namespace


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--skill", action="store_true", help="print the skill's folder instead of the manual's")


def main(args: Namespace) -> int:
    from dokimi.config.sources import SHIPPED

    print(SHIPPED / ("skills/dokimi" if args.skill else "docs"))
    return 0
