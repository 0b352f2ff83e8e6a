"""The labelled rows of a corpus, split by split, with an account of them."""

from collections import Counter
from dataclasses import dataclass, field, replace

from catgan.data.columns import label_column, text_column
from catgan.data.files.lines import note_on_hidden_labels
from catgan.data.files.rows import FileRows, check_rows, holds_several, values_in
from catgan.data.reading import Reading
from catgan.errors import Message, Option

_SHOWN_ROWS, _SHOWN_CHARACTERS = 3, 120

Row = tuple[str, str]
"""Text and label. Either may be empty."""


@dataclass(frozen=True)
class FileAccount:
    """What one file was used for, and how it was read."""

    name: str
    split: str
    form: str
    text_column: str | None
    """None for plain lines."""
    label_column: str | None
    category: str | None
    """The category of all its rows, if they have no labels of their own."""
    rows: int
    """How many were read, not counting empty ones or the header."""
    first_rows: list[Row]


@dataclass
class Account:
    """How each file was read, and where every row went: `read` = `used` + `dropped`."""

    files: list[FileAccount] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    """The columns of the training table. Plain lines have none."""
    used: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    """How many rows were dropped, by reason."""
    masked: int = 0
    """Training rows from which an address or a long number was taken out."""
    notes: list[Message] = field(default_factory=list)

    @property
    def read(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def file_categories(self) -> list[str]:
        """The categories that have a training file of their own, even an empty one."""
        return [file.category for file in self.files if file.category and file.split == "train"]


@dataclass
class Source:
    """A corpus's rows as they were typed, before they are tokenised or any are held out."""

    name: str
    address: str
    """The DATA that loads it again. It holds no path of this machine."""
    splits: dict[str, list[Row]] = field(default_factory=dict)
    account: Account = field(default_factory=Account)
    public: bool = False
    """Whether the training text is that of a shipped corpus, byte for byte."""
    had_guards: bool = False
    """Whether a guard against formulas was taken off a cell, which earlier releases left on."""

    def add(self, table: FileRows, split: str, category: str | None, reading: Reading) -> None:
        """Add a table's rows. `category`, from its file's name, is for rows with no label."""
        account = self.account
        check_rows(table.name, len(table.rows), reading)
        table = table.at_most(reading.max_rows)
        is_like_first = table.is_numbered and table.columns == account.columns
        text = text_column(table, reading, account.files[0].text_column if is_like_first else None)
        # A competition's test file has no labels, although its training file does.
        has_labelled_file = any(file.label_column for file in account.files)
        may_be_unlabelled = split != "train" and not category and has_labelled_file
        if may_be_unlabelled and not table.chosen(reading.label_column or ""):
            reading = replace(reading, label_column=None)
        label = label_column(table, text, reading, required=not (may_be_unlabelled or category))
        if label or may_be_unlabelled:
            category = None
        elif reading.no_labels or not category:
            only_one = split != "train" and len(set(account.file_categories)) == 1
            category = account.file_categories[0] if only_one else self.name
        rows, dropped = _labelled_rows(table, text, label, category, reading)
        self.had_guards |= table.had_guards
        self.splits.setdefault(split, []).extend(rows)
        is_plain = table.columns == ["text"] and table.first_row == 1
        if not is_plain and (split == "train" or not account.columns):
            account.columns = table.named_columns
        first = [(_shortened(row[0]), _shortened(row[1])) for row in rows[:_SHOWN_ROWS]]
        shown, count = None if is_plain else text, len(rows) + dropped.total()
        file = FileAccount(table.name, split, table.form, shown, label, category, count, first)
        account.files.append(file)
        account.dropped += dropped
        for note in filter(None, [*table.notes, _misreading_note(table, file, rows, reading)]):
            if str(note) not in map(str, account.notes):
                account.notes.append(note)


def _labelled_rows(
    table: FileRows, text: str, label: str | None, category: str | None, reading: Reading
) -> tuple[list[Row], Counter[str]]:
    """The usable rows of a table, and a count of the others by reason."""
    texts = table.cells(text, several=True)
    labels = table.cells(label, several=True) if label else [category or ""] * len(texts)
    if _holds_only_lists(texts):
        problem = f"has lists or objects in the column {text!r}. Give each text a row of its own."
        raise table.refusal(problem)
    if reading.several_labels == "auto" and _holds_only_lists(labels):
        advice = Message(" To read it all the same, use ", Option("several_labels", "first"), ".")
        raise table.refusal(f"has lists or objects in the column {label!r}.", advice)
    rows, dropped = [], Counter(table.dropped)
    for index, row in enumerate(zip(texts, labels, strict=True)):
        if index in table.blank:
            continue
        if row == (text, label) and not table.is_numbered:
            dropped["rows that repeat the header"] += 1
        elif holds_several(row[0]):
            dropped["rows with several texts"] += 1
        else:
            rows.append(row)
    return rows, dropped


def _holds_only_lists(cells: list[str]) -> bool:
    return any(cells) and all(map(holds_several, filter(None, cells)))


def _shortened(cell: str) -> str:
    words = " ".join(", ".join(values_in(cell))[: 2 * _SHOWN_CHARACTERS].split())
    return words if len(words) <= _SHOWN_CHARACTERS else words[: _SHOWN_CHARACTERS - 1] + "…"


def _misreading_note(
    table: FileRows, file: FileAccount, rows: list[Row], reading: Reading
) -> Message | None:
    """A note for the user, if the file seems meant to be read in another way."""
    name, labels = table.name, [label for _, label in rows]
    if file.label_column:
        if table.first_row > 1 and not reading.header_row and file.label_column in labels:
            fact = f"The header of {name} holds {file.label_column!r}, which is also a label."
            return Message(
                fact, " If that row is data, it was lost: use ", Option("no_header"), "."
            )
        if table.is_numbered and len(labels) > 20 and labels.count(labels[0]) == 1:
            fact = f"Only the first row of {name} has the label {labels[0][:40]!r}."
            return Message(fact, " If that row is a header, use ", Option("header_row", 1), ".")
    if file.label_column or reading.no_labels:
        return None
    if not file.category:
        return Message(f"{name} has no labels, so its rows were not used.")
    if len(table.named_columns) > 1:
        fact = (
            f"{name} has no obvious label column, so its rows are the category {file.category!r}."
        )
        return Message(fact, " If it has one, choose it with ", Option("label_column"), ".")
    return None if reading.separator else note_on_hidden_labels(name, [text for text, _ in rows])
