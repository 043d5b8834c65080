"""Write a manifest beside a skill, or a first task.

The model and the judge follow from the API keys that are set. Nothing is overwritten.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the folder that holds SKILL.md")
    parser.add_argument("--task", action="store_true", help="write a small working task into DIR, a new folder")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.studies.scaffold import scaffold_manifest
    from dokimi.studies.scaffold_task import scaffold_task

    for line in (scaffold_task if args.task else scaffold_manifest)(args.folder):
        screen.say(line)
    return 0
