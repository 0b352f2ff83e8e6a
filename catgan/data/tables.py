"""The one way from a file to rows, for corpora, system outputs, ratings and outside items."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import check_downloaded, unpacked
from catgan.data.files.arrow import read_parquet
from catgan.data.files.delimited import find_dialect, read_delimited
from catgan.data.files.json_shapes import read_json
from catgan.data.files.layout import is_text, layout_of
from catgan.data.files.lines import read_by_words, read_plain, read_text
from catgan.data.files.problems import ReadingError, explained
from catgan.data.files.table import Table
from catgan.data.files.workbook import read_workbook
from catgan.data.reading import ENCODING, TABLE_SUFFIXES, Reading
from catgan.errors import CatGANError

__all__ = ["Table", "header_matches", "read_lines", "read_table", "read_tables"]

logger = logging.getLogger(__name__)


def read_tables(path: Path, expected: Collection[str], reading: Reading) -> list[Table]:
    """Read a file in the format that its name gives. Only JSON can hold several tables.

    `expected` are the column names that its header is likely to have.
    """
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
    """Read one table with a header, for a command whose only option for reading is the encoding.

    Advice on the other options is left out of errors and notes. The notes are logged.
    """
    reading = _reading(encoding)
    try:
        with unpacked(_existing(path)) as inside, explained(path.name):
            files = [file for part in layout_of(inside).parts for file in part.files]
            if len(files) != 1:
                raise CatGANError(f"{path.name} must hold one table, and has {len(files)}.")
            if is_text(files[0]):
                tables = [read_delimited(files[0], expected, reading)]
            else:
                tables = read_tables(files[0], expected, reading)
    except ReadingError as error:
        raise ReadingError(error.fact, columns=error.columns) from None
    if len(tables) > 1:
        raise CatGANError(f"{path.name} must hold one table, and has {len(tables)}.")
    for note in tables[0].notes:
        logger.warning(note.fact)
    return replace(tables[0], notes=())


def read_lines(path: Path, encoding: str = ENCODING) -> list[str]:
    """The lines of a text file, without the space around them. Empty lines are kept."""
    with unpacked(_existing(path)) as file, explained(path.name):
        return read_plain(path.name, [file], _reading(encoding)).cells("text")


def header_matches(path: Path, expected: Collection[str], encoding: str) -> int:
    """How many `expected` column names stand in the header of a text file."""
    check_downloaded(_existing(path))
    with explained(path.name):
        return find_dialect(path, expected, _reading(encoding)).matches


def _reading(encoding: str) -> Reading:
    reading = Reading(encoding=encoding)
    reading.check_encoding()
    return reading


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise CatGANError(f"There is no file {path}.")
    return path
