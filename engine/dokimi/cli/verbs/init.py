"""Write a manifest beside a skill, with a model and a judge for the keys that are set; or a first task."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("skill", nargs="?", type=Path, metavar="SKILL_DIR", help="the folder that holds SKILL.md")
    what.add_argument("--task", type=Path, metavar="DIR", help="write a small working task into this new folder")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.studies.scaffold import scaffold_manifest
    from dokimi.studies.scaffold_task import scaffold_task

    for line in scaffold_task(args.task) if args.task else scaffold_manifest(args.skill):
        screen.say(line)
    return 0
