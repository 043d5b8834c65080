"""Documentation over HTTP: one page, or Context7."""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

import orjson
from pydantic import AfterValidator

from dokimi.arms.lookup.replies import CAUSE, Found, is_excuse, limited, refuse
from dokimi.content.manual import CONVERTED, Document, to_document
from dokimi.core.context import Product
from dokimi.core.errors import BadInput, Failure, Halt
from dokimi.core.files import MAX_FILE_BYTES, MIB, File
from dokimi.core.resources import shared
from dokimi.models.wire.client import proxy_for
from dokimi.models.wire.refusals import retry_after, scrub
from dokimi.models.wire.remote import check_url, read_key

CONTEXT7 = "https://context7.com/api"
CONTEXT7_KEY = "CONTEXT7_API_KEY"
MAX_QUERY = 500
"""Context7 refuses a longer one."""
NO_ID = (
    "a Context7 id is needed, and is never guessed. Give it on the arm (`id: /owner/repo`, or "
    "docs:context7:/owner/repo), or as the product's `context7_id`."
)
AT_ONCE, TRIES, LONGEST_WAIT = 8, 3, 60
_SUFFIXES = {
    "html": ".html",
    "pdf": ".pdf",
    "wordprocessingml": ".docx",
    "presentationml": ".pptx",
    "spreadsheetml": ".xlsx",
}

ExactUrl = Annotated[str, AfterValidator(lambda url: check_url(url) and url)]
"""Unlike a base URL, it keeps a final slash."""


@dataclass(frozen=True)
class _Response:
    status: int
    body: bytes
    media_type: str
    charset: str | None
    wait: float | None

    @property
    def text(self) -> str:
        return self.body.decode(self.charset or "utf-8", errors="replace")


async def _get(url: str, key: str | None, timeout: float, query: Mapping[str, str] | None = None) -> _Response:
    """Waits out a busy server a few times. A query's redirects are left to the caller."""
    import aiohttp

    session, turn = await shared((__name__, url), lambda: _session(url))
    headers = {"Authorization": f"Bearer {key}"} if key else None
    # The turn is held while waiting, so that a busy server gets fewer requests.
    async with turn:
        for number in range(1, TRIES + 1):
            try:
                async with (
                    asyncio.timeout(timeout),
                    session.get(url, params=query, headers=headers, allow_redirects=not query) as http,
                ):
                    body = await _body(http, url)
            except (aiohttp.ClientError, TimeoutError) as error:
                raise Failure(CAUSE, f"{url}: {scrub(str(error), key) or f'no reply in {timeout:g} s'}") from None
            body = body.replace(key.encode(), b"[key]") if key else body
            wait = retry_after(http.headers)
            response = _Response(http.status, body, http.content_type, http.charset, wait)
            if http.status == 429 and (wait or 0) > LONGEST_WAIT:
                raise Halt("quota", f"{url} takes no more requests for {wait:,.0f} s. Run the command again then.")
            if number == TRIES or not (http.status == 429 or http.status >= 500):
                break
            await asyncio.sleep(number / 2 if wait is None else min(wait, LONGEST_WAIT))
    return response


async def _body(http: Any, url: str) -> bytes:
    body = bytearray()
    async for chunk in http.content.iter_any():
        body += chunk
        if len(body) > MAX_FILE_BYTES:
            raise Halt(CAUSE, f"{url} holds more than {MAX_FILE_BYTES // MIB} MiB. Name a smaller page.")
    return bytes(body)


@asynccontextmanager
async def _session(url: str) -> AsyncIterator[tuple[Any, asyncio.Semaphore]]:
    import aiohttp

    async with aiohttp.ClientSession(proxy=proxy_for(url), timeout=aiohttp.ClientTimeout()) as session:
        yield session, asyncio.Semaphore(AT_ONCE)


async def fetch_page(url: str, key_env: str | None, timeout: float) -> Document:
    """One page or file. Its links are not followed."""
    response = await _get(url, read_key(key_env), timeout)
    if response.status != 200:
        refuse(url, response.text if response.media_type != "text/html" else "an error page", response.status)
    named = next((suffix for suffix in CONVERTED if urlsplit(url).path.lower().endswith(suffix)), ".md")
    suffix = next((suffix for word, suffix in _SUFFIXES.items() if word in response.media_type), named)
    data = response.text.encode() if suffix == ".md" and response.charset else response.body
    try:
        text = (await asyncio.to_thread(to_document, File(f"page{suffix}", data), url)).text
    except BadInput as error:
        raise Halt(CAUSE, str(error)) from error
    if is_excuse(text.lstrip("# ") if suffix == ".html" else text):
        refuse(url, text)
    return Document(url, text)


def library_id(given: str | None, product: Product | None) -> str:
    """The arm's id, else the product's, as the API spells it. Older files omit the slash, or `/websites/`."""
    name = given or (product and product.context7_id)
    if not name:
        raise BadInput(NO_ID)
    if re.fullmatch(r"/?[^/\s:]+(?:/[^/\s]+)+/?", name):
        return f"/{name.strip('/')}"
    if re.fullmatch(r"[\w.-]+_[\w.-]+", name):
        return f"/websites/{name}"
    raise BadInput(f'"{name}" is not a Context7 id. Copy it from the library\'s page there, as in /owner/repo.')


async def ask_context7(
    base_url: str, key_env: str | None, library: str, query: str, timeout: float, limit: int
) -> Found:
    # The usual variable goes to Context7 alone, whatever address a manifest names.
    usual = CONTEXT7_KEY if base_url == CONTEXT7 and os.environ.get(CONTEXT7_KEY) else None
    key, moved = read_key(key_env or usual), {}
    for _ in range(TRIES):
        asked = {"libraryId": library, "query": query.strip()[:MAX_QUERY], "type": "txt"}
        response = await _get(f"{base_url}/v2/context", key, timeout, asked)
        if response.status != 301 or not (target := _new_id(response.body)):
            break
        library, moved = target, {f"moved to {target}": 1.0}
    if response.status != 200 or response.media_type == "text/html" or is_excuse(response.text):
        refuse(f"Context7 ({library})", response.text, response.status)
    return limited(response.text.strip(), limit, **moved)


def _new_id(body: bytes) -> str | None:
    try:
        return str(urlsplit(orjson.loads(body)["redirectUrl"]).path)
    except ValueError, LookupError, TypeError, AttributeError:
        return None
