"""The migration for stored runs and models: reading a user's text as earlier releases read it.

A run or a model stores a digest of its training text, and not the text. A stopped run needs the
same text to resume, and a model must not be measured on rows that it was trained on. So if today's
rules give another digest, these readings are tried until one gives the stored digest.

Up to 5b227f5, rows were held out one by one, nothing was masked, joined labels were categories and
guards stayed on cells. `Reading.earlier_rules` restores that. 441ba45 also had another tokeniser,
and understood fewer kinds of file, which the options below imitate.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from catgan.data.files.archives import FOLDER_ARCHIVES
from catgan.data.files.layout import is_text
from catgan.data.locating import read_source
from catgan.data.preparing import Loaded, prepare
from catgan.data.puzzles import Puzzle
from catgan.data.reading import Reading
from catgan.data.segmenting import irreversible_tokenizer
from catgan.data.sources import Source
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError


def load_by_earlier_rules(
    data: str | Path,
    reading: Reading,
    today: Source | None,
    known: Tokenizer | None,
    puzzle: Puzzle | None,
    digests: Collection[str],
) -> Loaded | None:
    """DATA as an earlier release read it, if that gives one of `digests`.

    `today` is DATA as today's rules read it, or None if they refuse it.
    """
    if not digests:
        return None
    for source, options in _earlier_sources(data, reading, today):
        for tokenizer in [known] if known else [None, irreversible_tokenizer(reading)]:
            with suppress(CatGANError):
                loaded = prepare(source, options, tokenizer, puzzle)
                if loaded.corpus.has_digest(digests):
                    return loaded
    return None


def _earlier_sources(
    data: str | Path, reading: Reading, today: Source | None
) -> Iterator[tuple[Source, Reading]]:
    """Each set of rows that an earlier release may have read, with the options that give it."""
    reading, tries = replace(reading, earlier_rules=True), []
    if today and not today.had_guards:
        yield today, reading
    else:
        tries.append(reading)
    files = today.account.files if today else []
    path = Path(data).expanduser()
    is_folder = path.is_dir() or path.name.lower().endswith(FOLDER_ARCHIVES)
    if not today or (is_folder and not today.public):
        tries.append(replace(reading, file_names="splits"))
        tries.append(replace(reading, file_names="categories"))
        tries.append(replace(reading, no_labels=True))  # Tables of one column were one category.
    if not today:  # 441ba45 did not look for stray quotes.
        tries.append(replace(reading, file_names="splits", quoting="standard"))
    if not today or any(file.label_column and is_text(Path(file.name)) for file in files):
        tries.append(replace(reading, separator="none"))  # It did not look for labels in lines.
    for options in tries:
        with suppress(CatGANError):
            source = read_source(data, options)
            if not today or source.splits != today.splits:
                yield source, options
    if str(data).lower() == "recipe:wmt17-news":  # In 441ba45, this was the other recipe's name.
        with suppress(CatGANError):
            yield replace(read_source("recipe:wmt17-mixed", reading), name="wmt17-news"), reading
