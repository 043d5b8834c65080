"""Read-only tools over a tree. A mistake of the model's is told to it."""

import asyncio
import posixpath
import time
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice

from dokimi.content.patterns import compile_pattern
from dokimi.content.tree import Tree
from dokimi.core.chat import Json, Tool
from dokimi.core.errors import BadInput

MAX_LINES, MAX_WIDTH, MAX_CHARACTERS, SEARCH_SECONDS = 300, 300, 20_000, 5.0

_PLACE = {"type": "string", "description": "A folder, a file or a pattern such as *.py. Default: the whole tree."}
_LINE = {"type": "integer", "minimum": 1}


def tree_tools(tree: Tree) -> tuple[Tool, ...]:
    def tool(name: str, about: str, work: Callable[[Tree, Json], Iterable[str]], *needed: str, **fields: Json) -> Tool:
        async def run(arguments: Json) -> str:
            try:
                return await asyncio.to_thread(_bounded, work(tree, arguments))
            except BadInput as error:
                return f"Error: {error}"
            except TimeoutError:
                return f"Error: the search took over {SEARCH_SECONDS:g} s. Simplify the pattern, or name a path."

        return Tool(name, about, {"type": "object", "properties": fields, "required": list(needed)}, run)

    text = {"type": "string"}
    search = "Find the lines that match a regular expression, in any letter case. Gives path:line: text."
    read = "Show a file with line numbers, or only its lines from start to end."
    return (
        tool("list_files", "List the source tree's files, with their numbers of lines.", _list, path=_PLACE),
        tool("search_files", search, _search, "pattern", pattern=text, path=_PLACE),
        tool("read_file", read, _read, "path", path=text, start=_LINE, end=_LINE),
    )


def _bounded(lines: Iterable[str]) -> str:
    shown: list[str] = []
    size = 0
    for line in lines:
        shown.append(line if len(line) <= MAX_WIDTH else f"{line[:MAX_WIDTH]} [cut]")
        size += len(shown[-1])
        if len(shown) > MAX_LINES or size > MAX_CHARACTERS:
            shown[-1] = "[There is more. Ask for a narrower path or pattern, or for later lines.]"
            break
    return "\n".join(shown) or "Nothing was found."


def _named(arguments: Json) -> str:
    return posixpath.normpath(str(arguments.get("path", "")).replace("\\", "/")).strip("/") or "."


def _below(tree: Tree, arguments: Json) -> list[str]:
    name = _named(arguments)
    pattern = name.replace("**/", "*")
    found = [p for p in tree.texts if name in (".", p) or p.startswith(f"{name}/") or fnmatchcase(p, pattern)]
    if not found:
        raise BadInput(f'the tree has nothing at "{name[:MAX_WIDTH]}". Paths start from its root.')
    return found


def _list(tree: Tree, arguments: Json) -> Iterator[str]:
    """A long listing starts with its folders, so that none is hidden by the cut."""
    paths = _below(tree, arguments)
    if len(paths) > MAX_LINES:
        depth = len(posixpath.commonpath(paths).split("/")) + 1 if posixpath.commonpath(paths) else 1
        folders = ("/".join(path.split("/")[:depth]) for path in paths if path.count("/") >= depth)
        yield from (f"{folder}/" for folder in dict.fromkeys(folders))
    for path in sorted(paths, key=lambda path: path.count("/")):
        yield f"{path} ({tree.length(path)} lines)"


def _search(tree: Tree, arguments: Json) -> Iterator[str]:
    pattern, deadline = compile_pattern(f"(?m){arguments['pattern']}"), time.monotonic() + SEARCH_SECONDS
    for path in _below(tree, arguments):
        text, start, line = tree.texts[path], 0, 1
        while start < len(text):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if not (found := pattern.search(text, start, timeout=left, concurrent=True)):
                break
            at = min(found.start(), len(text) - 1)
            line += text.count("\n", start, at)
            start = text.find("\n", at) + 1 or len(text)
            shown = text[text.rfind("\n", 0, at) + 1 : start].strip()
            yield f"{path}:{line}: {shown}"
            line += 1


def _read(tree: Tree, arguments: Json) -> Iterator[str]:
    path = _named(arguments)
    if not (length := tree.length(path)):
        raise BadInput(f'the tree has no file "{path[:MAX_WIDTH]}". Paths start from its root.')
    start, end = int(arguments.get("start", 1)), min(length, int(arguments.get("end", length)))
    if start > end:
        raise BadInput(f"there are no such lines. The file has {length}.")
    for number, line in islice(enumerate(tree.texts[path].split("\n"), 1), start - 1, end):
        yield f"{number}: {line}"
