"""Composed data becomes typed objects here, once."""

from collections.abc import Iterable
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticCustomError

from dokimi.config.compose import Composer, Invocation
from dokimi.config.guard import Place, dotted
from dokimi.config.kinds import GENERAL, kind_for
from dokimi.config.layers import COMMAND_LINE, Layers
from dokimi.config.schema import NEEDS_TEXT
from dokimi.config.sources import shown
from dokimi.core.chat import Json
from dokimi.core.errors import BadInput
from dokimi.core.experiment import Experiment
from dokimi.core.files import MANIFEST_NAME, RUN_FILES


def load(words: Iterable[str | Path]) -> Experiment:
    """The experiment that these words of a command line describe: a manifest's path and overrides."""
    return resolve(Invocation.parse(words))


def resolve(invocation: Invocation) -> Experiment:
    composer = Composer(invocation)
    return build(composer, composer.compose())


def build(composer: Composer, layers: Layers) -> Experiment:
    data = {key: value for key, value in layers.data.items() if key != "hydra" and value is not None}
    if manifest := composer.manifest:
        data.setdefault("name", manifest.parent.name if manifest.name == MANIFEST_NAME else manifest.stem)
        if isinstance(withheld := data.get("withhold", []), list):
            data["withhold"] = [*withheld, str(manifest)]
    if out := layers.get(("hydra", "run", "dir")):
        data.setdefault("out", out)
    if open_kinds := [group for group in GENERAL if isinstance(data.get(group), dict) and "kind" not in data[group]]:
        from dokimi.run.plan import default_kinds

        rest = {key: value for key, value in data.items() if key not in open_kinds}
        defaults = default_kinds(validate(Experiment, rest, composer, layers))
        for group in open_kinds:
            try:
                data[group] = {"kind": kind_for(group, data[group], defaults[group]), **data[group]}
            except BadInput as error:
                raise BadInput(layers.origin((group,)), group, error) from error
    experiment = validate(Experiment, data, composer, layers)
    experiment._model_chosen = _model_chosen(composer, layers)
    return experiment


def _model_chosen(composer: Composer, layers: Layers) -> bool:
    """Whether it was chosen for this very run. `harness=oracle` sets a manifest's model aside on purpose."""
    manifest, origins = composer.manifest, layers.origins("model")
    if COMMAND_LINE in origins:
        return True
    # A descriptor's cell and a run's own config.yaml always name a model.
    if not manifest or composer.invocation.descriptor or manifest.with_name(RUN_FILES[0]).exists():
        return False
    changed = any(COMMAND_LINE in layers.origins(key) for key in ("harness", "arms", "every_arm", "suite"))
    return shown(manifest) in origins and not changed


def validate[N: BaseModel](cls: type[N], data: Json, composer: Composer, layers: Layers) -> N:
    """Check composed data against a node's schema, and build it. The first fault is the one message."""
    try:
        composer.check(cls, data)
        return cls.model_validate(data, context=composer)
    except PydanticCustomError as error:
        place, problem = _fault({"loc": (), "ctx": error.context})
    except ValidationError as error:
        place, problem = _fault(error.errors()[0])
    if problem.startswith(NEEDS_TEXT) and place in layers.typed:
        parent: Any = reduce(getitem, place[:-1], data)  # type: ignore[arg-type]
        parent[place[-1]] = layers.typed[place]
        return validate(cls, data, composer, layers)
    origin = layers.origin(place)
    if origin.endswith(".yaml") and "conf" in Path(origin).parts and layers.get(place) is None:
        # A key that a preset leaves open is the manifest's or the command line's to give.
        origin = shown(composer.manifest) if composer.manifest else ""
    raise BadInput(origin, dotted(place), problem)


def _fault(error: Any) -> tuple[Place, str]:
    context = error.get("ctx") or {}
    if "problem" in context:
        return (*error["loc"], *context["place"]), context["problem"]
    return error["loc"], error["msg"].removeprefix("Value error, ")
