"""From the labels as they were typed to the categories of a corpus."""

import re
from collections import Counter
from collections.abc import Collection

from catgan.data.names import name_key
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.errors import CatGANError, Message, Option

_LIST_MARKS = re.compile(r"[,;|]")
_WEAK_MARKS = re.compile(r"[/+&#\s]")
"""These also stand inside single labels, such as `Sci/Tech` and `very good`."""


def joined_labels(labels: Collection[str]) -> dict[str, list[str]]:
    """The labels that are several joined into one, as in `delivery,price`, with their parts.

    A label with a comma is taken for a list if a part of it is a label too, or if all its parts
    come again in other lists. With a weaker mark, every part must be a label.
    """
    keys = set(map(name_key, labels))
    lists = {label: _parts(label, _LIST_MARKS) for label in labels}
    uses = Counter(part for key in keys for part in set(_parts(key, _LIST_MARKS)))
    joined = {}
    for label, parts in lists.items():
        if name_key(label).lstrip("-").isdigit():  # such as 1,0 for 1
            continue
        part_keys = list(map(name_key, parts))
        if len(parts) > 1:
            if not keys.isdisjoint(part_keys) or all(uses[key] > 1 for key in part_keys):
                joined[label] = parts
        elif len(parts := _parts(label, _WEAK_MARKS)) > 1 and keys >= set(map(name_key, parts)):
            joined[label] = parts
    return joined


def _parts(label: str, marks: re.Pattern[str]) -> list[str]:
    """The parts between the marks, without the brackets and quotes of a printed list."""
    return [part for piece in marks.split(label) if (part := piece.strip(" []()'\""))]


def categories_by_label(
    name: str, counts: Counter[str], labels: Collection[str], reading: Reading
) -> dict[str, str]:
    """The category of each of `labels` that has one: the commonest spelling of that label.

    `counts` are the training rows of each label. `name` is the corpus's, for messages.
    """
    totals, spellings = Counter[str](), dict[str, str]()
    for label, count in counts.most_common():
        key = name_key(label)
        totals[key] += count
        has_letter_case = label.upper() != label.lower()
        spellings.setdefault(key, label if has_letter_case else key)
    kept = {key: spelling for key, spelling in spellings.items() if totals[key] >= reading.min_rows}
    if len(kept) > MAX_CATEGORIES:
        raise CatGANError(
            f"{name} has {len(kept):,} categories, and the limit is {MAX_CATEGORIES}. ",
            Message("Choose another ", Option("label_column")),
            Message(", or drop the rare ones with ", Option("min_rows"), "."),
        )
    if not kept:
        raise CatGANError(
            f"{name} has no category with at least {reading.min_rows} rows of labelled text. ",
            Message("Lower ", Option("min_rows"), "."),
        )
    return {label: kept[key] for label in {*labels, *counts} if (key := name_key(label)) in kept}


def natural_order(category: str) -> tuple[int, str]:
    """A sort key: numbers in their order, then names in theirs."""
    return (len(category), category) if category.isdigit() else (10**9, category.casefold())
