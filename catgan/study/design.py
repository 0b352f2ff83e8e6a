"""A study: its items, instructions and questions, frozen under an id that is a hash of them."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from catgan.errors import CatGANError
from catgan.settings import Count, parse, settings
from catgan.storage import files

FORMAT, VERSION = "catgan-study", 3
SIDES = ("A is better", "B is better", "Both are equally good", "Neither is good")
A, B, BOTH, NEITHER = 1, 2, 3, 4
"""The answers to an A/B question. As stored, A is an item's `text` and B its `other_text`."""
WINNERS = {A: "model", B: "other_model", BOTH: "both", NEITHER: "neither"}
"""How an exported file names those answers."""
CHECK = "attention check"
"""The `model` of an item that tests the rater, and is never scored."""
_ALWAYS_STORED = ("round_items", "round_checks", "source")


class Scale(NamedTuple):
    """The lowest and the highest score."""

    low: float
    high: float

    def point(self, score: int) -> float:
        """The place on this scale that `score` has on the scale from 1 to 5."""
        return self.low + (self.high - self.low) * (score - 1) / 4


FIVE_POINTS = Scale(1, 5)


def _stored(value: Any) -> Any:
    """Convert to plain values. Fields at their defaults are left out, so new ones change no id."""
    if not is_dataclass(value):
        return tuple(map(_stored, value)) if isinstance(value, tuple) else value
    return {
        field.name: _stored(getattr(value, field.name))
        for field in fields(value)
        if getattr(value, field.name) != field.default or field.name in _ALWAYS_STORED
    }


@settings
class Question:
    key: str
    prompt: str
    anchors: tuple[str, ...]
    """What each answer means: the scores from 1 to 5, or the four `SIDES`."""


@settings
class Item:
    id: str = ""
    model: str
    category: str
    """The category asked for, or the target style."""
    text: str
    source: str = ""
    """The sentence that a transfer rewrote."""
    other_model: str = ""
    other_text: str = ""
    """In an A/B study, what `text` is compared with."""
    group: str = ""
    """Pairs of one group have sentences in common, so their answers are not independent."""


@settings
class Study:
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")]
    kind: Literal["generation", "transfer"]
    instructions: Annotated[str, Field(max_length=4000)]
    questions: tuple[Question, ...]
    """Attention checks are judged by the answer to the first."""
    raters: Count
    """How many raters each item should get."""
    round_items: Count = 20
    round_checks: Count = 2
    items: tuple[Item, ...]
    provenance: dict[str, Any]
    """The seed, the temperature, and the digest of each model's weights."""
    pairwise: bool = False
    consent: Annotated[str, Field(max_length=20_000)] = ""
    """What a rater must agree to before their first round."""
    explicit_checks: bool = False
    """Whether an attention check tells the rater what to answer. Otherwise it is scrambled text."""
    wording: tuple[tuple[str, str], ...] = ()
    """Pairs of a category and the words that raters see in place of its name."""

    @cached_property
    def id(self) -> str:
        content = json.dumps(_stored(self), sort_keys=True).encode()
        return f"{self.name}-{hashlib.sha256(content).hexdigest()[:8]}"

    @cached_property
    def twins(self) -> dict[str, list[Item]]:
        """Groups of items that look the same to a rater, by the id of the first in each.

        A group is rated once, under that id, and the rating counts for every item in it.
        """
        groups: dict[tuple[str, ...], list[Item]] = {}
        for item in self.items:
            visible = (item.category, item.source, item.text, item.other_text)
            groups.setdefault(visible, []).append(item)
        return {group[0].id: group for group in groups.values()}

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[str]]:
        """The ids to rate, without the checks, by model (or pair of models) and category."""
        cells: dict[tuple[str, str], list[str]] = {}
        for key, (item, *_) in self.twins.items():
            if item.model != CHECK:
                models = f"{item.model}\n{item.other_model}"
                cells.setdefault((models, item.category), []).append(key)
        return cells

    @cached_property
    def checks(self) -> frozenset[str]:
        return frozenset(key for key, (item, *_) in self.twins.items() if item.model == CHECK)

    @cached_property
    def models(self) -> list[str]:
        names = {name for item in self.items for name in (item.model, item.other_model)}
        return sorted(names - {CHECK, ""})

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, "id": self.id, **_stored(self)}

    @classmethod
    def from_json(cls, values: Any, origin: Path) -> "Study":
        files.check_format(origin, values, FORMAT, VERSION)
        header = ("format", "version", "id")
        study = parse(cls, {key: value for key, value in values.items() if key not in header})
        if study.id != values.get("id"):
            raise CatGANError(f"The study in {origin} was edited after it was frozen.")
        return study


def by_category_and_model(items: Iterable[Item]) -> dict[str, dict[str, list[Item]]]:
    groups: dict[str, dict[str, list[Item]]] = {}
    for item in items:
        groups.setdefault(item.category, {}).setdefault(item.model, []).append(item)
    return groups


_LANGUAGE = (
    "Nonsense: a jumble of words",
    "Mostly broken: only fragments make sense",
    "Understandable, with clear mistakes",
    "Good, with one small slip",
    "Correct and sensible",
)
QUESTIONS = {
    "generation": (
        Question(
            key="quality",
            prompt="How correct is its grammar and meaning, for this category?",
            anchors=_LANGUAGE,
        ),
    ),
    "transfer": (
        Question(key="fluency", prompt="Is the rewrite fluent?", anchors=_LANGUAGE),
        Question(
            key="content",
            prompt="Apart from the style, does it say the same?",
            anchors=(
                "About something else",
                "Only the topic is the same",
                "About half is kept",
                "Only a detail is lost or added",
                "Everything is kept",
            ),
        ),
        Question(
            key="style",
            prompt="Does it have the target style?",
            anchors=(
                "Clearly the opposite",
                "Leans to the opposite",
                "Neutral or mixed",
                "Leans to the target",
                "Clearly the target",
            ),
        ),
    ),
}
_PAIRWISE_PROMPTS = {
    "generation": "Which is the better sentence for this category?",
    "transfer": "Which is the better rewrite, overall?",
}
_INTRODUCTIONS = {
    ("generation", False): (
        "You will see sentences one at a time, each with the category that it should belong to.",
        "Rate how correct each is in grammar and meaning.",
    ),
    ("transfer", False): (
        "You will see a sentence and a rewrite of it, which should say the same in another style.",
        "Answer three questions about each rewrite.",
    ),
    ("generation", True): (
        "You will see two sentences at a time, with the category that they should belong to.",
        "Choose the one that is more correct in grammar and meaning.",
    ),
    ("transfer", True): (
        "You will see a sentence and two rewrites of it.",
        "A good rewrite is fluent, has the target style, and otherwise says the same. "
        "Choose the better one.",
    ),
}
"""What a rater will see, and their task, by the kind of study and whether it is pairwise."""


def standard_questions(kind: str, pairwise: bool) -> tuple[Question, ...]:
    if pairwise:
        return (Question(key="overall", prompt=_PAIRWISE_PROMPTS[kind], anchors=SIDES),)
    return QUESTIONS[kind]


def introduction(kind: str, pairwise: bool, custom_questions: Sequence[Question]) -> str:
    """The instructions that raters get if the owner has written none."""
    opening, task = _INTRODUCTIONS[kind, pairwise]
    if custom_questions:
        prompts = " ".join(f"“{question.prompt}”" for question in custom_questions)
        task = f"Each time, you will be asked: {prompts}"
    return f"{opening} {task} Ignore capital letters, and read [number] as any number."
