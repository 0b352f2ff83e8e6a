"""The error for mistakes that a user can put right, and the checks that raise it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Option:
    """An option that a message advises, by its name in Python, and perhaps the value to give it."""

    name: str
    value: str | int | None = None

    def __str__(self) -> str:
        """As it is typed on the command line, such as `--text-column 2`."""
        flag = f"--{self.name.replace('_', '-')}"
        return flag if self.value is None else f"{flag} {self.value}"


class Message:
    """Text for the user in which options stay data, so that the page can name its own controls.

    `Message("Choose one with ", Option("text_column"), ".")` is the text of its parts in order.
    """

    def __init__(self, *parts: "str | Option | Message") -> None:
        self.parts: list[str | Option] = []
        for part in parts:
            self.parts += part.parts if isinstance(part, Message) else [part]

    @property
    def options(self) -> list[Option]:
        return [part for part in self.parts if isinstance(part, Option)]

    def worded(self, name_of: Callable[[Option], str]) -> str:
        """The text, with `name_of(option)` in place of each option."""
        return "".join(part if isinstance(part, str) else name_of(part) for part in self.parts)

    def __str__(self) -> str:
        return self.worded(str)

    def as_json(self) -> list[Any]:
        return [part if isinstance(part, str) else asdict(part) for part in self.parts]

    @classmethod
    def from_json(cls, parts: Iterable[Any]) -> "Message":
        return cls(*(part if isinstance(part, str) else Option(**part) for part in parts))


class CatGANError(ValueError):
    """A mistake that the user can put right. It is shown without a traceback.

    Its arguments are the parts of its `message`.
    """

    def __init__(self, *parts: str | Option | Message) -> None:
        self.message = Message(*parts)
        super().__init__(str(self.message))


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
