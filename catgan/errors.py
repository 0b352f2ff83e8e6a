"""The error for mistakes that a user can put right, and the checks that raise it."""

from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real


class CatGANError(ValueError):
    """Its message is shown as it stands, without a traceback."""


def whole_number(name: str, value: object, low: int, high: int) -> int:
    """Return `value` as an int. Accepts 3.0, which is how JSON clients often send 3."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise CatGANError(f"{name} must be a whole number from {low:,} to {high:,}.")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    """Return `value` as a float, refusing NaN and anything out of range."""
    if isinstance(value, int | Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if low <= float(value) <= high:
                return float(value)
    raise CatGANError(f"{name} must be a number from {low:g} to {high:g}.")


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    """Return the choice that `value` names, in any letter case."""
    choices = list(choices)
    if isinstance(value, str):
        if value in choices:
            return value
        for choice in choices:
            if choice.casefold() == value.strip().casefold():
                return choice
    raise CatGANError(f"Unknown {name} {str(value)[:60]!r}. Choose from: {', '.join(choices)}.")


def check_characters(text: str) -> str:
    """Refuse half of a surrogate pair, which JSON can carry and no reply can."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise CatGANError("The text holds a broken character. Type it again.") from None
    return text
