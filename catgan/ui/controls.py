"""The controls that several tabs share, and how a tab's view follows its controls."""

import secrets
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of
from catgan.models.catalogue import Catalogue, corpus_of, method_of
from catgan.ui import markup

TEMPERATURES = (0.3, 1.5)
FIRST_SEED = 0
_METHODS = {
    "catgan": "CatGAN",
    "mle": "MLE (control)",
    "edit": "Edit",
    "cross-aligned": "Cross-aligned",
    "aligned": "Aligned",
    "autoencoder": "Autoencoder (control)",
}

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


def model_label(name: str) -> str:
    return _METHODS.get(method_of(name), method_of(name))


def model_choices(names: Sequence[str]) -> list[tuple[str, str]]:
    return [(model_label(name), name) for name in names]


def category_choices(categories: Sequence[str]) -> list[tuple[str, str]]:
    return [(markup.readable(name), name) for name in categories]


def dropdown(label: str, choices: Sequence[tuple[str, str]], value: str) -> gr.Dropdown:
    return gr.Dropdown(list(choices), value=value, label=label, filterable=False, min_width=140)


def corpus_picker(catalogue: Catalogue, corpora: Sequence[str]) -> gr.Dropdown:
    choices = [(catalogue.about[corpus].title, corpus) for corpus in corpora]
    return dropdown("Corpus", choices, corpora[0])


def model_pickers(catalogue: Catalogue, names: Sequence[str]) -> tuple[gr.Dropdown, gr.Dropdown]:
    """A corpus, and one of its models among `names`."""
    corpora = list(dict.fromkeys(map(corpus_of, names)))
    corpus = corpus_picker(catalogue, corpora)
    model = dropdown("Model", model_choices(of_corpus(names, corpora[0])), names[0])

    def offer(chosen: str, current: str) -> Any:
        offered = of_corpus(names, one_of("corpus", chosen, corpora))
        same = f"{chosen}/{str(current).rpartition('/')[2]}"
        return gr.update(
            choices=model_choices(offered), value=same if same in offered else offered[0]
        )

    corpus.input(offer, [corpus, model], model, **EVENT)
    return corpus, model


def of_corpus(names: Sequence[str], corpus: str) -> list[str]:
    return [name for name in names if corpus_of(name) == corpus]


def temperature_slider(value: float, step: float = 0.05) -> gr.Slider:
    return gr.Slider(*TEMPERATURES, value, step=step, label="Temperature", scale=2, buttons=[])


def new_seed() -> int:
    return secrets.randbelow(100_000)


def follow(
    view: Callable[..., Any],
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    tab: gr.Tab | None = None,
) -> None:
    """Redraw `outputs` when an input changes or the tab opens.

    A `CatGANError` is shown in the first output if that is HTML; the others stay as they are.
    """

    @wraps(view)
    def guarded(*values: Any) -> Any:
        try:
            return view(*values)
        except CatGANError as error:
            results: list[Any] = [gr.skip()] * len(outputs)
            if isinstance(outputs[0], gr.HTML):
                results[0] = markup.notice(str(error))
            return results if len(results) > 1 else results[0]

    triggers = [*(control.change for control in inputs), *([tab.select] if tab else [])]
    gr.on(triggers, guarded, list(inputs), list(outputs), **EVENT)


def html(value: str = "", elem_id: str | None = None) -> gr.HTML:
    return gr.HTML(value, elem_id=elem_id, padding=False, apply_default_css=False)


def plot(elem_id: str) -> gr.Plot:
    return gr.Plot(show_label=False, elem_id=elem_id, min_width=320, elem_classes="plot")
