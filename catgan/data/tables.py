"""The one way from a file to rows, for corpora, system outputs, ratings and outside items."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import check_file, unpacked
from catgan.data.files.arrow import read_parquet
from catgan.data.files.delimited import find_dialect, read_delimited
from catgan.data.files.json_tables import read_json
from catgan.data.files.layout import is_text, parts_of
from catgan.data.files.lines import read_plain, read_text
from catgan.data.files.problems import explained
from catgan.data.files.rows import FileRows
from catgan.data.files.workbook import read_workbook
from catgan.data.reading import ENCODING, TABLE_SUFFIXES, Reading
from catgan.errors import CatGANError, Message
from catgan.settings import T

USUAL_FORM = " Save it as CSV in UTF-8, with the columns text and label."
"""Advice for labelled rows that no option for reading applies to."""
logger = logging.getLogger(__name__)


def read_tables(path: Path, expected: Collection[str], reading: Reading) -> list[FileRows]:
    """Read a file in the format that its name gives. Only JSON can hold several tables.

    `expected` are the column names that its header is likely to have.
    """
    with unpacked(path) as file, explained(path.name):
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
            return [read_text(file, expected, reading)]
        return [read_delimited(file, expected, reading)]


def read_table(path: Path, expected: Collection[str], encoding: str = ENCODING) -> FileRows:
    """Read one table with a header, for a command whose only option for reading is the encoding.

    Advice on the other options is left out of errors and notes. The notes are logged.
    """
    reading, tables = _reading(path, encoding), []
    with advising_only({"encoding"}), unpacked(path) as inside, explained(path.name):
        for file in (file for part in parts_of(inside) for file in part.files):
            if is_text(file):
                tables.append(read_delimited(file, expected, reading))
            else:
                tables += read_tables(file, expected, reading)
    if len(tables) != 1:
        raise CatGANError(f"{path.name} must hold one table, and has {len(tables)}.")
    for note in tables[0].notes:
        logger.warning(note.parts[0])
    return replace(tables[0], notes=())


def read_lines(path: Path, encoding: str = ENCODING) -> list[str]:
    """The lines of a text file, without the space around them. Empty lines are kept."""
    reading = _reading(path, encoding)
    with unpacked(path) as file, explained(path.name):
        return read_plain(path.name, [file], reading).cells("text")


def header_matches(path: Path, expected: Collection[str], encoding: str) -> int:
    """How many `expected` column names stand in the header of a text file."""
    with explained(path.name):
        return find_dialect(path, expected, _reading(path, encoding)).matches


def utf8_first(read: Callable[[str], T], encoding: str) -> T:
    """Call `read` with UTF-8, and with `encoding` only if its file is in another encoding.

    Where one `--encoding` serves several files, it must not garble those that are in UTF-8.
    """
    try:
        return read(ENCODING)
    except CatGANError as error:
        if encoding == ENCODING or all(o.name != "encoding" for o in error.message.options):
            raise
    return read(encoding)


@contextmanager
def advising_only(offered: Collection[str], otherwise: str | Message = "") -> Iterator[None]:
    """If a reader's error advises an option that is not `offered`, advise `otherwise` instead."""
    try:
        yield
    except CatGANError as error:
        if all(option.name in offered for option in error.message.options):
            raise
        raise CatGANError(error.message.parts[0], otherwise) from None


def _reading(path: Path, encoding: str) -> Reading:
    """Check a file and its encoding, and return the options that read it."""
    check_file(path)
    reading = Reading(encoding=encoding)
    reading.check()
    return reading
