"""Making an outside system's items like the others: in spelling, in number and in their sources."""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from catgan.data.reading import Reading
from catgan.data.segmenting import choose_tokenizer
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import NUMBER, Tokenizer, is_unspaced
from catgan.errors import CatGANError
from catgan.seeds import derive
from catgan.study.design import Item

_UNKNOWN = "<unk>"
logger = logging.getLogger(__name__)


def conventions(outside: Sequence[Item], real: Sequence[str]) -> Tokenizer | None:
    """The spelling for a study with no model: that of its tokenised systems, or of its real text.

    None if all the text is raw, which then stays as it is.
    """
    systems: dict[str, list[str]] = {}
    for item in outside:
        systems.setdefault(item.model, []).append(item.text)
    tokenised = [
        texts for texts in systems.values() if not choose_tokenizer(texts, Reading(), None)
    ]
    if not (tokenised or real):
        return None
    if real and is_unspaced("".join(real)):
        return Tokenizer(lowercase=False, contractions="joined", characters=True)
    counts = Counter(word for texts in tokenised for text in texts for word in text.split())
    if any("[number]" in text for text in real):
        counts[NUMBER] += 1
    return Tokenizer.infer(counts)


def respelled(outside: Sequence[Item], tokenizer: Tokenizer | None) -> list[Item]:
    """Tokenise the items and write them out as a model's are, so spelling gives nothing away."""
    if tokenizer is None:
        return list(outside)

    def written(text: str) -> str:
        tokens = [t for part in text.split(_UNKNOWN) for t in (_UNKNOWN, *tokenizer.tokenize(part))]
        return render(tokens[1:], tokenizer)

    return [replace(item, text=written(item.text), source=written(item.source)) for item in outside]


def drawn(outside: Sequence[Item], count: int, seed: int) -> list[Item]:
    """Draw up to `count` items for each system and category.

    Rewrites are of sources that every system has, and in the same order for each.
    """
    cells: dict[str, dict[str, dict[tuple[str, int], Item]]] = {}
    repeats = Counter[tuple[str, str, str]]()
    for item in outside:
        category = item.category.casefold()
        repeats[category, item.model, item.source] += 1
        key = item.source, repeats[category, item.model, item.source]
        cells.setdefault(category, {}).setdefault(item.model, {})[key] = item
    chosen, rng = list[Item](), random.Random(derive(seed, "outside"))
    for category, systems in cells.items():
        first, *others = systems.values()
        shared = [key for key in first if all(key in other for other in others)]
        if not shared:
            raise CatGANError(
                f"The outside systems' rewrites into {category!r} have no source in common, so "
                "they cannot be compared."
            )
        size = min(count, len(shared))
        keys = rng.sample(shared, size)
        for items in systems.values():
            are_rewrites = bool(keys[0][0])
            chosen += [
                items[key] for key in (keys if are_rewrites else rng.sample(list(items), size))
            ]
    if len(chosen) < len(outside):
        logger.info("Drew %s of the %s outside items.", f"{len(chosen):,}", f"{len(outside):,}")
    return chosen
