"""Another model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, ValidationInfo, model_validator

from dokimi.core import registry
from dokimi.core.context import Context
from dokimi.core.contracts import Arm, Model
from dokimi.core.errors import BadInput, UnknownName


class ModelArm(Arm):
    """Attempts the same items with another model, so that two models are paired."""

    argument = "model"
    adds_artifact = False

    model: Model | None = Field(None, description="A preset's name, or a model node.")
    name: str | None = Field(None, description="Or: another model on the server of the experiment's `model`.")

    @model_validator(mode="before")
    @classmethod
    def _name_that_is_no_preset(cls, data: Any, info: ValidationInfo) -> Any:
        text = data.get("model") if isinstance(data, Mapping) else None
        if not isinstance(text, str) or registry.normal(text.partition(":")[0]) in registry.kinds(Model.group):
            return data
        with suppress(UnknownName):
            if info.context and info.context.preset(Model.group, text):
                return data
        return {**data, "model": None, "name": text}

    @model_validator(mode="after")
    def _one_model(self) -> Self:
        if bool(self.model) == bool(self.name):
            raise ValueError("give either `model` or `name`, as in model:opus.")
        return self

    def setup(self, context: Context) -> Context:
        if not context.harness.uses_model:
            fix = "Choose a harness that does, or put harness:NAME first in this arm."
            raise BadInput(f"the harness {context.harness.label} uses no model, so nothing would differ. {fix}")
        if self.model:
            return replace(context, model=self.model)
        if not getattr(context.model, "base_url", None):
            fix = "Name a preset, such as model:opus, or write model:litellm:PROVIDER/NAME."
            raise BadInput(f'"{self.name}" is no preset, and the experiment\'s model has no base_url to ask. {fix}')
        # The price was the other model's.
        return replace(context, model=Model.build(context.model.dump() | {"name": self.name, "price": None}))
