"""Making a study: seeded, unfiltered items from models, real text and outside systems."""

import random
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import median

from catgan.data.corpus import Split
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer, is_unspaced
from catgan.errors import CatGANError, whole_number
from catgan.models.text_generator import TextGenerator, check_temperature
from catgan.models.transfer_model import TransferModel
from catgan.seeds import MAX_SEED, derive
from catgan.settings import parse
from catgan.study.design import CHECK, INSTRUCTIONS, QUESTIONS, Item, Study

REAL = "real text"
MAX_PER_CATEGORY, MAX_ITEMS = 2000, 50_000
Texts = dict[str, list[str]]
"""Category to sentences as a person would write them."""


def pick(split: Split, tokenizer: Tokenizer, count: int, seed: int) -> Texts:
    """Random sentences of a corpus, written out just as a model's are."""
    rng = random.Random(derive(seed, REAL))
    return {
        name: [render(row, tokenizer) for row in rng.sample(rows, min(count, len(rows)))]
        for name, rows in split.items()
    }


def sampled(name: str, model: TextGenerator, count: int, temperature: float, seed: int) -> Texts:
    """Each model gets noise of its own, or related models would write the same sentences."""
    texts: Texts = {}
    for sample in model.sample(None, count, temperature, derive(seed, name) % MAX_SEED):
        texts.setdefault(sample["category"], []).append(sample["text"])
    return texts


def create(
    name: str,
    models: Mapping[str, TextGenerator | TransferModel],
    *,
    count: int = 100,
    temperature: float = 1.0,
    seed: int = 0,
    raters: int = 5,
    real: Texts | None = None,
    sources: Texts | None = None,
    outside: Sequence[Item] = (),
    instructions: str | None = None,
) -> Study:
    """`count` items for each model and category. Transfer models all rewrite `sources`."""
    count = whole_number("The number of samples", count, 1, MAX_PER_CATEGORY)
    seed = whole_number("The seed", seed, 0, MAX_SEED)
    temperature = check_temperature(temperature)
    kinds = {"generation" if isinstance(m, TextGenerator) else "transfer" for m in models.values()}
    kinds |= {"transfer" if item.source else "generation" for item in outside}
    kinds |= {"generation"} if real else set()
    if len(kinds) != 1:
        raise CatGANError(
            "A study rates either samples (generators and real text) or rewrites (transfer models "
            "and rows with a source), and not both."
            if kinds
            else "Give at least one model, or a file of sentences."
        )
    (kind,), items = kinds, _items(REAL, real or {})
    for label, model in models.items():
        if isinstance(model, TextGenerator):
            items += _items(label, sampled(label, model, count, temperature, seed))
        else:
            items += _rewrites(label, model, sources)
    if taken := {item.model for item in outside} & {CHECK, *(item.model for item in items)}:
        raise CatGANError(f"The name {min(taken)!r} is taken. Rename it in the file of sentences.")
    items = _with_one_spelling([*items, *outside])
    rng = random.Random(derive(seed, "items"))
    items += _checks(items, rng)
    rng.shuffle(items)
    values = {
        "name": name,
        "kind": kind,
        "instructions": instructions or INSTRUCTIONS[kind],
        "questions": QUESTIONS[kind],
        "raters": whole_number("The number of raters", raters, 1, 100),
        "items": items,
        "provenance": {
            "seed": seed,
            "temperature": temperature,
            "weights": {label: model.checkpoint.weights_digest for label, model in models.items()},
        },
    }
    return parse(Study, values).numbered()


def _items(model: str, texts: Texts) -> list[Item]:
    return [
        Item(id="", model=model, category=category, text=text)
        for category, rows in texts.items()
        for text in rows
    ]


def _rewrites(label: str, model: TransferModel, sources: Texts | None) -> list[Item]:
    if not sources:
        raise CatGANError("A transfer study needs sentences to rewrite: give --sources.")
    items = []
    for style, rows in sources.items():
        target = model.categories[1 - model.style(style)]
        items += [
            Item(id="", model=label, category=target, text=done["text"], source=done["source"])
            for done in model.stream(rows, target, style)
        ]
    return items


def _with_one_spelling(items: list[Item]) -> list[Item]:
    """Every system must have the same categories, spelled alike, or they would give it away."""
    if len(items) > MAX_ITEMS:
        raise CatGANError(f"That makes {len(items):,} items, and the limit is {MAX_ITEMS:,}.")
    spellings: dict[str, str] = {}
    found: dict[str, set[str]] = {}
    result = []
    for item in items:
        category = spellings.setdefault(item.category.casefold(), item.category)
        found.setdefault(item.model, set()).add(category)
        result.append(
            Item(id="", model=item.model, category=category, text=item.text, source=item.source)
        )
    for model, categories in found.items():
        if missing := set(spellings.values()) - categories:
            raise CatGANError(
                f"Every system in a study needs the same categories, and {model} lacks "
                f"{', '.join(sorted(missing))}."
            )
    return result


def _checks(items: Sequence[Item], rng: random.Random) -> list[Item]:
    """Words scrambled together from a category's items, as long as those and ended like them."""
    groups: dict[str, list[Item]] = {}
    for item in items:
        groups.setdefault(item.category, []).append(item)
    checks = []
    for category, group in groups.items():
        texts = [item.text for item in group]
        joint = "" if is_unspaced("".join(texts)) else " "
        rows = [text.split() if joint else list(text) for text in texts]
        words = [
            word.strip(string.punctuation + "。，！？") or word for row in rows for word in row
        ]
        words = [word if word.startswith("I") else word.lower() for word in words]
        length = max(8, round(median(map(len, rows))))
        ((ending, _),) = Counter(t[-1] if t[-1] in ".。" else "" for t in texts).most_common(1)
        for _ in range(len(group) // 10 + 2):
            text = joint.join(rng.choices(words, k=length)) + ending
            text, source = text[0].upper() + text[1:], rng.choice(group).source
            checks.append(Item(id="", model=CHECK, category=category, text=text, source=source))
    return checks
