"""An MCP server over stdio that searches docs/. It uses the standard library alone, so any python3 runs it."""

import json
import re
import sys
from pathlib import Path

PAGES = sorted(Path(__file__).with_name("docs").glob("*.md"))
SECTIONS = [section for page in PAGES for section in re.split(r"\n(?=#+ )", page.read_text(encoding="utf-8"))]
SCHEMA = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "onetbb-docs", "version": "1"},
    },
    "ping": {},
    "tools/list": {"tools": [{"name": "search", "description": "Search oneTBB's docs.", "inputSchema": SCHEMA}]},
}


def words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower()))


def search(query):
    best = sorted(SECTIONS, key=lambda section: -len(words(section) & words(query)))[:2]
    return {"content": [{"type": "text", "text": "\n\n".join(best)}]}


for request in map(json.loads, sys.stdin):
    if request["method"] == "tools/call":
        reply = {"result": search(request["params"]["arguments"]["query"])}
    elif request["method"] in RESULTS:
        reply = {"result": RESULTS[request["method"]]}
    else:
        reply = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
