"""A structured reply from a model, validated here, since providers do not enforce ranges."""

from collections.abc import Sequence
from functools import cache

from pydantic import BaseModel, ConfigDict, ValidationError

from dokimi.core.cell import Asker
from dokimi.core.chat import Json, Request
from dokimi.core.contracts import Model, Remember
from dokimi.core.errors import Failure

TRIES = 2
KEPT_CHARACTERS = 2000


class Shape(BaseModel):
    """The form of a reply. Give its fields no defaults, so that a gap is never filled with a guess."""

    model_config = ConfigDict(
        strict=True, defer_build=True, allow_inf_nan=False, json_schema_extra={"additionalProperties": False}
    )


@cache
def schema_of(shape: type[Shape]) -> Json:
    return shape.model_json_schema()


def parse[S: Shape](shape: type[S], text: str) -> S:
    """Read the JSON object in a reply, which models like to wrap in a code fence or a sentence."""
    return shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1])


async def ask_for[S: Shape](shape: type[S], asker: Asker, model: Model, messages: Sequence[Json], cause: str) -> S:
    """Raises `Failure(cause)`, with the raw reply, where none of a few tries can be read."""
    request = Request(messages, schema=schema_of(shape))
    for _ in range(TRIES):
        reply = await asker.ask(model, request)
        try:
            return parse(shape, reply.text)
        except ValidationError as error:
            first = error.errors()[0]
            problem = " ".join([*map(str, first["loc"]), first["msg"]]) if first["loc"] else "no JSON object"
    state = "" if reply.outcome == "ok" else f", {reply.outcome}"
    raise Failure(cause, f"{model.label} gave no usable reply ({problem}{state}): {reply.text[:KEPT_CHARACTERS]!r}")


async def ask_once[S: Shape](
    remember: Remember, identity: object, shape: type[S], model: Model, messages: Sequence[Json], cause: str
) -> S:
    """`ask_for`, as a step that is paid for once. `remember` is a session's, or a cell's `once`."""

    async def ask(asker: Asker) -> Json:
        return (await ask_for(shape, asker, model, messages, cause)).model_dump()

    return shape.model_validate(await remember(identity, ask))
