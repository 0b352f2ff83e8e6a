"""Making a study: seeded, unfiltered items from models, real text and outside systems."""

import logging
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from catgan.errors import CatGANError, Message, Option, one_of, whole_number
from catgan.models.text_generator import SamplingOptions, TextGenerator
from catgan.models.transfer_model import TransferModel
from catgan.seeds import MAX_SEED, derive
from catgan.settings import parse
from catgan.study import checks, design
from catgan.study.design import CHECK, Item, Question, Study, by_category_and_model
from catgan.study.outside import conventions, drawn, respelled

REAL = "real text"
MAX_PER_CATEGORY, MAX_ITEMS, MAX_QUESTIONS = 2000, 50_000, 10
Models = Mapping[str, TextGenerator | TransferModel]
Texts = dict[str, list[str]]
"""Category to sentences as a person would write them."""
logger = logging.getLogger(__name__)


def check_count(count: int) -> int:
    return whole_number("The number of samples", count, 1, MAX_PER_CATEGORY)


def sampled(name: str, model: TextGenerator, count: int, sampling: SamplingOptions) -> Texts:
    """A model's samples. The seed depends on its name, or related models would write the same."""
    texts: Texts = {}
    sampling = replace(sampling, seed=derive(sampling.seed or 0, name) % MAX_SEED)
    for generated in model.generate(None, count, sampling):
        texts.setdefault(generated.sample["category"], []).append(generated.sample["text"])
    return texts


def create(
    name: str,
    models: Models,
    *,
    count: int = 100,
    sampling: SamplingOptions | None = None,
    raters: int = 5,
    real: Texts | None = None,
    sources: Texts | None = None,
    outside: Sequence[Item] = (),
    instructions: str | None = None,
    pairwise: bool = False,
    questions: Sequence[Question] = (),
    consent: str = "",
    wording: Mapping[str, str] | None = None,
) -> Study:
    """Make a study of `count` items for each system and category, or as many as every system has.

    The seed of `sampling` decides every random choice. Transfer models all rewrite `sources`, or
    else those of the `outside` rewrites. `wording` gives the words that raters see for a category.
    """
    count, sampling = check_count(count), sampling or SamplingOptions(seed=0)
    seed, kind = sampling.seed or 0, _kind(models, outside, real)
    items, first = _items(REAL, real or {}), next(iter(models.values()), None)
    tokenizer = first.manifest.tokenizer if first else conventions(outside, [i.text for i in items])
    outside = drawn(respelled(outside, tokenizer), count, seed)
    if outside and isinstance(first, TransferModel):
        if sources:
            logger.warning("The models rewrite the outside file's sources, and not --sources.")
        sources = _sources_of(outside, first)
    for label, model in models.items():
        if isinstance(model, TextGenerator):
            items += _items(label, sampled(label, model, count, sampling))
        else:
            items += _rewrites(label, model, sources)
    if taken := {item.model for item in outside} & {CHECK, *(item.model for item in items)}:
        raise CatGANError(f"The name {min(taken)!r} is taken. Rename it in the file of sentences.")
    items = _equally_many(_with_same_categories([*items, *outside]))
    rng = random.Random(derive(seed, "items"))
    # Scrambled words need not score low on the owner's own question.
    make_checks = checks.explicit if questions else checks.scrambled
    check_items = make_checks(items, pairwise, rng)
    if pairwise:
        items = _pairs(items)
    if len(items) > MAX_ITEMS:
        raise CatGANError(f"That makes {len(items):,} items, and the limit is {MAX_ITEMS:,}.")
    items += check_items
    rng.shuffle(items)  # They are numbered afterwards, so that an id reveals nothing.
    values = {
        "name": name,
        "kind": kind,
        "instructions": instructions or design.introduction(kind, pairwise, questions),
        "questions": _checked(questions or design.standard_questions(kind, pairwise), pairwise),
        "pairwise": pairwise,
        "consent": consent,
        "explicit_checks": bool(questions),
        "wording": _wording(wording or {}, items),
        "raters": whole_number("The number of raters", raters, 1, 100),
        "items": [replace(item, id=f"i{number:05}") for number, item in enumerate(items, 1)],
        "provenance": {
            "seed": seed,
            "temperature": sampling.temperature,
            **sampling.truncation.rules,
            "weights": {label: model.checkpoint.weights_digest for label, model in models.items()},
        },
    }
    return parse(Study, values)


