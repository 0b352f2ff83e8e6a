"""The labelled rows of a corpus, split by split, with an account of each file."""

from collections import Counter
from dataclasses import dataclass, field, replace

from catgan.data.columns import label_column, text_column
from catgan.data.files.lines import note_on_hidden_labels
from catgan.data.files.problems import Note, ReadingError
from catgan.data.files.table import Table, holds_several, listed, values_in
from catgan.data.labels import categories_by_label, joined_labels
from catgan.data.reading import Reading
from catgan.errors import CatGANError, Message, Option

_SHOWN_ROWS, _SHOWN_CHARACTERS = 3, 120

Row = tuple[str, str]
"""Text and label. Either may be empty."""


@dataclass(frozen=True)
class FileAccount:
    name: str
    split: str
    form: str
    text_column: str | None
    """None for plain lines."""
    label_column: str | None
    category: str | None
    """The category of all its rows, if they have no labels of their own."""
    rows: int
    """Not counting empty ones, nor the header."""
    first_rows: list[Row]


@dataclass
class Source:
    name: str
    address: str
    """How to ask for it again, with no path of this machine."""
    splits: dict[str, list[Row]] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)
    """Categories that have a training file, even an empty one."""
    columns: dict[str, object] = field(default_factory=dict)
    """`all` the columns of the training table, and the ones chosen as `text` and `label`."""
    files: list[FileAccount] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows of `files` that are not in `splits`, by reason."""
    notes: list[Message] = field(default_factory=list)
    public: bool = False
    """Whether the training text is that of a shipped corpus, byte for byte."""
    depends_on_names: bool = False
    """Whether another value of `Reading.file_names` could give other rows."""
    depends_on_rules: bool = False
    """Whether `Reading.earlier_rules` would give other rows."""

    def add_table(
        self, split: str, table: Table, reading: Reading, category: str | None = None
    ) -> None:
        """Add a table's rows. `category`, from its file's name, is for rows with no label."""
        total = len(table.rows) - len(table.blank) + sum(table.dropped.values())
        table = self._with_roles_of_first_file(table.at_most(reading.max_rows))
        text = text_column(table, reading)
        # A competition's test file has no labels, although its training file does.
        unlabelled = split != "train" and not category and any(f.label_column for f in self.files)
        label = label_column(table, text, reading, unlabelled, bool(category))
        if label or unlabelled:
            category = None
        elif reading.no_labels or not category:
            only_one = split != "train" and len(set(self.declared)) == 1
            category = self.declared[0] if only_one else self.name
        rows, added = self._rows(table, text, label, category, reading)
        self.splits.setdefault(split, []).extend(rows)
        self.depends_on_rules |= table.had_guards
        if category and split == "train":
            self.declared.append(category)
        is_plain = table.columns == ["text"] and table.first_row == 1
        if not is_plain and (split == "train" or not self.columns):
            self.columns = {"all": table.named_columns, "text": text, "label": label}
        first_rows = [(_shortened(row[0]), _shortened(row[1])) for row in rows[:_SHOWN_ROWS]]
        shown = None if is_plain else text
        self.files.append(
            FileAccount(
                table.name, split, table.form, shown, label, category, total + added, first_rows
            )
        )
        doubt = _doubt(table, rows, label, category, reading)
        for note in filter(None, [*table.notes, doubt]):
            if str(note) not in map(str, self.notes):
                self.notes.append(note)

    def _with_roles_of_first_file(self, table: Table) -> Table:
        """A table with no header takes its text and label columns from an earlier one like it."""
        if table.numbered and not table.roles and self.columns.get("all") == table.columns:
            first = self.files[0]
            if first.text_column and first.label_column:
                return replace(table, roles=(first.text_column, first.label_column))
        return table

    def _rows(
        self, table: Table, text: str, label: str | None, category: str | None, reading: Reading
    ) -> tuple[list[Row], int]:
        """The usable rows of a table, and how many more there are for lists of texts in a cell."""
        texts = table.cells(text, several=True)
        labels = table.cells(label, several=True) if label else [category or ""] * len(texts)
        # Only a column that the user chose is known to hold lists of whole texts.
        spread_out = bool(reading.text_column) and not reading.earlier_rules
        if not spread_out:
            _check_single_values(table, text, texts, Option("text_column", text))
        if label and reading.several_labels == "auto":
            _check_single_values(table, label, labels, Option("several_labels", "first"))
        self.dropped.update(table.dropped)
        rows, added = [], 0
        for index, row in enumerate(zip(texts, labels, strict=True)):
            if index in table.blank:
                continue
            if row == (text, label) and not table.numbered:
                self.dropped["rows that repeat the header"] += 1
            elif not holds_several(row[0]):
                rows.append(row)
            elif spread_out and (several := values_in(row[0])):
                rows += [(one_text, row[1]) for one_text in several]
                added += len(several) - 1
                self.depends_on_rules = True
            else:
                self.dropped["rows with several texts"] += 1
        return rows, added

    def settle_several_labels(self, reading: Reading) -> None:
        """Apply `Reading.several_labels` to labels that are lists, or that look like `a,b`."""
        if not any(file.label_column for file in self.files):
            return
        counts = Counter(label for rows in self.splits.values() for _, label in rows)
        lists = {label: values_in(label) for label in counts if holds_several(label)}
        rule, joined = reading.several_labels, {}
        if rule != "keep" and not reading.earlier_rules:
            joined = joined_labels([label for label in counts if label not in lists])
        if joined and rule == "auto":
            raise self._several_labels_error(list(joined), sum(counts[label] for label in joined))
        several = lists | joined
        for split, rows in self.splits.items() if several else ():
            if rule in ("auto", "drop"):
                self.splits[split] = [row for row in rows if row[1] not in several]
                self.dropped += {"rows with several labels": len(rows) - len(self.splits[split])}
            else:
                count = 1 if rule == "first" else None
                single = {label: ", ".join(parts[:count]) for label, parts in several.items()}
                self.splits[split] = [(text, single.get(label, label)) for text, label in rows]

    def _several_labels_error(self, labels: list[str], rows: int) -> ReadingError:
        return ReadingError(
            f"{rows:,} rows of {self.name} have several labels, such as {listed(labels, 2)}, and "
            "a row can be in only one category. Give each row one label.",
            *("Or use ", Option("several_labels", "drop"), " to leave those rows out, "),
            *(Option("several_labels", "first"), " to take the first label, or "),
            *(Option("several_labels", "keep"), " to make each such label a category."),
            columns=self.column_names,
        )

    @property
    def column_names(self) -> list[str]:
        names = self.columns.get("all")
        return names if isinstance(names, list) else []

    def categories(self, reading: Reading) -> dict[str, str]:
        """The category of each label that has one."""
        training = self.splits["train"]
        counts = Counter(dict.fromkeys(self.declared, 0))
        counts.update(label for text, label in training if text and label)
        if not counts or (self.columns and not training):
            raise CatGANError(self._why_no_category())
        labels = {label for rows in self.splits.values() for _, label in rows}
        return categories_by_label(self.name, counts, labels, reading)

    def _why_no_category(self) -> Message:
        name, training = self.files[0].name, self.splits["train"]
        if not training:
            dropped = "".join(f" Dropped {n:,} {why}." for why, n in self.dropped.items() if n)
            rows = "no usable rows" if dropped else "a header but no rows below it"
            return Message(f"{name} has {rows}, and so no category to learn.{dropped}")
        if not any(text for text, _ in training):
            return Note(
                f"Every text in {name} is empty.", "Choose another ", Option("text_column"), "."
            )
        return Note(
            f"No text in {name} has a label, so it has no category to learn.",
            *("Choose another ", Option("label_column"), ", or use ", Option("no_labels"), "."),
        )


def _check_single_values(table: Table, column: str, cells: list[str], way_on: Option) -> None:
    """Refuse a column in which every cell that holds anything holds several values."""
    if any(cells) and all(map(holds_several, filter(None, cells))):
        problem = f"has lists or objects in the column {column!r}."
        if any(map(values_in, cells)):
            raise table.refusal(problem, "To read it all the same, use ", way_on, ".")
        raise table.refusal(problem)


def _shortened(cell: str) -> str:
    text = ", ".join(values_in(cell)) if holds_several(cell) else cell
    words = " ".join(text[: 2 * _SHOWN_CHARACTERS].split())
    return words if len(words) <= _SHOWN_CHARACTERS else words[: _SHOWN_CHARACTERS - 1] + "…"


def _doubt(
    table: Table, rows: list[Row], label: str | None, category: str | None, reading: Reading
) -> Note | None:
    """A sign that the file was meant to be read in another way, if there is one."""
    if label:
        return _doubt_about_header(table, [row[1] for row in rows], label, reading)
    if reading.no_labels:
        return None
    if not category:
        return Note(f"{table.name} has no labels, so its rows were not used.")
    if len(table.named_columns) > 1:
        return Note(
            f"{table.name} has no obvious label column, so its rows are the category {category!r}.",
            *("If it has one, choose it with ", Option("label_column"), "."),
        )
    return None if reading.separator else note_on_hidden_labels(table.name, [r[0] for r in rows])


def _doubt_about_header(
    table: Table, labels: list[str], column: str, reading: Reading
) -> Note | None:
    if table.first_row > 1 and not reading.header_row and column in labels:
        return Note(
            f"The header of {table.name} holds {column!r}, which is also a label.",
            *("If that row is data, it was lost: use ", Option("no_header"), "."),
        )
    if table.numbered and len(labels) > 20 and labels.count(labels[0]) == 1:
        return Note(
            f"Only the first row of {table.name} has the label {labels[0][:40]!r}.",
            *("If that row is a header, use ", Option("header_row", 1), "."),
        )
    return None
