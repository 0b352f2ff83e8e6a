"""The one description of a control, and the other parts that tabs are made of.

A `Control` holds its name in the address, its label, its default and the values that it allows.
From these it makes its Gradio component, reads itself from a link, and checks a submitted value.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, check_characters, number, one_of, whole_number
from catgan.serving.service import WITHHELD
from catgan.ui.link import Link
from catgan.ui.views.markup import parts

# Handlers check their own arguments, which Gradio does only in part. Its checks would also raise
# an error for a number that is half typed.
EVENT: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "trigger_mode": "always_last",
    "preprocess": False,
    "concurrency_id": "models",
    "concurrency_limit": 2,
}
SAMPLING: dict[str, Any] = {"concurrency_id": "sampling", "concurrency_limit": 12}
"""For views whose samples are drawn together when several visitors ask at once."""
REWRITING: dict[str, Any] = {"concurrency_id": "rewriting", "concurrency_limit": 2}
"""A long rewrite takes seconds, so rewrites wait only for each other."""

Choices = Sequence[tuple[str, str]]
"""Each choice's label and value."""


@dataclass(frozen=True)
class Control(ABC):
    key: str
    label: str
    default: Any = None

    def read(self, link: Link, **changes: Any) -> Any:
        """Add the control to a view, with `changes` to its fields, and return its value there."""
        control = replace(self, **changes)
        link.makers[self.key] = control.component
        return control._read(link)

    @abstractmethod
    def _read(self, link: Link) -> Any:
        """Call `link.read` with this kind of control's parser."""

    @abstractmethod
    def component(self, **properties: Any) -> Any:
        """The Gradio component, with its value and layout in `properties`."""


@dataclass(frozen=True)
class Choice(Control):
    """One of `choices`, by default the first. `resolve` turns other spellings into values."""

    choices: Choices = ()
    radio: bool = False
    resolve: Callable[[str], str] = str

    def _read(self, link: Link) -> Any:
        first = self.choices[0][1] if self.choices else None
        default = first if self.default is None else self.default
        return link.read(self.key, default, self.parse, choices=list(self.choices))

    def check(self, value: object) -> str:
        return one_of(self.label.lower(), value, (allowed for _, allowed in self.choices))

    def parse(self, text: str) -> Any:
        try:
            return self.check(self.resolve(text))
        except CatGANError:
            raise CatGANError("There is no such choice here.") from None

    def component(self, **properties: Any) -> Any:
        if self.radio:
            return gr.Radio(label=self.label, **properties)
        return dropdown(self.label, **properties)


class Several(Choice):
    """Any number of `choices`."""

    def parse(self, text: str) -> list[str]:
        return [Choice.parse(self, item) for item in text.split(",") if item]

    def component(self, **properties: Any) -> Any:
        return gr.CheckboxGroup(label=self.label, **properties)


@dataclass(frozen=True, kw_only=True)
class Number(Control):
    """It must be whole if both limits are integers. With a `step`, it is shown as a slider."""

    low: float
    high: float
    noun: str
    """What messages call it."""
    step: float | None = None

    def _read(self, link: Link) -> Any:
        limit: dict[str, Any] = {"maximum": self.high} if self.step else {}
        return link.read(self.key, self.default, self.parse, **limit)

    def check(self, value: object) -> Any:
        if isinstance(self.low, int) and isinstance(self.high, int):
            return whole_number(self.noun, value, self.low, self.high)
        return number(self.noun, value, self.low, self.high)

    def parse(self, text: str) -> Any:
        try:
            value = int(text) if text.isdecimal() else float(text)
        except ValueError:
            value = None
        return self.check(value)

    def component(self, **properties: Any) -> Any:
        if self.step:
            return gr.Slider(self.low, step=self.step, label=self.label, buttons=[], **properties)
        return gr.Number(label=self.label, precision=0, **properties)


@dataclass(frozen=True, kw_only=True)
class Text(Control):
    """Text of up to `limit` characters. A visitor's link cannot fill it with withheld text.

    Text over the limit stays in the box, so that the visitor can shorten it.
    """

    limit: int
    lines: int = 1
    placeholder: str | None = None
    advice: str = ""
    """What to do with a longer text."""

    def _read(self, link: Link) -> Any:
        def screened(text: str) -> str:
            if text != self.default and link.withholds(text):
                raise CatGANError(WITHHELD)
            return text

        return link.read(self.key, self.default or "", screened, placeholder=self.placeholder)

    def check(self, value: object) -> str:
        if not isinstance(value, str):
            raise CatGANError("The text must be a string.")
        if len(value) > self.limit or 1 < self.lines < len(value.splitlines()):
            lines = f" on {self.lines} lines" if self.lines > 1 else ""
            message = f"The limit here is {self.limit:,} characters{lines}. {self.advice}"
            raise CatGANError(message.rstrip())
        return check_characters(value)

    def component(self, **properties: Any) -> Any:
        return gr.Textbox(label=self.label, max_lines=self.lines, **properties)


class Flag(Control):
    def _read(self, link: Link) -> Any:
        words = Choice(self.key, self.label, choices=[("", "true"), ("", "false")])
        return link.read(self.key, False, lambda text: words.parse(text) == "true")

    def component(self, **properties: Any) -> Any:
        return gr.Checkbox(label=self.label, **properties)


def dropdown(label: str, choices: Choices, value: str | None, **layout: Any) -> gr.Dropdown:
    layout.setdefault("min_width", 140)
    return gr.Dropdown(list(choices), value=value, label=label, filterable=False, **layout)


def html(value: str = "", elem_id: str | None = None) -> gr.HTML:
    return gr.HTML(str(value), elem_id=elem_id, padding=False, apply_default_css=False)


def lead(text: str) -> None:
    html(parts.lead(text))


def heading(title: str, text: str = "", elem_id: str | None = None) -> None:
    html(parts.heading(title, text), elem_id)


def note(text: str) -> None:
    html(parts.note(text))


def plot(elem_id: str) -> gr.Plot:
    return gr.Plot(show_label=False, elem_id=elem_id, min_width=320, elem_classes="plot")
