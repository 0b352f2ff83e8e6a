"""Finding the header of a grid of cells, below any title."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from catgan.data.files.problems import Note, ReadingError
from catgan.data.files.table import Table, column_key, table_of_rows, with_roles
from catgan.data.reading import MAX_COLUMNS, Reading
from catgan.errors import CatGANError, Option

Row = Sequence[str]
TOP_ROWS = 200
"""How many rows are examined to find the header and the separator."""
_HEADER_WITHIN = 30


class Header(NamedTuple):
    rows_above: int
    matches: int
    """How many of the expected column names it has."""


def filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def commonest_width(widths: Iterable[int]) -> int:
    """The commonest width other than 0, or 1 if there is none."""
    counts = Counter(filter(None, widths))
    return counts.most_common(1)[0][0] if counts else 1


def find_header(top: Sequence[Row], expected: Collection[str], reading: Reading) -> Header:
    """The row with most `expected` names that is not itself data, or else the first full row."""
    wanted = {key for key in map(column_key, expected) if key and not key.isdigit()}
    keys = [[column_key(cell[:100]) for cell in row] for row in top]
    if reading.header_row:
        above = reading.header_row - 1
        return Header(above, len(wanted.intersection(*keys[above : above + 1])))
    widths = list(map(filled_cells, top))
    least = min(2, commonest_width(widths))
    best = Header(next((index for index, width in enumerate(widths) if width >= least), 0), 0)
    for index, row in enumerate(keys[:_HEADER_WITHIN]):
        matches = wanted.intersection(row)
        if len(matches) <= best.matches:
            continue
        as_wide_above = sum(width >= widths[index] for width in widths[:index])
        # A single expected name that other rows have too, such as "question", may be a label.
        is_label = len(matches) == 1 and any(matches <= set(r) for r in keys if r != row)
        set_apart = as_wide_above <= 1 or not widths[index - 1] or len(matches) > 2
        if not any(widths[:index]) or (set_apart and not (as_wide_above and is_label)):
            best = Header(index, len(matches))
    return best


def table_of_grid(
    name: str,
    rows: Iterable[Row],
    expected: Collection[str],
    reading: Reading,
    separator: str = "",
) -> Table:
    """Rows of cells as a table, under the header that is found or asked for.

    Cells past the last column are ignored, unless the rows were split at a `separator`: then they
    are text that spilled over.
    """
    remaining = iter(rows)
    first_rows = list(islice(remaining, TOP_ROWS))
    top = [row[: MAX_COLUMNS + 1] for row in first_rows]
    if not any(map(filled_cells, top)):
        raise CatGANError(f"{name} is empty, or begins with {TOP_ROWS} empty rows.")
    if reading.no_header:
        widths = [len(row) for row in top if filled_cells(row)]
        width = commonest_width(widths) if separator else max(widths)
        used = max(len(_column_names(row[:width])) for row in top)
        numbers = [str(number) for number in range(1, max(used, 1) + 1)]
        table = table_of_rows(name, chain(first_rows, remaining), numbers, reading, 1, separator)
        return with_roles(replace(table, form="no header", numbered=True))
    above = find_header(top, expected, reading).rows_above
    if above >= len(top) or not filled_cells(top[above]):
        raise ReadingError(
            f"Row {above + 1} of {name} is empty, or past the first {TOP_ROWS}.",
            *("Choose another ", Option("header_row"), "."),
        )
    names = _column_names(top[above])
    data: Iterable[Row] = chain(first_rows[above + 1 :], remaining)
    if not separator:
        data = (row[: len(names)] for row in data)
    table = table_of_rows(name, data, names, reading, above + 2, separator)
    table = replace(table, form=f"header in row {above + 1}")
    if reading.header_row or all(filled_cells(row) < len(names) for row in top[:above]):
        return table
    return table.with_note(
        Note(
            f"Row {above + 1} of {name} was taken as the header, and what is above it as a title.",
            *("If that is wrong, use ", Option("header_row"), " or ", Option("no_header"), "."),
        )
    )


def _column_names(row: Row) -> list[str]:
    """The cells of a row, up to the last that holds anything."""
    names = [cell.strip("\ufeff").strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
