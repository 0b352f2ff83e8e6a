"""Reading the values of a view's controls from the page's address, one control at a time.

A value that cannot be used gives way to the control's default, and the visitor is told.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from catgan.errors import CatGANError, number, one_of, whole_number
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.ui import controls

Choices = Sequence[tuple[str, str]]
_SHOWN = 40
"""Characters of a refused value that its notice repeats."""


def as_text(value: object) -> str:
    """A control's value as it stands in an address."""
    if isinstance(value, list):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str("" if value is None else value)


class Link:
    """Each method returns a control's value, and records the update that will show it."""

    def __init__(self, asked: Mapping[str, str]) -> None:
        self.asked = asked
        self.updates: dict[str, dict[str, Any]] = {}
        self.defaults: dict[str, str] = {}
        self.refused: dict[str, str] = {}
        """The notice for each value that could not be used."""

    def read(self, key: str, default: Any, parse: Callable[[str], Any], **properties: Any) -> Any:
        value = default
        if key in self.asked:
            try:
                value = parse(self.asked[key])
            except CatGANError as error:
                self.refused[key] = (
                    f"The link asks for {key}={self.asked[key][:_SHOWN]}. {error} "
                    f"The page shows {as_text(default) or 'the default'} instead."
                )
        self.updates[key], self.defaults[key] = {"value": value, **properties}, as_text(default)
        return value

    def choice(self, key: str, choices: Choices, default: str | None = None) -> str:
        values = [value for _, value in choices]
        first = next(iter(values), None) if default is None else default
        return self.read(key, first, lambda text: _among(text, values), choices=list(choices))

    def several(
        self, key: str, choices: Choices, default: list[str], spell: Callable[[str], str] = str
    ) -> list[str]:
        def parse(text: str) -> list[str]:
            values = [value for _, value in choices]
            return [_among(spell(item), values) for item in text.split(",") if item]

        return self.read(key, default, parse, choices=list(choices))

    def number(self, key: str, low: float, high: float, default: float, **properties: Any) -> Any:
        """A number from `low` to `high`. It must be whole if both limits are integers."""
        whole = isinstance(low, int) and isinstance(high, int)
        check: Callable[..., float] = whole_number if whole else number

        def parse(text: str) -> float:
            try:
                return check("It", (int if whole else float)(text), low, high)
            except ValueError:
                kind = "whole number" if whole else "number"
                raise CatGANError(f"It must be a {kind} from {low:,} to {high:,}.") from None

        return self.read(key, default, parse, **properties)

    def text(self, key: str, default: str = "", **properties: Any) -> str:
        """Any text. Its length is checked by the view that uses it."""
        return self.read(key, default, str, **properties)

    def flag(self, key: str) -> bool:
        return self.read(key, False, lambda text: _among(text, ["true", "false"]) == "true")

    def corpus(self, catalogue: Catalogue, names: Sequence[str]) -> str:
        """A corpus with a model among `names`. The default is that of the last model chosen."""
        choices = controls.corpus_choices(catalogue, names)
        like = corpus_of(catalogue.resolve(self.asked.get("like", "")))
        return self.choice("corpus", choices, like if like in map(corpus_of, names) else None)

    def model(self, catalogue: Catalogue, names: Sequence[str]) -> str:
        """A model among `names`, and its corpus. The default has the last method chosen."""
        of_corpus = controls.beside(names, self.corpus(catalogue, names))
        method = method_of(catalogue.resolve(self.asked.get("like", "")))
        same_method = (name for name in of_corpus if method_of(name) == method)
        first = next(same_method, catalogue.best_ready(of_corpus))
        name = self.read("model", first, lambda text: _among(catalogue.resolve(text), names))
        self.updates["model"]["choices"] = controls.model_choices(controls.beside(names, name))
        self.updates["corpus"]["value"] = corpus_of(name)
        return name


def _among(text: str, values: Sequence[str]) -> str:
    """`one_of`, with a message short enough for a notice."""
    try:
        return one_of("choice", text, values)
    except CatGANError:
        raise CatGANError("There is no such choice here.") from None
