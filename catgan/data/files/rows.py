"""The rows of a file, whatever its format, with an account of how they were read."""

import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import reduce
from itertools import islice, zip_longest
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from catgan.data.reading import MAX_CATEGORIES, MAX_CHARACTERS, MAX_COLUMNS, MAX_ROWS, Reading
from catgan.errors import CatGANError, Message, Option

SEVERAL = "\0"
"""In a cell that holds several values, this character stands before each of them."""
MAX_MISSING_CELLS = 20_000_000
"""Cells that may be added to fill out short rows. They take memory, but no room in the file."""
_BATCH = 500
"""Rows converted at a time. A small batch is freed before the garbage collector scans it."""


class ColumnError(CatGANError):
    """An error that comes with the columns of its table, so that the page can offer them."""

    def __init__(self, *parts: str | Option | Message, columns: Sequence[str] = ()) -> None:
        super().__init__(*parts)
        self.columns = list(columns)


@dataclass(frozen=True)
class FileRows:
    """A table as every reader returns it, with what the user should know of how it was read."""

    name: str
    rows: pa.Table
    columns: list[str]
    form: str
    """How the file was understood, in a few words."""
    first_row: int = 1
    """The number that a spreadsheet gives the first row of data."""
    notes: tuple[Message, ...] = ()
    """Other ways in which the file could be understood."""
    blank: frozenset[int] = frozenset()
    """The indices of empty rows. They stay, so that the other rows keep their numbers."""
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows of the file were left out, by reason."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a column of class numbers, what they stand for."""
    split: str | None = None
    """Which part of a corpus this is, if the file says so."""
    had_guards: bool = False
    """Whether a guard against spreadsheet formulas was taken off any cell."""

    @classmethod
    def of(
        cls,
        name: str,
        rows: Iterable[Sequence[str | None]],
        columns: Sequence[str],
        form: str,
        reading: Reading,
    ) -> "FileRows":
        """Collect rows of any lengths, and stop as soon as they pass a limit."""
        tables, remaining = [pa.table({})], iter(rows)
        row_count, width, cell_count = 0, len(columns), 0
        while batch := list(islice(remaining, _BATCH)):
            batch[0] = batch[0] or [""]  # A table needs a column to have any rows.
            arrays = [pa.array(cells, pa.large_string()) for cells in zip_longest(*batch)]
            tables.append(pa.table({str(number): array for number, array in enumerate(arrays)}))
            row_count, width = row_count + len(batch), max(width, len(arrays))
            cell_count += sum(len(array) - array.null_count for array in arrays)
            check_rows(name, row_count, reading)
            check_width(name, width, missing_cells=row_count * width - cell_count)
        table = pa.concat_tables(tables, promote_options="default")
        return cls(name, table, list(columns), form, blank=_blank_rows(table))

    @property
    def named_columns(self) -> list[str]:
        return [column for column in self.columns if column]

    @property
    def is_numbered(self) -> bool:
        """Whether the file has no header, so that its columns are called 1, 2 and so on."""
        return self.first_row == 1 and self.columns[:1] == ["1"]

    def find(self, names: Sequence[str]) -> str | None:
        """The first of `names` that is a column, in any letter case, as the file spells it."""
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

    def find_each(self, names: Sequence[str]) -> dict[str, str]:
        """The column for each of the names that has one."""
        return {name: column for name in names if (column := self.find([name]))}

    def chosen(self, name: str) -> str | None:
        """The column that a user asks for by its name, or else by its number from 1."""
        by_number = {str(number): column for number, column in enumerate(self.columns, 1)}
        column = self.find([name]) or by_number.get(name.strip())
        return self.find([column]) if column else None

    def refusal(self, problem: str, *advice: str | Option | Message) -> ColumnError:
        """An error that reads: the file's name, `problem`, `advice`, its columns and its notes."""
        shown = f" Its columns are: {listed(self.named_columns, 30)}."
        if self.is_numbered and len(self.rows):
            first = (as_text(column[0].as_py()) for column in self.rows.columns[:30])
            cells = ", ".join(f"{n} is {cell[:40]!r}" for n, cell in enumerate(first, 1))
            shown = f" In its first row, column {cells}."
        notes = (Message(" ", note) for note in self.notes)
        fact = f"{self.name} {problem}"
        return ColumnError(fact, *advice, shown, *notes, columns=self.named_columns)

    def cells(self, column: str, several: bool = False) -> list[str]:
        """A column as text. A missing value is empty, and a class number becomes its name.

        A cell of several values is refused unless `several` is set. `values_in` takes it apart.
        """
        index = self.columns.index(column)
        if index >= self.rows.num_columns:  # No row is as long as the header.
            return [""] * len(self.rows)
        values = self.rows[index].to_pylist()
        if names := self.class_names.get(column):
            classes = (value if isinstance(value, list) else [value] for value in values)
            values = [[names[i] for i in ids if i is not None and i >= 0] for ids in classes]
        cells = list(map(as_text, values))
        first_in_order = min(filter(None, cells), default="")  # `SEVERAL` sorts before any text.
        if holds_several(first_in_order) and not several:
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
        cells = {name: self.cells(column) for name, column in columns.items()}
        frame = pd.DataFrame(cells, dtype=str)
        frame.index += self.first_row
        frame = frame[(frame != list(columns.values())).any(axis=1)]
        return frame if keep_empty else frame[(frame != "").any(axis=1)]

    def at_most(self, count: int | None) -> "FileRows":
        """A random sample of `count` rows, the same every time. None keeps them all."""
        if count is None or count >= len(self.rows):
            return self
        import pyarrow.dataset  # noqa: PLC0415 - it takes rows without copying the whole table

        chosen = sorted(random.Random(0).sample(range(len(self.rows)), count))
        blank = frozenset(index for index, row in enumerate(chosen) if row in self.blank)
        left_out = len(self.rows) - len(self.blank) - (count - len(blank))
        dropped = {**self.dropped, "rows outside the sample": left_out}
        rows = pyarrow.dataset.dataset(self.rows).take(chosen)
        return replace(self, rows=rows, blank=blank, dropped=dropped)

    def with_note(self, *parts: str | Option | Message) -> "FileRows":
        return replace(self, notes=(*self.notes, Message(*parts)))


