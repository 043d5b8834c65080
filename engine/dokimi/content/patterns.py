"""Users' regular expressions, in a library that can stop a search which takes too long."""

import math
import re
import unicodedata
from functools import cache
from typing import TYPE_CHECKING

from dokimi.core.errors import BadInput, Failure

if TYPE_CHECKING:
    import regex

MAX_REPEATS = 100_000
MAX_PATTERN = 10_000
REGEX_SECONDS = 1.0


@cache
def compile_pattern(pattern: str) -> regex.Pattern[str]:
    """The pattern, blind to letter case."""
    import regex

    if len(pattern) > MAX_PATTERN:
        raise BadInput(f"/{pattern[:50]}.../ has more than {MAX_PATTERN:,} characters. Split it.")
    # The library writes out every required repeat when it compiles, which its timeout does not cover.
    repeats = [(group, max(float(count), 1)) for group, count in re.findall(r"(\)?)\{(\d+)[,}]", pattern)]
    single = max((count for group, count in repeats if not group), default=1)
    if single * math.prod(count for group, count in repeats if group) > MAX_REPEATS:
        raise BadInput(f"/{pattern[:200]}/ requires more than {MAX_REPEATS:,} repeats. Use smaller counts.")
    try:
        return regex.compile(unicodedata.normalize("NFC", pattern), regex.IGNORECASE | regex.FULLCASE)
    except (regex.error, ValueError, RecursionError, OverflowError) as error:
        raise BadInput(f"/{pattern[:200]}/ is not a regular expression ({error}). Fix or escape it.") from error


def found_in(text: str, pattern: str) -> bool:
    try:
        return compile_pattern(pattern).search(text, timeout=REGEX_SECONDS) is not None
    except (TimeoutError, MemoryError) as error:
        detail = f"/{pattern}/ did not finish within {REGEX_SECONDS:g} s. Remove its nested repeats."
        raise Failure("regex_timeout", detail, retry=False) from error
