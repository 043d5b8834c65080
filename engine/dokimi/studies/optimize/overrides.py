"""What a command may set once its campaign is frozen."""

from collections.abc import Sequence

from dokimi.config.build import validate
from dokimi.config.compose import Composer, Invocation
from dokimi.config.keys import sections
from dokimi.core.errors import BadInput
from dokimi.studies.optimize.agents import Optimizer


def configure(words: Sequence[str], measuring: bool) -> Optimizer:
    """A command that only measures has no optimiser, so it may set nothing but its limits."""
    named = sections(words)
    if kept := named & {"out", "store"}:
        raise BadInput(min(kept), "a campaign keeps its results private, under XDG_STATE_HOME. Leave this out.")
    if "fresh" in named and not measuring:
        raise BadInput("fresh", "this is for one measurement. Run `dokimi optimize measure fresh=true` first.")
    own = {"budget", "concurrency", "fresh"}
    frozen = named - own if measuring else named & {"suite", "judge", "arms", "trials"}
    if frozen:
        raise BadInput(min(frozen), "the evaluation is frozen. Give this to `dokimi optimize init`.")
    composer = Composer(Invocation.parse(["harness=agent", "sandbox=docker", *words]))
    layers = composer.compose()
    data = {key: value for key, value in layers.data.items() if key not in ("hydra", "suite") and value is not None}
    return validate(Optimizer, data, composer, layers)
