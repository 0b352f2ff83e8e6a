"""Reading whatever DATA names: a file, a folder, an archive, a corpus, a recipe or a dataset."""

import shlex
from dataclasses import replace
from pathlib import Path

from catgan import hub
from catgan.data.columns import expected_names
from catgan.data.files.archives import bare_name, check_downloaded, check_size, unpacked
from catgan.data.files.arrow import read_hub
from catgan.data.files.layout import Part, is_text, layout_of
from catgan.data.files.lines import read_plain
from catgan.data.files.parallel import AS_CATEGORIES, read_parallel
from catgan.data.files.problems import Note, ReadingError, explained
from catgan.data.files.table import Table, column_key, listed, look_like_labels, spread
from catgan.data.public import building, manifest
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.data.recipes import RECIPES, Recipe
from catgan.data.sources import Source
from catgan.data.tables import read_tables
from catgan.errors import CatGANError, Option, one_of


def read_source(data: str | Path, reading: Reading) -> Source:
    reading.check()
    source = _read(data, reading)
    source.settle_several_labels(reading)
    return source


def _read(data: str | Path, reading: Reading) -> Source:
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


def corpus_name(path: Path) -> str:
    """A folder's name, or a file's without its endings."""
    name = Path(bare_name(path)).stem if path.is_file() else path.resolve().name
    return name.lstrip(".") or "text"


def _from_path(path: Path, reading: Reading) -> Source:
    if not path.exists():
        problem = f"There is no file or folder {path}."
        if path.name in manifest.names():
            problem += f" Build it with: catgan data {path.name} --out {shlex.quote(str(path))}"
        raise CatGANError(problem)
    full_name, name = path.resolve().name, corpus_name(path)
    source = Source(name, full_name if path.is_file() else f"data/{full_name}")
    with unpacked(path) as inside:
        layout = layout_of(inside, reading.file_names)
        training = [part for part in layout.parts if part.split == "train"]
        if not training:
            contents = [part.name for part in layout.parts] + layout.unread
            holding = f", which holds {listed(contents)}" if contents else ""
            raise CatGANError(
                f"Found no training text in {full_name}{holding}. "
                "Give a table or a .txt file, or a folder with one for each category or split."
            )
        if len({part.category for part in training}) > MAX_CATEGORIES and not reading.no_labels:
            raise ReadingError(
                f"{full_name} has files for more than {MAX_CATEGORIES} categories, which is the "
                "limit.",
                *("To make them one category, use ", Option("no_labels"), "."),
            )
        source.unread, source.notes = layout.unread, list(layout.notes)
        source.depends_on_names = layout.depends_on_names
        for part in layout.parts:
            # A table on its own is not a category, so it has to say where its labels are.
            is_lone_table = len(training) == 1 and not is_text(part.files[0])
            for table in sorted(_tables_of(part, reading), key=lambda t: t.split != "train"):
                category = None if is_lone_table else part.category
                source.add_table(table.split or part.split, table, reading, category)
        source.public = manifest.are_public(file for part in training for file in part.files)
    if reading.file_names == "auto" and not (reading.earlier_rules or source.public):
        _check_no_file_of_labels(source)
    if len(source.column_names) == 1 and source.declared == [name] and not reading.no_labels:
        only = f"{source.files[0].name} has only one column, so all its rows are one category."
        source.notes.append(Note(only))
    return source


def _tables_of(part: Part, reading: Reading) -> list[Table]:
    if part.labels:
        tables = [read_parallel(part.files[0], part.labels, reading)]
    elif part.is_folder:
        check_size(part.name, sum(file.stat().st_size for file in part.files))
        check_downloaded(part.files[0])
        with explained(f"A file in {part.name}"):
            tables = [read_plain(part.name, part.files, reading)]
    else:
        tables = read_tables(part.files[0], expected_names(reading), reading)
    return [table if table.split else replace(table, name=part.name) for table in tables]


def _check_no_file_of_labels(source: Source) -> None:
    """Refuse a category that is really the labels of another file, whose name did not say which."""
    files = [file for file in source.files if file.split == "train" and not file.label_column]

    def holds_labels(category: str | None) -> bool:
        lines = spread([text for text, label in source.splits["train"] if label == category])
        return look_like_labels(lines) and not any(" " in line for line in lines)

    def holds_sentences(texts: list[str]) -> bool:
        return all(" " in text for text in texts)

    for file in files if len(files) > 1 else ():
        is_named_so = column_key(file.category or "") in ("label", "labels")
        could_label = not any(" " in text for text, _ in file.first_rows) and any(
            other.rows == file.rows and holds_sentences([text for text, _ in other.first_rows])
            for other in files
        )
        if is_named_so or (could_label and holds_labels(file.category)):
            raise ReadingError(
                f"{file.name} seems to hold labels, and not the texts of a category. If they "
                "belong to another file line for line, call the two text.txt and labels.txt, or "
                "put them in one table. If not, move it away.",
                AS_CATEGORIES,
            )


def _from_hub(source: Source, repo: str, reading: Reading, classes: dict[str, list[str]]) -> Source:
    for table in sorted(read_hub(repo, reading.config, classes), key=lambda t: t.split != "train"):
        if table.split:
            source.add_table(table.split, table, reading)
        else:
            source.unread.append(table.name)
    return source


def _from_recipe(source: Source, recipe: Recipe, reading: Reading) -> Source:
    if recipe.dataset.startswith(building.PREFIX):
        return replace(_read(recipe.dataset, reading), name=source.name, address=source.address)
    reading = replace(
        reading,
        text_column=recipe.text_column,
        label_column=None if reading.no_labels else recipe.label_column,
        no_labels=reading.no_labels or not recipe.label_column,
        max_rows=reading.max_rows or recipe.max_rows,
        config=recipe.config,
    )
    classes = {}
    if recipe.names and recipe.label_column:
        classes[recipe.label_column] = list(recipe.names)
    for split, rows in _from_hub(source, recipe.dataset, reading, classes).splits.items():
        kept = [
            (recipe.cleaned(text), label) for text, label in rows if label not in recipe.without
        ]
        source.splits[split] = kept
        source.dropped["rows that the recipe leaves out"] += len(rows) - len(kept)
    return source
