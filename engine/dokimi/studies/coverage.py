"""The coverage matrix of a checkout, from the folders and registries that the user names."""

from pathlib import Path

from dokimi.config.sources import SHIPPED
from dokimi.content.coverage import Coverage, cover
from dokimi.content.documents import read_yaml
from dokimi.content.products import Listing, read_intents, read_listing, read_products
from dokimi.content.scan import Scan
from dokimi.core.errors import BadInput


def measure_coverage(
    root: Path | None, questions: Path | None, tasks: Path | None, registry: Path | None, intents: Path | None
) -> Coverage:
    if not (root or questions or tasks or registry):
        raise BadInput("there is nothing to count. Name a checkout, or give --questions-root and --tasks-root.")
    whole = Scan(root, tasks) if root else None
    of_sets = Scan(questions) if questions else whole
    of_tasks = whole or (Scan(tasks) if tasks else None)
    registry = registry or _existing(root, "products.yaml")
    intents = intents or _existing(registry.parent if registry else root, "intents.yaml")
    group = _product_group()
    return cover(
        read_products(registry) if registry else group,
        group,
        of_sets.entries(["skill", "questions"]) if of_sets else None,
        of_tasks.entries(["task"]) if of_tasks else None,
        read_intents(intents) if intents else None,
    )


def _existing(folder: Path | None, name: str) -> Path | None:
    return folder / name if folder and (folder / name).exists() else None


def _product_group() -> dict[str, Listing]:
    files = (file for folder in (SHIPPED, Path.cwd()) for file in sorted(folder.glob("conf/product/*.yaml")))
    return {file.stem.lower(): read_listing(file.stem.lower(), read_yaml(file), file) for file in files}
