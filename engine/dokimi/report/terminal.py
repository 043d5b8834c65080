"""Reports in a terminal or a CI log. Text reaches rich only as `Text`, so it is never read as markup."""

import re
from collections.abc import Iterable, Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from dokimi.core.result import Run
from dokimi.report import sections, verdicts
from dokimi.report.blocks import Block, Bullets, Finding, Grid, Heading, Paragraph, Plot, shorten
from dokimi.report.pairs import Pairs
from dokimi.report.text import line, safe

MAX_ROWS = 40
MAX_PROSE_WIDTH = 100

_CI_COMMAND = re.compile(r"^\s*(?=::)|##(?=(?:vso)?\[)")
_TONES = {"plain": "", "muted": "dim", "warning": "yellow"}
_VERDICTS = {"helps": "green", "hurts": "red", "no_effect": "blue", "inconclusive": "yellow", "incomplete": "magenta"}
_VERDICTS["no_worse"] = _VERDICTS["helps"]


def show(run: Run, console: Console) -> None:
    summary = sections.summary(run, Pairs(run.records), brief=True)
    show_blocks([Heading(run.result.name), *shorten(summary, MAX_ROWS)], console)


def plain(text: object, style: str = "") -> Text:
    """Anyone's text, for `console.print`."""
    return Text(safe(text), style)


def show_blocks(blocks: Iterable[Block], console: Console) -> None:
    """Lines go out without padding at their ends, which rich would add to tables."""
    lines = []
    shown = [block for block in blocks if not isinstance(block, Plot)]
    for n, block in enumerate(shown):
        if n and _apart(shown[n - 1], block):
            lines.append(Text())
        for part in _parts(block, console):
            width = console.width if isinstance(block, Grid) else min(console.width, MAX_PROSE_WIDTH)
            for segments in console.render_lines(part, console.options.update_width(width), pad=False):
                lines.append(Text.assemble(*((_printable(s.text, console), s.style or "") for s in segments)))
                lines[-1].rstrip()
    console.print(Text("\n").join(lines), soft_wrap=True)


def _apart(above: Block, below: Block) -> bool:
    return isinstance(above, Finding | Grid) or isinstance(below, Heading | Finding)


def _printable(text: str, console: Console) -> str:
    """In the console's encoding, and with a backslash in whatever a CI runner would take for a command."""
    text = _CI_COMMAND.sub(r"\g<0>\\", text)
    return text.encode(console.encoding, "replace").decode(console.encoding)


def _parts(block: Block, console: Console) -> Iterator[RenderableType]:
    match block:
        case Heading():
            yield Text(line(block.text), "bold")
        case Paragraph():
            yield Text(line(block.text), _TONES[block.tone])
        case Bullets():
            yield _hanging([("-", row) for row in block.rows], _TONES[block.tone])
        case Finding():
            colour = _VERDICTS.get(block.verdict or "", "")
            tag = f"{verdicts.label(block.verdict).upper()}: " if block.verdict else ""
            yield Text.assemble((tag, f"bold {colour}"), (line(block.headline), "bold"))
            for text in (block.figures, *block.remarks):
                yield Padding(Text(line(text)), (0, 0, 0, 2))
        case Grid():
            yield from _grid(block, console.width)


def _hanging(rows: Iterable[tuple[str, str]], style: str = "") -> RichTable:
    table = RichTable.grid(padding=(0, 1))
    table.add_column(overflow="fold")
    table.add_column(overflow="fold")
    for key, text in rows:
        table.add_row(Text(line(key), style), Text(line(text), style))
    return table


def _grid(grid: Grid, width: int) -> Iterator[RenderableType]:
    """A figure is never cut or split: where the columns do not fit, each row is listed by itself."""
    header, *rows = [[line(cell) for cell in row] for row in (grid.columns, *grid.rows)]
    widths = [max(cell_len(row[n]) for row in (header, *rows) if n < len(row)) for n in range(len(header))]
    needed = sum(2 + (size if n in grid.figures else min(size, 12)) for n, size in enumerate(widths)) - 2
    if needed > width:
        for row in rows:
            yield Text(row[0])
            yield Padding(_hanging(zip(header[1:], row[1:], strict=False)), (0, 0, 0, 2))
        return
    table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="dim")
    for n, title in enumerate(header):
        figure = n in grid.figures
        whole = figure or widths[n] <= 12
        table.add_column(Text(title), justify="right" if figure else "left", no_wrap=whole, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    yield table
