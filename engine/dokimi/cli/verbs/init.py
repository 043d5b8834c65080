"""Write a manifest beside a skill, with a model and a judge for the keys that are set."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("skill", type=Path, metavar="SKILL_DIR", help="the folder that holds SKILL.md")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.studies.scaffold import scaffold_manifest

    for line in scaffold_manifest(args.skill):
        screen.say(line)
    return 0
