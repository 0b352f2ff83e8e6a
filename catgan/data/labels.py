"""From the labels as they were typed to the categories of a corpus."""

import re
from collections import Counter
from collections.abc import Collection

from catgan.data.files.rows import ColumnError, holds_several, listed, values_in
from catgan.data.names import name_key
from catgan.data.reading import MAX_CATEGORIES, Reading
from catgan.data.sources import Source
from catgan.errors import CatGANError, Message, Option

_LIST_MARKS = re.compile(r"[,;|]")
_WEAK_MARKS = re.compile(r"[/+&#\s]")
"""These also stand inside single labels, such as `Sci/Tech` and `very good`."""


def settle_several_labels(source: Source, reading: Reading) -> None:
    """Apply `Reading.several_labels` to the rows whose labels are lists, or look like `a,b`."""
    if not any(file.label_column for file in source.account.files):
        return
    counts = Counter(label for rows in source.splits.values() for _, label in rows)
    lists = {label: values_in(label) for label in counts if holds_several(label)}
    rule, joined = reading.several_labels, {}
    if rule != "keep" and not reading.earlier_rules:
        joined = joined_labels([label for label in counts if label not in lists])
    if joined and rule == "auto":
        affected = sum(counts[label] for label in joined)
        raise ColumnError(
            f"{affected:,} rows of {source.name} have several labels, such as "
            f"{listed([*joined], 2)}, and a row can be in only one category. Give each one label.",
            Message(" Or use ", Option("several_labels", "drop"), " to leave those rows out, "),
            Message(Option("several_labels", "first"), " to take the first label, or "),
            Message(Option("several_labels", "keep"), " to make each such label a category."),
            columns=source.account.columns,
        )
    if not (several := lists | joined):
        return
    single = {
        label: ", ".join(parts[:1] if rule == "first" else parts)
        for label, parts in several.items()
    }
    for split, rows in source.splits.items():
        if rule in ("auto", "drop"):
            kept = [row for row in rows if row[1] not in several]
        else:
            kept = [(text, single.get(label, label)) for text, label in rows]
        source.splits[split] = kept
        source.account.dropped += Counter({"rows with several labels": len(rows) - len(kept)})


def joined_labels(labels: Collection[str]) -> dict[str, list[str]]:
    """The labels that are several joined into one, as in `delivery,price`, with their parts.

    A label with a comma is taken for a list if a part of it is a label too, or if all its parts
    come again in other lists. With a weaker mark, every part must be a label.
    """
    keys = set(map(name_key, labels))
    uses = Counter(part for key in keys for part in set(_parts(key, _LIST_MARKS)))
    joined = {}
    for label in labels:
        if name_key(label).lstrip("-").isdigit():  # such as 1,0 for 1
            continue
        if len(parts := _parts(label, _LIST_MARKS)) > 1:
            part_keys = list(map(name_key, parts))
            if not keys.isdisjoint(part_keys) or all(uses[key] > 1 for key in part_keys):
                joined[label] = parts
        elif len(parts := _parts(label, _WEAK_MARKS)) > 1 and keys >= set(map(name_key, parts)):
            joined[label] = parts
    return joined


def _parts(label: str, marks: re.Pattern[str]) -> list[str]:
    """The parts between the marks, without the brackets and quotes of a printed list."""
    return [part for piece in marks.split(label) if (part := piece.strip(" []()'\""))]


def categories_by_label(source: Source, reading: Reading) -> dict[str, str]:
    """Map each label to its category, which is its commonest spelling. Rare ones are left out."""
    training = source.splits["train"]
    counts = Counter(dict.fromkeys(source.account.file_categories, 0))
    counts.update(label for text, label in training if text and label)
    if not counts or (source.account.columns and not training):
        raise CatGANError(_why_no_category(source))
    totals, spellings = Counter[str](), dict[str, str]()
    for label, count in counts.most_common():
        key = name_key(label)
        totals[key] += count
        has_letter_case = label.upper() != label.lower()
        spellings.setdefault(key, label if has_letter_case else key)
    kept = {key: spelling for key, spelling in spellings.items() if totals[key] >= reading.min_rows}
    if len(kept) > MAX_CATEGORIES:
        raise CatGANError(
            f"{source.name} has {len(kept):,} categories, and the limit is {MAX_CATEGORIES}.",
            Message(" Choose another ", Option("label_column")),
            Message(", or drop the rare ones with ", Option("min_rows"), "."),
        )
    if not kept:
        fact = f"{source.name} has no category with at least {reading.min_rows} rows of text."
        raise CatGANError(fact, " Lower ", Option("min_rows"), ".")
    labels = {label for rows in source.splits.values() for _, label in rows}.union(counts)
    return {label: kept[key] for label in labels if (key := name_key(label)) in kept}


def _why_no_category(source: Source) -> Message:
    name, training = source.account.files[0].name, source.splits["train"]
    if not training:
        dropped = "".join(f" Dropped {n:,} {why}." for why, n in source.account.dropped.items())
        rows = "no usable rows" if dropped else "a header but no rows below it"
        return Message(f"{name} has {rows}, and so no category to learn.{dropped}")
    if not any(text for text, _ in training):
        fact = f"Every text in {name} is empty."
        return Message(fact, " Choose another ", Option("text_column"), ".")
    return Message(
        f"No text in {name} has a label, so it has no category to learn.",
        Message(" Choose another ", Option("label_column"), ", or use ", Option("no_labels"), "."),
    )
