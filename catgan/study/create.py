"""Making a study: seeded, unfiltered items from models, real text and outside systems."""

import logging
import random
import string
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from statistics import median

from catgan.data.corpus import Split
from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer, is_unspaced
from catgan.errors import CatGANError, Message, Option, one_of, whole_number
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import Sampling, TextGenerator, check_temperature
from catgan.models.transfer_model import TransferModel
from catgan.seeds import MAX_SEED, derive
from catgan.settings import parse
from catgan.study import design
from catgan.study.design import CHECK, Item, Question, Study
from catgan.study.outside import conventions, drawn, respelled

REAL = "real text"
MAX_PER_CATEGORY, MAX_ITEMS, MAX_QUESTIONS = 2000, 50_000, 10
Texts = dict[str, list[str]]
"""Category to sentences as a person would write them."""
logger = logging.getLogger(__name__)


def pick(split: Split, tokenizer: Tokenizer, count: int, seed: int) -> Texts:
    """Random sentences of a corpus, written out just as a model's are."""
    rng = random.Random(derive(seed, REAL))
    return {
        name: [render(row, tokenizer) for row in rng.sample(rows, min(count, len(rows)))]
        for name, rows in split.items()
    }


def sampled(
    name: str,
    model: TextGenerator,
    count: int,
    temperature: float,
    seed: int,
    truncation: Truncation = NONE,
) -> Texts:
    """A model's samples. The seed depends on its name, or related models would write the same."""
    texts: Texts = {}
    sampling = Sampling(temperature, derive(seed, name) % MAX_SEED, truncation=truncation)
    for generated in model.generate(None, count, sampling):
        texts.setdefault(generated.sample["category"], []).append(generated.sample["text"])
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
    truncation: Truncation = NONE,
    pairwise: bool = False,
    questions: Sequence[Question] = (),
    consent: str = "",
    wording: Mapping[str, str] | None = None,
) -> Study:
    """Make a study of `count` items for each system and category, or as many as every system has.

    Transfer models all rewrite `sources`, or else those of the `outside` rewrites. `wording` gives
    the words that raters see for a category.
    """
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
    first = next(iter(models.values()), None)
    tokenizer = first.manifest.tokenizer if first else conventions(outside, [i.text for i in items])
    outside = drawn(respelled(outside, tokenizer), count, seed)
    if outside and isinstance(first, TransferModel):
        if sources:
            logger.warning("The models rewrite the outside file's sources, and not --sources.")
        sources = _sources_of(outside, first)
    for label, model in models.items():
        if isinstance(model, TextGenerator):
            items += _items(label, sampled(label, model, count, temperature, seed, truncation))
        else:
            items += _rewrites(label, model, sources)
    if taken := {item.model for item in outside} & {CHECK, *(item.model for item in items)}:
        raise CatGANError(f"The name {min(taken)!r} is taken. Rename it in the file of sentences.")
    items = _equally_many(_with_one_spelling([*items, *outside]))
    rng = random.Random(derive(seed, "items"))
    if questions:  # Nothing says that scrambled words should score low on the owner's question.
        checks = _explicit_checks(items, pairwise, rng)
    elif pairwise:
        checks = _against_items(_scrambled_checks(items, rng), items, rng)
    else:
        checks = _scrambled_checks(items, rng)
    if pairwise:
        items = _pairs(items)
    if len(items) > MAX_ITEMS:
        raise CatGANError(f"That makes {len(items):,} items, and the limit is {MAX_ITEMS:,}.")
    items += checks
    rng.shuffle(items)
    values = {
        "name": name,
        "kind": kind,
        "instructions": instructions or design.introduction(kind, pairwise, questions),
        "questions": tuple(questions)
        or (design.PAIRWISE_QUESTIONS if pairwise else design.QUESTIONS)[kind],
        "pairwise": pairwise,
        "consent": consent,
        "explicit_checks": bool(questions),
        "wording": _wording(wording or {}, items),
        "raters": whole_number("The number of raters", raters, 1, 100),
        "items": items,
        "provenance": {
            "seed": seed,
            "temperature": temperature,
            **truncation.rules,
            "weights": {label: model.checkpoint.weights_digest for label, model in models.items()},
        },
    }
    study = parse(Study, values).numbered()
    _check_questions(study)
    return study


def _wording(wording: Mapping[str, str], items: Sequence[Item]) -> list[tuple[str, str]]:
    categories = sorted({item.category for item in items})
    words = {one_of("category", name, categories): text for name, text in wording.items()}
    if numbers := [name for name in categories if name.isdecimal() and name not in words]:
        advice = Option("wording", f'"{numbers[0]}=WORDS"')
        logger.warning(Message(f"Raters will see the category {numbers[0]}. Word it with ", advice))
    return sorted(words.items())


