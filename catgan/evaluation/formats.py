"""Tables for a paper: Markdown, CSV and LaTeX. Whatever a cell holds stays text."""

import re
import textwrap
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from catgan.data.spreadsheet import safe_csv
from catgan.errors import one_of
from catgan.metrics.intervals import Estimate

Cell = str | int | float | Estimate | None
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


class Table(NamedTuple):
    """A table of results. A cell that is None shows as missing."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    """The conditions under which the figures were measured."""
    digits: int | None = None
    """The digits after the point. By default three, or one in a large figure."""


def shown(cell: Cell, digits: int | None = None) -> str:
    """A cell as text. An estimate comes with half the width of its interval."""
    if not isinstance(cell, Estimate | float):
        return "–" if cell is None else str(cell)
    value, margin = (cell.value, cell.margin) if isinstance(cell, Estimate) else (cell, 0.0)
    digits = digits or (1 if abs(value) + margin > 15 else 3)
    text = f"{value:.{digits}f}"
    return f"{text} ± {margin:.{digits}f}" if isinstance(cell, Estimate) else text


def _escaped(table: Table, escape: Callable[[str], str]) -> tuple[str, list[list[str]], str]:
    """The title, the cells with the header first, and the note, each as one escaped line."""

    def line(cell: Cell) -> str:
        return escape(" ".join(shown(cell, table.digits).split()))

    cells = [list(map(line, row)) for row in (table.header, *table.rows)]
    return line(table.title), cells, line(table.note)


def _aligned(cells: Sequence[Sequence[str]]) -> str:
    """A Markdown table, whose first row is its header, that is also easy to read as it is."""
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in lines)


def _markdown(table: Table) -> str:
    title, cells, note = _escaped(table, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    return "\n\n".join(filter(None, [title and f"**{title}**", _aligned(cells), note]))


def _latex(table: Table) -> str:
    """A table that needs no package. Other scripts need XeLaTeX or LuaLaTeX, and a font."""
    from pylatexenc.latexencode import UnicodeToLatexEncoder  # noqa: PLC0415 - slow to import

    encode = UnicodeToLatexEncoder(unknown_char_warning=False).unicode_to_latex
    title, cells, note = _escaped(table, lambda text: encode(text).replace("|", r"\textbar{}"))
    # The empty group stops a row's `[` or `*` from being read as part of the line break before it.
    lines = (" & ".join(row) + r" \\" for row in cells)
    head, *body = ("{}" + line if line.startswith(("[", "*")) else line for line in lines)
    caption = " ".join(filter(None, [title and f"{title}.", note]))
    columns = "l" + "r" * (len(cells[0]) - 1)
    tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    opening = [r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
    return "\n".join([*opening, *tabular, r"\end{tabular}", r"\end{table}"])


def _csv(tables: Sequence[Table]) -> str:
    """One sheet for all the tables. An estimate takes three columns of numbers."""
    records = []
    for table in tables:
        for row in table.rows:
            record: dict[str, Cell] = {"table": table.title} if len(tables) > 1 else {}
            for name, cell in zip(table.header, row, strict=True):
                ends = ("", " low", " high") if isinstance(cell, Estimate) else ("",)
                values = [round(v, 6) for v in cell] if isinstance(cell, Estimate) else [cell]
                record |= {name + end: value for end, value in zip(ends, values, strict=True)}
            records.append(record)
    return safe_csv(pd.DataFrame(records)).rstrip()


def _text(table: Table) -> str:
    title, cells, note = _escaped(table, lambda text: text.replace("|", "\\|"))
    return "\n\n".join(filter(None, [title, _aligned(cells), textwrap.fill(note, 100)]))


def check_format(name: object) -> str:
    return one_of("format", name, ("markdown", "csv", "latex"))


def render(tables: Sequence[Table], name: object = None) -> str:
    """The tables in the format that is called `name`, or for a terminal if it is None."""
    if name is None:
        return "\n\n".join(map(_text, tables))
    if (name := check_format(name)) == "csv":
        return _csv(tables)
    return "\n\n".join(map(_latex if name == "latex" else _markdown, tables))
