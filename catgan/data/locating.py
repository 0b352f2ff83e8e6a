"""Reading whatever DATA names: a file, a folder, an archive, a corpus, a recipe or a dataset."""

import shlex
from collections import Counter
from dataclasses import replace
from pathlib import Path

from catgan import hub
from catgan.data.columns import expected_names
from catgan.data.files.archives import bare_name, check_file, check_size, unpacked
from catgan.data.files.arrow import read_hub
from catgan.data.files.layout import AS_CATEGORIES, Part, is_text, parts_of, unread_in
from catgan.data.files.lines import read_parallel, read_plain
from catgan.data.files.problems import explained
from catgan.data.files.rows import FileRows, column_key, listed, look_like_labels
from catgan.data.labels import settle_several_labels
from catgan.data.public import building, manifest
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.data.recipes import RECIPES, Recipe
from catgan.data.sources import Source
from catgan.data.tables import read_tables
from catgan.errors import CatGANError, Message, Option, one_of


def read_source(data: str | Path, reading: Reading) -> Source:
    """The labelled rows of any DATA but an oracle or a puzzle."""
    reading.check()
    address = str(data)
    if address.startswith("recipe:"):
        name = one_of("recipe", address.removeprefix("recipe:"), RECIPES)
        source = replace(_from_recipe(RECIPES[name], name, reading), address=f"recipe:{name}")
    elif folder := building.cached(data):
        if not (folder / "train").is_dir():
            raise CatGANError(f"{address} is a test for transfer models, and has no training text.")
        source = replace(_from_path(folder, reading), address=building.PREFIX + folder.name)
    elif repo := hub.repo_of(data, "datasets/"):
        source = _from_hub(Source(repo.split("/")[-1], address), read_hub(repo, reading), reading)
    else:
        source = _from_path(Path(data).expanduser(), reading)
    settle_several_labels(source, reading)
    return source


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
    full_name = path.resolve().name
    source = Source(corpus_name(path), full_name if path.is_file() else f"data/{full_name}")
    account = source.account
    with unpacked(path) as inside:
        parts = parts_of(inside, reading.file_names)
        training = [part for part in parts if part.split == "train"]
        account.unread = unread_in(inside, parts)
        if not training:
            contents = [part.name for part in parts] + account.unread
            holding = f", which holds {listed(contents)}" if contents else ""
            raise CatGANError(
                f"Found no training text in {full_name}{holding}. "
                "Give a table or a .txt file, or a folder with one for each category or split."
            )
        if len({part.category for part in training}) > MAX_CATEGORIES and not reading.no_labels:
            fact = f"{full_name} has files for more than {MAX_CATEGORIES} categories, the limit."
            raise CatGANError(fact, " To make them one category, use ", Option("no_labels"), ".")
        for part in parts:
            # A table on its own is not a category, so it has to say where its labels are.
            category = part.category if len(training) > 1 or is_text(part.files[0]) else None
            for table in sorted(_tables_of(part, reading), key=lambda t: t.split != "train"):
                source.add(table, table.split or part.split, category, reading)
            if part.may_be_split and reading.file_names == "auto":
                fact = f"{part.name} was read as a category, although its name could be a split's."
                advice = Message(" If it is one, use ", Option("file_names", "splits"), ".")
                account.notes.append(Message(fact, advice))
        source.public = manifest.are_public(file for part in training for file in part.files)
    if reading.file_names == "auto" and not (reading.earlier_rules or source.public):
        _check_no_file_of_labels(source)
    is_one_category = account.file_categories == [source.name] and not reading.no_labels
    if is_one_category and len(account.columns) == 1:
        fact = f"{account.files[0].name} has only one column, so all its rows are one category."
        account.notes.append(Message(fact))
    return source


def _tables_of(part: Part, reading: Reading) -> list[FileRows]:
    if part.label_files:
        return [read_parallel(part, reading)]
    if part.name.endswith("/"):
        check_size(part.name, sum(file.stat().st_size for file in part.files))
        check_file(part.files[0])
        with explained(f"A file in {part.name}"):
            return [read_plain(part.name, part.files, reading)]
    tables = read_tables(part.files[0], expected_names(reading), reading)
    return [table if table.split else replace(table, name=part.name) for table in tables]


def _check_no_file_of_labels(source: Source) -> None:
    """Refuse a file that was read as a category, if it seems to hold another file's labels."""
    files = [file for file in source.account.files if file.split == "train" and file.category]
    if len(files) < 2:
        return
    row_counts_of_prose = {f.rows for f in files if all(" " in text for text, _ in f.first_rows)}
    for file in files:
        holds_labels = column_key(file.category or "") in ("label", "labels")
        if file.rows in row_counts_of_prose and not any(" " in text for text, _ in file.first_rows):
            lines = [text for text, label in source.splits["train"] if label == file.category]
            holds_labels |= look_like_labels(lines) and " " not in "".join(lines)
        if holds_labels:
            raise CatGANError(
                f"{file.name} seems to hold labels, and not the texts of a category. If they "
                "belong to another file line for line, call the two text.txt and labels.txt, or "
                "put them in one table. If not, move it away.",
                AS_CATEGORIES,
            )


def _from_hub(source: Source, tables: list[FileRows], reading: Reading) -> Source:
    for table in sorted(tables, key=lambda table: table.split != "train"):
        if table.split:
            source.add(table, table.split, None, reading)
        else:
            source.account.unread.append(table.name)
    return source


def _from_recipe(recipe: Recipe, name: str, reading: Reading) -> Source:
    if recipe.dataset.startswith(building.PREFIX):
        return replace(read_source(recipe.dataset, reading), name=name)
    reading = replace(
        reading,
        text_column=recipe.text_column,
        label_column=None if reading.no_labels else recipe.label_column,
        no_labels=reading.no_labels or not recipe.label_column,
        max_rows=reading.max_rows or recipe.max_rows,
        config=recipe.config,
    )
    tables = read_hub(recipe.dataset, reading)
    if recipe.names and recipe.label_column:
        tables = [replace(t, class_names={recipe.label_column: recipe.names}) for t in tables]
    source = _from_hub(Source(name, recipe.dataset), tables, reading)
    for split, rows in source.splits.items():
        kept = [(recipe.cleaned(row[0]), row[1]) for row in rows if row[1] not in recipe.without]
        source.splits[split] = kept
        left_out = Counter({"rows that the recipe leaves out": len(rows) - len(kept)})
        source.account.dropped += left_out
    return source
