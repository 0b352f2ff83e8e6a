"""How a tab comes to show a pretrained model, and samples it in its own way."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import gradio as gr

from catgan.models.catalogue import Catalogue
from catgan.ui import controls, truncation
from catgan.ui.address import Address
from catgan.ui.link import Link
from catgan.ui.views import markup

LOADING = markup.note("The pretrained model is loading.")
_WAITING: dict[str, Any] = {"concurrency_id": "waiting", "concurrency_limit": 6}


def _banner(catalogue: Catalogue, name: str) -> str:
    if name in catalogue.preloader.pending:
        why = catalogue.obstacle(name) or "The pretrained model is loading."
        return markup.note(f"{why} Unless you choose otherwise, the page will switch to it.")
    problem = catalogue.obstacle(name) or catalogue.preloader.problems.get(name)
    return markup.note(problem) if problem else ""


def announce(catalogue: Catalogue, page: gr.Blocks, address: Address, banner: gr.HTML) -> None:
    """Say that the pretrained model is coming. A view that nobody has touched then opens on it."""
    name = catalogue.best_first()
    if name not in catalogue.bases():
        return

    async def wait() -> AsyncIterator[str]:
        shown = None
        while name in catalogue.preloader.pending:
            if shown != (shown := _banner(catalogue, name)):
                yield shown
            await asyncio.sleep(0.2)
        yield _banner(catalogue, name)

    address.refresh_after(page.load(wait, None, banner, **controls.EVENT | _WAITING))


def linked(catalogue: Catalogue, link: Link, truncated: bool = True) -> str:
    """Read the model, and the temperature and truncation, whose defaults are the model's own."""
    catalogue.refresh()
    name = link.model(catalogue, catalogue.names())
    defaults = catalogue.defaults(name, truncated)
    link.number("t", *controls.TEMPERATURES, defaults.temperature)
    truncation.linked(link, defaults.truncation)
    return name
