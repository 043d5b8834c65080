"""One hash for every key and receipt."""

from hashlib import sha256

import orjson


def digest(value: object) -> str:
    """SHA-256 of bytes, or of the canonical JSON of anything else (dataclasses included)."""
    data = value if isinstance(value, bytes) else orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    return sha256(data).hexdigest()
