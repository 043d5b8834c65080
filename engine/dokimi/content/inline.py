"""Files as they appear inside a prompt."""

import json

from dokimi.core.files import File


def text_of(file: File) -> str | None:
    """The text with Unix line ends, or None for a file that is not UTF-8 text."""
    try:
        text = file.data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text.replace("\r\n", "\n")


def inline(file: File) -> str:
    text = text_of(file)
    shown = f"({len(file.data):,} bytes that are not text)" if text is None else text.removesuffix("\n")
    return f"<file path={json.dumps(file.path, ensure_ascii=False)}>\n{shown}\n</file>"
