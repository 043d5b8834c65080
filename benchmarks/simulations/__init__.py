"""Seeded simulations of how often Dokimi is wrong. They print the tables in docs/; the tests use fewer runs."""

from collections.abc import Iterable, Mapping


def table(title: str, columns: Iterable[object], rows: Mapping[str, Iterable[float | str]]) -> None:
    """Print Markdown. A number is a share, and is shown in percent."""
    header = [title, *map(str, columns)]
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for name, cells in rows.items():
        texts = (cell if isinstance(cell, str) else f"{100 * cell:.1f}" for cell in cells)
        print(f"| {name} | {' | '.join(texts)} |", flush=True)
    print()
