"""What a provider's error means: try again, give up this cell, stop the run, or grade it as the subject's failure."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import orjson

from dokimi.core.chat import Json, Reply, Usage
from dokimi.core.errors import Failure, Halt, Transient

KEPT_CHARACTERS = 500

NO_MONEY = re.compile(
    r"insufficient_quota|credit.balance|billing_not_active|spend_limit|reached your specified \w+ usage limits"
    r"|usage limits? (?:was|were|has been|have been) reached|per.?day"
)
BAD_KEY = re.compile(r"api.key.(?:not.valid|invalid|expired)|(?:invalid|incorrect).api.key")
OVERFLOW = re.compile(
    r"context.?(?:length|window|size|limit)|(?:prompt|input) is too long|maximum (?:prompt|model) length"
    r"|input token count.*exceeds|`inputs` tokens \+ `max_new_tokens`"
)
FILTERED = re.compile(r"content.?(?:filter|policy|management policy)|flagged (?:as|for)")
NO_MODEL = re.compile(r"model.not.found|(?:invalid|unknown|not a valid) model")


def scrub(text: str, key: str | None) -> str:
    """Error text that is fit to store: short, on one line and without the key, which some servers echo."""
    return " ".join((text.replace(key, "[key]") if key else text).split())[:KEPT_CHARACTERS]


def refusal(status: int, text: str, headers: Mapping[str, str], body: Json, key: str | None) -> Reply:
    """The reply where an error is the subject's failure. Any other raises. `body` is the request that was sent."""
    said = text.lower()
    detail = f"{body['model']} answered HTTP {status}: {scrub(_gist(text), key).rstrip('.') or 'no reason given'}."
    wait = retry_after(headers)
    if status == 402 or (status in (400, 403, 429) and NO_MONEY.search(said)):
        raise Halt("quota", f"{detail} Add credit or wait for the quota, then run the command again.")
    if status == 429 and "request too large" in said:
        raise Failure("request_refused", detail, retry=False)
    if status in (429, 529):
        raise Transient("rate_limit", detail, rate_limited=True, wait=wait)
    if status in (400, 413, 422) and OVERFLOW.search(said):
        stated = re.search(r"maximum context length (?:is|of) (\d+)", said)
        if stated and int(stated[1]) <= body.get("max_tokens", 0):
            raise Halt("unsupported", f"{detail} Lower max_tokens, which leaves no room for any prompt.")
        return Reply("", "overflow", Usage())
    if status in (400, 403) and FILTERED.search(said):
        return Reply("", "refused", Usage())
    if status in (401, 403, 407) or (status == 400 and BAD_KEY.search(said)):
        fix = "Check the key." if key else "Set the model's key_env to the name of the variable that holds its key."
        raise Halt("auth", f"{detail} {fix}")
    if status in (404, 405) or (status == 400 and NO_MODEL.search(said)):
        raise Halt("not_found", f"{detail} Check the model's name and its base_url, which usually ends in /v1.")
    if status < 400:
        target = scrub(headers.get("location", "another address"), key)
        raise Halt("redirect", f"the server redirects to {target}, and is not followed. Correct base_url.")
    if status >= 500 or status in (408, 409):
        if headers.get("x-should-retry") == "false":
            raise Failure("provider_error", detail)
        raise Transient("provider_error", detail, wait=wait)
    if fix := _refused_setting(said, body):
        raise Halt("unsupported", f"{detail} {fix}")
    raise Failure("request_refused", detail, retry=False)


def _gist(text: str) -> str:
    """The message and the code in the usual error object. Any other text is shown whole."""
    try:
        error = orjson.loads(text)["error"]
        code = error.get("code") or error.get("type")
        return f"{error['message']} ({code})" if code else str(error["message"])
    except ValueError, LookupError, TypeError, AttributeError:
        return text


def _refused_setting(said: str, body: Json) -> str:
    """The fix for an error that names a setting, which every other request would meet too."""
    if "response_format" in body and re.search(r"response.format|json.schema|output.(?:format|config)", said):
        return "Set structured=prompt on this model, which asks for the JSON in words."
    if "tools" in body and re.search(r"not support (?:tool|function)|tool.choice", said):
        return "Choose a model, or a server setting, that supports tool calls."
    for name in body:
        if name not in ("model", "messages", "tools", "response_format") and re.search(rf"\b{re.escape(name)}\b", said):
            return f"Remove {name} from this model's settings, or give it a value that the model takes."
    return ""


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(?:\.\d+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
