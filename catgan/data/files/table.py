"""The rows of a file, whatever its format, with an account of how they were read."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd
import pyarrow as pa

from catgan.data.files.problems import ColumnError, Note, ReadingError
from catgan.data.reading import MAX_CATEGORIES, MAX_CHARACTERS, MAX_COLUMNS, MAX_ROWS, Reading
from catgan.errors import CatGANError, Message, Option

if TYPE_CHECKING:
    import datasets

T = TypeVar("T")
SEVERAL = "\0"
"""In a cell that holds several values, this character stands before each of them."""
MAX_MISSING_CELLS = 20_000_000
"""Cells that may be added to fill out short rows. They take memory, but no room in the file."""
_BATCH = 500
"""Rows converted at a time. So few are freed before the garbage collector has to look at them."""


def column_key(name: str) -> str:
    """A column's name without the letter case, spaces and marks that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold())


def listed(names: Sequence[str], count: int = 5) -> str:
    """The first `count` names in quotes, and how many more there are."""
    rest = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(repr(name[:60]) for name in names[:count]) + rest


@dataclass(frozen=True)
class Table:
    """What every reader returns."""

    name: str
    rows: "pa.Table | datasets.Dataset"
    """A dataset stays on the disk until its cells are asked for."""
    columns: list[str]
    """A name for each of `rows.column_names`."""
    first_row: int = 1
    """The number that a spreadsheet gives the first row of data."""
    form: str = "table"
    """How the file was understood, in a few words."""
    notes: tuple[Note, ...] = ()
    """Other ways in which it could be understood."""
    blank: frozenset[int] = frozenset()
    """The indices of empty rows. They stay, so that the other rows keep their numbers."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows of the file were left out, by reason."""
    numbered: bool = False
    """Whether it has no header, so that its columns are called 1, 2 and so on."""
    roles: tuple[str, str] | None = None
    """The columns of the text and of the label, if the form of the file shows them."""
    split: str | None = None
    """Which part of a corpus this is, if the file says so."""
    had_guards: bool = False
    """Whether a guard against spreadsheet formulas was taken off any cell."""

    @property
    def named_columns(self) -> list[str]:
        return [column for column in self.columns if column]

    def find(self, names: Sequence[str]) -> str | None:
        """The column for the first of `names` that has one, in any letter case."""
        for name in names:
            if self.columns.count(name) == 1:
                return name
            key = column_key(name)
            matches = [column for column in self.named_columns if column_key(column) == key]
            if len(matches) > 1:
                raise self.refusal(f"has more than one column called {name!r}. Rename one.")
            if matches:
                return matches[0]
        return None

    def chosen(self, name: str) -> str | None:
        """The column that a user asks for by its name, or else by its number from 1."""
        by_number = {str(number): column for number, column in enumerate(self.columns, 1)}
        column = self.find([name]) or by_number.get(name.strip())
        return self.find([column]) if column else None

    def refusal(self, problem: str, *advice: str | Option | Message) -> ColumnError:
        """An error that reads: the file's name, `problem`, `advice`, its columns and its notes."""
        shown = f"Its columns are: {listed(self.named_columns, 30)}."
        if self.numbered and len(self.rows):
            first = (as_text(self.rows[key][0].as_py()) for key in self.rows.column_names[:30])
            cells = ", ".join(f"{n} is {cell[:40]!r}" for n, cell in enumerate(first, 1))
            shown = f"In its first row, column {cells}."
        notes = (Message(" ", note) for note in self.notes)
        opening = Note(f"{self.name} {problem}", *advice)
        return ColumnError(opening, f" {shown}", *notes, columns=self.named_columns)

    def cells(self, column: str, several: bool = False) -> list[str]:
        """A column as text. A missing value is empty, and a class number becomes its name.

        A cell of several values is refused unless `several` is set. `values_in` takes it apart.
        """
        cells = list(map(as_text, self._values(self.rows.column_names[self.columns.index(column)])))
        if not several and any(map(holds_several, cells)):
            raise self.refusal(f"has lists or objects in the column {column!r}.")
        if max(map(len, cells), default=0) > MAX_CHARACTERS:
            raise CatGANError(
                f"{self.name} has over {MAX_CHARACTERS:,} characters in a cell of the column "
                f"{column!r}, which is the limit."
            )
        return cells

    def frame(self, columns: Mapping[str, str], keep_empty: bool = False) -> pd.DataFrame:
        """Some columns as text, under new names, indexed by the row's number in a spreadsheet.

        `columns` maps each new name to a column. Repeats of the header are dropped. So are rows
        that are empty in all these columns, unless `keep_empty` is set.
        """
        check_rows(self.name, len(self.rows))
        cells = {name: self.cells(column) for name, column in columns.items()}
        frame = pd.DataFrame(cells, dtype=str)
        frame.index += self.first_row
        frame = frame[(frame != list(columns.values())).any(axis=1)]
        return frame if keep_empty else frame[(frame != "").any(axis=1)]

    def _values(self, key: str) -> list[Any]:
        if isinstance(self.rows, pa.Table):
            return self.rows[key].to_pylist()
        values = self.rows.with_format("arrow")[key][:].to_pylist()
        feature = self.rows.features[key]
        class_names = getattr(getattr(feature, "feature", feature), "names", None)
        if not class_names:
            return values
        classes = (value if isinstance(value, list) else [value] for value in values)
        return [[class_names[i] for i in ids if i is not None and i >= 0] for ids in classes]

    def at_most(self, count: int | None) -> "Table":
        """A random sample of `count` rows, the same every time. None keeps them all."""
        if count is None or count >= len(self.rows):
            check_rows(self.name, len(self.rows))
            return self
        chosen = sorted(random.Random(0).sample(range(len(self.rows)), count))
        blank = frozenset(index for index, row in enumerate(chosen) if row in self.blank)
        left_out = len(self.rows) - len(self.blank) - (count - len(blank))
        if isinstance(self.rows, pa.Table):
            rows = self.rows.take(chosen)
        else:
            rows = self.rows.select(chosen, keep_in_memory=True)
        dropped = {**self.dropped, "rows outside the sample": left_out}
        return replace(self, rows=rows, blank=blank, dropped=dropped)

    def with_note(self, note: Note) -> "Table":
        return replace(self, notes=(*self.notes, note))