def _kind(models: Models, outside: Sequence[Item], real: Texts | None) -> str:
    kinds = {"generation" if isinstance(m, TextGenerator) else "transfer" for m in models.values()}
    kinds |= {"transfer" if item.source else "generation" for item in outside}
    if real:
        kinds.add("generation")
    if not kinds:
        raise CatGANError("Give at least one model, or a file of sentences.")
    if len(kinds) > 1:
        raise CatGANError(
            "A study rates either samples (generators and real text) or rewrites (transfer models "
            "and rows with a source), and not both."
        )
    return kinds.pop()


def _wording(wording: Mapping[str, str], items: Sequence[Item]) -> list[tuple[str, str]]:
    categories = sorted({item.category for item in items})
    words = {one_of("category", name, categories): text for name, text in wording.items()}
    if numbers := [name for name in categories if name.isdecimal() and name not in words]:
        advice = Option("wording", f'"{numbers[0]}=WORDS"')
        logger.warning(Message(f"Raters will see the category {numbers[0]}. Word it with ", advice))
    return sorted(words.items())


def _checked(questions: Sequence[Question], pairwise: bool) -> Sequence[Question]:
    keys = {question.key.casefold() for question in questions}
    if not len(keys) == len(questions) <= MAX_QUESTIONS:
        raise CatGANError(f"A study has up to {MAX_QUESTIONS} questions, each with its own key.")
    wanted = len(design.SIDES) if pairwise else design.FIVE_POINTS.high
    for question in questions:
        texts = (question.key, question.prompt, *question.anchors)
        if len(question.anchors) != wanted or not all(map(str.strip, texts)):
            raise CatGANError(
                f"The question {question.key!r} needs a key, a prompt and {wanted} anchors."
            )
    return questions


def _items(model: str, texts: Texts) -> list[Item]:
    return [Item(model=model, category=name, text=text) for name in texts for text in texts[name]]


def _rewrites(label: str, model: TransferModel, sources: Texts | None) -> list[Item]:
    if not sources:
        raise CatGANError("A transfer study needs sentences to rewrite: give --sources.")
    items = []
    for style, rows in sources.items():
        target = model.categories[1 - model.style(style)]
        items += [
            Item(model=label, category=target, text=rewrite["text"], source=rewrite["source"])
            for rewrite in model.stream(rows, target, style)
        ]
    return items


def _sources_of(outside: Sequence[Item], model: TransferModel) -> Texts:
    """The first outside system's sources, by their style. An item's category is its target."""
    system, sources = outside[0].model, Texts()
    for item in (item for item in outside if item.model == system):
        sources.setdefault(model.categories[1 - model.style(item.category)], []).append(item.source)
    return sources


def _with_same_categories(items: list[Item]) -> list[Item]:
    """Spell the categories alike, and refuse a system that lacks one: raters could tell."""
    spellings = {item.category.casefold(): item.category for item in reversed(items)}
    items = [replace(item, category=spellings[item.category.casefold()]) for item in items]
    groups = by_category_and_model(items)
    for model in dict.fromkeys(item.model for item in items):
        if missing := sorted(category for category in groups if model not in groups[category]):
            raise CatGANError(
                f"Every system in a study needs the same categories, and {model} lacks "
                f"{', '.join(missing)}."
            )
    return items


def _equally_many(items: list[Item]) -> list[Item]:
    """In each category, cut every system's items to the number that all of them have."""
    surplus: set[int] = set()
    for category, systems in by_category_and_model(items).items():
        fewest = min(systems.values(), key=len)
        if extra := [id(item) for rows in systems.values() for item in rows[len(fewest) :]]:
            message = "%s has only %d items of %s, so every system gets that many."
            logger.warning(message, fewest[0].model, len(fewest), category)
            surplus.update(extra)
    return [item for item in items if id(item) not in surplus]


def _pairs(items: Sequence[Item]) -> list[Item]:
    """Pair each system's nth item of a category with every other's, so rewrites share a source."""
    pairs = [
        replace(a, other_model=b.model, other_text=b.text, group=f"{number}.{place}")
        for number, systems in enumerate(by_category_and_model(items).values())
        for place, row in enumerate(zip(*(systems[name] for name in sorted(systems)), strict=True))
        for a, b in combinations(row, 2)
    ]
    if not pairs:
        raise CatGANError("An A/B study needs at least two systems.")
    return pairs
