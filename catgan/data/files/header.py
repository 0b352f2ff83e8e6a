"""From a grid of cells to columns: finding the header, below any title."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import mode

from catgan.data.files.rows import ColumnError, FileRows, check_width, column_key
from catgan.data.reading import MAX_COLUMNS, Reading
from catgan.errors import CatGANError, Message, Option

Cells = Sequence[str]
TOP_ROWS = 200
"""How many rows are examined to find the header and the separator."""
_HEADER_WITHIN = 30


def filled_cells(row: Cells) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(top: list[Cells], expected: Collection[str], reading: Reading) -> tuple[int, int]:
    """The index of the header, and how many of the `expected` column names it has.

    The header is the row with most of those names, unless that row looks like data. If no row has
    any, it is the first row with more than a title in it.
    """
    wanted = {key for key in map(column_key, expected) if key and not key.isdigit()}
    keys = [[column_key(cell[:100]) for cell in row] for row in top]
    if reading.header_row:
        index = reading.header_row - 1
        return index, len(wanted.intersection(*keys[index : index + 1]))
    widths = list(map(filled_cells, top))
    full_width = min(2, mode([width for width in widths if width] or [1]))
    header = next((index for index, width in enumerate(widths) if width >= full_width), 0)
    most_matches = 0
    for index, row in enumerate(keys[:_HEADER_WITHIN]):
        matches = wanted.intersection(row)
        if len(matches) <= most_matches:
            continue
        as_wide_above = sum(width >= widths[index] for width in widths[:index])
        # A single expected name that other rows have too, such as "question", may be a label.
        is_label = len(matches) == 1 and any(matches <= set(r) for r in keys if r != row)
        # A header has at most one row as wide above it, or follows an empty row.
        set_apart = as_wide_above <= 1 or not widths[index - 1] or len(matches) > 2
        if set_apart and not (as_wide_above and is_label):
            header, most_matches = index, len(matches)
    return header, most_matches


def read_grid(
    name: str, rows: Iterable[Cells], expected: Collection[str], reading: Reading, separator: str
) -> FileRows:
    """The rows below the header that is found or asked for.

    If the rows were split at a `separator`, a cell past the last column means that a text held
    that separator, which is an error. In a workbook, which has none, such a cell is ignored.
    """
    remaining = iter(rows)
    first_rows = list(islice(remaining, TOP_ROWS))
    top = [row[: MAX_COLUMNS + 1] for row in first_rows]
    if not (widths := [len(row) for row in top if filled_cells(row)]):
        raise CatGANError(f"{name} is empty, or begins with {TOP_ROWS} empty rows.")
    if reading.no_header:
        usual = mode(widths) if separator else max(widths)
        width = max(len(_trimmed(row[:usual])) for row in top) or 1
        header, form, columns = -1, "no header", [str(n) for n in range(1, width + 1)]
    else:
        header, _ = find_header(top, expected, reading)
        if header >= len(top) or not filled_cells(top[header]):
            fact = f"Row {header + 1} of {name} is empty, or past the first {TOP_ROWS}."
            raise CatGANError(fact, " Choose another ", Option("header_row"), ".")
        form, columns = f"header in row {header + 1}", _trimmed(top[header])
    width, dropped = len(columns), Counter[str]()
    check_width(name, width)

    def data_rows() -> Iterator[Cells]:
        for number, row in enumerate(chain(first_rows[header + 1 :], remaining), header + 2):
            if len(row) <= width:
                yield row
            elif not (separator and any(map(str.strip, row[width:]))):
                yield row[:width]
            elif reading.skip_bad_rows:
                dropped["rows with too many cells"] += 1
                yield []
            else:
                raise ColumnError(
                    f"Row {number} of {name} has more cells than the table's {width} "
                    f"columns. Put double quotes around any text that holds {separator!r}.",
                    Message(" To leave such rows out, use ", Option("skip_bad_rows"), "."),
                    columns=list(filter(None, columns)),
                )

    table = FileRows.of(name, data_rows(), columns, form, reading)
    table = replace(table, first_row=header + 2, dropped=dropped)
    title_widths = map(filled_cells, top[: max(header, 0)])
    if reading.header_row or max(title_widths, default=0) < width:
        return table
    return table.with_note(
        f"Row {header + 1} of {name} was taken as the header, and what is above it as a title.",
        Message(" If that is wrong, use ", Option("header_row"), " or ", Option("no_header"), "."),
    )


def _trimmed(row: Cells) -> list[str]:
    """The cells of a row, up to the last that holds anything."""
    cells = [cell.strip("\ufeff").strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
