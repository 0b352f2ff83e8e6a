"""Reading a file as a table, in whichever format its name gives."""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import explained, unpacked
from catgan.data.files.arrow import read_parquet
from catgan.data.files.delimited import dialect, read_delimited
from catgan.data.files.json_shapes import read_json
from catgan.data.files.layout import is_text, layout_of
from catgan.data.files.lines import read_by_words, read_plain, read_text
from catgan.data.files.table import ColumnError, Table, plain
from catgan.data.files.workbook import read_workbook
from catgan.data.reading import ENCODING, TABLE_SUFFIXES, Reading
from catgan.errors import CatGANError

__all__ = [
    "ColumnError",
    "Table",
    "header_matches",
    "plain",
    "read_lines",
    "read_table",
    "read_tables",
]

_ADVICE = re.compile(r"(?<=\.) [A-Z][^.']* --(?!encoding)[^.']*\.")
logger = logging.getLogger(__name__)


def read_tables(path: Path, expected: Collection[str], reading: Reading) -> list[Table]:
    """A file of a corpus. Only JSON can hold several tables. A header has `expected` names."""
    with unpacked(_existing(path)) as file, explained(path.name):
        suffix = file.suffix.lower()
        if is_text(file):
            return [read_text(file, expected, reading)]
        if suffix not in TABLE_SUFFIXES:
            raise CatGANError(
                f"{path.name} is not a kind of file that can be read. "
                f"Save it as one of: {', '.join(TABLE_SUFFIXES)}, .txt."
            )
        if not file.stat().st_size:
            raise CatGANError(f"{path.name} is empty.")
        if suffix == ".parquet":
            return [read_parquet(file, reading)]
        if suffix == ".xlsx":
            return [read_workbook(file, expected, reading)]
        if suffix in (".jsonl", ".ndjson", ".json"):
            return read_json(file, expected, reading)
        if reading.separator in ("first-space", "last-space"):
            return [read_by_words(file, reading)]
        return [read_delimited(file, expected, reading)]


def read_table(path: Path, expected: Collection[str], encoding: str = ENCODING) -> Table:
    """One table with a header, for a command whose only option on reading it is the encoding."""
    reading = Reading(encoding=encoding)
    try:
        with unpacked(_existing(path)) as inside, explained(path.name):
            files = [file for part in layout_of(inside).parts for file in part.files]
            if len(files) != 1:
                raise CatGANError(f"{path.name} must hold one table, and has {len(files)}.")
            if is_text(files[0]):
                table, *others = [read_delimited(files[0], expected, reading)]
            else:
                table, *others = read_tables(files[0], expected, reading)
    except CatGANError as error:
        error.args = (_ADVICE.sub("", str(error)),)
        raise
    if others:
        raise CatGANError(f"{path.name} must hold one table, and has {len(others) + 1}.")
    for note in table.notes:
        logger.warning(_ADVICE.sub("", note))
    return replace(table, notes=())


def read_lines(path: Path, encoding: str = ENCODING, count: int | None = None) -> list[str]:
    with unpacked(_existing(path)) as file, explained(path.name):
        table = read_plain(path.name, [file], Reading(encoding=encoding, max_rows=count))
    return table.at_most(count).cells("text")


def header_matches(path: Path, expected: Collection[str], encoding: str) -> int:
    """How many `expected` column names stand in the header of a text file."""
    with explained(path.name):
        return dialect(_existing(path), expected, Reading(encoding=encoding)).matches


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise CatGANError(f"There is no file {path}.")
    return path
