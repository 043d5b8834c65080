"""Text from users and models, made fit to be shown."""

import re

_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    """The text with its control characters spelled out, so that it cannot steer a terminal or reorder a line."""
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], str(text).replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """About `limit` characters at most: the start and the end, where a conclusion or an error usually stands."""
    if len(text) <= limit + 40:
        return text
    tail = limit // 4
    return f"{text[: limit - tail]} [... {len(text) - limit:,} characters left out ...] {text[len(text) - tail :]}"


def line(text: object, limit: int = 2000) -> str:
    """Safe text on one line."""
    return " ".join(safe(clip(str(text), limit)).split())
