"""Quoted cells of a delimited file. One stray quote mark can swallow every row below it."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from catgan.data.files.problems import Note, ReadingError
from catgan.data.files.table import Table
from catgan.data.reading import MAX_FILE_BYTES
from catgan.errors import Message, Option

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_BY_LINE = Message("To read every line as a row, use ", Option("quoting", "none"), ".")
csv.field_size_limit(MAX_FILE_BYTES)

Neighbours = list[tuple[int, str]]
"""The other cells, by column index, that a row would have if it ended at a certain line break."""


def csv_rows(
    lines: Iterable[str], separator: str, quoted: bool, strict: bool = False
) -> Iterator[list[str]]:
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict
    )


def unquoted(cell: str) -> str:
    """The cell without the quote marks around it, if the whole of it is quoted."""
    match = _QUOTED.fullmatch(cell.strip())
    return match[1].replace('""', '"') if match else cell


def note_open_quote(table: Table) -> Table:
    """For a table that was read line by line: point out a quote that may have joined lines."""
    for column in table.columns:
        for number, cell in enumerate(table.cells(column), table.first_row):
            if cell.startswith('"') and cell.count('"') % 2:
                fact = (
                    f"Row {number} of {table.name} opens a quote and does not close it. Each line "
                    "was read as one row."
                )
                advice = ("If quotes do join lines there, use ", Option("quoting", "standard"), ".")
                return table.with_note(Note(fact, *advice))
    return table


@dataclass
class QuotedReader:
    """Reads standard CSV, and keeps track of the rows in which a quote joins several lines."""

    name: str
    separator: str
    width: int
    suspicious: bool
    """Whether to look for stray quotes. Otherwise the user has said that quotes join lines."""
    multiline_rows: list[int] = field(default_factory=list)
    suspects: dict[int, list[Neighbours]] = field(default_factory=dict)
    """By row number, the line breaks inside a cell at which a whole row could end."""

    def rows(self, file: Iterable[str]) -> Iterator[list[str]]:
        lines_of_row: list[str] = []

        def recorded_lines() -> Iterator[str]:
            for line in file:
                lines_of_row.append(line)
                yield line
            lines_of_row.append("")  # A quote that is open at the end goes past its line.

        for number, row in enumerate(csv_rows(recorded_lines(), self.separator, quoted=True), 1):
            if len(lines_of_row) > 1:
                self._examine(number, row, lines_of_row)
            lines_of_row.clear()
            yield row

    def _examine(self, number: int, row: list[str], lines: list[str]) -> None:
        self.multiline_rows.append(number)
        try:
            trimmed = [*lines[:-1], lines[-1].rstrip()]
            next(csv_rows(trimmed, self.separator, quoted=True, strict=True))
        except csv.Error:
            raise ReadingError(
                f"Row {number} of {self.name} opens a quote and does not close it, which would "
                "swallow the rows below. Close or remove that quote.",
                _BY_LINE,
            ) from None
        if not self.suspicious or self.width == 1:
            return
        for before, cell in enumerate(row):
            after = self.width - before - 1
            parts = [line.split(self.separator) for line in cell.splitlines() if line.strip()]
            breaks = [
                [*enumerate(below[:before]), *enumerate(above[len(above) - after :], before + 1)]
                for above, below in pairwise(parts)
                if len(above) > after >= 0 and len(below) > before
            ]
            if breaks and 3 * len(breaks) >= 2 * (len(parts) - 1):
                self.suspects[number] = breaks

    def checked(self, table: Table) -> Table:
        """Refuse a cell whose lines hold the other columns' values, as rows of their own would."""
        values = [set(table.cells(name)) - {""} for name in table.columns if self.suspects]

        def ends_a_row(neighbours: Neighbours) -> bool:
            return any(cell.strip() in values[i] for i, cell in neighbours if i < len(values))

        for number, breaks in self.suspects.items():
            if self.separator == "\t" or 2 * sum(map(ends_a_row, breaks)) >= len(breaks):
                raise ReadingError(
                    f"A quote in row {number} of {self.name} joins {len(breaks) + 1:,} lines that "
                    "look like rows of their own. If it is a stray one, remove it.",
                    *(_BY_LINE, " To join them, use ", Option("quoting", "standard"), "."),
                )
        if self.suspicious and self.multiline_rows and self.width == 1:
            first = self.multiline_rows[0]
            fact = f"A quote in row {first} of {self.name} joins several lines into one row."
            return table.with_note(Note(fact, _BY_LINE))
        return table
