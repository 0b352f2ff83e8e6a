"""Reading the values of a view's controls from the page's address, one control at a time.

A value that cannot be used gives way to the control's default, and the visitor is told.
"""

from collections.abc import Callable, Mapping
from typing import Any

from catgan.errors import CatGANError, check_characters
from catgan.serving.service import WITHHELD, Service

_SHOWN = 40
"""Characters of a refused value that its notice repeats."""
_MAX_CHARACTERS = 5000


def _as_text(value: object) -> str:
    """A control's value as it stands in an address."""
    if isinstance(value, list):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str("" if value is None else value)


class Link:
    """The values that an address asks for. `service` screens what the page would repeat of them."""

    def __init__(self, asked: Mapping[str, str], service: Service | None = None) -> None:
        self.asked, self._service = asked, service
        self.makers: dict[str, Callable[..., Any]] = {}
        """For each control that was read, the function that makes its Gradio component."""
        self.updates: dict[str, dict[str, Any]] = {}
        """Each component's value, and other properties that depend on the link."""
        self.defaults: dict[str, str] = {}
        self.notices: list[str] = []

    def read(self, key: str, default: Any, parse: Callable[[str], Any], **properties: Any) -> Any:
        """Return the value of the control `key`, and record the update that will show it."""
        value = default
        if (text := self.asked.get(key)) is not None:
            try:
                if len(check_characters(text)) > _MAX_CHARACTERS:
                    raise CatGANError("It is too long.")
                value = parse(text)
            except CatGANError as error:
                shown = text[:_SHOWN].encode(errors="replace").decode()
                if str(error) == WITHHELD or self.withholds(shown):
                    shown = "(withheld)"
                self.notices.append(
                    f"The link asks for {key}={shown}. {error} "
                    f"The page shows {_as_text(default) or 'the default'} instead."
                )
        self.updates[key], self.defaults[key] = {"value": value, **properties}, _as_text(default)
        return value

    def withholds(self, text: str) -> bool:
        return self._service is not None and self._service.withheld([text])[0]
