"""Choosing the columns of a corpus's table that hold the text and the label."""

from collections.abc import Sequence

from catgan.data.files.problems import ColumnError
from catgan.data.files.table import Table, column_key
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
_NESTED_LABELS = (*LABEL_COLUMNS, "choices")
_NO_HEADER = Message(" If its first row is not a header, use ", Option("no_header"), ".")


def expected_names(reading: Reading) -> list[str]:
    """The names by which the header of a corpus's table is recognised."""
    asked = filter(None, (reading.text_column, reading.label_column))
    return [*asked, *TEXT_COLUMNS, *LABEL_COLUMNS]


def text_column(table: Table, reading: Reading) -> str:
    if reading.text_column:
        return _asked_for(table, reading.text_column, "text_column")
    label = table.chosen(reading.label_column) if reading.label_column else None
    others = [column for column in table.columns if column != label]
    if table.numbered and len(others) == 1:
        return others[0]
    if column := table.roles[0] if table.roles else table.find(TEXT_COLUMNS):
        return column
    if reading.label_column:
        _asked_for(table, reading.label_column, "label_column")
    if len(table.named_columns) == 1 and table.first_row > 1:
        raise _one_column(table, reading)
    advice = Message("Choose one with ", Option("text_column"), _example(table, reading), ".")
    has_header = table.first_row > 1
    raise table.refusal("has no obvious text column.", advice, _NO_HEADER if has_header else "")


def label_column(
    table: Table, text: str, reading: Reading, may_lack: bool, has_category: bool
) -> str | None:
    """The column of labels, or None if the table has none and needs none.

    It `may_lack` even the column that was asked for, as a competition's test file does. It needs
    no obvious one if it `has_category` from the name of its file.
    """
    others = [column for column in table.named_columns if column != text]
    if reading.label_column:
        if may_lack and not table.chosen(reading.label_column):
            return None
        if not others:
            raise _one_column(table, reading)
        label = _asked_for(table, reading.label_column, "label_column")
        if label == text:
            advice = Message("Choose another ", Option("label_column"), ".")
            raise table.refusal("has one column as both text and label.", advice)
        return label
    if reading.no_labels or not others:
        return None
    if table.roles or (table.numbered and len(others) == 1):
        return others[0]
    column = table.find([name for name in LABEL_COLUMNS if column_key(name) != column_key(text)])
    if column or may_lack or has_category:
        return column
    raise table.refusal(
        "has no obvious label column.",
        *("Choose one with ", Option("label_column"), _example(table, reading, text)),
        *(", or use ", Option("no_labels"), "."),
    )


def _asked_for(table: Table, name: str, option: str) -> str:
    if column := table.chosen(name):
        return column
    advice = Message("Choose another ", Option(option), ".")
    has_header = table.first_row > 1
    raise table.refusal(f"has no column {name!r}.", advice, _NO_HEADER if has_header else "")


def _one_column(table: Table, reading: Reading) -> ColumnError:
    if reading.label_column:
        problem = "has only one column, so it has no column of labels."
        advice = Message("To make its rows one category, use ", Option("no_labels"), ".")
    else:
        problem = "has only one column, and its first row is no usual name for text."
        advice = Message("If that row is a header, choose it with ", Option("text_column"), ".")
        advice = Message(advice, _NO_HEADER)
    splitting = Message(" If it should have more columns, choose the ", Option("separator"), ".")
    return table.refusal(problem, advice, splitting)


def _example(table: Table, reading: Reading, text: str | None = None) -> Message:
    """`, as in` and the options that would read nested records. Empty if none are likely to."""
    options: list[str | Option] = []
    if not text:
        if not (text := _nested_column(table, TEXT_COLUMNS)):
            return Message()
        options += [" ", Option("text_column", text)]
    needs_label = not (reading.label_column or reading.no_labels or table.find(LABEL_COLUMNS))
    if needs_label and (label := _nested_column(table, _NESTED_LABELS)):
        options += [" ", Option("label_column", label)]
    return Message(", as in", *options) if options else Message()


def _nested_column(table: Table, names: Sequence[str]) -> str | None:
    """The shortest dotted path that ends in one of `names`, which are in order of preference."""
    paths = sorted(
        (column for column in table.columns if "." in column), key=lambda c: c.count(".")
    )
    endings = [column_key(path.rpartition(".")[2]) for path in paths]
    return next(
        (paths[endings.index(key)] for key in map(column_key, names) if key in endings), None
    )
