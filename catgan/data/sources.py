"""Every form of DATA as labelled rows of text, split by split, with an account of each file."""

import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

from catgan import hub
from catgan.data.files.archives import bare_name, check_size, explained, unpacked
from catgan.data.files.arrow import read_hub
from catgan.data.files.layout import Layout, Part, is_text, layout_of
from catgan.data.files.lines import hidden_labels, read_plain
from catgan.data.files.table import SEVERAL, Table, listed, plain
from catgan.data.public import building, manifest
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.data.recipes import RECIPES, Recipe
from catgan.data.tables import read_tables
from catgan.errors import CatGANError, one_of

TEXT_COLUMNS = (
    "text", "sentence", "content", "review", "review text", "body", "comment", "message", "tweet",
    "utterance", "headline", "question", "description", "title",
)  # fmt: skip
LABEL_COLUMNS = (
    "label", "labels", "category", "class", "sentiment", "polarity", "intent", "topic", "emotion",
    "target", "genre", "tag", "rating", "stars",
)  # fmt: skip
_SHOWN, _SHOWN_CHARACTERS = 3, 120

Row = tuple[str, str]
"""Text and label. Either may be empty."""


@dataclass(frozen=True)
class FileAccount:
    name: str
    split: str
    form: str
    text_column: str | None
    label_column: str | None
    category: str | None
    """Of all its rows, if they have no labels of their own."""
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
    files: list[FileAccount] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    """Rows of `files` that are not in `splits`, by reason."""
    notes: list[str] = field(default_factory=list)

    def add_file(self, split: str, path: Path, category: str, reading: Reading) -> None:
        self.add_part(Part(path.name, [path], split, category), reading)

    def add_part(self, part: Part, reading: Reading) -> None:
        if part.name.endswith("/"):
            check_size(part.name, sum(file.stat().st_size for file in part.files))
            with explained(f"A file in {part.name}"):
                tables = [read_plain(part.name, part.files, reading)]
        else:
            named = filter(None, (reading.text_column, reading.label_column))
            tables = read_tables(part.files[0], [*named, *TEXT_COLUMNS, *LABEL_COLUMNS], reading)
        for table in sorted(tables, key=lambda table: table.split != "train"):
            table = table if table.split else replace(table, name=part.name)
            self.add_table(table.split or part.split, table, reading, part.category)

    def add_table(
        self, split: str, table: Table, reading: Reading, category: str | None = None
    ) -> None:
        """`category` is what the file's name or folder calls rows that have no label."""
        total = len(table.rows) - len(table.blank) + sum(table.dropped.values())
        table = table.at_most(reading.max_rows)
        if table.numbered and not table.roles and self.columns.get("all") == table.columns:
            earlier = self.files[0].text_column, self.files[0].label_column
            table = replace(
                table, roles=(earlier[0], earlier[1]) if earlier[0] and earlier[1] else None
            )
        text = _text_column(table, reading)
        # A competition's test file has no labels, although its training file does.
        blind = split != "train" and not category and any(f.label_column for f in self.files)
        label = _label_column(table, text, reading, blind, optional=bool(category))
        if label or blind:
            category = None
        elif reading.no_labels or not category:
            sole = split != "train" and len(set(self.declared)) == 1
            category = self.declared[0] if sole else self.name
        texts = table.cells(text, several=True)
        labels = table.cells(label, several=True) if label else [category or ""] * len(texts)
        rows = self._usable(table, zip(texts, labels, strict=True), (text, label))
        self.splits.setdefault(split, []).extend(rows)
        self.declared += [category] if category and split == "train" else []
        lines = table.columns == ["text"] and table.first_row == 1
        if not lines and (split == "train" or not self.columns):
            self.columns = {"all": list(filter(None, table.columns)), "text": text, "label": label}
        first = [(_shortened(words), _shortened(name)) for words, name in rows[:_SHOWN]]
        shown = None if lines else text
        self.files.append(
            FileAccount(table.name, split, table.form, shown, label, category, total, first)
        )
        notes = [*table.notes, *_doubts(table, rows, label, category, reading)]
        self.notes += [note for note in notes if note not in self.notes]

    def _usable(
        self, table: Table, rows: Iterable[Row], header: tuple[str, str | None]
    ) -> list[Row]:
        self.dropped.update(table.dropped)
        kept = []
        for index, row in enumerate(rows):
            if index in table.blank:
                continue
            if row == header and not table.numbered:
                self.dropped["rows that repeat the header"] += 1
            elif SEVERAL in row:
                self.dropped[f"rows with several {'texts' if row[0] == SEVERAL else 'labels'}"] += 1
            else:
                kept.append(row)
        return kept


