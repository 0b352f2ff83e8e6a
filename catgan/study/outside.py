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
    """With no model to follow, those of the systems whose text is tokenised, or of real text.

    None if all is raw text, which then stays as it is.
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
    """Raw or tokenised, text goes the way that a model's does: into tokens, and out again."""
    if tokenizer is None:
        return list(outside)

    def written(text: str) -> str:
        tokens = [t for part in text.split(_UNKNOWN) for t in (_UNKNOWN, *tokenizer.tokenize(part))]
        return render(tokens[1:], tokenizer)

    return [replace(item, text=written(item.text), source=written(item.source)) for item in outside]


def drawn(outside: Sequence[Item], count: int, seed: int) -> list[Item]:
    """Up to `count` for each system and category.

    Rewrites are of sources that every system has, and in the same order for each.
    """
    cells: dict[str, dict[str, dict[tuple[str, int], Item]]] = {}
    repeats = Counter[tuple[str, str, str]]()
    for item in outside:
        repeats[place := (item.category.casefold(), item.model, item.source)] += 1
        cells.setdefault(place[0], {}).setdefault(item.model, {})[item.source, repeats[place]] = (
            item
        )
    found, rng = list[Item](), random.Random(derive(seed, "outside"))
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
        for own in systems.values():
            found += [own[key] for key in (keys if keys[0][0] else rng.sample(list(own), size))]
    if len(found) < len(outside):
        logger.info("Drew %s of the %s outside items.", f"{len(found):,}", f"{len(outside):,}")
    return found
