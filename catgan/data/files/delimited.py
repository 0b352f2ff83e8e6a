"""CSV and its relatives, through the standard library's reader."""

import csv
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from catgan.data.files.header import TOP, commonest, filled, find_header, of_grid
from catgan.data.files.table import Table, unquoted
from catgan.data.reading import MAX_FILE_BYTES, SEPARATORS, Reading
from catgan.errors import CatGANError

_ONE_COLUMN = "\x1f"
"""A separator that no text holds."""
_NAMES = {mark: f"split at {name}s" for name, mark in SEPARATORS.items()}
csv.field_size_limit(MAX_FILE_BYTES)


class Dialect(NamedTuple):
    matches: int
    """Expected names in the header."""
    divides: bool
    """Whether the header has several cells."""
    regular: float
    """The share of the rows that have as many."""
    separator: str
    above: int
    width: int


def dialect(path: Path, expected: Collection[str], reading: Reading) -> Dialect:
    """The separator that gives the best header, and then the most regular rows."""
    with path.open(encoding=reading.encoding, newline="") as file:
        lines = [line[:20_000] for line in islice(file, TOP)]
    if asked := reading.separator:
        marks = [_ONE_COLUMN if asked == "none" else SEPARATORS.get(asked, asked)]
    elif path.suffix.lower() in (".tsv", ".tab") and any("\t" in line for line in lines):
        marks = ["\t"]
    else:
        marks = list(SEPARATORS.values())
    found = max((_tried(lines, mark, expected, reading) for mark in marks), key=lambda d: d[:3])
    return found if found.divides or asked else found._replace(separator=_ONE_COLUMN)


def _tried(lines: list[str], mark: str, expected: Collection[str], reading: Reading) -> Dialect:
    top = list(_reader(lines, mark, raw=mark == "\t" or reading.quoting == "none"))
    above, matches = (0, 0) if reading.no_header else find_header(top, expected, reading)
    widths = [len(row) for row in top[above:] if filled(row)] or [1]
    width = commonest(widths) if reading.no_header else widths[0]
    if above and width > 1 and commonest(widths[1:] or widths) == 1 and mark != "\t":
        return Dialect(0, False, 0, mark, 0, 1)  # It is a line of prose among others.
    return Dialect(matches, width > 1, widths.count(width) / len(widths), mark, above, width)


def _reader(
    lines: Iterable[str], mark: str, raw: bool, strict: bool = False
) -> Iterator[list[str]]:
    quoting: Literal[0, 3] = csv.QUOTE_NONE if raw else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=mark, quoting=quoting, skipinitialspace=True, strict=strict)


def read_delimited(path: Path, expected: Collection[str], reading: Reading) -> Table:
    found = dialect(path, expected, reading)
    mark = found.separator
    # Many programs write TSV without quoting, and then a quote mark must not join two rows.
    by_line = (
        reading.quoting == "auto" and mark == "\t" and _every_line_is_a_row(path, found, reading)
    )
    quotes = _Quotes(path.name, mark, found.width, reading.quoting == "auto")
    with path.open(encoding=reading.encoding, newline="") as file:
        raw = by_line or reading.quoting == "none"
        rows = _reader(file, mark, raw) if raw else quotes.rows(file)
        if by_line:
            rows = (
                [unquoted(cell.strip()) if '"' in cell else cell for cell in row] for row in rows
            )
        table = of_grid(path.name, rows, expected, reading, mark)
    notes = _open_quote(table) if by_line else quotes.check(table)
    split = "one column" if mark == _ONE_COLUMN else _NAMES.get(mark, f"split at {mark!r}")
    form = f"{split}, {table.form}"
    if quotes.long_rows:
        form += f", {len(quotes.long_rows):,} rows of several lines"
    return replace(table, form=form, notes=table.notes + notes)


def _every_line_is_a_row(path: Path, found: Dialect, reading: Reading) -> bool:
    with path.open(encoding=reading.encoding) as file:
        lines = (line for line in islice(file, found.above, None) if line.strip())
        return all(line.count("\t") == found.width - 1 for line in lines)


def _open_quote(table: Table) -> tuple[str, ...]:
    for column in table.columns:
        for number, cell in enumerate(table.cells(column), table.first_row):
            if cell.startswith('"') and cell.count('"') % 2:
                return (
                    f"Row {number} of {table.name} opens a quote and does not close it. Each line "
                    "was read as one row. If quotes do join lines there, use --quoting standard.",
                )
    return ()


@dataclass
class _Quotes:
    """Reads quoted cells, and notices a stray quote that swallows the rows below it."""

    name: str
    mark: str
    width: int
    doubting: bool
    long_rows: list[int] = field(default_factory=list)
    suspects: dict[int, list[list[tuple[int, str]]]] = field(default_factory=dict)
    """By row: for each line break in a cell, the other columns' values if a row ended there."""

    def rows(self, file: Iterable[str]) -> Iterator[list[str]]:
        lines: list[str] = []

        def noted() -> Iterator[str]:
            for line in file:
                lines.append(line)
                yield line
            lines.append("")  # A quote that is open at the end counts as going past its line.

        for number, row in enumerate(_reader(noted(), self.mark, raw=False), 1):
            if len(lines) > 1:
                self._examine(number, row, lines)
            lines.clear()
            yield row

    def _examine(self, number: int, row: list[str], lines: list[str]) -> None:
        self.long_rows.append(number)
        try:
            next(_reader([*lines[:-1], lines[-1].rstrip()], self.mark, raw=False, strict=True))
        except csv.Error:
            raise CatGANError(
                f"Row {number} of {self.name} opens a quote and does not close it, which would "
                "swallow the rows below. Close or remove that quote. To read every line as a row, "
                "use --quoting none."
            ) from None
        for before, cell in enumerate(row if self.doubting and self.width > 1 else []):
            after = self.width - before - 1
            parts = [line.split(self.mark) for line in cell.splitlines() if line.strip()]
            breaks = [
                [*enumerate(below[:before]), *enumerate(above[len(above) - after :], before + 1)]
                for above, below in pairwise(parts)
                if len(above) > after >= 0 and len(below) > before
            ]
            if breaks and 3 * len(breaks) >= 2 * (len(parts) - 1):
                self.suspects[number] = breaks

    def check(self, table: Table) -> tuple[str, ...]:
        """Refuses a cell whose lines have the other columns' values, as rows would."""
        known = [set(table.cells(name)) - {""} for name in table.columns if self.suspects]
        for number, breaks in self.suspects.items():
            rows = sum(any(v.strip() in known[i] for i, v in b if i < len(known)) for b in breaks)
            if self.mark == "\t" or 2 * rows >= len(breaks):
                raise CatGANError(
                    f"A quote in row {number} of {self.name} joins {len(breaks) + 1:,} lines that "
                    "look like rows of their own. If it is a stray one, remove it. To read every "
                    "line as a row use --quoting none, and to join them use --quoting standard."
                )
        if self.doubting and self.long_rows and self.width == 1:
            return (
                f"A quote in row {self.long_rows[0]} of {self.name} joins several lines into one "
                "row. To read every line as a row, use --quoting none.",
            )
        return ()
