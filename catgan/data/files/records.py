"""Nested records as rows: each value is in the column named by its dotted path, as `data.text`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any

import pyarrow as pa

from catgan.data.files.table import Table, as_text, batches, check_width
from catgan.data.reading import Reading
from catgan.errors import CatGANError


def as_cell(value: Any) -> str:
    """`as_text`, with `?` for half of a character, which JSON can spell and Arrow cannot hold."""
    return as_text(value).encode(errors="replace").decode()


def by_path(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """A record's values by dotted path. A path goes through a list of records to all of them."""
    values: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            values |= by_path(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            collected = defaultdict[str, list[Any]](list)
            for item in value:
                for path, inner in by_path(item, f"{prefix}{key}.").items():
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


def table_of_records(name: str, records: Iterable[Any], reading: Reading) -> Table:
    """A row for each record. A bare value in place of a record is a text."""
    parts, paths = [], dict[str, None]()
    row_count = cell_count = 0
    for batch in batches(name, records, reading):
        rows = [by_path(row) if isinstance(row, dict) else {"text": row} for row in batch]
        paths |= dict.fromkeys(chain.from_iterable(rows))
        if not paths:
            raise CatGANError(f"The records of {name} are empty.")
        row_count, cell_count = row_count + len(rows), cell_count + sum(map(len, rows))
        check_width(name, len(paths), row_count * len(paths) - cell_count)
        cells = ([as_cell(row.get(path)) for row in rows] for path in paths)
        arrays = {str(n): pa.array(column, pa.large_string()) for n, column in enumerate(cells)}
        parts.append(pa.table(arrays))
    joined = pa.concat_tables(parts, promote_options="default")
    return Table(name, joined, list(map(as_cell, paths)), form="records")
