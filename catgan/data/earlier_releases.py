"""The migration for stored runs and models: reading a user's text as earlier releases read it.

A run or a model stores a digest of its training text, and not the text. A stopped run needs the
same text to resume, and a model must not be measured on rows that it was trained on. So if today's
rules give another digest, these readings are tried until one gives the stored digest.

Up to 5b227f5, rows were held out one by one, nothing was masked, joined labels were categories and
guards stayed on cells. `Reading.earlier_rules` restores that. 441ba45 also had another tokeniser,
and understood fewer kinds of file, which the options below imitate.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from catgan.data.files.layout import is_text
from catgan.data.locating import read_source
from catgan.data.reading import Reading
from catgan.data.segmenting import irreversible_tokenizer
from catgan.data.sources import FileAccount, Source
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError

_RENAMED_RECIPES = {"recipe:wmt17-news": "recipe:wmt17-mixed"}
"""By its name in 441ba45, a recipe's present name."""


def earlier_readings(
    data: str | Path, reading: Reading, known: Tokenizer | None, today: Source | None
) -> Iterator[tuple[Source, Reading, Tokenizer | None]]:
    """Each way in which an earlier release may have read DATA: rows, options and tokeniser.

    `today` is DATA as it is read today, or None if it is refused. Files are read again only where
    that can give other rows.
    """
    reading = replace(reading, earlier_rules=True)
    tokenizers = [known] if known else [None, irreversible_tokenizer(reading)]
    for source, options in _sources(data, reading, today):
        for tokenizer in tokenizers:
            yield source, options, tokenizer


def _sources(
    data: str | Path, reading: Reading, today: Source | None
) -> Iterator[tuple[Source, Reading]]:
    if today and not today.depends_on_rules:
        yield today, reading
    for changes in _changes_worth_trying(today):
        with suppress(CatGANError):
            options = replace(reading, **changes)
            yield read_source(data, options), options
    if renamed := _RENAMED_RECIPES.get(str(data).lower()):
        with suppress(CatGANError):
            name = str(data).lower().removeprefix("recipe:")
            yield replace(read_source(renamed, reading), name=name), reading


def _changes_worth_trying(today: Source | None) -> Iterator[dict[str, Any]]:
    if not today or today.depends_on_rules:
        yield {}
    if not today or today.depends_on_names:
        yield {"file_names": "splits"}
        yield {"file_names": "categories"}
    if not today:  # 441ba45 did not look for stray quotes.
        yield {"file_names": "splits", "quoting": "standard"}
    if not today or any(file.label_column and is_text(Path(file.name)) for file in today.files):
        yield {"separator": "none"}  # It read a line with a tab or `__label__` as plain text.
    if not today or (len(today.files) > 1 and any(map(_is_unlabelled_table, today.files))):
        yield {"no_labels": True}  # It made one category of all tables that have one column.


def _is_unlabelled_table(file: FileAccount) -> bool:
    return bool(file.category) and not (file.name.endswith("/") or is_text(Path(file.name)))
