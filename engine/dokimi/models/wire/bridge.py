"""litellm as a client: imported on first use, kept quiet, and with its errors turned into ours."""

import asyncio
import logging
import os
import re
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

import orjson

from dokimi.core.chat import Json, Reply
from dokimi.core.errors import Halt, Transient
from dokimi.core.resources import shared
from dokimi.models.wire.client import timed_out
from dokimi.models.wire.completions import reply_of
from dokimi.models.wire.refusals import refusal, scrub

OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",  # In any other mode it loads a .env file.
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
}
STOP_REASON = re.compile(r'"stop_reason":\s*"(\w+)"')
OWN_KEY_HEADER = ("anthropic", "gemini")
"""HTTP clients drop `Authorization` at a redirect, but would pass on these providers' headers."""


async def complete(
    service: str, body: Json, base_url: str | None, key: str | None, timeout: float, borrow: bool
) -> Reply:
    """One try. The reply has no cost yet. Unless `borrow` is set, litellm takes no key from the environment."""
    litellm, client = await shared(__name__, _opened)
    # A copy, since litellm edits messages and schemas in place.
    arguments = orjson.loads(orjson.dumps(body, default=dict))
    if service in OWN_KEY_HEADER:
        arguments["client"] = client
    if not borrow:
        arguments["api_key"] = key or "none"
    logged: Json = {}
    if service == "anthropic":
        arguments["logger_fn"] = logged.update
    try:
        response = await litellm.acompletion(
            **arguments, api_base=base_url, timeout=timeout, num_retries=0, max_retries=0
        )
    except Exception as error:
        return _refusal(litellm, error, body, key, timeout)
    data = response.model_dump(warnings=False)
    # litellm keeps the original finish reason for most providers, but shows Anthropic's only to a logger.
    if isinstance(raw := logged.get("original_response"), str) and (reason := STOP_REASON.search(raw)):
        data["choices"][0]["native_finish_reason"] = reason[1]
    return reply_of(data, body["model"], key)


def _refusal(litellm: Any, error: Exception, body: Json, key: str | None, timeout: float) -> Reply:
    name, text = body["model"], str(getattr(error, "message", error)).partition("Traceback (most")[0]
    if isinstance(error, litellm.UnsupportedParamsError):
        problem = scrub(text, key).partition("To drop")[0].strip()
        raise Halt("unsupported", f"{name}: {problem} Remove that setting from the model.") from None
    causes = list(_causes(error))
    # litellm makes up a status where there was no response, and rewrites some real ones.
    responses = (getattr(cause, "response", None) for cause in causes if type(cause).__name__.endswith("StatusError"))
    if (response := next(responses, None)) is not None:
        return refusal(response.status_code, response.text, response.headers, body, key)
    kinds = " ".join(type(cause).__name__ for cause in causes[1:])
    if any(kind in kinds for kind in ("ConnectError", "ConnectTimeout", "ClientConnector")):
        raise Transient("unreachable", f"{name}: {scrub(text, key)}") from None
    if isinstance(error, litellm.Timeout):
        raise timed_out(name, timeout) from None
    if re.search("Disconnected|ProtocolError|ReadError|WriteError", kinds):
        raise Transient("connection_lost", f"{name}: {scrub(text, key)}") from None
    if re.search("credential|api.key", text, re.IGNORECASE):
        raise Halt("auth", f"{name}: {scrub(text, key)}") from None
    if isinstance(error, litellm.APIConnectionError):
        raise Transient("bad_reply", f"{name}: {scrub(text, key)}") from None
    if isinstance(error, litellm.BadRequestError) and "provider" in text.lower():
        raise Halt("not_found", f"litellm knows no provider for {name}. Write the name as PROVIDER/MODEL.") from None
    headers = getattr(error, "litellm_response_headers", None) or {}
    return refusal(getattr(error, "status_code", None) or 500, text, headers, body, key)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


@asynccontextmanager
async def _opened() -> AsyncIterator[tuple[Any, Any]]:
    # The import takes seconds, in which other calls go on.
    litellm = await asyncio.to_thread(_load)
    handler = import_module("litellm.llms.custom_httpx.http_handler").AsyncHTTPHandler
    owner = handler(follow_redirects=False)
    try:
        # A handler that owns its client would send a request again when the connection drops.
        yield litellm, handler(client=owner.client, follow_redirects=False)
    finally:
        await owner.close()
        await litellm.close_litellm_async_clients()
        await import_module("litellm.litellm_core_utils.logging_worker").GLOBAL_LOGGING_WORKER.stop()


def _load() -> Any:
    os.environ.update(OFFLINE)
    logging.getLogger("LiteLLM").disabled = True
    warnings.filterwarnings("ignore", module="litellm")
    litellm: Any = import_module("litellm")
    litellm.suppress_debug_info = litellm.disable_hf_tokenizer_download = True
    litellm.drop_params = litellm.modify_params = litellm.telemetry = False
    return litellm
