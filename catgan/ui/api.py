"""The page's public API."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from html import escape
from typing import Any

import gradio as gr
from anyio import from_thread
from gradio.context import LocalContext

from catgan.errors import CatGANError, one_of
from catgan.models.catalogue import Catalogue
from catgan.models.decoding.truncation import Truncation
from catgan.models.text_generator import SamplingOptions
from catgan.models.transfer_model import Transfer
from catgan.serving import rewriting
from catgan.serving.service import MAX_REWRITING_JOBS, MAX_SAMPLING_JOBS, WITHHELD, Service
from catgan.serving.work_queue import Result, Steps
from catgan.ui.controls import EVENT, REWRITING
from catgan.ui.tabs.generate import COUNT, DRAFTS
from catgan.ui.tabs.transfer import TEXT

_COUNT = replace(COUNT, high=200)
_MAX_PRETRAINED_SAMPLES = 400
_POLL_SECONDS = 0.1
_WITHHELD_SAMPLE: dict[str, Any] = {
    "text": "",
    "tokens": [],
    "logprobs": [],
    "copied": None,
    "withheld": True,
}
_WITHHELD_REWRITE = {"text": "", "tokens": [], "notes": [WITHHELD], "withheld": True}


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except CatGANError as error:
        raise gr.Error(escape(str(error), quote=False), print_exception=False) from None


def _departure_check() -> Callable[[], bool]:
    """A function that tells whether the present call's caller has disconnected or cancelled.

    Gradio stops only generators, which would send callers other events, so we read its queue.
    """
    events = LocalContext.blocks.get()._queue.event_ids_to_events  # type: ignore[union-attr]
    event_id = LocalContext.event_id.get() or ""
    if event := events.get(event_id):
        return lambda: not event.alive or event_id not in events
    request = LocalContext.request.get()  # The call went round the queue.
    return lambda: request is not None and from_thread.run(request.is_disconnected)


def _wait_for(job: Future[Result]) -> Result:
    """The job's result. The job is cancelled as soon as its caller has gone."""
    try:
        has_left = _departure_check()
        while not job.done():
            if has_left():
                raise CatGANError("The call was cancelled.")
            wait([job], _POLL_SECONDS)
        return job.result()
    finally:
        job.cancel()


def _rewritten(catalogue: Catalogue, name: str, text: str, target: str) -> Steps[list[Transfer]]:
    yield from rewriting.until_loaded(catalogue, [name])
    return catalogue.transfer(name).transfer(text, target)


def build(catalogue: Catalogue) -> None:
    service = Service(catalogue)
    small_samples = threading.Semaphore(EVENT["concurrency_limit"])
    small_rewrites = threading.Semaphore(REWRITING["concurrency_limit"])

    def screened(
        records: Sequence[Mapping[str, Any]], blank: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        withheld = service.withheld([record["text"] for record in records])
        return [
            {**record, **blank} if is_withheld else dict(record)
            for record, is_withheld in zip(records, withheld, strict=True)
        ]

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
        return sample_drafted(model, category, count, temperature, seed, min_p, top_p, epsilon)

    def sample_drafted(
        model: str = "yelp/catgan-lm",
        category: str | None = None,
        count: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        min_p: float = 0.0,
        top_p: float = 1.0,
        epsilon: float = 0.0,
        drafts: int | None = None,
    ) -> list[dict[str, Any]]:
        """Like /sample_truncated, but the discriminator keeps the best of `drafts` (1 to 8)."""
        with _refusing():
            count, generator = _COUNT.check(count), catalogue.generator(model)
            category = None if category == "" else category
            drafts = None if drafts is None else DRAFTS.check(drafts)
            cut = Truncation(top_p, min_p, epsilon)
            options = SamplingOptions(temperature, seed, truncation=cut, drafts=drafts)
            if generator.slow:
                if count * len(generator.category_indices(category)) > _MAX_PRETRAINED_SAMPLES:
                    limit = _MAX_PRETRAINED_SAMPLES
                    raise CatGANError(f"A pretrained model writes at most {limit} in all.")
                job = service.sample(generator, category, count, options)
                _wait_for(job)
                samples = [sentence.sample for sentence in job.samples()]
            else:
                with small_samples:
                    samples = [each.sample for each in generator.generate(category, count, options)]
            return screened(samples, _WITHHELD_SAMPLE)

    def transfer(model: str, text: str, target: str) -> list[dict[str, Any]]:
        """Rewrite up to 1,000 characters on 10 lines in the target style: one record a line."""
        with _refusing():
            name = one_of("transfer model", model, catalogue.names("transfer"))
            service.check(TEXT.check(text))
            if name in catalogue.bases("transfer"):
                # A caller waits for the model to load, but not for its download.
                if why := rewriting.refusal(catalogue, name, text) or catalogue.obstacle(name):
                    raise CatGANError(why)
                records = _wait_for(service.rewrite(_rewritten(catalogue, name, text, target)))
            else:
                with small_rewrites:
                    records = catalogue.transfer(name).transfer(text, target)
            return screened(records, _WITHHELD_REWRITE)

    # Calls that wait for a pretrained model leave room for those that do not.
    limit = MAX_SAMPLING_JOBS + EVENT["concurrency_limit"]
    for route in (sample, sample_truncated, sample_drafted):
        gr.events.api(route, api_name=route.__name__, concurrency_id="api", concurrency_limit=limit)
    limit = MAX_REWRITING_JOBS + REWRITING["concurrency_limit"]
    gr.events.api(transfer, api_name="transfer", concurrency_id="transfer", concurrency_limit=limit)
