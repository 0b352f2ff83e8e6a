"""How a tab comes to show a pretrained model, and samples it in its own way."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue, corpus_of
from catgan.ui import controls, truncation
from catgan.ui.views import markup

LOADING = markup.note("The pretrained model is loading.")
_WAITING: dict[str, Any] = {"concurrency_id": "waiting", "concurrency_limit": 6}


def _banner(catalogue: Catalogue, name: str) -> str:
    if name in catalogue.preloader.pending:
        why = catalogue.obstacle(name) or "The pretrained model is loading."
        return markup.note(f"{why} The page will switch to it by itself.")
    problem = catalogue.obstacle(name) or catalogue.preloader.problems.get(name)
    return markup.note(problem) if problem else ""


def open_on_best(
    catalogue: Catalogue,
    page: gr.Blocks,
    watched: Sequence[Any],
    open_model: Callable[[str], Sequence[Any]],
    outputs: Sequence[Any],
    banner: gr.HTML,
) -> None:
    """Switch to the pretrained model once it is ready, unless a link or the visitor has chosen."""
    name, untouched = catalogue.best_first(), [control.value or None for control in watched]
    if name == catalogue.names()[0]:
        return

    async def wait() -> AsyncIterator[str]:
        shown = None
        while name in catalogue.preloader.pending:
            if shown != (shown := _banner(catalogue, name)):
                yield shown
            await asyncio.sleep(0.2)
        yield _banner(catalogue, name)

    def switch(request: gr.Request, *values: Any) -> Any:
        chosen = "model" in request.query_params or [one or None for one in values] != untouched
        ready = name in catalogue.preloader.ready
        return tuple(open_model(name)) if ready and not chosen else gr.skip()

    page.load(wait, None, banner, **controls.EVENT | _WAITING).then(
        switch, list(watched), list(outputs), **controls.EVENT | controls.SAMPLING
    )


def opening_rule(catalogue: Catalogue, name: str) -> Any:
    """The update of the truncation picker when a model of another corpus opens."""
    cut = catalogue.defaults(name).truncation
    return truncation.offer(cut) if cut.rules else gr.skip()


def follow_model(
    catalogue: Catalogue, model: gr.Dropdown, temperature: gr.Slider, rule: gr.Dropdown
) -> None:
    """Picking a model brings its own defaults, if the controls still hold another model's."""

    def picked(name: str, at: object, value: object) -> Any:
        if name not in catalogue.names():
            return gr.skip()
        try:
            now = (at, truncation.of_value(value))
        except CatGANError:
            return gr.skip()
        own, *others = map(catalogue.defaults, [name, *catalogue.names(corpus=corpus_of(name))])
        if now not in [(one.temperature, one.truncation) for one in others]:
            return gr.skip()
        return own.temperature, truncation.offer(own.truncation)

    model.select(
        picked,
        [model, temperature, rule],
        [temperature, rule],
        **controls.EVENT | controls.SAMPLING,
    )
