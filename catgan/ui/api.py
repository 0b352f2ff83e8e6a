"""The page's public API."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from html import escape
from typing import Any

import gradio as gr

from catgan.errors import CatGANError, one_of, whole_number
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.background import MAX_WAITING
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import Sampling
from catgan.ui import rewriting
from catgan.ui.controls import EVENT, REWRITING
from catgan.ui.tabs.transfer import check_text

MAX_COUNT = 200


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CatGANError as error:
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from None


def build(catalogue: Catalogue) -> None:
    turns = threading.Semaphore(EVENT["concurrency_limit"])
    small_rewrites = threading.Semaphore(REWRITING["concurrency_limit"])

    def sample(
        model: str = "yelp/catgan",
        category: str | None = None,
        count: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
    ) -> list[dict[str, Any]]:
        """Write `count` sentences (1 to 200) for the category, or for each if it is empty."""
        return sample_truncated(model, category, count, temperature, seed)

    # Plain HTTP callers must send every argument, so a route can never gain one.
    def sample_truncated(
        model: str = "yelp/catgan",
        category: str | None = None,
        count: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        min_p: float = 0.0,
        top_p: float = 1.0,
        epsilon: float = 0.0,
    ) -> list[dict[str, Any]]:
        """Like /sample, but unlikely words are cut by min-p, top-p or epsilon."""
        with _refusing():
            count = whole_number("The count", count, 1, MAX_COUNT)
            generator = catalogue.generator(model)
            category = None if category == "" else category
            slow = generator.slow
            if slow and category is None and count * len(generator.categories) > 2 * MAX_COUNT:
                raise CatGANError(f"A pretrained model writes at most {2 * MAX_COUNT} in all.")
            cut = Truncation(top_p, min_p, epsilon)
            how = Sampling(temperature, seed, pooled=slow, truncation=cut)
            with nullcontext() if slow else turns:
                return [dict(one.sample) for one in generator.generate(category, count, how)]

    def transfer(model: str, text: str, target: str) -> list[dict[str, Any]]:
        """Rewrite up to 1,000 characters on 10 lines in the target style: one record a line."""
        with _refusing():
            name, text = (
                one_of("transfer model", model, catalogue.names("transfer")),
                check_text(text),
            )
            if name in catalogue.bases("transfer"):
                return [dict(one) for one in rewriting.rewritten(catalogue, name, text, target)]
            with small_rewrites:
                return [dict(one) for one in catalogue.transfer(name).transfer(text, target)]

    # Calls that wait for a pretrained model leave room for those that do not.
    limit = MAX_WAITING + EVENT["concurrency_limit"]
    for route in (sample, sample_truncated):
        gr.events.api(route, api_name=route.__name__, concurrency_id="api", concurrency_limit=limit)
    limit = rewriting.MAX_WAITING + REWRITING["concurrency_limit"]
    gr.events.api(transfer, api_name="transfer", concurrency_id="transfer", concurrency_limit=limit)
