"""JSON and JSON Lines, in the shapes that people, pandas and labelling tools give a table."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from catgan.data.files.header import table_of_grid
from catgan.data.files.layout import SPLITS
from catgan.data.files.problems import Note
from catgan.data.files.records import as_cell, by_path, table_of_records
from catgan.data.files.table import Table, column_key, listed, look_like_labels
from catgan.data.reading import Reading
from catgan.errors import CatGANError

MAX_CONTAINERS = 15_000_000
"""Objects and lists in a file. Each takes over 50 bytes of memory, and 2 of the file."""
_VISIBLE = re.compile(r"[^\s\ufeff]")

Keys = tuple[str, ...]


def read_json(path: Path, expected: Collection[str], reading: Reading) -> list[Table]:
    """One table, or one for each split that the file holds."""
    shapes = _Shapes(path.name, set(map(column_key, expected)), reading)
    values = _values(path, reading)
    first_two = list(islice(values, 2))
    if len(first_two) != 1:
        return [shapes.of_list(chain(first_two, values))]
    (document,) = first_two
    members = document.items() if isinstance(document, dict) else ()
    keys = [key for key, value in members if isinstance(value, list | dict)]
    splits = {key: SPLITS[key.lower()] for key in keys if key.lower() in SPLITS}
    others = [key for key in keys if key not in splits]
    # A list of bare texts under `train` is a category like any other, if others stand beside it.
    are_categories = others and all(_is_list_of(document[key], str) for key in keys)
    if "train" not in splits.values() or are_categories or reading.file_names == "categories":
        return [shapes.of_document(document)]
    tables = []
    for key, split in splits.items():
        table = replace(shapes, name=f"{path.name}, {key!r}").of_document(document[key])
        tables.append(_noting_unread(replace(table, split=split), path.name, others))
    return tables


def _values(path: Path, reading: Reading) -> Iterator[Any]:
    """The top-level values of a file: one for a JSON document, and many for JSON Lines."""
    text = path.read_text(reading.encoding)
    decoder, position = json.JSONDecoder(strict=False), 0
    if text.count("{") + text.count("[") > MAX_CONTAINERS:
        raise CatGANError(
            f"{path.name} has over {MAX_CONTAINERS:,} objects and lists, which is the limit."
        )
    while start := _VISIBLE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise CatGANError(f"{path.name} is not valid JSON in {where}: {error.msg}.") from None
        yield value


def _is_list_of(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind | None) for value in values)


def _noting_unread(table: Table, name: str, keys: list[str]) -> Table:
    if not keys:
        return table
    return table.with_note(Note(f"{name} also holds {listed(keys)}, which was not read."))


def _lists_of_records(document: dict[str, Any], keys: Keys = ()) -> dict[Keys, list[Any]]:
    """Every list of records in an object, at any depth, by the keys that lead to it."""
    lists: dict[Keys, list[Any]] = {}
    for key, value in document.items():
        if isinstance(value, dict):
            lists |= _lists_of_records(value, (*keys, key))
        elif value and _is_list_of(value, dict):
            lists[*keys, key] = value
    return lists


@dataclass(frozen=True)
class _Shapes:
    """Recognises the table in a JSON value."""

    name: str
    expected: set[str]
    """The `column_key` of each column name to look for."""
    reading: Reading

    def _matches(self, names: Iterable[str]) -> int:
        return len(self.expected.intersection(map(column_key, names)))

    def of_list(self, values: Iterable[Any], form: str | None = None) -> Table:
        """A row for each value, which is a record, a list of cells or a bare text."""
        remaining = iter(values)
        first = list(islice(remaining, 1))
        if not first:
            raise CatGANError(f"{self.name} holds no rows.")
        rows = chain(first, remaining)
        if isinstance(first[0], list):
            cells = (list(map(as_cell, row if isinstance(row, list) else [row])) for row in rows)
            has_header = self.reading.header_row or self._matches(map(as_cell, first[0])) > 1
            reading = self.reading if has_header else replace(self.reading, no_header=True)
            table = table_of_grid(self.name, cells, self.expected, reading, ",")
            return replace(table, form=form or f"lists, {table.form}")
        return replace(table_of_records(self.name, rows, self.reading), form=form or "records")

    def of_document(self, document: Any) -> Table:
        if not isinstance(document, dict):
            return self.of_list(document if isinstance(document, list) else [document])
        columns, data = document.get("columns", ()), document.get("data", ())
        if _is_list_of(columns, str | int) and _is_list_of(data, list):
            rows = (dict(zip(map(str, columns), row or (), strict=False)) for row in data)
            return self.of_list(rows, "rows")
        values, matches = list(document.values()), self._matches(document)
        all_objects = bool(values) and all(isinstance(value, dict) for value in values)
        is_index = all_objects and (self._matches(values[0]) or next(iter(document)).isdigit())
        if is_index and not matches:
            return self.of_list(values, "records by key")
        if not matches and (table := self._of_nested_lists(document)):
            return table
        if all_objects:
            index = dict.fromkeys(chain.from_iterable(values))
            rows = ({key: cells.get(row) for key, cells in document.items()} for row in index)
            return self.of_list(rows, "columns")
        return self._of_members(document, matches)

    def _of_nested_lists(self, document: dict[str, Any]) -> Table | None:
        """The records with expected names, if they are deeper down than the top level.

        If there are several lists of them, the key that tells the lists apart is their category.
        """
        lists = {
            keys: records
            for keys, records in _lists_of_records(document).items()
            if len(keys) > 1 and self._has_expected_names(records[0] or {})
        }
        if len(lists) == 1:
            ((keys, records),) = lists.items()
            return self.of_list(records, f"records in {'.'.join(keys)!r}")
        if len(set(map(len, lists))) != 1:
            return None
        varying = [i for i, keys in enumerate(zip(*lists, strict=True)) if len(set(keys)) > 1]
        if len(varying) != 1:
            return None
        return self._of_categories({keys[varying[0]]: records for keys, records in lists.items()})

    def _has_expected_names(self, record: dict[str, Any]) -> bool:
        paths = list(by_path(record))
        return bool(self._matches(paths) or self._matches(p.rpartition(".")[2] for p in paths))

    def _of_members(self, document: dict[str, Any], matches: int) -> Table:
        """An object of lists and plain values. `matches` counts its keys that are expected."""
        lists = {key: value for key, value in document.items() if isinstance(value, list)}
        of_rows = [key for key, rows in lists.items() if rows and _is_list_of(rows, dict | list)]
        if len(of_rows) == 1:
            table = self.of_list(lists[of_rows[0]])
            table = replace(table, form=f"{table.form} in {of_rows[0]!r}")
            return _noting_unread(table, self.name, [key for key in lists if key not in of_rows])
        if not lists or (matches and len(lists) < len(document)):
            if matches or not _is_list_of(list(document.values()), str | int | float):
                return self.of_list([document], "one record")
            records = ({"text": text, "label": label} for text, label in document.items())
            return self.of_list(records, "a label for each text")
        if len(set(map(len, lists.values()))) == 1 and not of_rows and _are_columns(lists, matches):
            rows = zip(*lists.values(), strict=True)
            return self.of_list((dict(zip(lists, row, strict=True)) for row in rows), "columns")
        return self._of_categories(lists)

    def _of_categories(self, lists: dict[str, list[Any]]) -> Table:
        records = (
            {"category": category, **(row if isinstance(row, dict) else {"text": row})}
            for category, rows in lists.items()
            for row in rows
        )
        return self.of_list(records, "a list for each category")


def _are_columns(lists: dict[str, list[Any]], matches: int) -> bool:
    """Lists of one length are columns if they are named so, or if one holds no sentences."""
    return matches >= min(2, len(lists)) or any(
        not _is_list_of(cells, str)
        or (look_like_labels(cells) and " " not in "".join(filter(None, cells)))
        for cells in lists.values()
    )
