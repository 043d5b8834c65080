"""Users' files of a fixed form, held against a pydantic model, with one form of message for the first fault."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from dokimi.core.errors import BadInput, unknown
from dokimi.core.node import Node

Text = Annotated[str, Field(pattern=r"\S")]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_PROBLEMS = {
    "missing": "this key is required. Add it.",
    "extra_forbidden": "there is no such key. Remove it, or check its spelling.",
    "model_type": "this must be a mapping of names to values.",
}


class Part(Node):
    """A key that is left empty is absent, and an unknown one is refused."""

    @model_validator(mode="before")
    @classmethod
    def _known(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        if cls.model_config["extra"] == "forbid" and (others := [key for key in data if key not in keys]):
            raise ValueError(unknown("key", others[0], keys))
        return {key: value for key, value in data.items() if value is not None}


def parse[M: BaseModel](shape: type[M], data: object, where: object, hint: str = "") -> M:
    """A validator's `ValueError` is shown as it is. Any other problem is followed by the `hint`."""
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        # A misspelt key explains the missing one.
        first = min(error.errors(), key=lambda one: one["type"] not in ("value_error", "extra_forbidden"))
        if first["type"] == "value_error":
            problem = first["msg"].removeprefix("Value error, ")
        else:
            problem = _PROBLEMS.get(first["type"], f"{first['msg']}, not {first['input']!r:.60}.")
            problem = f"{problem} {hint}".strip()
        raise BadInput(where, ".".join(map(str, first["loc"])), problem) from error
