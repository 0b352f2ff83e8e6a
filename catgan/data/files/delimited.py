"""CSV and its relatives, through the standard library's reader."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from catgan.data.files.archives import text_lines
from catgan.data.files.header import (
    TOP_ROWS,
    commonest_width,
    filled_cells,
    find_header,
    table_of_grid,
)
from catgan.data.files.quotes import QuotedReader, csv_rows, note_open_quote, unquoted
from catgan.data.files.table import Table
from catgan.data.reading import SEPARATORS, Reading
from catgan.data.spreadsheet import unguarded

_ONE_COLUMN = "\x1f"
"""A separator that no text holds."""
_FORMS = {mark: f"split at {name}s" for name, mark in SEPARATORS.items()}
_FORMS[_ONE_COLUMN] = "one column"


class Dialect(NamedTuple):
    """A separator and how well it fits. The first three fields rank it, in their order."""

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
    if asked := reading.separator:
        separators = [_ONE_COLUMN if asked == "none" else SEPARATORS.get(asked, asked)]
    elif path.suffix.lower() in (".tsv", ".tab") and any("\t" in line for line in lines):
        separators = ["\t"]
    else:
        separators = list(SEPARATORS.values())
    dialects = (_dialect_of(lines, separator, expected, reading) for separator in separators)
    best = max(dialects, key=lambda dialect: dialect[:3])
    return best if best.divides or asked else best._replace(separator=_ONE_COLUMN)


def _dialect_of(
    lines: list[str], separator: str, expected: Collection[str], reading: Reading
) -> Dialect:
    top = list(csv_rows(lines, separator, quoted=separator != "\t" and reading.quoting != "none"))
    above, matches = (0, 0) if reading.no_header else find_header(top, expected, reading)
    widths = [len(row) for row in top[above:] if filled_cells(row)] or [1]
    width = commonest_width(widths) if reading.no_header else widths[0]
    if above and width > 1 and commonest_width(widths[1:] or widths) == 1 and separator != "\t":
        return Dialect(0, False, 0, separator, 0, 1)  # The "header" is one line of prose of many.
    regular = widths.count(width) / len(widths)
    return Dialect(matches, width > 1, regular, separator, above, width)


def read_delimited(path: Path, expected: Collection[str], reading: Reading) -> Table:
    dialect = find_dialect(path, expected, reading)
    separator, lines = dialect.separator, text_lines(path, reading.encoding, "")
    form = _FORMS.get(separator, f"split at {separator!r}")
    if reading.quoting == "none":
        rows = csv_rows(lines, separator, quoted=False)
        table = table_of_grid(path.name, rows, expected, reading, separator)
    elif reading.quoting == "auto" and _is_tsv_by_line(path, dialect, reading):
        # Many programs write TSV without quoting, and then a quote mark must not join two rows.
        rows = (
            [unquoted(cell) if '"' in cell else cell for cell in row]
            for row in csv_rows(lines, separator, quoted=False)
        )
        table = note_open_quote(table_of_grid(path.name, rows, expected, reading, separator))
    else:
        reader = QuotedReader(path.name, separator, dialect.width, reading.quoting == "auto")
        table = table_of_grid(path.name, reader.rows(lines), expected, reading, separator)
        table = reader.checked(table)
        if count := len(reader.multiline_rows):
            table = replace(table, form=f"{table.form}, {count:,} rows of several lines")
    table = replace(table, form=f"{form}, {table.form}")
    return table if reading.earlier_rules else _without_guards(table)


def _is_tsv_by_line(path: Path, dialect: Dialect, reading: Reading) -> bool:
    """Whether every line has as many tabs as the header."""
    lines = islice(text_lines(path, reading.encoding), dialect.rows_above_header, None)
    tabs = (line.count("\t") for line in lines if line.strip())
    return dialect.separator == "\t" and all(count == dialect.width - 1 for count in tabs)


def _without_guards(table: Table) -> Table:
    """Take off the apostrophes that `safe_csv` puts before text that looks like a formula."""
    rows = table.rows
    for index, column in enumerate(table.rows.columns):
        if pc.any(pc.starts_with(column, "'")).as_py():
            cells = pa.array(map(unguarded, column.to_pylist()), column.type)
            rows = rows.set_column(index, rows.field(index), cells)
    columns = list(map(unguarded, table.columns))
    return replace(table, rows=rows, columns=columns, had_guards=not rows.equals(table.rows))