def as_text(value: Any) -> str:
    """Any value as a cell. A list of one value is that value, and an object has no text."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        if len(value) == 1:
            return as_text(value[0])
        return "".join(SEVERAL + as_text(item) for item in value)
    if isinstance(value, dict):
        return SEVERAL if value else ""
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    is_missing = value is None or value != value  # Only NaN differs from itself.
    return "" if is_missing else str(value).strip()


def holds_several(cell: str) -> bool:
    return cell.startswith(SEVERAL)


def values_in(cell: str) -> list[str]:
    """The texts in a cell that holds several values."""
    return [value for value in cell.split(SEVERAL) if value]


def check_rows(name: str, count: int) -> None:
    if count > MAX_ROWS:
        raise ReadingError(
            f"{name} has more than {MAX_ROWS:,} rows, which is the limit.",
            *("Take a sample of it with ", Option("max_rows"), "."),
        )


def check_width(name: str, columns: int, missing_cells: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise CatGANError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    if missing_cells > MAX_MISSING_CELLS:
        raise CatGANError(
            f"The rows of {name} lack over {MAX_MISSING_CELLS:,} cells of its {columns:,} columns, "
            "which is the limit. Remove the columns that are not needed."
        )


def batches(name: str, rows: Iterable[T], reading: Reading) -> Iterator[list[T]]:
    """The rows in batches. Raises as soon as they are too many, unless they will be sampled."""
    remaining, count = iter(rows), 0
    while batch := list(islice(remaining, _BATCH)):
        count += len(batch)
        check_rows(name, min(count, reading.max_rows or count))
        yield batch


def table_of_rows(
    name: str,
    rows: Iterable[Sequence[str]],
    columns: Sequence[str],
    reading: Reading,
    first_row: int = 1,
    separator: str = "",
) -> Table:
    """Short rows are filled out. A row with too many cells is refused, or skipped on request."""
    width, blank, dropped = len(columns), set(), Counter[str]()
    check_width(name, width)
    schema = pa.schema({str(number): pa.large_string() for number in range(width)})
    parts, rows_before, missing_cells = [schema.empty_table()], 0, 0
    for batch in batches(name, rows, reading):
        for place, row in enumerate(batch):
            if len(row) == width and row[0].strip():
                continue
            if any(map(str.strip, row[width:])):
                if not reading.skip_bad_rows:
                    raise _too_many_cells(name, first_row + rows_before + place, columns, separator)
                dropped["rows with too many cells"] += 1
                row = []
            if not any(map(str.strip, row)):
                blank.add(rows_before + place)
            missing_cells += max(0, width - len(row))
            batch[place] = [*row[:width], *[""] * (width - len(row))]
        check_width(name, width, missing_cells)
        rows_before += len(batch)
        parts.append(pa.table(list(zip(*batch, strict=True)), schema=schema))
    cells = pa.concat_tables(parts)
    return Table(name, cells, list(columns), first_row, blank=frozenset(blank), dropped=dropped)


def _too_many_cells(name: str, row: int, columns: Sequence[str], separator: str) -> ReadingError:
    fact = f"Row {row} of {name} has more cells than the table's {len(columns)} columns."
    if separator:
        fact += f" Put double quotes around any text that holds {separator!r}."
    advice = Message("To leave such rows out, use ", Option("skip_bad_rows"), ".")
    return ReadingError(fact, advice, columns=list(filter(None, columns)))


def spread(values: Sequence[T], count: int = 2000) -> Sequence[T]:
    """Up to `count` values from all over, since a file may be sorted."""
    if len(values) <= count:
        return values
    return [values[index] for index in random.Random(0).sample(range(len(values)), count)]


def look_like_labels(cells: Sequence[str]) -> bool:
    """Whether the cells hold a few short values, which repeat."""
    sample = list(filter(None, spread(cells)))
    different = set(sample)
    few = 2 <= len(different) <= min(MAX_CATEGORIES, 0.75 * len(sample))
    return few and all(len(cell) <= 50 and cell.count(" ") < 3 for cell in different)


def with_roles(table: Table) -> Table:
    """Set the `roles` of a table of two columns, if exactly one of them looks like labels."""
    if len(set(table.columns)) != 2 or len(table.columns) != 2:
        return table
    first, second = table.columns
    labels_first = look_like_labels(table.cells(first, several=True))
    if labels_first == look_like_labels(table.cells(second, several=True)):
        return table
    return replace(table, roles=(second, first) if labels_first else (first, second))
