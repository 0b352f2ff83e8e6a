"""Finding the header of a grid of cells, below any title."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from catgan.data.files.table import Table, of_rows, plain, with_roles
from catgan.data.reading import Reading
from catgan.errors import CatGANError

Row = Sequence[str]
TOP = 200
"""Rows that are looked at."""
_HEADER_WITHIN = 30


class Header(NamedTuple):
    above: int
    """Rows before it."""
    matches: int
    """Expected names in it."""


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def commonest(counts: Iterable[int]) -> int:
    return next(iter(Counter(filter(None, counts)).most_common(1)), (1, 0))[0]


def find_header(top: Sequence[Row], expected: Collection[str], reading: Reading) -> Header:
    """The row with most `expected` names that is not itself among the data, or else the first."""
    wanted = {name for name in map(plain, expected) if name and not name.isdigit()}
    names = [[plain(cell[:100]) for cell in row] for row in top]
    if reading.header_row:
        above = reading.header_row - 1
        return Header(above, len(wanted.intersection(*names[above : above + 1])))
    counts = list(map(filled, top))
    least = min(2, commonest(counts))
    best = Header(next((index for index, count in enumerate(counts) if count >= least), 0), 0)
    for index, row in enumerate(names[:_HEADER_WITHIN]):
        matches = wanted.intersection(row)
        if len(matches) <= best.matches:
            continue
        alike = sum(count >= counts[index] for count in counts[:index])
        is_label = len(matches) == 1 and any(matches <= set(r) for r in names if r != row)
        set_apart = alike <= 1 or not counts[index - 1] or len(matches) > 2
        if not any(counts[:index]) or (set_apart and not (alike and is_label)):
            best = Header(index, len(matches))
    return best


def of_grid(
    name: str,
    rows: Iterable[Row],
    expected: Collection[str],
    reading: Reading,
    separator: str = "",
) -> Table:
    """With a `separator`, cells past the last name are text that has spilled over."""
    rest = iter(rows)
    top = list(islice(rest, TOP))
    if not any(map(filled, top)):
        raise CatGANError(f"{name} is empty, or begins with {TOP} empty rows.")
    if reading.no_header:
        widths = [len(row) for row in top if filled(row)]
        width = commonest(widths) if separator else max(widths)
        used = max(len(_named(row[:width])) for row in top)
        numbers = [str(number) for number in range(1, max(used, 1) + 1)]
        table = of_rows(name, chain(top, rest), numbers, reading, 1, separator)
        return with_roles(replace(table, form="no header", numbered=True))
    above = find_header(top, expected, reading).above
    if above >= len(top) or not filled(top[above]):
        raise CatGANError(
            f"Row {above + 1} of {name} is empty, or past the first {TOP}. "
            "Choose another --header-row."
        )
    names = _named(top[above])
    data: Iterable[Row] = chain(top[above + 1 :], rest)
    if not separator:
        data = (row[: len(names)] for row in data)
    table = of_rows(name, data, names, reading, above + 2, separator)
    alike = not reading.header_row and any(filled(row) >= len(names) for row in top[:above])
    note = (
        f"Row {above + 1} of {name} was taken as the header, and what is above it as a title. "
        "If that is wrong, use --header-row or --no-header."
    )
    return replace(table, form=f"header in row {above + 1}", notes=(note,) * alike)


def _named(row: Row) -> list[str]:
    """Up to the last cell that holds anything."""
    names = [cell.strip("\ufeff").strip() for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
