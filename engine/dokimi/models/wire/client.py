"""A light client for OpenAI-compatible servers, which spares litellm's start-up and its CPU time for each call."""

from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit, urlunsplit

import orjson

from dokimi.core.chat import Json, Reply
from dokimi.core.errors import Failure, Halt, Transient
from dokimi.core.files import MIB
from dokimi.core.resources import shared
from dokimi.models.wire.completions import reply_of
from dokimi.models.wire.refusals import refusal, scrub

if TYPE_CHECKING:
    from aiohttp import ClientSession

CONNECT_SECONDS = 10
MAX_REPLY_BYTES = 16 * MIB


async def complete(base_url: str, body: Json, key: str | None = None, timeout: float | None = 600) -> Reply:
    """One try at `base_url`/chat/completions. The reply has no cost yet."""
    import aiohttp

    url = _completions_url(base_url)
    session = await shared((__name__, url), lambda: _session(url))
    try:
        async with session.post(
            url,
            data=orjson.dumps(body, default=dict),
            headers={"Authorization": f"Bearer {key}"} if key else None,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=CONNECT_SECONDS),
        ) as response:
            raw = bytearray()
            async for chunk in response.content.iter_any():
                raw += chunk
                if len(raw) > MAX_REPLY_BYTES:
                    problem = f"{base_url} sent more than {MAX_REPLY_BYTES // MIB} MiB in one reply. Check the server."
                    raise Failure("reply_too_large", problem, retry=False)
    except aiohttp.ClientHttpProxyError as error:
        raise Halt("proxy", f"the proxy answered HTTP {error.status}. Check HTTPS_PROXY and NO_PROXY.") from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        raise Transient("unreachable", f"{base_url}: {scrub(str(error), key)}") from None
    except TimeoutError:
        raise timed_out(body["model"], timeout) from None
    except aiohttp.ClientError as error:
        problem = error.message if isinstance(error, aiohttp.ClientResponseError) else str(error)
        raise Transient("connection_lost", f"{base_url}: {scrub(problem, key)}") from None

    data = _decode(raw)
    status = response.status
    if status == 200 and isinstance(data, dict) and data.get("error") and not data.get("choices"):
        # A router that has already sent its 200 puts the real status in the body.
        code = data["error"].get("code") if isinstance(data["error"], dict) else None
        status = code if isinstance(code, int) and code >= 400 else 502
    if status != 200:
        return refusal(status, raw.decode(errors="replace"), response.headers, body, key)
    return reply_of(data, body["model"], key)


def timed_out(name: str, timeout: float | None) -> Transient:
    return Transient("timeout", f"{name} gave no reply within {timeout:g} s. Raise the model's timeout.")


def _decode(raw: bytearray) -> Any:
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        return raw.decode(errors="replace")


@cache
def _completions_url(base_url: str) -> str:
    parts = urlsplit(base_url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return urlunsplit(parts._replace(path=f"{path}/chat/completions"))


def _session(url: str) -> ClientSession:
    """The proxy is looked up once. aiohttp's `trust_env` would do so in a thread for each call, and read .netrc."""
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"Content-Type": "application/json"},
        proxy=proxy_for(url),
    )


def proxy_for(url: str) -> str | None:
    """The proxy that the usual variables name. This machine's own servers are always reached directly."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
