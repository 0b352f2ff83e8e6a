"""Text files: a text on each line, perhaps with its label."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import text_lines
from catgan.data.files.delimited import find_dialect, read_delimited
from catgan.data.files.problems import Note
from catgan.data.files.table import (
    Table,
    as_text,
    column_key,
    listed,
    look_like_labels,
    spread,
    table_of_rows,
    with_roles,
)
from catgan.data.reading import LINE_FORMS, SEPARATORS, Reading
from catgan.errors import Message, Option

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


def _stripped_lines(paths: Sequence[Path], encoding: str) -> Iterator[str]:
    for path in paths:
        yield from map(str.strip, text_lines(path, encoding))


def read_plain(name: str, paths: Sequence[Path], reading: Reading) -> Table:
    """The lines of these files, as the one column `text`."""
    rows = ([line] for line in _stripped_lines(paths, reading.encoding))
    return replace(table_of_rows(name, rows, ["text"], reading), form="a text on each line")


def read_text(path: Path, expected: Collection[str], reading: Reading) -> Table:
    """Plain lines, unless the options, a header, fastText's marks or tabs show labels."""
    if reading.separator in LINE_FORMS:
        return read_by_words(path, reading)
    if reading.separator or reading.header_row or find_dialect(path, expected, reading).matches > 1:
        return read_delimited(path, expected, reading)
    table = read_plain(path.name, [path], reading)
    lines = table.cells("text", several=True)
    sample = list(filter(None, spread(lines)))
    if sum("__label__" in line for line in sample) > len(sample) / 2:
        rows = ([as_text(_FASTTEXT.findall(line)), _FASTTEXT.sub("", line)] for line in lines)
        table = table_of_rows(path.name, rows, ["label", "text"], reading)
        return replace(table, form="fastText's labelled lines", roles=("text", "label"))
    if reading.no_header or reading.text_column or reading.label_column:
        return read_delimited(path, expected, reading)
    pairs = [cells for line in sample if len(cells := line.split("\t")) == 2]
    holds_labels = [look_like_labels(side) for side in zip(*pairs, strict=True)]
    if len(pairs) < 0.8 * len(sample) or sum(holds_labels) != 1:
        return table
    labels = {pair[holds_labels.index(True)] for pair in pairs[1:]}
    first_cells = next(filter(None, lines)).split("\t")
    has_names = not set(map(column_key, expected)).isdisjoint(map(column_key, first_cells))
    has_header = has_names and labels.isdisjoint(first_cells)
    at_tabs = replace(reading, separator="tab", no_header=not has_header)
    return with_roles(read_delimited(path, expected, at_tabs)).with_note(
        Note(
            f"The lines of {path.name} have a tab, so they were read as a text and its label.",
            *("To read whole lines as text, use ", Option("separator", "none"), "."),
        )
    )


def read_by_words(path: Path, reading: Reading) -> Table:
    """Read a file whose separator is one of `LINE_FORMS`."""
    if reading.separator == "none":
        return read_plain(path.name, [path], reading)
    lines = _stripped_lines([path], reading.encoding)
    if reading.separator == "first-space":
        place, columns, rows = "first", ["label", "text"], (line.split(None, 1) for line in lines)
    else:
        place, columns, rows = "last", ["text", "label"], (line.rsplit(None, 1) for line in lines)
    table = table_of_rows(path.name, rows, columns, reading)
    form = f"the {place} word of each line is its label"
    return replace(table, form=form, roles=("text", "label"))


def note_on_hidden_labels(name: str, texts: Sequence[str]) -> Note | None:
    """A warning, if nearly all the texts begin or end with what looks like a label."""
    sample = [text if len(text) < 200 else text[:100] + text[-100:] for text in spread(texts, 300)]
    for separator, verb, pattern in _LABELLED_LINES:
        labels = [match[1].strip() for text in sample if (match := re.search(pattern, text))]
        if len(labels) >= 0.9 * len(sample) and look_like_labels(labels):
            options = Message(Option("separator", separator))
            if separator not in LINE_FORMS:
                options = Message(options, " and ", Option("no_header"))
            return Note(
                f"The lines of {name} {verb} with {listed(sorted(set(labels)), 3)}, which were "
                "read as part of the text.",
                *("If they are labels, use ", options, "."),
            )
    return None
