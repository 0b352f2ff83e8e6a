"""Text files: a text on each line, perhaps with its label."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from catgan.data.files.delimited import dialect, read_delimited
from catgan.data.files.table import (
    SEVERAL,
    Table,
    listed,
    look_like_labels,
    of_rows,
    plain,
    spread,
    with_roles,
)
from catgan.data.reading import LINE_FORMS, SEPARATORS, Reading

_FASTTEXT = re.compile(r"(?<!\S)__label__(\S+)")
_LABELLED = [
    *(
        (f"--separator {name} and --no-header", verb, pattern.format(re.escape(mark)))
        for name, mark in (SEPARATORS | {"@": "@"}).items()
        for verb, pattern in (("begin", "^([^{0}]+){0}"), ("end", "{0}([^{0}]+)$"))
    ),
    ("--separator first-space", "begin", r"^(-?\d+|\S*[:_]\S*|[A-Z]{2,}|[a-z]+(?= +[A-Z]))\s"),
    ("--separator last-space", "end", r"(?:\s(?=-?\d+$)|[.!?]\s)([\w-]+)$"),
]
"""The options that read a kind of labelled line, where its label is, and a pattern for it."""


def _lines(paths: Sequence[Path], encoding: str) -> Iterator[str]:
    for path in paths:
        with path.open(encoding=encoding) as file:
            yield from map(str.strip, file)


def read_plain(name: str, paths: Sequence[Path], reading: Reading) -> Table:
    rows = ([line] for line in _lines(paths, reading.encoding))
    return replace(of_rows(name, rows, ["text"], reading), form="a text on each line")


def read_text(path: Path, expected: Collection[str], reading: Reading) -> Table:
    """Lines, unless the options, a header, fastText's marks or a tab on each line say otherwise."""
    if reading.separator in LINE_FORMS:
        return read_by_words(path, reading)
    if reading.separator or reading.header_row or dialect(path, expected, reading).matches > 1:
        return read_delimited(path, expected, reading)
    table = read_plain(path.name, [path], reading)
    lines = table.cells("text", several=True)
    sample = list(filter(None, spread(lines)))
    if sum("__label__" in line for line in sample) > len(sample) / 2:
        table = of_rows(path.name, map(_fasttext, lines), ["label", "text"], reading)
        return replace(table, form="fastText's labelled lines", roles=("text", "label"))
    if reading.no_header or reading.text_column or reading.label_column:
        return read_delimited(path, expected, reading)
    pairs = [cells for line in sample if len(cells := line.split("\t")) == 2]
    sides = [look_like_labels(side) for side in zip(*pairs, strict=True)]
    if len(pairs) < 0.8 * len(sample) or sum(sides) != 1:
        return table
    tabbed = replace(reading, separator="tab")
    first, labels = next(filter(None, lines)).split("\t"), {pair[sides[1]] for pair in pairs[1:]}
    headed = {*map(plain, expected)} & {*map(plain, first)} and not labels & {*first}
    table = with_roles(read_delimited(path, expected, replace(tabbed, no_header=not headed)))
    note = (
        f"The lines of {path.name} have a tab, so they were read as a text and its label. "
        "To read whole lines as text, use --separator none."
    )
    return replace(table, notes=(*table.notes, note))


def read_by_words(path: Path, reading: Reading) -> Table:
    """For a separator that is one of `LINE_FORMS`."""
    if reading.separator == "none":
        return read_plain(path.name, [path], reading)
    first = reading.separator == "first-space"
    split = str.split if first else str.rsplit
    rows = (split(line, None, 1) for line in _lines([path], reading.encoding))
    table = of_rows(path.name, rows, ["label", "text"] if first else ["text", "label"], reading)
    form = f"the {'first' if first else 'last'} word of each line is its label"
    return replace(table, form=form, roles=("text", "label"))


def _fasttext(line: str) -> list[str]:
    labels = _FASTTEXT.findall(line)
    return [SEVERAL if len(labels) > 1 else "".join(labels), _FASTTEXT.sub("", line)]


def hidden_labels(name: str, texts: Sequence[str]) -> list[str]:
    """A warning, if nearly all the texts begin or end with what looks like a label."""
    sample = [text if len(text) < 200 else text[:100] + text[-100:] for text in spread(texts, 300)]
    for options, verb, pattern in _LABELLED:
        labels = [match[1].strip() for text in sample if (match := re.search(pattern, text))]
        if len(labels) >= 0.9 * len(sample) and look_like_labels(labels):
            return [
                f"The lines of {name} {verb} with {listed(sorted(set(labels)), 3)}, which were "
                f"read as part of the text. If they are labels, use {options}."
            ]
    return []
