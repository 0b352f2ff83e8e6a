"""Tables and lists of facts for a terminal."""

import textwrap
from collections.abc import Mapping, Sequence


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table, with its columns aligned for reading."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def facts(values: Mapping[str, str]) -> str:
    """A paragraph for each value, with its name in the margin."""
    indent = max(map(len, values)) + 2
    return "\n".join(
        textwrap.fill(text, 100, initial_indent=name.ljust(indent), subsequent_indent=" " * indent)
        for name, text in values.items()
    )
