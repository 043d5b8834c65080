"""The experiment that shows which of a repository's guidance reaches each agent."""

from collections.abc import Sequence

from dokimi.config.keys import keys
from dokimi.config.quoting import quote
from dokimi.core.contracts import Harness

AGENTS = ("claude_code", "codex")


def overrides(source: str, manifest: str | None, own: Sequence[str]) -> list[str]:
    """Unless the user's `own` overrides choose, each installed CLI is an arm, and the model is the free recorder."""
    given = {"suite.source": source, "suite.manifest": manifest}
    words = ["name=reach", "suite=guidance", *(f"{key}={quote(value)}" for key, value in given.items() if value)]
    chosen = keys(own)
    if "harness" not in chosen:
        agents = [kind for kind in AGENTS if Harness.build(kind).driver.find(None)] or AGENTS[:1]
        arms = ["arms.baseline=null", *(f"+arms.{kind}=harness:{kind}" for kind in agents)]
        words += arms if agents[1:] else [f"harness={agents[0]}"]
    if "model" not in chosen:
        words.append("model=recorder")
    return [*words, *own]
