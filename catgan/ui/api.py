"""The page's public API."""

from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, whole_number
from catgan.models.catalogue import Catalogue
from catgan.ui.controls import EVENT
from catgan.ui.tabs.transfer import check_text

MAX_COUNT = 200


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CatGANError as error:
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from None


def build(catalogue: Catalogue) -> None:
    def sample(
        model: str = "yelp/catgan",
        category: str | None = None,
        count: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        min_p: float = 0.0,
        top_p: float = 1.0,
        epsilon: float = 0.0,
    ) -> list[dict[str, Any]]:
        """Write `count` sentences (1 to 200) for the category, or for each if it is empty."""
        with _refusing():
            count = whole_number("The count", count, 1, MAX_COUNT)
            generator = catalogue.generator(model)
            category = None if category == "" else category
            found = generator.sample(
                category, count, temperature, seed, min_p=min_p, top_p=top_p, epsilon=epsilon
            )
            return list(map(dict, found))

    def transfer(model: str, text: str, target: str) -> list[dict[str, Any]]:
        """Rewrite up to 1,000 characters on 10 lines in the target style: one record a line."""
        with _refusing():
            return [
                dict(one) for one in catalogue.transfer(model).transfer(check_text(text), target)
            ]

    for route in (sample, transfer):
        gr.events.api(
            route,
            api_name=route.__name__,
            concurrency_id=EVENT["concurrency_id"],
            concurrency_limit=EVENT["concurrency_limit"],
        )
