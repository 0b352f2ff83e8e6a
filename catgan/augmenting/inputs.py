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
from catgan.data.reading import ENCODING, Reading
from catgan.data.sources import Row
from catgan.data.tables import USUAL_FORM, advising_only, utf8_first
from catgan.errors import CatGANError


def read_beside(
    file: str | Path, split: str, reading: Reading, categories: Sequence[str]
) -> tuple[list[Row], list[str]]:
    """A file's rows, with their labels spelled as in `categories`, and notes on reading it.

    The file may be laid out like the user's data or in the usual way, since it often comes from
    another program. If it has several parts, `split` is the one to take.
    """
    usual = Reading(
        no_labels=reading.no_labels,
        several_labels=reading.several_labels,
        skip_bad_rows=reading.skip_bad_rows,
    )
    like_the_data = replace(reading, encoding=ENCODING, min_rows=0, max_rows=None)

    def read(layout: Reading) -> tuple[list[Row], list[str]]:
        return utf8_first(
            lambda encoding: _read(file, split, replace(layout, encoding=encoding), categories),
            reading.encoding,
        )

    if like_the_data != usual:
        with suppress(CatGANError):
            return read(like_the_data)
    with advising_only({"several_labels", "skip_bad_rows"}, otherwise=USUAL_FORM):
        return read(usual)


def _read(
    file: str | Path, split: str, reading: Reading, categories: Sequence[str]
) -> tuple[list[Row], list[str]]:
    splits, notes = load_rows(file, reading)
    rows, name = splits.get(split) or splits["train"], Path(file).name
    if len(rows) > MAX_ROWS:
        raise CatGANError(f"The limit here is {MAX_ROWS:,} rows, and {name} has {len(rows):,}.")
    if reading.no_labels:  # Each file's one category is named after it.
        rows = [(text, categories[0]) for text, _ in rows]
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
    """A key that is equal for `lost_card` and `Lost card`, which a language model may write."""
    return name_key(label.replace("_", " "))
