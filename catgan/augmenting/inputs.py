"""Reading the files that go with the user's rows: candidates from elsewhere, and test rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from catgan.augmenting.examples import MAX_ROWS
from catgan.data.files.rows import listed
from catgan.data.loading import load_rows
from catgan.data.names import name_key
from catgan.data.reading import Reading
from catgan.data.sources import Row
from catgan.errors import CatGANError


def read_beside(
    file: str | Path, split: str, reading: Reading, categories: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """A file's rows, with their labels spelled as in `categories`, and notes on reading it.

    The file may be laid out like the user's data or in the usual way, since it often comes from
    another program. If it has several parts, `split` is the one to take.
    """
    like_the_data = replace(reading, min_rows=0, max_rows=None)
    if like_the_data != Reading():
        with suppress(CatGANError):
            return _read(file, split, like_the_data, categories)
    try:
        return _read(file, split, Reading(), categories)
    except CatGANError as error:
        if not error.message.options:
            raise
        advice = " Such an option holds for every file, so it may be easier to save this one as "
        raise CatGANError(error.message, advice, "UTF-8, with columns text and label.") from None


def _read(
    file: str | Path, split: str, reading: Reading, categories: Sequence[str]
) -> tuple[list[Row], list[str]]:
    splits, notes = load_rows(file, reading)
    rows, name = splits.get(split) or splits["train"], Path(file).name
    if len(rows) > MAX_ROWS:
        raise CatGANError(f"The limit here is {MAX_ROWS:,} rows, and {name} has {len(rows):,}.")
    spellings = {_label_key(category): category for category in categories}
    rows = [
        (text, label if label in categories else spellings.get(_label_key(label), label))
        for text, label in rows
    ]
    labels = [label for label, _ in Counter(label for _, label in rows).most_common()]
    if set(labels).isdisjoint(categories):
        raise CatGANError(
            f"No label in {name} is one of your categories. It has {listed(labels)}, and your "
            f"rows have {listed(list(categories))}."
        )
    return rows, [f"{name}: {note}" for note in notes]


def _label_key(label: str) -> str:
    """A language model readily writes `Lost card` for `lost_card`."""
    return name_key(label.replace("_", " "))
