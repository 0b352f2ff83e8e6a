"""Tables for a paper: Markdown, CSV and LaTeX. Whatever a cell holds stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import pandas as pd

from catgan.data.spreadsheet import safe_csv
from catgan.errors import one_of
from catgan.metrics.intervals import Estimate

Cell = str | int | float | Estimate | None
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_DOCUMENT = r"""%% Compile this alone, or \input it in a paper with booktabs and graphicx.
\ifdefined\section\else\documentclass{article}\usepackage{booktabs,graphicx}
%(stand_ins)s\def\closetables{\end{document}}\begin{document}\fi

%(tables)s

\csname closetables\endcsname"""
_LATEX_TABLE = r"""\begin{table}
\centering\small\setlength{\tabcolsep}{4pt}\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%(columns)s}
\toprule
%(rows)s
\bottomrule
\end{tabular}}
\caption{%(caption)s}
\end{table}"""
"""A table shrinks only if it is wider than the text. Without graphicx it keeps its size."""
_LATEX_STAND_IN = r"\ifdefined\Umathcode\else\DeclareUnicodeCharacter{%04X}{[U+%04X]}\fi"
"""pdfLaTeX would stop at a character that its fonts lack, so it prints the number in its place."""
_IN_LATEX_FONTS = re.compile("[ -ňŊ-ſΑ-ω‒-…‹›€™←-↔−∞≈≠≤≥]+")
_ONLY_IN_T1 = re.compile(r"\\k\{\w\}|\\(dh|DH|th|TH|dj|DJ|ng|NG|guil\w+|quote\w+base)\b")
_LATEX_SIGNS = {
    r"{\textuparrow}": r"\ensuremath{\uparrow}",
    r"{\textdownarrow}": r"\ensuremath{\downarrow}",
    r"{\texttimes}": r"\ensuremath{\times}",
    "|": r"\textbar{}",
    "/": r"\slash{}",
}
"""Signs that the default fonts lack, and a slash that lets a model's long name break."""


class Table(NamedTuple):
    """A table of results. A cell that is None shows as missing."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    """The conditions under which the figures were measured."""
    digits: int | None = None
    """The digits after the point. By default three, or one in a large figure."""
    bold: Collection[tuple[int, int]] = ()
    """The row and the column of each cell that is clearly the best. For Markdown and LaTeX."""
    rules: Collection[int] = ()
    """The rows that start a new group. LaTeX draws a line above each."""


def shown(cell: Cell, digits: int | None = None) -> str:
    """A cell as text. An estimate comes with half the width of its interval."""
    if not isinstance(cell, Estimate | float):
        return "–" if cell is None else str(cell)
    value, margin = (cell.value, cell.margin) if isinstance(cell, Estimate) else (cell, 0.0)
    digits = digits or (1 if abs(value) + margin > 15 else 3)
    text = f"{value:z.{digits}f}"
    return f"{text} ± {margin:.{digits}f}" if isinstance(cell, Estimate) else text


def _escaped(
    table: Table, escape: Callable[[str], str], bold: str = "%s"
) -> tuple[str, list[list[str]], str]:
    """The title, the cells with the header first, and the note, each as one escaped line."""

    def line(cell: Cell) -> str:
        return escape(" ".join(shown(cell, table.digits).split()))

    cells = [list(map(line, row)) for row in (table.header, *table.rows)]
    for row, column in table.bold:
        cells[row + 1][column] = bold % cells[row + 1][column]
    return line(table.title), cells, line(table.note)


def _aligned(cells: Sequence[Sequence[str]]) -> str:
    """A Markdown table, whose first row is its header, that is also easy to read as it is."""
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    lines = [cells[0], ["-" * width for width in widths], *cells[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in lines)


def _markdown(table: Table) -> str:
    title, cells, note = _escaped(table, lambda text: _MARKDOWN.sub(r"\\\g<0>", text), "**%s**")
    return "\n\n".join(filter(None, [title and f"**{title}**", _aligned(cells), note]))


def _latex(table: Table) -> str:
    """A table in the style of booktabs. Other scripts need XeLaTeX or LuaLaTeX, and a font."""
    from pylatexenc.latexencode import UnicodeToLatexEncoder  # noqa: PLC0415 - slow to import

    encode = UnicodeToLatexEncoder(unknown_char_warning=False).unicode_to_latex

    def escape(text: str) -> str:
        text = re.sub(r"(?<![^\s(])-(?=\d)", "−", unicodedata.normalize("NFC", text))
        text = _IN_LATEX_FONTS.sub(lambda run: encode(run[0]), text)
        text = _ONLY_IN_T1.sub(r"{\\fontencoding{T1}\\selectfont\g<0>}", text)
        for sign, replacement in _LATEX_SIGNS.items():
            text = text.replace(sign, replacement)
        return text

    title, cells, note = _escaped(table, escape, r"\textbf{%s}")
    lines = []
    for index, row in enumerate(cells, -1):
        if index == 0 or index in table.rules:
            lines.append(r"\midrule")
        # The empty group stops a `[` or `*` from being read as part of the command before it.
        guard = "{}" if row[0].startswith(("[", "*")) else ""
        lines.append(guard + " & ".join(row) + r" \\")
    return _LATEX_TABLE % {
        "columns": "l" + "r" * (len(cells[0]) - 1),
        "rows": "\n".join(lines),
        "caption": " ".join(filter(None, [title and f"{title}.", note])),
    }


def _latex_document(tables: Sequence[Table]) -> str:
    body = "\n\n".join(map(_latex, tables))
    codes = sorted({ord(character) for character in body if not character.isascii()})
    stand_ins = "".join(_LATEX_STAND_IN % (code, code) + "\n" for code in codes)
    return _LATEX_DOCUMENT % {"stand_ins": stand_ins, "tables": body}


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
    if name == "latex":
        return _latex_document(tables)
    return "\n\n".join(map(_markdown, tables))
