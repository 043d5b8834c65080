"""A user's products.yaml and intents.yaml, and the golden set of a product."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from dokimi.content.documents import read_yaml
from dokimi.content.fields import fields, text, texts
from dokimi.core.context import Product
from dokimi.core.errors import BadInput, unknown

GOLDEN = re.compile(r"(.+)_golden\.(?:json|jsonl|ya?ml|csv|tsv)", re.IGNORECASE)
CLAIMS = ("covered", "questions-only", "planned")


@dataclass(frozen=True, slots=True)
class Listing:
    """A product, and what its registry says of its content."""

    product: Product
    claim: str = ""
    """Its `coverage_status`."""
    questions: tuple[Path, ...] = ()


def read_products(path: Path) -> dict[str, Listing]:
    document = fields(read_yaml(path) or {}, path)
    entries = document.get("products", document.get("libraries"))
    if not isinstance(entries, dict) or not entries:
        raise BadInput(path, "there are no products. Write `products:`, and below it `KEY: {name: ...}` for each.")
    listings: dict[str, Listing] = {}
    for name, entry in entries.items():
        key = str(name).strip().lower()
        if key in listings:
            raise BadInput(path, f'the product "{key}" is listed twice. Keep one.')
        listings[key] = read_listing(key, entry or {}, path)
    return listings


def read_listing(key: str, value: object, path: Path) -> Listing:
    where = (path, key)
    entry = fields(value, *where)
    claim = text(entry, "coverage_status", *where).lower().replace("_", "-")
    if claim and claim not in CLAIMS:
        raise BadInput(*where, "coverage_status", unknown("status", claim, CLAIMS))
    product = Product(
        key=key,
        name=text(entry, "name", *where) or key,
        description=text(entry, "description", *where),
        repo=text(entry, "repo", *where) or None,
        context7_id=text(entry, "context7_id", *where) or None,
        doc_sources=texts(entry, "doc_sources", *where),
        tag_aliases=tuple(tag.strip() for tags in texts(entry, "tag_aliases", *where) for tag in tags.split(",")),
    )
    questions = (path.parent / name.replace("\\", "/") for name in texts(entry, "questions", *where))
    return Listing(product, claim, tuple(questions))


def read_intents(path: Path) -> dict[str, tuple[str, ...]]:
    """The keys of each domain's products."""
    domains = fields(read_yaml(path) or {}, path).get("domains")
    if not isinstance(domains, dict) or not domains:
        raise BadInput(path, "there are no domains. Write `domains:`, and below it `KEY: {products: [...]}` for each.")
    return {
        str(name): tuple(key.lower() for key in texts(fields(entry or {}, path, name), "products", path, name))
        for name, entry in domains.items()
    }


def golden_sets(files: Iterable[Path]) -> dict[str, list[Path]]:
    """The files named `<product>_golden.json` (or .csv, ...), by product."""
    found: dict[str, list[Path]] = {}
    for path in sorted(files):
        if match := GOLDEN.fullmatch(path.name):
            found.setdefault(match[1].lower(), []).append(path)
    return found


def golden_set(root: Path, key: str) -> Path:
    sets = golden_sets(root.iterdir())
    if key.lower() not in sets:
        known = f" It has sets for: {', '.join(sets)}." if sets else ""
        raise BadInput(root, f"this folder has no {key}_golden.json. Add it, or name a file of questions.{known}")
    first, *others = sets[key.lower()]
    if others:
        raise BadInput(root, f"{key} has more than one golden set here. Name one, such as {first.name}.")
    return first
