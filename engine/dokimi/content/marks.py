"""People's scores, from a sheet that was saved as CSV."""

import re
from collections.abc import Set
from pathlib import Path

from dokimi.content.sheets import read_table
from dokimi.core.errors import BadInput
from dokimi.core.files import read_text

LOW_SCALE = 10
"""Scores that never pass this may be out of 1, 5 or 10."""
_SCORE = re.compile(r"((?:\d+(?:\.\d*|,\d{1,2})?|\.\d+)(?:[eE][-+]?\d+)?)\s*(%?)")


def read_marks(path: Path, ids: Set[str], out_of: float | None = None) -> dict[str, float]:
    """Each scored row's id, with its score from 0 to 100. Rows without a score are left out."""
    # Ids and scores are ASCII, so it does not matter in which code page the answers were saved.
    text = read_text(path, errors="replace")
    problem = "there are no columns `id` and `score`. Keep the sample's header row, and save the sheet as CSV in UTF-8."
    columns, rows = read_table(text, path, {"id"}, {"id", "score"}, BadInput(path, problem))
    if "score" not in columns:
        raise BadInput(path, problem)
    marks: dict[str, float] = {}
    plain = []
    for line, row in rows:
        cells, where = dict(zip(columns, row, strict=False)), (path, f"line {line}")
        key, typed = cells.get("id", "").lower(), cells.get("score", "")
        if any(row[len(columns) :]):
            raise BadInput(*where, "this row has more cells than the header. Name each column, and write 7,5 as 7.5.")
        if not typed or not (key or cells.get("answer")):
            continue
        if key not in ids:
            fix = "Name the run that the sheet was drawn from, and leave the ids as they were."
            raise BadInput(*where, f'the id "{key[:40]}" is not that of an answer in this run. {fix}')
        match = _SCORE.fullmatch(typed)
        top = 100 if match and match[2] else out_of or 100
        if not match or (value := float(match[1].replace(",", "."))) > top:
            fix = "Correct it, or leave the cell empty."
            raise BadInput(*where, f'the score "{typed[:40]}" is not a number from 0 to {top:g}. {fix}')
        if marks.setdefault(key, 100 * value / top) != 100 * value / top:
            raise BadInput(*where, f"the id {key} has two different scores. Keep one row.")
        plain += [] if match[2] else [value]
    if not marks:
        raise BadInput(path, "no row has a score. Fill in the column `score`, from 0 to 100.")
    if out_of is None and 0 < max(plain, default=0) <= LOW_SCALE:
        fix = "Say what the best score is, as with --out-of 10 or --out-of 100."
        raise BadInput(path, f"no score is above {max(plain):g}, so the scale is unclear. {fix}")
    return marks
