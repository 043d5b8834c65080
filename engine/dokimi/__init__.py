"""Dokimi measures whether a skill, doc source, MCP server or profile really helps an agent.

    results = dokimi.evaluate("my-skill/dokimi.yaml", "model=haiku")

These names are imported on first use, so that the command starts fast. Plugins import from `dokimi.plugins`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dokimi.api import BadInput, DokimiError, Preview, Results, evaluate, evaluate_async, load, plan
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'dokimi' has no attribute {name!r}")
        from dokimi import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]


__all__ = ["BadInput", "DokimiError", "Preview", "Results", "evaluate", "evaluate_async", "load", "plan"]
