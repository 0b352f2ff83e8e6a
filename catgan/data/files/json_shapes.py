"""JSON and JSON Lines, in the shapes that people and pandas give a table."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from catgan.data.files.header import of_grid
from catgan.data.files.layout import SPLITS
from catgan.data.files.table import Table, as_text, batches, listed, look_like_labels, plain
from catgan.data.reading import Reading
from catgan.errors import CatGANError
from catgan.settings import flatten

MAX_KEYS = 1000
_VISIBLE = re.compile(r"[^\s\ufeff]")


def read_json(path: Path, expected: Collection[str], reading: Reading) -> list[Table]:
    """One table, or one for each split that the file holds."""
    values = _values(path.name, path.read_text(reading.encoding))
    first, wanted = list(islice(values, 2)), set(map(plain, expected))
    if len(first) != 1:
        return [_of_list(path.name, chain(first, values), wanted, reading)]
    (whole,) = first
    keys = (
        [key for key in whole if isinstance(whole[key], list | dict)] if _is_object(whole) else []
    )
    splits = {key: SPLITS[key.lower()] for key in keys if key.lower() in SPLITS}
    # A list of bare texts under `train` is a category like any other, if others stand beside it.
    categories = set(splits) < set(keys) and all(_all(whole[key], str) for key in keys)
    if "train" not in splits.values() or categories or reading.file_names == "categories":
        return [_of_document(path.name, whole, wanted, reading)]
    notes = _unread(path.name, [key for key in keys if key not in splits])
    tables = {
        key: _of_document(f"{path.name}, {key!r}", whole[key], wanted, reading) for key in splits
    }
    return [replace(t, split=splits[key], notes=t.notes + notes) for key, t in tables.items()]


def _values(name: str, text: str) -> Iterator[Any]:
    """A document is one value, and JSON Lines are many."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while start := _VISIBLE.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise CatGANError(f"{name} is not valid JSON in {where}: {error.msg}.") from None
        yield value


def _is_object(value: Any) -> bool:
    return isinstance(value, dict)


def _all(values: Any, kind: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, kind | None) for value in values)


def _unread(name: str, keys: list[str]) -> tuple[str, ...]:
    return (f"{name} also holds {listed(keys)}, which was not read.",) if keys else ()


def _of_document(name: str, whole: Any, wanted: set[str], reading: Reading) -> Table:
    def table(rows: Iterable[Any], form: str) -> Table:
        return replace(_of_list(name, rows, wanted, reading), form=form)

    if not _is_object(whole):
        return _of_list(name, whole if isinstance(whole, list) else [whole], wanted, reading)
    parts, matches = list(whole.values()), len(wanted.intersection(map(plain, whole)))
    if _all(whole.get("columns"), str | int) and _all(whole.get("data"), list):
        named = list(map(str, whole["columns"]))
        return table((dict(zip(named, row or (), strict=False)) for row in whole["data"]), "rows")
    if parts and all(map(_is_object, parts)):
        if not matches and (
            wanted.intersection(map(plain, parts[0])) or next(iter(whole)).isdigit()
        ):
            return table(parts, "records by key")
        index = dict.fromkeys(chain.from_iterable(parts))
        return table(({key: whole[key].get(at) for key in whole} for at in index), "columns")
    lists = {key: value for key, value in whole.items() if isinstance(value, list)}
    records = [key for key, rows in lists.items() if rows and _all(rows, dict | list)]
    if len(records) == 1:
        found = _of_list(name, lists[records[0]], wanted, reading)
        notes = _unread(name, [key for key in lists if key not in records])
        return replace(found, form=f"{found.form} in {records[0]!r}", notes=found.notes + notes)
    if not lists or (matches and len(lists) < len(whole)):
        if matches or not _all(parts, str | int | float):
            return table([whole], "one record")
        return table(({"text": key, "label": whole[key]} for key in whole), "a label for each text")
    if len(set(map(len, lists.values()))) == 1 and not records and _are_columns(lists, matches):
        rows = zip(*lists.values(), strict=True)
        return table((dict(zip(lists, row, strict=True)) for row in rows), "columns")
    labelled = (
        {"category": key, **(row if _is_object(row) else {"text": row})}
        for key, rows in lists.items()
        for row in rows
    )
    return table(labelled, "a list for each category")


def _are_columns(lists: dict[str, list[Any]], matches: int) -> bool:
    """Lists of one length are columns if they are named so, or if one holds no sentences."""
    return matches >= min(2, len(lists)) or any(
        not _all(cells, str)
        or (look_like_labels(cells) and " " not in "".join(filter(None, cells)))
        for cells in lists.values()
    )


def _of_list(name: str, values: Iterable[Any], wanted: set[str], reading: Reading) -> Table:
    rest = iter(values)
    first = list(islice(rest, 1))
    if not first:
        raise CatGANError(f"{name} holds no rows.")
    if not isinstance(first[0], list):
        return _of_records(name, chain(first, rest), reading)
    rows = (list(map(_cell, row if isinstance(row, list) else [row])) for row in chain(first, rest))
    headed = reading.header_row or len(wanted.intersection(plain(_cell(c)) for c in first[0])) > 1
    table = of_grid(
        name, rows, wanted, reading if headed else replace(reading, no_header=True), ","
    )
    return replace(table, form=f"lists, {table.form}")


def _of_records(name: str, records: Iterable[Any], reading: Reading) -> Table:
    """Nested keys become columns with dotted names, and a bare value is a text."""
    parts, keys = [], dict[str, None]()
    for batch in batches(name, records, reading):
        rows = [flatten(row) if _is_object(row) else {"text": row} for row in batch]
        keys |= dict.fromkeys(chain.from_iterable(rows))
        if not 0 < len(keys) <= MAX_KEYS:
            raise CatGANError(
                f"The records of {name} must have from 1 to {MAX_KEYS:,} keys in all."
            )
        cells = ([_cell(row.get(key)) for row in rows] for key in keys)
        arrays = {str(n): pa.array(column, pa.large_string()) for n, column in enumerate(cells)}
        parts.append(pa.table(arrays))
    whole = pa.concat_tables(parts, promote_options="default")
    return Table(name, whole, list(map(_cell, keys)), form="records")


def _cell(value: Any) -> str:
    """JSON can spell half of a character, as a tweet cut short does."""
    return as_text(value).encode(errors="replace").decode()
