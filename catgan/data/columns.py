"""Choosing the columns of a corpus's table that hold the text and the label."""

from collections.abc import Sequence
from pathlib import Path

from catgan.data.files.layout import is_text
from catgan.data.files.rows import FileRows, column_key, look_like_labels
from catgan.data.reading import Reading
from catgan.errors import Message, Option

TEXT_COLUMNS = (
    "text", "sentence", "content", "review", "review text", "body", "comment", "message", "tweet",
    "utterance", "headline", "question", "description", "title",
)  # fmt: skip
LABEL_COLUMNS = (
    "label", "labels", "category", "class", "sentiment", "polarity", "intent", "topic", "emotion",
    "target", "genre", "tag", "rating", "stars",
)  # fmt: skip
_NO_HEADER = Message(" If its first row is not a header, use ", Option("no_header"), ".")
_SEPARATOR = Message(" If it should have more columns, choose the ", Option("separator"), ".")


def expected_names(reading: Reading) -> list[str]:
    """The names by which the header of a corpus's table is recognised."""
    asked = filter(None, (reading.text_column, reading.label_column))
    return [*asked, *TEXT_COLUMNS, *LABEL_COLUMNS]


def text_column(table: FileRows, reading: Reading, earlier_choice: str | None) -> str:
    """The column of texts. `earlier_choice` is that of an earlier file with the same columns."""
    if reading.text_column:
        return _asked_for(table, reading.text_column, "text_column")
    label = table.chosen(reading.label_column) if reading.label_column else None
    if _is_bare(table):
        label = label or table.find(LABEL_COLUMNS) or _column_like_labels(table)
        if len(others := [column for column in table.columns if column != label]) == 1:
            return others[0]
    if column := table.find(TEXT_COLUMNS) or earlier_choice:
        return column
    if len(table.named_columns) == 1 and table.first_row > 1:
        problem = "has only one column, and its first row is no usual name for text."
        advice = Message(" If that row is a header, choose it with ", Option("text_column"), ".")
        raise table.refusal(problem, advice, _NO_HEADER, _SEPARATOR)
    advice = Message(" Choose one with ", Option("text_column"), _example(table, reading), ".")
    has_header = table.first_row > 1
    raise table.refusal("has no obvious text column.", advice, _NO_HEADER if has_header else "")


def label_column(table: FileRows, text: str, reading: Reading, required: bool) -> str | None:
    """The column of labels, or None. If it is `required`, a table with no clear one is refused."""
    others = [column for column in table.named_columns if column != text]
    if reading.label_column:
        if not others:
            problem = "has only one column, so it has no column of labels."
            advice = Message(" To make its rows one category, use ", Option("no_labels"), ".")
            raise table.refusal(problem, advice, _SEPARATOR)
        if (label := _asked_for(table, reading.label_column, "label_column")) == text:
            advice = Message(" Choose another ", Option("label_column"), ".")
            raise table.refusal("has one column as both text and label.", advice)
        return label
    if reading.no_labels or not others:
        return None
    if _is_bare(table) and (table.is_numbered or _column_like_labels(table) == others[0]):
        return others[0]
    column = table.find([name for name in LABEL_COLUMNS if column_key(name) != column_key(text)])
    if column or not required:
        return column
    raise table.refusal(
        "has no obvious label column.",
        Message(" Choose one with ", Option("label_column"), _example(table, reading, text)),
        Message(", or use ", Option("no_labels"), "."),
    )


def _is_bare(table: FileRows) -> bool:
    """Whether the table has at most two columns, and is a text file or has no header."""
    is_informal = table.is_numbered or (table.first_row > 1 and is_text(Path(table.name)))
    return is_informal and len(set(table.columns)) == len(table.columns) <= 2


def _column_like_labels(table: FileRows) -> str | None:
    alike = [name for name in table.columns if look_like_labels(table.cells(name, several=True))]
    return alike[0] if len(alike) == 1 and len(table.columns) == 2 else None


def _asked_for(table: FileRows, name: str, option: str) -> str:
    if column := table.chosen(name):
        return column
    advice = Message(" Choose another ", Option(option), ".")
    has_header = table.first_row > 1
    raise table.refusal(f"has no column {name!r}.", advice, _NO_HEADER if has_header else "")


def _example(table: FileRows, reading: Reading, text: str | None = None) -> Message:
    """`, as in` and the options that would read nested records. Empty if none are likely to."""
    options: list[str | Option] = []
    if not text:
        if not (text := _nested_column(table, TEXT_COLUMNS)):
            return Message()
        options += [" ", Option("text_column", text)]
    needs_label = not (reading.label_column or reading.no_labels or table.find(LABEL_COLUMNS))
    if needs_label and (label := _nested_column(table, (*LABEL_COLUMNS, "choices"))):
        options += [" ", Option("label_column", label)]
    return Message(", as in", *options) if options else Message()


def _nested_column(table: FileRows, names: Sequence[str]) -> str | None:
    """The shortest dotted path that ends in one of `names`, which are in order of preference."""
    for name in map(column_key, names):
        dotted = (column for column in table.columns if "." in column)
        if paths := [path for path in dotted if column_key(path.rpartition(".")[2]) == name]:
            return min(paths, key=lambda path: path.count("."))
    return None