def _blank_rows(table: pa.Table) -> frozenset[int]:
    """The indices of the rows whose cells are all missing, empty or white space."""
    if not table.num_rows:
        return frozenset()
    filled = (column.fill_null("") for column in table.columns)
    blank = (pc.or_(pc.equal(column, ""), pc.utf8_is_space(column)) for column in filled)
    return frozenset(pc.indices_nonzero(reduce(pc.and_, blank)).to_pylist())


def column_key(name: str) -> str:
    """A column's name without the letter case, spaces and marks that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold())


def listed(names: Sequence[str], count: int = 5) -> str:
    """The first `count` names in quotes, and how many more there are."""
    rest = f" and {len(names) - count:,} more" if len(names) > count else ""
    return ", ".join(repr(name[:60]) for name in names[:count]) + rest


def as_text(value: Any) -> str:
    """Any value as the text of a cell. A list of one value is that value.

    A longer list, or an object, gives a text for which `holds_several` is true.
    """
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
    """The texts in a cell, which may hold several values."""
    return [value for value in cell.split(SEVERAL) if value]


def check_rows(name: str, count: int, reading: Reading) -> None:
    """Refuse too many rows, unless few enough of them will be sampled."""
    if min(count, reading.max_rows or count) > MAX_ROWS:
        fact = f"{name} has more than {MAX_ROWS:,} rows, which is the limit."
        raise CatGANError(fact, " Take a sample of it with ", Option("max_rows"), ".")


def check_width(name: str, columns: int, missing_cells: int = 0) -> None:
    if columns > MAX_COLUMNS:
        raise CatGANError(f"{name} has more than {MAX_COLUMNS:,} columns, which is the limit.")
    if missing_cells > MAX_MISSING_CELLS:
        raise CatGANError(
            f"The rows of {name} lack over {MAX_MISSING_CELLS:,} cells of its {columns:,} columns, "
            "which is the limit. Remove the columns that are not needed."
        )


def sample_of(cells: Sequence[str], count: int = 2000) -> Sequence[str]:
    """Up to `count` random cells. The first ones would not do, since a file may be sorted."""
    return cells if len(cells) <= count else random.Random(0).sample(cells, count)


def look_like_labels(cells: Sequence[str]) -> bool:
    """Whether the cells hold a few short values, which repeat."""
    sample = list(filter(None, sample_of(cells)))
    different = set(sample)
    few = 2 <= len(different) <= min(MAX_CATEGORIES, 0.75 * len(sample))
    return few and all(len(cell) <= 50 and cell.count(" ") < 3 for cell in different)
