"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from catgan.data.files.archives import check_expansion, check_zip, expansion_limit
from catgan.data.files.header import table_of_grid
from catgan.data.files.problems import Note, ReadingError
from catgan.data.files.table import Table, as_text, check_width, listed
from catgan.data.reading import MAX_COLUMNS, Reading
from catgan.errors import CatGANError, Option

_LAST_ROW = 1_048_576
"""The last row that Excel allows."""


@dataclass
class _SheetReader:
    """Reads sheets within the limits.

    openpyxl makes every empty cell before a far one, and repeats a shared text for each cell that
    has it. So what comes out is measured as it comes, over all the sheets together.
    """

    path: Path
    size: int = 0
    """About the bytes that the rows so far would take as CSV."""

    def rows(self, sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # Some programs record the size wrongly.
        limit = expansion_limit(self.path)
        for number, values in enumerate(sheet.values, 1):
            if number > _LAST_ROW:
                raise CatGANError(f"{self.path.name} has cells past row {_LAST_ROW:,}, the last.")
            if any(values[MAX_COLUMNS:]):
                check_width(self.path.name, len(values))
            row = list(map(as_text, values[:MAX_COLUMNS]))
            self.size += 1 + len(values) + sum(map(len, row))
            if self.size > limit:
                check_expansion(self.path, self.size)
            yield row


def read_workbook(path: Path, expected: Collection[str], reading: Reading) -> Table:
    """The sheet that is asked for, or else the first that holds anything."""
    import openpyxl  # noqa: PLC0415 - seldom needed

    check_zip(path)
    reader = _SheetReader(path)
    with (
        warnings.catch_warnings(action="ignore"),  # of styles and extensions, which are not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {s.title: s for s in book.worksheets if any(map(any, reader.rows(s)))}
        if not sheets:
            raise CatGANError(f"{path.name} is empty.")
        asked = (reading.sheet or next(iter(sheets))).strip().casefold()
        title = next((title for title in sheets if title.strip().casefold() == asked), None)
        if title is None:
            raise ReadingError(
                f"{path.name} has no sheet {reading.sheet!r}.",
                *("For ", Option("sheet"), f" it has: {listed(list(sheets), 30)}."),
            )
        table = table_of_grid(path.name, reader.rows(sheets[title]), expected, reading)
    table = replace(table, form=f"sheet {title!r}, {table.form}")
    others = [other for other in sheets if other != title]
    if reading.sheet or not others:
        return table
    fact = f"Only the sheet {title!r} of {path.name} was read, and not {listed(others)}."
    return table.with_note(Note(fact, "Choose another with ", Option("sheet"), "."))
