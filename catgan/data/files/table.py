"""A table of cells, whatever kind of file it came from."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from catgan.data.reading import MAX_CATEGORIES, MAX_ROWS, Reading
from catgan.errors import CatGANError

if TYPE_CHECKING:
    import datasets

T = TypeVar("T")
SEVERAL = "\0"
"""The text of a cell that holds several values."""
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_BATCH = 500
"""Rows. So few are freed before the garbage collector has to look at them."""


class ColumnError(CatGANError):
    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


def plain(name: str) -> str:
    """A column's name without the letter case, spaces and marks that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold())


def listed(names: Sequence[str], count: int = 5) -> str:
    rest = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(repr(name[:40]) for name in names[:count]) + rest


@dataclass(frozen=True)
class Table:
    name: str
    rows: "pa.Table | datasets.Dataset"
    """A dataset stays on the disk until its cells are asked for."""
    columns: list[str]
    """A name for each of `rows.column_names`."""
    first_row: int = 1
    """The number that a spreadsheet gives the first row of data."""
    raw_quotes: bool = False
    """Whether quotes around a whole cell are still to be taken off."""
    form: str = "table"
    """How the file was understood, in a few words."""
    notes: tuple[str, ...] = ()
    """Other ways in which it could be understood."""
    blank: frozenset[int] = frozenset()
    """Rows that hold nothing. They stay, so that the others keep their numbers."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """Rows of the file that are not here, by reason."""
    numbered: bool = False
    """Whether it has no header, so that its columns are called 1, 2 and so on."""
    roles: tuple[str, str] | None = None
    """The columns of the text and of the label, where the form of the file shows them."""
    split: str | None = None
    """If the file says which part of a corpus this is."""

    def find(self, names: Sequence[str]) -> str | None:
        """The first of `names` that is a column."""
        for name in names:
            if self.columns.count(name) == 1:
                return name
            found = [column for column in self.columns if column and plain(column) == plain(name)]
            if len(found) > 1:
                raise self.refusal(f"has more than one column called {name!r}. Rename one.")
            if found:
                return found[0]
        return None

    def chosen(self, name: str) -> str | None:
        """The column that a user asks for by its name, or else by its number from 1."""
        numbers = {str(number): column for number, column in enumerate(self.columns, 1)}
        column = self.find([name]) or numbers.get(name.strip())
        return self.find([column]) if column else None

    def refusal(self, problem: str) -> ColumnError:
        columns = [column for column in self.columns if column]
        shown = f"Its columns are: {listed(columns, 30)}."
        if self.numbered and len(self.rows):
            first = (as_text(self.rows[key][0].as_py()) for key in self.rows.column_names[:30])
            cells = ", ".join(f"{n} is {cell[:40]!r}" for n, cell in enumerate(first, 1))
            shown = f"In its first row, column {cells}."
        return ColumnError(" ".join([self.name, problem, shown, *self.notes]), columns)

    def cells(self, column: str, several: bool = False) -> list[str]:
        """A column as text. A missing value is empty, and a class number is its name.

        A cell of several values is refused, unless `several` lets some through as `SEVERAL`.
        """
        cells = list(map(as_text, self._values(self.rows.column_names[self.columns.index(column)])))
        if SEVERAL in cells and not (several and set(cells) - {SEVERAL, ""}):
            raise self.refusal(f"has lists or objects in the column {column!r}.")
        return list(map(unquoted, cells)) if self.raw_quotes else cells

    def _values(self, key: str) -> list[Any]:
        if isinstance(self.rows, pa.Table):
            return self.rows[key].to_pylist()
        values, feature = (
            self.rows.with_format("arrow")[key][:].to_pylist(),
            self.rows.features[key],
        )
        if not (names := getattr(getattr(feature, "feature", feature), "names", None)):
            return values
        classes = (value if isinstance(value, list) else [value] for value in values)
        return [[names[i] for i in numbers if i is not None and i >= 0] for numbers in classes]

    def at_most(self, count: int | None) -> "Table":
        """A random `count` rows, the same every time."""
        if count is None or count >= len(self.rows):
            check_rows(self.name, len(self.rows))
            return self
        chosen = sorted(random.Random(0).sample(range(len(self.rows)), count))
        blank = frozenset(index for index, row in enumerate(chosen) if row in self.blank)
        left = len(self.rows) - len(self.blank) - (count - len(blank))
        if isinstance(self.rows, pa.Table):
            rows = self.rows.take(chosen)
        else:
            rows = self.rows.select(chosen, keep_in_memory=True)
        dropped = {**self.dropped, "rows outside the sample": left}
        return replace(self, rows=rows, blank=blank, dropped=dropped)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | dict):
        return (
            as_text(value[0])
            if isinstance(value, list) and len(value) == 1
            else SEVERAL * bool(value)
        )
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None or value != value else str(value).strip()


def unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def check_rows(name: str, count: int) -> None:
    if count > MAX_ROWS:
        raise CatGANError(
            f"{name} has more than {MAX_ROWS:,} rows, which is the limit. "
            "Take a sample of it with --max-rows."
        )


def batches(name: str, rows: Iterable[T], reading: Reading) -> Iterator[list[T]]:
    """Stops as soon as the limit is passed, unless a sample is to be taken."""
    rest, count = iter(rows), 0
    while batch := list(islice(rest, _BATCH)):
        count += len(batch)
        check_rows(name, min(count, reading.max_rows or count))
        yield batch


def of_rows(
    name: str,
    rows: Iterable[Sequence[str]],
    columns: Sequence[str],
    reading: Reading,
    first_row: int = 1,
    separator: str = "",
) -> Table:
    """Short rows are filled out. A row that spills past the columns is refused, or dropped."""
    width, blank, dropped, index = len(columns), set(), Counter[str](), 0
    keys = [str(number) for number in range(width)]
    parts = [pa.schema(dict.fromkeys(keys, pa.large_string())).empty_table()]
    for batch in batches(name, rows, reading):
        for place, row in enumerate(batch):
            if len(row) == width and row[0].strip():
                continue
            if any(map(str.strip, row[width:])):
                if not reading.skip_bad_rows:
                    raise _spilled(name, first_row + index + place, columns, separator)
                dropped["rows with too many cells"] += 1
                row = []
            if not any(map(str.strip, row)):
                blank.add(index + place)
            batch[place] = [*row[:width], *[""] * (width - len(row))]
        index += len(batch)
        parts.append(pa.table(list(zip(*batch, strict=True)), schema=parts[0].schema))
    cells = pa.concat_tables(parts)
    return Table(name, cells, list(columns), first_row, blank=frozenset(blank), dropped=dropped)


def _spilled(name: str, row: int, columns: Sequence[str], separator: str) -> ColumnError:
    cure = f" Put double quotes around any text that holds {separator!r}." * bool(separator)
    return ColumnError(
        f"Row {row} of {name} has more cells than the table's {len(columns)} columns.{cure} "
        "To leave such rows out, use --skip-bad-rows.",
        list(filter(None, columns)),
    )


def spread(values: Sequence[T], count: int = 2000) -> Sequence[T]:
    """Up to `count` values from all over, since a file may be sorted."""
    if len(values) <= count:
        return values
    return [values[index] for index in random.Random(0).sample(range(len(values)), count)]


def look_like_labels(cells: Sequence[str]) -> bool:
    """Whether they are a few short values, which repeat."""
    sample = list(filter(None, spread(cells)))
    different = set(sample)
    few = 2 <= len(different) <= min(MAX_CATEGORIES, 0.75 * len(sample))
    return few and all(len(cell) <= 50 and cell.count(" ") < 3 for cell in different)


def with_roles(table: Table) -> Table:
    """Of two columns, one holds the labels if it alone looks as if it does."""
    if len(set(table.columns)) != 2 or len(table.columns) != 2:
        return table
    first, second = (look_like_labels(table.cells(name, several=True)) for name in table.columns)
    if first == second:
        return table
    return replace(table, roles=(table.columns[first], table.columns[second]))