def _check_questions(study: Study) -> None:
    keys = {question.key.casefold() for question in study.questions}
    if not len(keys) == len(study.questions) <= MAX_QUESTIONS:
        raise CatGANError(f"A study has up to {MAX_QUESTIONS} questions, each with its own key.")
    wanted = len(design.SIDES) if study.pairwise else design.FIVE_POINTS.high
    for question in study.questions:
        texts = (question.key, question.prompt, *question.anchors)
        if len(question.anchors) != wanted or not all(map(str.strip, texts)):
            raise CatGANError(
                f"The question {question.key!r} needs a key, a prompt and {wanted} anchors."
            )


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


def _sources_of(outside: Sequence[Item], model: TransferModel) -> Texts:
    """The first outside system's sources, by their style. An item's category is its target."""
    system, sources = outside[0].model, Texts()
    for item in (item for item in outside if item.model == system):
        sources.setdefault(model.categories[1 - model.style(item.category)], []).append(item.source)
    return sources


def _with_one_spelling(items: list[Item]) -> list[Item]:
    """Every system must have the same categories, spelled alike, or they would give it away."""
    spellings: dict[str, str] = {}
    categories_of: dict[str, set[str]] = {}
    result = []
    for item in items:
        category = spellings.setdefault(item.category.casefold(), item.category)
        categories_of.setdefault(item.model, set()).add(category)
        result.append(
            Item(id="", model=item.model, category=category, text=item.text, source=item.source)
        )
    for model, categories in categories_of.items():
        if missing := set(spellings.values()) - categories:
            raise CatGANError(
                f"Every system in a study needs the same categories, and {model} lacks "
                f"{', '.join(sorted(missing))}."
            )
    return result


def _by_cell(items: Sequence[Item]) -> dict[str, dict[str, list[Item]]]:
    """Group the items by category, and then by system."""
    cells: dict[str, dict[str, list[Item]]] = {}
    for item in items:
        cells.setdefault(item.category, {}).setdefault(item.model, []).append(item)
    return cells


def _equally_many(items: list[Item]) -> list[Item]:
    spare: set[int] = set()
    for category, systems in _by_cell(items).items():
        fewest = min(systems.values(), key=len)
        if more := [id(item) for rows in systems.values() for item in rows[len(fewest) :]]:
            message = "%s has only %d items of %s, so every system gets that many."
            logger.warning(message, fewest[0].model, len(fewest), category)
            spare.update(more)
    return [item for item in items if id(item) not in spare]


def _pairs(items: Sequence[Item]) -> list[Item]:
    """Pair each system's nth item of a category with every other's, so rewrites share a source."""
    pairs = [
        replace(a, other_model=b.model, other_text=b.text, group=f"{number}.{place}")
        for number, systems in enumerate(_by_cell(items).values())
        for place, row in enumerate(zip(*map(systems.__getitem__, sorted(systems)), strict=True))
        for a, b in combinations(row, 2)
    ]
    if not pairs:
        raise CatGANError("An A/B study needs at least two systems.")
    return pairs


def _against_items(checks: list[Item], items: Sequence[Item], rng: random.Random) -> list[Item]:
    """Make each scrambled sentence the B of a pair whose A is some system's item."""
    cells, pairs = _by_cell(items), []
    for check in checks:
        item = rng.choice(rng.choice(list(cells[check.category].values())))
        pairs.append(replace(item, model=CHECK, other_model=CHECK, other_text=check.text))
    return pairs


def _explicit_checks(items: Sequence[Item], pairwise: bool, rng: random.Random) -> list[Item]:
    """Copies of some items, each of which ends by telling the rater what to answer."""
    checks = []
    for item in rng.choices(items, k=len(items) // 10 + 4):
        if pairwise:
            text = f"{item.text} (Attention check: choose this sentence.)"
            other = f"{item.text} (Attention check: choose the other sentence.)"
            checks.append(
                replace(item, model=CHECK, other_model=CHECK, text=text, other_text=other)
            )
        else:
            text = f"{item.text} (Attention check: answer 1 to every question about this one.)"
            checks.append(replace(item, model=CHECK, text=text))
    return checks


def _scrambled_checks(items: Sequence[Item], rng: random.Random) -> list[Item]:
    """Random words of a category's items, in sentences of the same length and ending."""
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
