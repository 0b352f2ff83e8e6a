"""Every form of DATA as labelled rows of text, split by split."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

import datasets

from catgan import hub
from catgan.data.public import building, manifest
from catgan.data.reading import MAX_CATEGORIES, TABLE_SUFFIXES, Reading
from catgan.data.recipes import RECIPES, Recipe
from catgan.data.tables import Table, header_matches, read_lines, read_table
from catgan.errors import CatGANError, one_of

TEXT_COLUMNS = (
    "text", "sentence", "content", "review", "review text", "body", "comment", "message", "tweet",
    "utterance", "headline", "question", "description", "title",
)  # fmt: skip
LABEL_COLUMNS = (
    "label", "labels", "category", "class", "sentiment", "polarity", "intent", "topic", "emotion",
    "target", "genre", "tag", "rating", "stars",
)  # fmt: skip
_SPLITS = {
    "train": "train",
    "valid": "valid",
    "validation": "valid",
    "dev": "valid",
    "test": "test",
}

Row = tuple[str, str]
"""Text and label. Either may be empty."""


@dataclass
class Source:
    name: str
    address: str
    """How to ask for it again, with no path of this machine."""
    splits: dict[str, list[Row]] = field(default_factory=dict)
    declared: list[str] = field(default_factory=list)
    """Categories that have a training file, even an empty one."""
    columns: dict[str, object] = field(default_factory=dict)

    def add_table(self, split: str, table: Table, reading: Reading) -> None:
        table = table.at_most(reading.max_rows)
        alone = reading.no_labels or sum(map(bool, table.columns)) == 1
        text = _column(table, "text", reading.text_column, TEXT_COLUMNS)
        label = None
        if reading.label_column or not alone:
            names = [name for name in LABEL_COLUMNS if table.find([name]) != text]
            label = _column(table, "label", reading.label_column, names)
        if label == text:
            raise table.refusal("cannot have one column as both the text and the label.")
        texts = table.cells(text)
        labels = table.cells(label) if label else [self.name] * len(texts)
        rows = zip(texts, labels, strict=True)
        self.splits.setdefault(split, []).extend(row for row in rows if row != (text, label))
        self.columns = {"all": list(filter(None, table.columns)), "text": text, "label": label}

    def add_file(self, split: str, path: Path, category: str, reading: Reading) -> None:
        named = filter(None, (reading.text_column, reading.label_column))
        expected = [*named, *TEXT_COLUMNS, *LABEL_COLUMNS]
        if path.suffix.lower() != ".txt" or header_matches(path, expected, reading.encoding) > 1:
            self.add_table(split, read_table(path, expected, reading.encoding), reading)
            return
        category = self.name if reading.no_labels else category
        lines = read_lines(path, reading.encoding, reading.max_rows)
        self.splits.setdefault(split, []).extend((line, category) for line in lines if line)
        self.declared += [category] * (split == "train")


def read_source(data: str | Path, reading: Reading) -> Source:
    reading.check_encoding()
    address = str(data)
    if address.startswith("recipe:"):
        name = one_of("recipe", address.removeprefix("recipe:"), RECIPES)
        return _from_recipe(Source(name, f"recipe:{name}"), RECIPES[name], reading)
    if folder := building.cached(data):
        if not (folder / "train").is_dir():
            raise CatGANError(f"{address} is a test for transfer models, and has no training text.")
        return replace(_from_path(folder, reading), address=building.PREFIX + folder.name)
    if repo := hub.repo_of(data, "datasets/"):
        source = Source(repo.split("/")[-1], address)
        for split, table in _hub_tables(repo, reading.config).items():
            source.add_table(split, table, reading)
        return source
    return _from_path(Path(data).expanduser(), reading)


def split_files(path: Path) -> dict[str, list[Path]]:
    """The files of each split: in `SPLIT/`, named `SPLIT.csv`, or else all for training."""
    if not path.exists():
        cure = f" Build it with: catgan data {path.name} --out {shlex.quote(str(path))}"
        known = path.name in manifest.names()
        raise CatGANError(f"There is no file or folder {path}.{cure * known}")
    if not path.is_dir():
        return {"train": [path]}
    found: dict[str, list[Path]] = {}
    for entry in sorted(path.iterdir()):
        if split := _SPLITS.get(entry.stem.lower()):
            found.setdefault(split, []).extend(
                _data(entry.iterdir() if entry.is_dir() else [entry])
            )
    if not found.get("train"):
        taken = [file for files in found.values() for file in files]
        found["train"] = [file for file in _data(path.iterdir()) if file not in taken]
    return found


def _data(paths: Iterable[Path]) -> list[Path]:
    return sorted(
        path
        for path in paths
        if path.is_file()
        and path.suffix.lower() in (".txt", *TABLE_SUFFIXES)
        and not path.name.startswith(".")
        and path.stem.lower() not in ("readme", "license", "licence")
    )


def _from_path(path: Path, reading: Reading) -> Source:
    files = split_files(path)
    if not files["train"]:
        raise CatGANError(
            f"Found no training text in {path}. Give a table, a .txt file, a folder of "
            "CATEGORY.txt files, or a folder with train/CATEGORY.txt files or train.csv."
        )
    if len(files["train"]) > MAX_CATEGORIES and not reading.no_labels:
        raise CatGANError(f"{path} has more than {MAX_CATEGORIES} categories, which is the limit.")
    whole = path.resolve().name
    name = (path.stem if path.is_file() else whole).lstrip(".") or "text"
    source = Source(name, whole if path.is_file() else f"data/{whole}")
    for split, found in files.items():
        for file in found:
            alone = file == path or file.stem.lower() in _SPLITS
            source.add_file(split, file, name if alone else file.stem, reading)
    return source


def _column(table: Table, role: str, named: str | None, usual: Iterable[str]) -> str:
    if found := table.find([named] if named else list(usual)):
        return found
    if named:
        raise table.refusal(f"has no column {named!r}.")
    other = ", or give --no-labels" if role == "label" else ", under a header row"
    raise table.refusal(f"has no obvious {role} column. Name one with --{role}-column{other}.")


def _hub_tables(repo: str, config: str | None) -> dict[str, Table]:
    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        with hub.explained(f"load the dataset {repo}"):
            loaded = datasets.load_dataset(repo, config)
    except CatGANError:
        raise
    except (datasets.exceptions.DatasetsError, ValueError, RuntimeError) as error:
        advice = " Choose one with --config." if "onfig" in str(error) else ""
        reason = " ".join(str(error).split())[:300]
        raise CatGANError(f"Could not load the dataset {repo}: {reason}{advice}") from None
    named = {_SPLITS[name]: rows.flatten() for name, rows in loaded.items() if name in _SPLITS}
    if "train" not in named:
        raise CatGANError(f"{repo} has no train split. It has: {', '.join(loaded)}.")
    return {split: Table(repo, rows, rows.column_names) for split, rows in named.items()}


def _from_recipe(source: Source, recipe: Recipe, reading: Reading) -> Source:
    reading = replace(
        reading,
        text_column=recipe.text_column,
        label_column=None if reading.no_labels else recipe.label_column,
        no_labels=reading.no_labels or not recipe.label_column,
        max_rows=reading.max_rows or recipe.max_rows,
    )
    for split, table in _hub_tables(recipe.dataset, recipe.config).items():
        if recipe.names and recipe.label_column in table.columns:
            classes = datasets.ClassLabel(names=list(recipe.names))
            table = replace(table, rows=table.rows.cast_column(recipe.label_column, classes))
        source.add_table(split, table, reading)
        source.splits[split] = [
            (reduce(lambda done, pair: done.replace(*pair), recipe.breaks.items(), text), label)
            for text, label in source.splits[split]
            if label not in recipe.without
        ]
    return source
