"""Reading tables and lines from files through `datasets`, as people really save them."""

import csv
import glob
import random
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import datasets

from catgan.data.reading import ENCODING, MAX_FILE_BYTES, MAX_ROWS, TABLE_SUFFIXES
from catgan.errors import CatGANError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_HEADER_WITHIN = 30
"""Lines."""
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class ColumnError(CatGANError):
    def __init__(self, message: str, columns: list[str]) -> None:
        super().__init__(message)
        self.columns = columns


def plain(name: str) -> str:
    """A column's name without the letter case, spaces and marks that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    name: str
    rows: datasets.Dataset
    columns: list[str]
    """A name for each of `rows.column_names`."""
    first_row: int = 1
    """The number that a spreadsheet gives the first row of data."""
    raw_quotes: bool = False

    def find(self, names: Sequence[str]) -> str | None:
        """The first of `names` that is a column."""
        for name in names:
            found = [column for column in self.columns if column and plain(column) == plain(name)]
            if len(found) > 1 and found.count(name) != 1:
                raise self.refusal(f"has more than one column called {name!r}. Rename one.")
            if found:
                return name if name in found else found[0]
        return None

    def refusal(self, problem: str) -> ColumnError:
        columns = [column for column in self.columns if column]
        listed = ", ".join(repr(column[:40]) for column in columns[:30])
        return ColumnError(f"{self.name} {problem} Its columns are: {listed}.", columns)

    def cells(self, column: str) -> list[str]:
        """A column as text. A missing value is empty, and a class number is its name."""
        key = self.rows.column_names[self.columns.index(column)]
        values, feature = self.rows.with_format("arrow")[key][:], self.rows.features[key]
        if isinstance(feature, datasets.ClassLabel):
            return ["" if i is None or i < 0 else feature.names[i] for i in values.to_pylist()]
        if not isinstance(feature, datasets.Value):
            raise self.refusal(f"has lists, objects or mixed values in the column {column!r}.")
        cells = ["" if v is None or v != v else str(v).strip() for v in values.to_pylist()]
        return list(map(_unquoted, cells)) if self.raw_quotes else cells

    def at_most(self, count: int | None) -> "Table":
        """A random `count` rows, the same every time."""
        if count is not None and count < len(self.rows):
            chosen = sorted(random.Random(0).sample(range(len(self.rows)), count))
            return replace(self, rows=self.rows.select(chosen, keep_in_memory=True))
        if len(self.rows) > MAX_ROWS:
            raise CatGANError(
                f"{self.name} has more than {MAX_ROWS:,} rows, which is the limit. "
                "Take a sample of it with --max-rows."
            )
        return self


def read_table(path: Path, expected: Collection[str], encoding: str = ENCODING) -> Table:
    """Read CSV, TSV, JSON Lines or Parquet. The header is the line with most `expected` names."""
    suffix = path.suffix.lower()
    if suffix not in (*TABLE_SUFFIXES, ".txt"):
        raise CatGANError(
            f"{path.name} is not a kind of file that can be read. "
            f"Save it as one of: {', '.join(TABLE_SUFFIXES)}, .txt."
        )
    with _opening(path) as options:
        if suffix == ".parquet":
            rows = datasets.Dataset.from_parquet(**options)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            rows = datasets.Dataset.from_json(**options, encoding=_json_encoding(encoding))
        else:
            return _read_separated(path, expected, encoding, options)
    return Table(path.name, rows, rows.column_names)


def read_lines(path: Path, encoding: str = ENCODING, count: int | None = None) -> list[str]:
    if not path.stat().st_size:
        return []
    with _opening(path) as options:
        rows = datasets.Dataset.from_text(**options, encoding=encoding)
    return Table(path.name, rows, ["text"]).at_most(count).cells("text")


def header_matches(path: Path, expected: Collection[str], encoding: str) -> int:
    """How many `expected` column names stand on one line near the top of a text file."""
    if not path.stat().st_size:
        return 0
    with _opening(path):
        return _header(path, expected, encoding)[0]


def _json_encoding(encoding: str) -> str:
    """The JSON reader drops a byte-order mark itself, and copies the file for any other name."""
    return "utf-8" if encoding == ENCODING else encoding


@contextmanager
def _opening(path: Path) -> Iterator[dict[str, Any]]:
    """The arguments that make `datasets` read this one file and leave nothing behind."""
    if not path.is_file():
        raise CatGANError(f"There is no file {path}.")
    if not path.stat().st_size:
        raise CatGANError(f"{path.name} is empty.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CatGANError(f"{path.name} is over {MAX_FILE_BYTES >> 20} MB, which is the limit.")
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    try:
        with tempfile.TemporaryDirectory() as cache:
            pattern = glob.escape(str(path.resolve()))
            yield {"path_or_paths": pattern, "cache_dir": cache, "keep_in_memory": True}
    except CatGANError:
        raise
    except (datasets.exceptions.DatasetsError, ValueError, TypeError, csv.Error) as error:
        cause = error.__cause__ or error
        if isinstance(cause, UnicodeError) or "UTF8" in str(cause):
            raise CatGANError(
                f"{path.name} is in another encoding than expected ({cause}). Save it as UTF-8, "
                "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
            ) from None
        reason = " ".join(str(cause).split()).replace("Error tokenizing data. C error: ", "")
        raise CatGANError(f"{path.name} could not be read: {reason[:200]}.") from None


def _header(
    path: Path, expected: Collection[str], encoding: str
) -> tuple[int, int, str, list[str]]:
    """The likeliest header: its matches, the lines above it, its separator and its names."""
    wanted, candidates = set(map(plain, expected)), []
    with path.open(encoding=encoding) as file:
        for above, line in enumerate(islice(file, _HEADER_WITHIN)):
            for separator in _SEPARATORS:
                cells = next(
                    csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True)
                )
                names = [cell.strip("\ufeff").strip() for cell in cells]
                matches = len(wanted.intersection(map(plain, names)))
                rank = (matches, sum(map(bool, names)) > 1, any(names), -above, len(names))
                candidates.append((rank, (matches, above, separator, names)))
    return max(candidates, default=((), (0, 0, ",", [""])))[1]


def _read_separated(
    path: Path, expected: Collection[str], encoding: str, options: dict[str, Any]
) -> Table:
    _, above, separator, names = _header(path, expected, encoding)
    separator = separator if len(names) > 1 else _NO_SEPARATOR
    # Many programs write TSV without quoting, and then a quote mark must not join two rows.
    with path.open(encoding=encoding) as file:
        lines = (line for line in islice(file, above, None) if line.strip())
        raw = separator == "\t" and all(line.count("\t") == len(names) - 1 for line in lines)
    # The header is read as a row and there is one column to spare, so that a row with too many
    # cells is seen. Otherwise pandas would shift the columns or drop cells, and say nothing.
    keys = [str(index) for index in range(len(names) + 1)]
    rows = datasets.Dataset.from_csv(
        **options,
        sep=separator,
        encoding=encoding,
        skiprows=above,
        header=None,
        column_names=keys,
        features=datasets.Features({key: datasets.Value("string") for key in keys}),
        quoting=csv.QUOTE_NONE if raw else csv.QUOTE_MINIMAL,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    data = rows.select(range(1, len(rows)) or [], keep_in_memory=True)
    table = Table(path.name, data, [*names, _NO_SEPARATOR], above + 2, raw)
    for number, cell in enumerate(table.cells(_NO_SEPARATOR), table.first_row):
        if cell:
            raise CatGANError(
                f"Row {number} of {path.name} has more cells than the header's {len(names)}. "
                f"Put double quotes around any text that holds {separator!r}."
            )
    return replace(table, rows=data.remove_columns(keys[-1]), columns=names)


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
