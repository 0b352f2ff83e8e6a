"""CSV and its relatives, through the standard library's reader."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import mode
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from catgan.data.files.archives import text_lines
from catgan.data.files.header import TOP_ROWS, Cells, filled_cells, find_header, read_grid
from catgan.data.files.rows import FileRows
from catgan.data.reading import MAX_FILE_BYTES, SEPARATORS, Reading
from catgan.data.spreadsheet import unguarded
from catgan.errors import CatGANError, Message, Option

_ONE_COLUMN = "\x1f"
"""A separator that no text holds."""
_END_OF_FILE = ["\x04"]
"""A line that is added after the last, so that a quote left open there spans lines too."""
_FORMS = {_ONE_COLUMN: "one column"} | {mark: f"split at {n}s" for n, mark in SEPARATORS.items()}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_ADVISE_NO_QUOTING = Message(" To read every line as a row, use ", Option("quoting", "none"), ".")
_ADVISE_QUOTING = Message(
    " If quotes do join lines there, use ", Option("quoting", "standard"), "."
)
csv.field_size_limit(MAX_FILE_BYTES)


class Dialect(NamedTuple):
    """A separator and how well it fits. Dialects are compared by their first three fields."""

    matches: int
    """How many of the expected column names the header has."""
    divides: bool
    """Whether the header has several cells."""
    regular: float
    """The share of the rows that have as many cells as the header."""
    separator: str
    rows_above_header: int
    width: int


def find_dialect(path: Path, expected: Collection[str], reading: Reading) -> Dialect:
    """The separator that gives the best header, and then the most regular rows."""
    lines = [line[:20_000] for line in islice(text_lines(path, reading.encoding, ""), TOP_ROWS)]

    def dialect_of(separator: str) -> Dialect:
        quoted = separator != "\t" and reading.quoting != "none"
        top: list[Cells] = list(_split(lines, separator, quoted))
        above, matches = (0, 0) if reading.no_header else find_header(top, expected, reading)
        widths = [len(row) for row in top[above:] if filled_cells(row)] or [1]
        width = mode(widths) if reading.no_header else widths[0]
        if above and width > 1 and mode(widths[1:] or widths) == 1 and separator != "\t":
            return Dialect(0, False, 0, separator, 0, 1)  # The "header" is a line of prose.
        regular = widths.count(width) / len(widths)
        return Dialect(matches, width > 1, regular, separator, above, width)

    if asked := reading.separator:
        return dialect_of(_ONE_COLUMN if asked == "none" else SEPARATORS.get(asked, asked))
    is_tsv = path.suffix.lower() in (".tsv", ".tab") and any("\t" in line for line in lines)
    best = max(map(dialect_of, ["\t"] if is_tsv else SEPARATORS.values()), key=lambda d: d[:3])
    return best if best.divides else best._replace(separator=_ONE_COLUMN)


def read_delimited(path: Path, expected: Collection[str], reading: Reading) -> FileRows:
    """Read a table of text. One stray quote can swallow many rows, so quotes are checked."""
    dialect = find_dialect(path, expected, reading)
    separator, lines = dialect.separator, text_lines(path, reading.encoding, "")
    multiline: dict[int, Cells] = {}
    # Many programs write TSV without quoting, and then a quote mark must not join two rows.
    by_line = reading.quoting == "auto" and _is_tsv_by_line(path, dialect, reading)
    if by_line:
        rows: Iterable[Cells] = (list(map(_unquoted, r)) for r in _split(lines, separator, False))
    elif reading.quoting == "none":
        rows = _split(lines, separator, quoted=False)
    else:
        rows = _quoted_rows(path, reading.encoding, separator, multiline)
    table = read_grid(path.name, rows, expected, reading, separator)
    if by_line:
        table = _noting_open_quote(table)
    elif multiline and reading.quoting == "auto":
        table = _checked_for_swallowed_rows(table, multiline, separator)
    form = f"{_FORMS.get(separator, f'split at {separator!r}')}, {table.form}"
    if multiline:
        form += f", {len(multiline):,} rows of several lines"
    table = replace(table, form=form)
    return table if reading.earlier_rules else _without_guards(table)


def _split(lines: Iterable[str], separator: str, quoted: bool, strict: bool = False) -> Any:
    """A `csv.reader` of the lines."""
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict
    )


def _is_tsv_by_line(path: Path, dialect: Dialect, reading: Reading) -> bool:
    """Whether every line has as many tabs as the header."""
    lines = islice(text_lines(path, reading.encoding), dialect.rows_above_header, None)
    tabs = (line.count("\t") for line in lines if line.strip())
    return dialect.separator == "\t" and all(count == dialect.width - 1 for count in tabs)


def _unquoted(cell: str) -> str:
    """The cell without the quote marks around it, if the whole of it is quoted."""
    match = '"' in cell and _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell


def _noting_open_quote(table: FileRows) -> FileRows:
    """The table, with a note on the first cell that starts a quotation and does not end it."""
    for column in table.columns:
        for number, cell in enumerate(table.cells(column), table.first_row):
            if cell.startswith('"') and cell.count('"') % 2:
                fact = f"Row {number} of {table.name} opens a quote and does not close it."
                return table.with_note(f"{fact} Each line was read as one row.", _ADVISE_QUOTING)
    return table


def _quoted_rows(
    path: Path, encoding: str, separator: str, multiline: dict[int, Cells]
) -> Iterator[Cells]:
    """The rows of standard CSV. Those that span lines are also put in `multiline`, by number.

    Such a row's lines are read a second time, and strictly, to check that its quotes are closed.
    """
    reader = _split(chain(text_lines(path, encoding, ""), _END_OF_FILE), separator, quoted=True)
    lines_again, lines_reread, lines_before = text_lines(path, encoding, ""), 0, 0
    for number, row in enumerate(reader, 1):
        if reader.line_num > lines_before + 1:
            multiline[number] = row
            start, end = lines_before - lines_reread, reader.line_num - lines_reread
            *lines, last_line = islice(lines_again, start, end)
            lines_reread = reader.line_num
            try:
                next(_split([*lines, last_line.rstrip()], separator, quoted=True, strict=True))
            except csv.Error:
                raise CatGANError(
                    f"Row {number} of {path.name} opens a quote and does not close it, which would "
                    "swallow the rows below. Close or remove that quote.",
                    _ADVISE_NO_QUOTING,
                ) from None
        lines_before = reader.line_num
        if row != _END_OF_FILE:
            yield row


def _checked_for_swallowed_rows(
    table: FileRows, multiline: dict[int, Cells], separator: str
) -> FileRows:
    """Refuse a cell whose lines are as wide as rows, and hold values of the other columns."""
    if len(table.columns) == 1:
        fact = f"A quote in row {min(multiline)} of {table.name} joins several lines into one row."
        return table.with_note(fact, _ADVISE_NO_QUOTING)
    width, values = len(table.columns), [set(table.cells(c)) - {""} for c in table.columns]
    for number, row in multiline.items():
        for index, cell in enumerate(row[:width]):
            # Lay the cell out as the lines that it would be, had no quote joined them.
            in_its_place = separator * index + cell + separator * (len(row) - index - 1)
            lines = [line.split(separator) for line in in_its_place.splitlines() if line.strip()]
            full_lines = [cells for cells in lines if len(cells) >= width]
            if len(lines) < 2 or 3 * len(full_lines) <= 2 * len(lines):
                continue
            others = [place for place in range(width) if place != index]
            like_rows = sum(
                any(line[i].strip() in values[i] for i in others) for line in full_lines
            )
            if separator == "\t" or 2 * like_rows >= len(lines) - 1:
                fact = f"A quote in row {number} of {table.name} joins {len(lines):,} lines that "
                fact += "look like rows of their own. If it is a stray one, remove it."
                raise CatGANError(fact, _ADVISE_NO_QUOTING, _ADVISE_QUOTING)
    return table


def _without_guards(table: FileRows) -> FileRows:
    """Take off the apostrophes that `safe_csv` puts before text that looks like a formula."""
    rows = table.rows
    for index, column in enumerate(table.rows.columns):
        if pc.any(pc.starts_with(column, "'")).as_py():
            cells = [cell and unguarded(cell) for cell in column.to_pylist()]
            rows = rows.set_column(index, rows.field(index), pa.array(cells, column.type))
    columns = list(map(unguarded, table.columns))
    return replace(table, rows=rows, columns=columns, had_guards=not rows.equals(table.rows))
