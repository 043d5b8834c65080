"""The report on one agent session."""

from math import ceil
from pathlib import Path

from dokimi.content.traces.figures import Figures
from dokimi.core.errors import BadInput
from dokimi.report import markdown, page
from dokimi.report.blocks import Block, Grid, Heading, Paragraph
from dokimi.report.numbers import counted, dollars, number
from dokimi.report.plot import round_step
from dokimi.report.stored import write_files

TOP_TOOLS = 5
MAX_POINTS = 400


def summary(figures: Figures) -> list[Block]:
    sizes = f"started at {figures.first:,} tokens, peaked at {figures.peak:,} and ended at {figures.final:,}"
    who = " ".join(filter(None, [figures.agent, figures.version, f"({', '.join(figures.models) or 'model unknown'})"]))
    blocks: list[Block] = [Paragraph(f"{who}: over {counted(len(figures.contexts), 'call')}, the context {sizes}.")]
    if figures.unreadable_lines:
        lost = counted(figures.unreadable_lines, "line")
        blocks.append(Paragraph(f"{lost} of the file could not be read, so these figures may be too low.", "warning"))
    return blocks


def details(figures: Figures) -> list[Block]:
    fill = "unknown: give --window" if figures.fill is None else f"{figures.fill:.1%} of {figures.window:,}"
    rows = [
        ("Start-up load, in tokens", number(figures.first)),
        ("Growth to the peak", number(figures.growth)),
        ("Window filled at the peak", fill),
        ("Compactions", number(len(figures.compactions))),
        ("Calls by subagents", number(figures.subagent_calls)),
        ("Input tokens in all", number(figures.input_tokens)),
        ("Input read from the cache", number(figures.cached_tokens)),
        ("Output tokens in all", number(figures.output_tokens)),
        ("Cost, as the CLI estimates it", dollars(figures.cost_usd)),
        ("Tool calls", number(figures.tool_calls)),
        ("Failed tool calls", number(figures.failures)),
        ("Repeated tool calls", number(figures.repeats)),
        ("Permission denials", number(figures.denials)),
        ("Characters of tool results", number(figures.result_characters)),
    ]
    blocks: list[Block] = [Heading("Figures"), Grid(["Figure", "Value"], rows, [1])]
    if figures.tools:
        whole = figures.result_characters or 1
        tools = [
            [t.name, *map(number, (t.calls, t.failures, t.characters, t.largest)), f"{t.characters / whole:.0%}"]
            for t in figures.tools[:TOP_TOOLS]
        ]
        columns = ["Tool", "Calls", "Failed", "Characters", "Largest", "Share"]
        blocks += [Heading("The heaviest tool results"), Grid(columns, tools, range(1, len(columns)))]
    return blocks


def write_trace(name: str, figures: Figures, folder: Path) -> None:
    if any((folder / file).exists() for file in ("report.md", "report.html")) and not (folder / "trace.json").exists():
        raise BadInput("--out", f"{folder} holds another report, which would be lost. Choose another folder.")
    above, below = summary(figures), details(figures)
    html = page.render(name, above, "trace.html", details=below, figures=figures, **_chart(figures.contexts))
    files = {
        "trace.json": figures.model_dump_json(indent=2) + "\n",
        "report.md": markdown.render(name, [*above, *below]),
        "report.html": html,
    }
    write_files(folder, {file: [text.encode()] for file, text in files.items()})


def _chart(contexts: list[int]) -> dict[str, object]:
    """In a long session, one bar stands for several calls, and shows the largest so that no peak is lost."""
    step = int(round_step(max(*contexts, 4) / 4))
    ticks = [n * step for n in range(max(ceil(max(contexts) / step), 1) + 1)]
    span = ceil(len(contexts) / MAX_POINTS)
    bars = [(start, contexts[start : start + span]) for start in range(0, len(contexts), span)]
    return {"ticks": ticks, "bars": bars}
