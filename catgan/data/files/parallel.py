"""Texts in one file and their labels in another, line for line, as in TweetEval and ATIS."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from catgan.data.files.archives import check_downloaded, check_size, text_lines
from catgan.data.files.problems import ReadingError, explained
from catgan.data.files.table import Table, table_of_rows
from catgan.data.reading import Reading
from catgan.errors import Message, Option

MAPPING = "mapping.txt"
"""A file that names the labels, with lines such as `0 negative`."""
AS_CATEGORIES = Message(
    "If each file is a category of its own, use ", Option("file_names", "categories"), "."
)
_LABEL_WORDS = {"label", "labels"}
_TEXT_WORDS = {"text", "texts", "sentence", "sentences", "data", "seq", "in", "txt"}


@dataclass(frozen=True)
class LabelFile:
    path: Path
    mapping: Path | None


def _words(file: Path) -> set[str]:
    return set(re.findall(r"[^\W_]+", file.name.lower()))


def pair_files(files: list[Path], root: Path) -> dict[Path, LabelFile]:
    """The text files of one folder that have a file of labels, and that file for each.

    Their names differ only in words such as `text` and `labels`, or there are just the two files.
    """
    label_files = [file for file in files if _words(file) & _LABEL_WORDS]
    text_files = [file for file in files if file not in label_files and file.name != MAPPING]
    pairs = {}
    for labels in label_files:
        shared = _words(labels) - _LABEL_WORDS - _TEXT_WORDS
        partners = [file for file in text_files if _words(file) - _TEXT_WORDS == shared]
        if not shared and len(label_files) == len(text_files) == 1:
            partners = text_files
        if len(partners) == 1:
            mappings = (folder / MAPPING for folder in (labels.parent, root))
            pairs[partners[0]] = LabelFile(labels, next(filter(Path.is_file, mappings), None))
    return pairs


def read_parallel(path: Path, label_file: LabelFile, reading: Reading) -> Table:
    texts, labels = _lines(path, reading), _lines(label_file.path, reading)
    if len(texts) != len(labels):
        raise ReadingError(
            f"{label_file.path.name} was taken as the labels of {path.name}, line for line, but "
            f"it has {len(labels):,} lines and {path.name} has {len(texts):,}.",
            AS_CATEGORIES,
        )
    form = f"a text on each line, and its label on that line of {label_file.path.name}"
    if label_file.mapping:
        entries = (line.split(None, 1) for line in _lines(label_file.mapping, reading))
        names = {entry[0]: entry[1] for entry in entries if len(entry) == 2}
        labels = [names.get(label, label) for label in labels]
        form += f", named by {MAPPING}"
    table = table_of_rows(path.name, zip(texts, labels, strict=True), ["text", "label"], reading)
    return replace(table, form=form, roles=("text", "label"))


def _lines(path: Path, reading: Reading) -> list[str]:
    """The file's lines, without any empty ones at its end."""
    check_size(path.name, path.stat().st_size)
    check_downloaded(path)
    with explained(path.name):
        lines = [line.strip() for line in text_lines(path, reading.encoding)]
    while lines and not lines[-1]:
        lines.pop()
    return lines
