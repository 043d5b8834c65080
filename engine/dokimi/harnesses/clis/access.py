"""How a CLI reaches the experiment's model."""

from dokimi.core.chat import Json
from dokimi.core.contracts import Model
from dokimi.core.errors import BadInput
from dokimi.harnesses.clis.driver import Driver
from dokimi.models._cli import LoggedIn
from dokimi.models.wire.remote import Address, Remote, read_key

NO_KEY = "dokimi-has-no-key"
"""Sent to a server that needs no key, since a CLI that is given none looks for the user's login."""
_PRESETS = {"anthropic": "model=sonnet (or haiku, opus, claude_code)", "openai": "model=gpt (or codex)"}


def address_of(model: Model, driver: Driver) -> Address:
    """Raises `BadInput` for a model that this CLI cannot speak to, or whose settings it cannot send."""
    address = model.address if isinstance(model, Remote | LoggedIn) else None
    if address is None or address.service not in (None, driver.service):
        fix = f"Add {_PRESETS[driver.service]}, or model=endpoint for a server with that provider's API."
        raise BadInput("model", f"{driver.title} cannot use {model.label}. {fix}")
    refuse_sampling(model, driver.title, "harness.effort or harness.settings")
    return address


def refuse_sampling(model: Model, program: str, instead: str) -> None:
    """A setting that is recorded and never sent would make the receipt untrue."""
    if isinstance(model, Remote) and (model.temperature is not None or model.params):
        raise BadInput("model", f"{program} cannot be given a temperature or params. Remove that, and use {instead}.")


def access(model: Model, driver: Driver) -> Json:
    """The fields of a `Launch` that the model decides."""
    address = address_of(model, driver)
    fields: Json = {"model": address.name, "url": address.url}
    if isinstance(model, LoggedIn):
        return fields | {"effort": model.effort}
    assert isinstance(model, Remote)
    bearer = address.service is None or address.key_variable == "ANTHROPIC_AUTH_TOKEN"
    return fields | {"key": read_key(address.key_variable) or NO_KEY, "bearer": bearer, "max_tokens": model.max_tokens}
