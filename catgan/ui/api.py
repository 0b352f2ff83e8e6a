"""The page's public API."""

from html import escape
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, whole_number
from catgan.models.catalogue import Catalogue
from catgan.ui.controls import EVENT

MAX_COUNT = 200


def build(catalogue: Catalogue) -> None:
    def sample(
        model: str = "yelp/catgan",
        category: str | None = None,
        count: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> list[dict[str, Any]]:
        """Write `count` sentences (1 to 200) for the category, or for each if it is empty."""
        try:
            count = whole_number("The count", count, 1, MAX_COUNT)
            generator = catalogue.generator(model)
            category = None if category == "" else category
            return [dict(one) for one in generator.sample(category, count, temperature, seed)]
        except CatGANError as error:
            raise gr.Error(escape(str(error), quote=False), print_exception=False) from None

    gr.api(
        sample,
        api_name="sample",
        concurrency_id=EVENT["concurrency_id"],
        concurrency_limit=EVENT["concurrency_limit"],
    )
