"""A trace from a user's file, of whichever CLI."""

from pathlib import Path

from dokimi.content.traces.claude import ClaudeTrace
from dokimi.content.traces.codex import CodexTrace
from dokimi.content.traces.trace import Trace
from dokimi.core.errors import BadInput
from dokimi.core.files import MIB, read_bytes

MAX_BYTES = 1024 * MIB
_WHAT = (
    "Name a transcript under ~/.claude/projects/, the output of `claude -p --output-format stream-json --verbose`, "
    "or a log under ~/.codex/sessions/."
)


def read_trace(path: Path) -> Trace:
    data = read_bytes(path, MAX_BYTES)
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise BadInput(path, "the file is UTF-16, as PowerShell's `>` writes it. Save it as UTF-8.")
    lines = data.splitlines()
    for trace in (ClaudeTrace(), CodexTrace()):
        trace.read(lines)
        if any(call.usage.input for call in trace.calls):
            return trace
    if trace.unreadable * 2 > len(lines):
        raise BadInput(path, f"this is not a log with one JSON object on each line. {_WHAT}")
    raise BadInput(path, f"this file holds no model call with its token counts. {_WHAT}")
