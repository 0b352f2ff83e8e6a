"""Believable numbers for a corpus that has replaced its own with a placeholder."""

from collections.abc import Sequence
from random import Random

from catgan.data.text.tokens import NUMBER

_SMALL = (2, 2, 2, 3, 3, 3, 4, 4, 5, 5, 6, 8, 10)
_PRICES = (2, 3, 4, 5, 5, 6, 7, 8, 9, 10, 10, 12, 15, 20, 20, 25, 30, 40, 50, 100)
_BEFORE_WORD = {
    "star stars": (1, 2, 3, 4, 5),
    "min mins minute minutes seconds": (5, 10, 10, 15, 15, 20, 20, 25, 30, 30, 40, 45),
    "% percent": (10, 15, 20, 25, 50, 90, 100, 100),
    "$ bucks dollar dollars cents": _PRICES,
    "am pm a.m. p.m. o'clock": tuple(range(1, 12)),
    "hour day week month year": (1, 1, 2, 3),
}
_BY_UNIT = {unit: numbers for units, numbers in _BEFORE_WORD.items() for unit in units.split()}


def with_numbers(tokens: Sequence[str]) -> list[str]:
    """Each placeholder becomes a number that suits its neighbours, the same one every time."""
    filled = list(tokens)
    if NUMBER in tokens:
        rng, padded = Random(" ".join(tokens)), ["", *tokens, ""]
        for index, token in enumerate(tokens):
            if token == NUMBER:
                before, _, after = padded[index : index + 3]
                numbers = _PRICES if before == "$" else _BY_UNIT.get(after.lower(), _SMALL)
                filled[index] = str(rng.choice(numbers))
    return filled
