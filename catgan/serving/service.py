"""What the page and its API call to run a model, and to screen what goes in and comes out."""

from collections.abc import Sequence

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.models.text_generator import SamplingOptions, TextGenerator
from catgan.serving import screening
from catgan.serving.sampling import SamplingJob
from catgan.serving.work_queue import Result, SteppedJob, Steps, WorkQueue

MAX_SAMPLING_JOBS, MAX_REWRITING_JOBS = 20, 12
"""A waiting job holds one of the server's threads, so more jobs would use them all up."""
WITHHELD = "Withheld: it may be hateful, abusive or about self-harm."
_REFUSED = (
    "Your text is withheld, because it may be hateful, abusive or about self-harm. Try other "
    "words. If you are in distress, findahelpline.com lists people to talk to."
)


class _Workers:
    """Each kind of model has its own queue, so that a quick model never waits for a slow one."""

    def __init__(self) -> None:
        self.small = WorkQueue(MAX_SAMPLING_JOBS, "The page is busy. Try again in a moment.")
        self.pretrained = WorkQueue(
            MAX_SAMPLING_JOBS,
            "The pretrained models are busy. Try again in a moment, or pick a small model.",
        )
        self.rewriting = WorkQueue(
            MAX_REWRITING_JOBS, "Too many people are rewriting just now. Try again in a moment."
        )
        self.screen = screening.Screen()


class Service:
    """A catalogue's queues and screen, which the owner's and the visitors' catalogues share.

    The owner's text is never screened.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.screens = catalogue, not catalogue.is_owners
        self.workers: _Workers = catalogue.serving.setdefault("workers", _Workers())

    def sample(
        self, model: TextGenerator, category: str | None, n: int, options: SamplingOptions
    ) -> SamplingJob:
        """Screen the opening words, then queue `n` sentences of the category, or of each one."""
        self.check(options.prefix)
        job = SamplingJob(model, category, n, options)
        (self.workers.pretrained if model.slow else self.workers.small).submit(job)
        return job

    def rewrite(self, steps: Steps[Result]) -> SteppedJob[Result]:
        job = SteppedJob(steps)
        self.workers.rewriting.submit(job)
        return job

    def withheld(self, texts: Sequence[str]) -> list[bool]:
        """For each text, whether this visitor must not see it. It never waits for a download."""
        screen = self.workers.screen
        if not (self.screens and any(texts)):
            return [False] * len(texts)
        if not screen.has_encoder:
            preloader = self.catalogue.preloader
            preloader.request("screen", screening.ENCODER, lambda _: screen.load_encoder())
        return screen.withheld(texts)

    def withheld_words(self, words: Sequence[str]) -> set[str]:
        """The words that this visitor must not see, even outside a sentence."""
        return self.workers.screen.abusive(words) if self.screens else set()

    def check(self, typed: str) -> None:
        """Refuse a visitor's text if it is withheld."""
        if self.withheld([typed])[0]:
            raise CatGANError(_REFUSED)
