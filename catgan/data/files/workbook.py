"""Excel workbooks, through openpyxl."""

import warnings
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import check_zip
from catgan.data.files.header import of_grid
from catgan.data.files.table import Table, as_text, listed
from catgan.data.reading import Reading
from catgan.errors import CatGANError


def read_workbook(path: Path, expected: Collection[str], reading: Reading) -> Table:
    """The sheet that is asked for, or else the first that holds anything."""
    import openpyxl  # noqa: PLC0415 - seldom needed

    check_zip(path)
    with (
        warnings.catch_warnings(action="ignore"),  # of styles and extensions, which are not read
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record the size wrongly.
        sheets = {s.title: s for s in book.worksheets if any(map(any, s.values))}
        if not sheets:
            raise CatGANError(f"{path.name} is empty.")
        asked = (reading.sheet or next(iter(sheets))).strip().casefold()
        title = next((title for title in sheets if title.strip().casefold() == asked), None)
        if title is None:
            raise CatGANError(
                f"{path.name} has no sheet {reading.sheet!r}. "
                f"For --sheet it has: {listed(list(sheets), 30)}."
            )
        rows = (list(map(as_text, row)) for row in sheets[title].values)
        table = of_grid(path.name, rows, expected, reading)
    others = [other for other in sheets if other != title and not reading.sheet]
    note = (
        f"Only the sheet {title!r} of {path.name} was read, and not {listed(others)}. "
        "Choose another with --sheet."
    )
    form = f"sheet {title!r}, {table.form}"
    return replace(table, form=form, notes=table.notes + (note,) * bool(others))
