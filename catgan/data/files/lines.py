"""Text files: a text on each line, perhaps with its label there or in another file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import check_file, text_lines
from catgan.data.files.delimited import find_dialect, read_delimited
from catgan.data.files.layout import AS_CATEGORIES, Part
from catgan.data.files.problems import explained
from catgan.data.files.rows import (
    FileRows,
    as_text,
    column_key,
    listed,
    look_like_labels,
    sample_of,
)
from catgan.data.reading import LINE_FORMS, SEPARATORS, Reading
from catgan.errors import CatGANError, Message, Option

_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)")
_LABELLED_LINES = [
    *(
        (name, verb, pattern.format(re.escape(mark)))
        for name, mark in (SEPARATORS | {"@": "@"}).items()
        for verb, pattern in (("begin", "^([^{0}]+){0}"), ("end", "{0}([^{0}]+)$"))
    ),
    ("first-space", "begin", r"^(-?\d+|\S*[:_]\S*|[A-Z]{2,}|[a-z]+(?= +[A-Z]))\s"),
    ("last-space", "end", r"(?:\s(?=-?\d+$)|[.!?]\s)([\w-]+)$"),
]
"""Kinds of labelled line: the separator that reads it, where its label is, and a pattern for it."""


def read_plain(name: str, paths: Sequence[Path], reading: Reading) -> FileRows:
    """The lines of these files, as the one column `text`."""
    rows = ([line.strip()] for path in paths for line in text_lines(path, reading.encoding))
    return FileRows.of(name, rows, ["text"], "a text on each line", reading)


def read_text(path: Path, expected: Collection[str], reading: Reading) -> FileRows:
    """A text on each line, unless the options, a header, fastText's marks or tabs show labels."""
    if reading.separator not in LINE_FORMS and (
        reading.separator or reading.header_row or find_dialect(path, expected, reading).matches > 1
    ):
        return read_delimited(path, expected, reading)
    table = read_plain(path.name, [path], reading)
    if reading.separator == "none":
        return table
    lines = table.cells("text", several=True)
    if reading.separator == "first-space":
        rows, form = (line.split(None, 1) for line in lines), "the first word is the label"
        return FileRows.of(path.name, rows, ["label", "text"], form, reading)
    if reading.separator == "last-space":
        rows, form = (line.rsplit(None, 1) for line in lines), "the last word is the label"
        return FileRows.of(path.name, rows, ["text", "label"], form, reading)
    sample = list(filter(None, sample_of(lines)))
    if sum("__label__" in line for line in sample) > len(sample) / 2:
        rows = ([as_text(_FASTTEXT.findall(line)), _FASTTEXT.sub("", line)] for line in lines)
        return FileRows.of(path.name, rows, ["label", "text"], "fastText's labelled lines", reading)
    if reading.no_header or reading.text_column or reading.label_column:
        return read_delimited(path, expected, reading)
    # Lines with one tab each are a table, if one side of the tab looks like labels.
    pairs = [cells for line in sample if len(cells := line.split("\t")) == 2]
    holds_labels = [look_like_labels(side) for side in zip(*pairs, strict=True)]
    if len(pairs) < 0.8 * len(sample) or sum(holds_labels) != 1:
        return table
    labels = {pair[holds_labels.index(True)] for pair in pairs[1:]}
    first_cells = next(filter(None, lines)).split("\t")
    has_names = not set(map(column_key, expected)).isdisjoint(map(column_key, first_cells))
    has_header = has_names and labels.isdisjoint(first_cells)
    at_tabs = replace(reading, separator="tab", no_header=not has_header)
    return read_delimited(path, expected, at_tabs).with_note(
        f"The lines of {path.name} have a tab, so they were read as a text and its label.",
        Message(" To read whole lines as text, use ", Option("separator", "none"), "."),
    )


def read_parallel(part: Part, reading: Reading) -> FileRows:
    """Texts whose labels are in another file, line for line, as in TweetEval and ATIS."""

    def lines_of(path: Path) -> list[str]:
        check_file(path)
        with explained(path.name):
            return path.read_text(reading.encoding).rstrip().split("\n")

    texts, labels, *mapping = map(lines_of, [*part.files, *part.label_files])
    label_file = part.label_files[0].name
    if len(texts) != len(labels):
        raise CatGANError(
            f"{label_file} was taken as the labels of {part.name}, line for line, but it has "
            f"{len(labels):,} lines and {part.name} has {len(texts):,}.",
            AS_CATEGORIES,
        )
    entries = (line.split(None, 1) for lines in mapping for line in lines)
    names = dict(entry for entry in entries if len(entry) == 2)
    rows = zip(texts, (names.get(label.strip(), label) for label in labels), strict=True)
    form = f"a text on each line, and its label on that line of {label_file}"
    return FileRows.of(part.name, rows, ["text", "label"], form, reading)


def note_on_hidden_labels(name: str, texts: Sequence[str]) -> Message | None:
    """A warning, if nearly all the texts begin or end with what looks like a label."""
    sample = [t if len(t) < 200 else t[:100] + t[-100:] for t in sample_of(texts, 300)]
    for separator, verb, pattern in _LABELLED_LINES:
        labels = [match[1].strip() for text in sample if (match := re.search(pattern, text))]
        if len(labels) >= 0.9 * len(sample) and look_like_labels(labels):
            header = "" if separator in LINE_FORMS else Message(" and ", Option("no_header"))
            return Message(
                f"The lines of {name} {verb} with {listed(sorted(set(labels)), 3)}, which were "
                "read as part of the text.",
                Message(" If they are labels, use ", Option("separator", separator), header, "."),
            )
    return None
