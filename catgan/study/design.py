"""A study: items, instructions and scale, frozen under an id that is a digest of them all."""

import hashlib
import json
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from catgan.errors import CatGANError
from catgan.settings import Count, parse, settings
from catgan.storage import files

FORMAT, VERSION = "catgan-study", 2
SCORES = (1, 2, 3, 4, 5)
SIDES = ("A is better", "B is better", "Both are equally good", "Neither is good")
A, B, BOTH, NEITHER = 1, 2, 3, 4
"""The answers to an A/B question. As stored, A is an item's `text` and B its `other_text`."""
CHECK = "attention check"
"""Stands as the model of an item that only tests the rater."""
_ALWAYS_STORED = ("round_items", "round_checks", "source")


def _stored(value: Any) -> Any:
    """As plain values. A field at its default is left out, so a new one changes no study's id."""
    if not is_dataclass(value):
        return tuple(map(_stored, value)) if isinstance(value, tuple) else value
    own = ((field, getattr(value, field.name)) for field in fields(value))
    return {f.name: _stored(v) for f, v in own if v != f.default or f.name in _ALWAYS_STORED}


@settings
class Question:
    key: str
    prompt: str
    anchors: tuple[str, ...]
    """What each answer means: the scores from 1 to 5, or the four `SIDES`."""


@settings
class Item:
    id: str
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

    @property
    def stimulus(self) -> tuple[str, str, str]:
        """With `other_text`, all that a rater sees."""
        return self.category, self.source, self.text


@settings
class Study:
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,39}$")]
    kind: Literal["generation", "transfer"]
    instructions: Annotated[str, Field(max_length=4000)]
    questions: tuple[Question, ...]
    """The first is the one that a scrambled sentence must score low on."""
    raters: Count
    """Wanted for each item."""
    round_items: Count = 20
    round_checks: Count = 2
    items: tuple[Item, ...]
    provenance: dict[str, Any]
    """The seed, the temperature, and the digest of each model's weights."""
    pairwise: bool = False
    consent: Annotated[str, Field(max_length=20_000)] = ""
    """What a rater must agree to before their first round."""

    @cached_property
    def id(self) -> str:
        content = json.dumps(_stored(self), sort_keys=True).encode()
        return f"{self.name}-{hashlib.sha256(content).hexdigest()[:8]}"

    @cached_property
    def twins(self) -> dict[str, list[Item]]:
        """By the id under which ratings are stored, every item that looks like that one.

        They are rated once, for all of them.
        """
        groups: dict[tuple[str, ...], list[Item]] = {}
        for item in self.items:
            groups.setdefault((*item.stimulus, item.other_text), []).append(item)
        return {group[0].id: group for group in groups.values()}

    @cached_property
    def cells(self) -> dict[tuple[str, str], list[str]]:
        """The ids to rate, without the checks, by model (or pair of models) and category."""
        found: dict[tuple[str, str], list[str]] = {}
        for key, (item, *_) in self.twins.items():
            if item.model != CHECK:
                found.setdefault((f"{item.model}\n{item.other_model}", item.category), []).append(
                    key
                )
        return found

    @cached_property
    def checks(self) -> frozenset[str]:
        return frozenset(key for key, (item, *_) in self.twins.items() if item.model == CHECK)

    @cached_property
    def models(self) -> list[str]:
        names = {name for item in self.items for name in (item.model, item.other_model)}
        return sorted(names - {CHECK, ""})

    def as_json(self) -> dict[str, Any]:
        """Under the oldest version that can hold it."""
        version = VERSION if self.pairwise or self.consent else 1
        return {"format": FORMAT, "version": version, "id": self.id, **_stored(self)}

    @classmethod
    def from_json(cls, values: Any, origin: Path) -> "Study":
        files.check_format(origin, values, FORMAT, VERSION)
        header = ("format", "version", "id")
        study = parse(cls, {key: value for key, value in values.items() if key not in header})
        if study.id != values.get("id"):
            raise CatGANError(f"The study in {origin} was edited after it was frozen.")
        return study

    def numbered(self) -> "Study":
        """With item ids that follow the present order and say nothing else."""
        return replace(
            self, items=tuple(replace(item, id=f"i{n:05}") for n, item in enumerate(self.items, 1))
        )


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
PAIRWISE_QUESTIONS = {
    kind: (Question(key="overall", prompt=prompt, anchors=SIDES),)
    for kind, prompt in {
        "generation": "Which is the better sentence for this category?",
        "transfer": "Which is the better rewrite, overall?",
    }.items()
}
PAIRWISE_INSTRUCTIONS = {
    "generation": "You will see two sentences at a time, with the category that they should belong "
    "to. Choose the one that is more correct in grammar and meaning. Ignore capital letters, and "
    "read [number] as any number.",
    "transfer": "You will see a sentence and two rewrites of it. A good rewrite is fluent, has the "
    "target style, and otherwise says the same. Choose the better one. Ignore capital letters, and "
    "read [number] as any number.",
}
INSTRUCTIONS = {
    "generation": "You will see sentences one at a time, each with the category that it should "
    "belong to. Rate how correct each is in grammar and meaning. Ignore capital letters, and read "
    "[number] as any number.",
    "transfer": "You will see a sentence and a rewrite of it, which should say the same in "
    "another style. Answer three questions about each rewrite. Ignore capital letters, and read "
    "[number] as any number.",
}