def _shortened(text: str) -> str:
    words = " ".join(text[: 2 * _SHOWN_CHARACTERS].split())
    return words if len(words) <= _SHOWN_CHARACTERS else words[: _SHOWN_CHARACTERS - 1] + "…"


def _text_column(table: Table, reading: Reading) -> str:
    if reading.text_column:
        return _named(table, reading.text_column, "--text-column")
    label = table.chosen(reading.label_column) if reading.label_column else None
    others = [column for column in table.columns if column != label]
    if table.numbered and len(others) == 1:
        return others[0]
    if found := table.roles[0] if table.roles else table.find(TEXT_COLUMNS):
        return found
    if reading.label_column:
        _named(table, reading.label_column, "--label-column")
    cure = "" if table.numbered else " If its first row is not a header, use --no-header."
    raise table.refusal(f"has no obvious text column. Choose one with --text-column.{cure}")


def _label_column(
    table: Table, text: str, reading: Reading, blind: bool, optional: bool
) -> str | None:
    others = [column for column in table.columns if column and column != text]
    if reading.label_column:
        if blind and not table.chosen(reading.label_column):
            return None
        if (label := _named(table, reading.label_column, "--label-column")) == text:
            raise table.refusal(
                "has one column as both text and label. Choose another --label-column."
            )
        return label
    if reading.no_labels or not others:
        return None
    if table.roles or (table.numbered and len(others) == 1):
        return others[0]
    found = table.find([name for name in LABEL_COLUMNS if plain(name) != plain(text)])
    if found or blind or optional:
        return found
    raise table.refusal(
        "has no obvious label column. Choose one with --label-column, or use --no-labels."
    )


def _named(table: Table, name: str, option: str) -> str:
    if found := table.chosen(name):
        return found
    cure = " If its first row is not a header, use --no-header." * (not table.numbered)
    raise table.refusal(f"has no column {name!r}. Choose another {option}.{cure}")


def _doubts(
    table: Table, rows: list[Row], label: str | None, category: str | None, reading: Reading
) -> list[str]:
    """Signs that the file was meant to be read in another way."""
    if (
        label
        and table.first_row > 1
        and not reading.header_row
        and any(label == r[1] for r in rows)
    ):
        return [
            f"The header of {table.name} holds {label!r}, which is also a label. If that row is "
            "data, it was lost: use --no-header."
        ]
    if (
        label
        and table.numbered
        and len(rows) > 20
        and not any(rows[0][1] == r[1] for r in rows[1:])
    ):
        return [
            f"Only the first row of {table.name} has the label {rows[0][1][:40]!r}. If that row "
            "is a header, use --header-row 1."
        ]
    if label or reading.no_labels:
        return []
    if not category:
        return [f"{table.name} has no labels, so its rows were not used."]
    if sum(map(bool, table.columns)) > 1:
        return [
            f"{table.name} has no obvious label column, so its rows are the category "
            f"{category!r}. If it has one, choose it with --label-column."
        ]
    if plain(category) in ("label", "labels"):
        return [
            f"{table.name} was read as text. If it holds labels, put them in one table with theirs."
        ]
    return [] if reading.separator else hidden_labels(table.name, [text for text, _ in rows])


