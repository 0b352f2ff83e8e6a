"""The controls that several tabs share, and how a tab's view follows its controls."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import gradio as gr

from catgan.errors import CatGANError, check_characters
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.ui.views import markup
from catgan.ui.views.labels import model_label

TEMPERATURES = (0.3, 1.5)
TAUS = (0.5, 10.0)
FIRST_SEED = 0
SHORT_TEXT = 200
"""The most characters of a sentence typed into a diagram or a puzzle."""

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


def short_text(text: object) -> str:
    if not isinstance(text, str | None) or len(text or "") > SHORT_TEXT:
        raise CatGANError(f"The limit here is {SHORT_TEXT} characters.")
    return check_characters(text or "")


def model_choices(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(model_label(name), name) for name in names]


def category_choices(categories: Sequence[str]) -> list[tuple[str, str]]:
    return [(markup.readable(name), name) for name in categories]


def dropdown(
    label: str, choices: Sequence[tuple[str, str]], value: str | None, min_width: int = 140
) -> gr.Dropdown:
    return gr.Dropdown(
        list(choices), value=value, label=label, filterable=False, min_width=min_width
    )


def corpus_choices(catalogue: Catalogue, names: Sequence[str]) -> list[tuple[str, str]]:
    corpora = dict.fromkeys(map(corpus_of, names))
    return [(catalogue.about[corpus].title, corpus) for corpus in corpora]


def corpus_picker(catalogue: Catalogue, names: Sequence[str]) -> gr.Dropdown:
    return dropdown("Corpus", corpus_choices(catalogue, names), corpus_of(names[0]))


def model_picker(names: Sequence[str]) -> gr.Dropdown:
    return dropdown("Model", model_choices(beside(names, names[0])), names[0], min_width=250)


def beside(names: Sequence[str], name: str) -> list[str]:
    """The models among `names` that have the same corpus as `name`."""
    return [other for other in names if corpus_of(other) == corpus_of(name)]


def example_picker(examples: Sequence[str], text: gr.Textbox, label: str) -> gr.Radio:
    """Sentences to click. Typing in `text` unmarks the chosen one."""
    picker = gr.Radio(list(examples), label=label, elem_classes="examples", visible=bool(examples))
    text.input(None, None, picker, js="() => null", api_visibility="private")
    return picker


def temperature_slider(value: float, step: float = 0.05) -> gr.Slider:
    return gr.Slider(
        *TEMPERATURES, value, step=step, label="Temperature", scale=2, min_width=260, buttons=[]
    )


def new_seed() -> int:
    return secrets.randbelow(100_000)


class Opening(Protocol):
    """Something whose `select` event fires when a view opens: a tab, or an `Address`."""

    @property
    def select(self) -> Any: ...


def follow(
    view: Callable[..., Any],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    tab: Opening | None = None,
    **options: Any,
) -> None:
    """Redraw `outputs` when an input changes or the tab opens.

    A `CatGANError` is shown in the first output if that is HTML; the others stay as they are.
    """

    def guarded(*values: Any) -> Any:
        try:
            return view(*values)
        except CatGANError as error:
            results: list[Any] = [gr.skip()] * len(outputs)
            if isinstance(outputs[0], gr.HTML):
                results[0] = markup.notice(str(error))
            return results if len(results) > 1 else results[0]

    triggers = [*(control.change for control in inputs), *([tab.select] if tab else [])]
    gr.on(triggers, guarded, list(inputs), list(outputs), **EVENT | options)


def or_notice(view: Callable[..., str], *values: Any) -> str:
    try:
        return view(*values)
    except CatGANError as error:
        return markup.notice(str(error))


def html(value: str = "", elem_id: str | None = None) -> gr.HTML:
    return gr.HTML(str(value), elem_id=elem_id, padding=False, apply_default_css=False)


def plot(elem_id: str) -> gr.Plot:
    return gr.Plot(show_label=False, elem_id=elem_id, min_width=320, elem_classes="plot")
