"""JSON and JSON Lines. A value in nested records is in the column of its path, as `data.text`."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from catgan.data.files.header import read_grid
from catgan.data.files.layout import SPLITS
from catgan.data.files.rows import FileRows, as_text, column_key, listed, look_like_labels
from catgan.data.reading import MAX_COLUMNS, Reading
from catgan.errors import CatGANError

MAX_CONTAINERS = 15_000_000
"""Objects and lists in a file. Each takes over 50 bytes of memory, and 2 of the file."""
_VISIBLE = re.compile(r"[^\s\ufeff]")

Lists = dict[tuple[str, ...], list[Any]]
"""Lists by the keys that lead to them."""


def read_json(path: Path, expected: Collection[str], reading: Reading) -> list[FileRows]:
    """One table, or one for each split that the file holds."""
    wanted, values = set(map(column_key, expected)), _top_level_values(path, reading)
    first_two = list(islice(values, 2))
    if len(first_two) != 1:
        return [_read_list(path.name, chain(first_two, values), "records", wanted, reading)]
    (document,) = first_two
    members = document.items() if isinstance(document, dict) else ()
    keys = [key for key, value in members if isinstance(value, list | dict)]
    splits = {key: SPLITS[key.lower()] for key in keys if key.lower() in SPLITS}
    others = [key for key in keys if key not in splits]
    # A list of bare texts under `train` is a category like any other, if others stand beside it.
    are_categories = others and all(_is_list_of(document[key], str) for key in keys)
    if "train" not in splits.values() or are_categories or reading.file_names == "categories":
        return [_read_document(path.name, document, wanted, reading)]
    tables = []
    for key, split in splits.items():
        table = _read_document(f"{path.name}, {key!r}", document[key], wanted, reading)
        tables.append(_noting_unread(replace(table, split=split), path.name, others))
    return tables


def _top_level_values(path: Path, reading: Reading) -> Iterator[Any]:
    """One value for a JSON document, and many for JSON Lines."""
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


def _read_document(name: str, document: Any, wanted: set[str], reading: Reading) -> FileRows:
    """Find the rows in a JSON value. `wanted` has the `column_key` of each expected column."""

    def read(rows: Iterable[Any], form: str) -> FileRows:
        return _read_list(name, rows, form, wanted, reading)

    if not isinstance(document, dict):
        return read(document if isinstance(document, list) else [document], "records")
    columns, data = document.get("columns", ()), document.get("data", ())
    if _is_list_of(columns, str | int) and _is_list_of(data, list):  # pandas' "split"
        return read((dict(zip(map(str, columns), r or (), strict=False)) for r in data), "rows")
    lists, values = _lists_in(document), [*document.values()]
    is_named = _matches(document, wanted)  # Its keys include usual names of columns.
    if values and all(isinstance(value, dict) for value in values):  # as pandas writes a table
        if not is_named and (_matches(values[0], wanted) or next(iter(document)).isdigit()):
            return read(values, "records by key")
        if is_named or not lists:
            index = dict.fromkeys(chain.from_iterable(values))
            by_index = ({key: cells.get(i) for key, cells in document.items()} for i in index)
            return read(by_index, "columns")
    of_rows = _lists_of_rows(lists, wanted)
    if len(of_rows) == 1:
        ((keys, rows),) = of_rows.items()
        beside = [k[-1] for k in lists if k != keys and k[:-1] == keys[:-1] and lists[k]]
        return _noting_unread(read(rows, f"records in {'.'.join(keys)!r}"), name, beside)
    if is_named and not all(isinstance(value, list) for value in values):
        return read([document], "one record")
    if values and _is_list_of(values, str | int | float):
        return read(({"text": t, "label": c} for t, c in document.items()), "a label for each text")
    named = _by_distinguishing_key(name, of_rows or lists)
    if not of_rows and _are_columns(named, wanted):
        cells = zip(*named.values(), strict=True)
        return read((dict(zip(named, row, strict=True)) for row in cells), "columns")
    records = (
        {"category": category, **(row if isinstance(row, dict) else {"text": row})}
        for category, rows in named.items()
        for row in rows
    )
    return read(records, "a list for each category")


def _noting_unread(table: FileRows, name: str, keys: list[str]) -> FileRows:
    fact = f"{name} also holds {listed(keys)}, which was not read."
    return table.with_note(fact) if keys else table


def _matches(names: Iterable[str], wanted: set[str]) -> int:
    """How many of the wanted column names are among `names`."""
    return len(wanted.intersection(map(column_key, names)))


def _is_list_of(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind | None) for value in values)


def _lists_in(document: dict[str, Any], keys: tuple[str, ...] = ()) -> Lists:
    """Every list, in an object or in the objects within it."""
    lists: Lists = {}
    for key, value in document.items():
        if isinstance(value, dict):
            lists |= _lists_in(value, (*keys, key))
        elif isinstance(value, list):
            lists[*keys, key] = value
    return lists


def _lists_of_rows(lists: Lists, wanted: set[str]) -> Lists:
    """The lists of records with an expected name. Failing that, lists of rows at the top level."""
    of_rows = {
        keys: rows for keys, rows in lists.items() if rows and _is_list_of(rows, dict | list)
    }
    named = {}
    for keys, rows in of_rows.items():
        paths = list(_by_path(rows[0])) if isinstance(rows[0], dict) else []
        if _matches([*paths, *(path.rpartition(".")[2] for path in paths)], wanted):
            named[keys] = rows
    return named or {keys: rows for keys, rows in of_rows.items() if len(keys) == 1} or of_rows


def _by_distinguishing_key(name: str, lists: Lists) -> dict[str, list[Any]]:
    """The lists under the one key in which their paths differ, such as the name of an intent."""
    lists = {keys: rows for keys, rows in lists.items() if len(keys) == 1} or lists
    if len(set(map(len, lists))) == 1:
        varying = [keys for keys in zip(*lists, strict=True) if len(set(keys)) > 1]
        if len(varying) <= 1:
            names = varying[0] if varying else min(lists)[-1:]
            return dict(zip(names, lists.values(), strict=True))
    raise CatGANError(
        f"{name} holds no list of rows, or several that do not belong together. Save it as a list "
        'of records, such as [{"text": "Fine.", "label": "good"}].'
    )


def _are_columns(lists: dict[str, list[Any]], wanted: set[str]) -> bool:
    """Whether the lists are columns: equally long, and either named so or not all sentences."""
    if len(set(map(len, lists.values()))) > 1:
        return False
    return _matches(lists, wanted) >= min(2, len(lists)) or any(
        not _is_list_of(cells, str)
        or (look_like_labels(cells) and " " not in "".join(filter(None, cells)))
        for cells in lists.values()
    )


def _read_list(
    name: str, values: Iterable[Any], form: str, wanted: set[str], reading: Reading
) -> FileRows:
    """A row for each value, which is a record, a list of cells or a bare text."""
    remaining = iter(values)
    if not (first := list(islice(remaining, 1))):
        raise CatGANError(f"{name} holds no rows.")
    rows = chain(first, remaining)
    if isinstance(first[0], list):
        grid = (list(map(_as_cell, row if isinstance(row, list) else [row])) for row in rows)
        has_header = reading.header_row or _matches(map(_as_cell, first[0]), wanted) > 1
        options = reading if has_header else replace(reading, no_header=True)
        return read_grid(name, grid, wanted, options, ",")
    paths: dict[str, None] = {}

    def cells(record: Any) -> list[str | None]:
        by_path = _by_path(record) if isinstance(record, dict) else {"text": record}
        if not by_path.keys() <= paths.keys():
            paths.update(dict.fromkeys(by_path))
        if len(paths) > MAX_COLUMNS:
            raise CatGANError(
                f"{name} has over {MAX_COLUMNS:,} different keys, which is the limit."
            )
        return [_as_cell(by_path[path]) if path in by_path else None for path in paths]

    table = FileRows.of(name, map(cells, rows), [], form, reading)
    if not paths:
        raise CatGANError(f"The records of {name} are empty.")
    # A record with no values is counted as dropped, unlike the empty rows of a spreadsheet.
    return replace(table, columns=list(map(_as_cell, paths)), blank=frozenset())


def _as_cell(value: Any) -> str:
    """`as_text`, with `?` for half of a character, which JSON can spell and Arrow cannot hold."""
    return as_text(value).encode(errors="replace").decode()


def _by_path(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A record's values by dotted path. A path goes through a list of records to all of them."""
    values: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            values |= _by_path(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            collected = defaultdict[str, list[Any]](list)
            for item in value:
                for path, inner in _by_path(item, f"{prefix}{key}.").items():
                    collected[path] += inner if isinstance(inner, list) else [inner]
            values |= {path: _merged(items) for path, items in collected.items()}
        else:
            values[prefix + key] = value
    return values


def _merged(values: list[Any]) -> Any:
    """Join the pieces of one text, which bring their own spaces. Values that agree count once."""
    if all(isinstance(value, str) for value in values):
        spaced = [left.endswith(" ") or right.startswith(" ") for left, right in pairwise(values)]
        if 2 * sum(spaced) >= len(spaced):
            return "".join(values)
    return list(dict.fromkeys(map(as_text, values)))
