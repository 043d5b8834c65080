"""An explorer with no model: it cites the function that shares the most words with the query."""

import ast
import re
import sys
from pathlib import Path


def stems(text):
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())}


query = stems(sys.argv[1])
_, path, first, last = max(
    (len(query & stems(ast.unparse(node))), path.as_posix(), node.lineno, node.end_lineno)
    for path in Path("parcel").rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.FunctionDef)
)
print(f"<final_answer>\n{path}:{first}-{last}\n</final_answer>")
