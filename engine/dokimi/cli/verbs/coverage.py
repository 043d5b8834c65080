"""Show which products have questions and tasks."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from dokimi.cli import shared


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", type=Path, nargs="?", metavar="ROOT", help="the checkout")
    parser.add_argument("--questions-root", type=Path, metavar="DIR", help="the question sets (default: ROOT)")
    parser.add_argument("--tasks-root", type=Path, metavar="DIR", help="the tasks (default: ROOT)")
    parser.add_argument(
        "--registry", type=Path, metavar="FILE", help="the products (default: ROOT/products.yaml, or the product group)"
    )
    parser.add_argument(
        "--intents", type=Path, metavar="FILE", help="the domains (default: intents.yaml beside the registry)"
    )
    parser.add_argument("--check", action="store_true", help="exit with 1 where the registries' claims do not hold")
    form = parser.add_mutually_exclusive_group()
    shared.add_json(form, "the matrix as JSON")
    form.add_argument("--markdown", action="store_true", help="print Markdown")


def main(args: Namespace) -> int:
    from dokimi.cli import screen
    from dokimi.report import markdown
    from dokimi.report.content import describe_coverage
    from dokimi.studies.coverage import measure_coverage

    coverage = measure_coverage(args.root, args.questions_root, args.tasks_root, args.registry, args.intents)
    if args.json:
        rows = [{**asdict(row), "status": row.status} for row in coverage.rows]
        print(
            json.dumps(
                {"format": 1, "products": rows, "unmatched": coverage.unmatched, "problems": coverage.problems},
                indent=1,
            )
        )
    elif args.markdown:
        print(markdown.render("Coverage", describe_coverage(coverage)), end="")
    else:
        screen.show(describe_coverage(coverage))
    return int(args.check and bool(coverage.problems))
