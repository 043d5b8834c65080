"""Reports as one self-contained HTML page."""

from base64 import b64encode
from collections.abc import Iterable
from functools import cache
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from dokimi.report import numbers, verdicts
from dokimi.report.blocks import Block
from dokimi.report.plot import Scale
from dokimi.report.text import line, safe

_TEMPLATES = Path(__file__).with_name("templates")


def render(title: str, blocks: Iterable[Block], template: str = "base.html", **values: object) -> str:
    """A page of blocks. For more than blocks, name a template that extends base.html."""
    return templates().get_template(template).render(title=title, blocks=blocks, **values)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters["line"] = line
    environment.globals.update(
        numbers=numbers, label=verdicts.label, outcome=verdicts.outcome, Scale=Scale, asset=_asset, allow=_allow
    )
    return environment


def _visible(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _allow(name: str) -> Markup:
    """The Content Security Policy names the page's own style and script by hash, and lets nothing else run."""
    return Markup(f"'sha256-{b64encode(sha256(_asset(name).encode()).digest()).decode()}'")
