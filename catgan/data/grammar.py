"""A grammar of five-word reviews, small enough that every sample can be checked exactly."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

SUBJECTS = {
    "soup": ("was", "food"),
    "pizza": ("was", "food"),
    "fries": ("were", "food"),
    "waiter": ("was", "people"),
    "chef": ("was", "people"),
    "owners": ("were", "people"),
}
"""Each noun's verb, and the kind of adjective that describes it."""
_ADJECTIVES = {
    "negative": {"food": ("cold", "bland", "greasy"), "people": ("rude", "slow", "grumpy")},
    "positive": {"food": ("tasty", "fresh", "superb"), "people": ("kind", "polite", "helpful")},
}
_ADVERBS = ("very", "really", "so")
_DETERMINERS = ("the", "our")

SENTENCES = {
    category: [
        [determiner, noun, verb, adverb, adjective]
        for noun, (verb, kind) in SUBJECTS.items()
        for adjective, adverb, determiner in product(adjectives[kind], _ADVERBS, _DETERMINERS)
    ]
    for category, adjectives in _ADJECTIVES.items()
}
"""All the sentences of each category, ordered by subject and then by adjective."""


def mark(words: Sequence[str], category: str) -> Literal["valid", "wrong", "nonsense"]:
    """Whether the words are a sentence of this category, of the wrong one, or of neither."""
    if list(words) in SENTENCES[category]:
        return "valid"
    return "wrong" if any(list(words) in others for others in SENTENCES.values()) else "nonsense"
