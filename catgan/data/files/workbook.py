"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from catgan.data.files.archives import check_expansion, check_zip, expansion_limit
from catgan.data.files.header import read_grid
from catgan.data.files.rows import FileRows, as_text, check_width, listed
from catgan.data.reading import MAX_COLUMNS, Reading
from catgan.errors import CatGANError, Option

_LAST_ROW = 1_048_576
"""The last row that Excel allows."""


def read_workbook(path: Path, expected: Collection[str], reading: Reading) -> FileRows:
    """The sheet that is asked for, or else the first that holds anything."""
    import openpyxl  # noqa: PLC0415 - seldom needed

    check_zip(path)
    size, limit = 0, expansion_limit(path)

    def rows(sheet: Any) -> Iterator[list[str]]:
        """A sheet's rows, within the size limit. openpyxl makes every cell before a far one."""
        nonlocal size
        sheet.reset_dimensions()  # Some programs record the size wrongly.
        for number, values in enumerate(sheet.values, 1):
            if number > _LAST_ROW:
                raise CatGANError(f"{path.name} has cells past row {_LAST_ROW:,}, the last.")
            if any(values[MAX_COLUMNS:]):
                check_width(path.name, len(values))
            row = list(map(as_text, values[:MAX_COLUMNS]))
            size += 1 + len(values) + sum(map(len, row))
            if size > limit:
                check_expansion(path, size)
            yield row

    with (
        warnings.catch_warnings(action="ignore"),  # of styles and extensions, which are not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = {sheet.title: sheet for sheet in book.worksheets if any(map(any, rows(sheet)))}
        if not sheets:
            raise CatGANError(f"{path.name} is empty.")
        asked = (reading.sheet or next(iter(sheets))).strip().casefold()
        title = next((title for title in sheets if title.strip().casefold() == asked), None)
        if title is None:
            fact = f"{path.name} has no sheet {reading.sheet!r}."
            raise CatGANError(fact, " For ", Option("sheet"), f" it has: {listed([*sheets], 30)}.")
        table = read_grid(path.name, rows(sheets.pop(title)), expected, reading, separator="")
    table = replace(table, form=f"sheet {title!r}, {table.form}")
    if reading.sheet or not sheets:
        return table
    fact = f"Only the sheet {title!r} of {path.name} was read, and not {listed([*sheets])}."
    return table.with_note(fact, " Choose another with ", Option("sheet"), ".")