def read_source(data: str | Path, reading: Reading) -> Source:
    reading.check()
    address = str(data)
    if address.startswith("recipe:"):
        name = one_of("recipe", address.removeprefix("recipe:"), RECIPES)
        return _from_recipe(Source(name, f"recipe:{name}"), RECIPES[name], reading)
    if folder := building.cached(data):
        if not (folder / "train").is_dir():
            raise CatGANError(f"{address} is a test for transfer models, and has no training text.")
        return replace(_from_path(folder, reading), address=building.PREFIX + folder.name)
    if repo := hub.repo_of(data, "datasets/"):
        return _from_hub(Source(repo.split("/")[-1], address), repo, reading, {})
    return _from_path(Path(data).expanduser(), reading)


def split_files(path: Path) -> dict[str, list[Path]]:
    """The files of each split."""
    found: dict[str, list[Path]] = {"train": []}
    for part in _layout(path, "auto").parts:
        found.setdefault(part.split, []).extend(part.files)
    return found


def _layout(path: Path, file_names: str) -> Layout:
    if not path.exists():
        cure = f" Build it with: catgan data {path.name} --out {shlex.quote(str(path))}"
        known = path.name in manifest.names()
        raise CatGANError(f"There is no file or folder {path}.{cure * known}")
    return layout_of(path, file_names)


def _from_path(path: Path, reading: Reading) -> Source:
    whole = path.resolve().name
    name = (Path(bare_name(path)).stem if path.is_file() else whole).lstrip(".") or "text"
    source = Source(name, whole if path.is_file() else f"data/{whole}")
    with unpacked(path) as inside:
        layout = _layout(inside, reading.file_names)
        training = [part for part in layout.parts if part.split == "train"]
        if not training:
            held = [part.name for part in layout.parts] + layout.unread
            raise CatGANError(
                f"Found no training text in {whole}{f', which holds {listed(held)}' * bool(held)}. "
                "Give a table or a .txt file, or a folder with one for each category or split."
            )
        if len({part.category for part in training}) > MAX_CATEGORIES and not reading.no_labels:
            raise CatGANError(
                f"{whole} has files for more than {MAX_CATEGORIES} categories, which is the "
                "limit. To make them one category, use --no-labels."
            )
        source.unread, source.notes = layout.unread, layout.notes
        for part in layout.parts:
            # A table on its own is not a category, so it has to say where its labels are.
            alone = len(training) == 1 and not is_text(part.files[0])
            source.add_part(replace(part, category=None) if alone else part, reading)
    return source


def _from_hub(source: Source, repo: str, reading: Reading, classes: dict[str, list[str]]) -> Source:
    for table in sorted(read_hub(repo, reading.config, classes), key=lambda t: t.split != "train"):
        if table.split:
            source.add_table(table.split, table, reading)
        else:
            source.unread.append(table.name)
    return source


def _from_recipe(source: Source, recipe: Recipe, reading: Reading) -> Source:
    if recipe.dataset.startswith(building.PREFIX):
        return replace(
            read_source(recipe.dataset, reading), name=source.name, address=source.address
        )
    reading = replace(
        reading,
        text_column=recipe.text_column,
        label_column=None if reading.no_labels else recipe.label_column,
        no_labels=reading.no_labels or not recipe.label_column,
        max_rows=reading.max_rows or recipe.max_rows,
        config=recipe.config,
    )
    classes = (
        {recipe.label_column: list(recipe.names)} if recipe.names and recipe.label_column else {}
    )
    for split, rows in _from_hub(source, recipe.dataset, reading, classes).splits.items():
        source.splits[split] = [
            (reduce(lambda done, pair: done.replace(*pair), recipe.breaks.items(), text), label)
            for text, label in rows
            if label not in recipe.without
        ]
        source.dropped["rows that the recipe leaves out"] += len(rows) - len(source.splits[split])
    return source
