"""The models that the page offers: their order, their defaults, and when they load."""

import logging
import threading
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.models.decoding.truncation import Truncation
from catgan.models.opening import open_generator, open_transfer
from catgan.models.pretrained.base import Base, base_of
from catgan.models.pretrained.preloading import Preloader
from catgan.models.text_generator import TextGenerator, own_drafts
from catgan.models.transfer_model import TransferModel
from catgan.settings import Positive, Share, T, parse, settings
from catgan.storage import files
from catgan.storage.checkpoint import Checkpoint
from catgan.storage.finding import corpus_of, scan, users_models
from catgan.storage.index import ModelIndex

ABOUT = "about.json"

logger = logging.getLogger(__name__)


@settings
class Defaults:
    """The sampling options that the page starts with for a model, and the model's caption."""

    temperature: Positive = 0.9
    min_p: Share = 0.05
    description: str = ""

    @property
    def truncation(self) -> Truncation:
        return Truncation(min_p=self.min_p)


@settings
class About:
    """How the page presents a corpus: `CORPUS/about.json`, which is optional."""

    title: str
    description: str = ""
    temperature: Positive = 0.7
    """The temperature that the page starts with for the small models."""
    opening: str = ""
    """Opening words to suggest."""
    examples: tuple[str, ...] = ()
    """Sentences to suggest in the Transfer tab."""
    order: int = 100
    lesson: bool = False
    """Whether the models are extra runs that only the page's diagrams use."""
    pretrained: Defaults = Defaults()
    """For the pretrained models, in place of `temperature` and `description`."""


class Catalogue(ModelIndex):
    """The models in `extra`, the shipped ones in `root`, and those in the user's model folder.

    Models load on first use, on the CPU. Unless `is_owners`, the user's folder is never read.
    """

    def __init__(
        self, extra: Iterable[Checkpoint] = (), root: Path | None = None, *, is_owners: bool = True
    ) -> None:
        self.root, self.is_owners = root or paths.CHECKPOINTS, is_owners
        shipped = {name: c for name, c in scan(self.root).items() if _has_sound_base(c)}
        super().__init__(shipped, extra)
        self.about: dict[str, About] = {}
        self.preloader = Preloader()
        self.serving: dict[str, Any] = {}  # `serving/` keeps these models' queues and screen here.
        self._derived: dict[str, dict[object, Any]] = {}
        self._lock = threading.Lock()
        self.refresh()

    def for_visitors(self) -> "Catalogue":
        """The shipped models and `extra` alone. Both catalogues share the loaded networks."""
        named = [self.checkpoints[name] for name in self.named if name in self.checkpoints]
        public = Catalogue(named, self.root, is_owners=False)
        public._derived, public.preloader = self._derived, self.preloader
        public.serving = self.serving
        return public

    def refresh(self) -> None:
        """Take in new models from the user's folder, and forget what was read of changed ones."""
        with self._lock:
            candidates = users_models() if self.is_owners else []
            checkpoints, changed = self.scanned(filter(_has_sound_base, candidates))
            for name in changed:
                self._derived.pop(name, None)
                self.preloader.problems.pop(name, None)
            self.about |= {corpus: self._about(corpus) for corpus in map(corpus_of, checkpoints)}
            names = sorted(checkpoints, key=lambda name: (self.about[corpus_of(name)].order, name))
            self.checkpoints = {
                name: checkpoints[name] for name in [*self.named, *names] if name in checkpoints
            }

    def derived(self, name: str, read: Callable[[Checkpoint], T]) -> T:
        """`read(checkpoint)` for the named model, cached until the model's files change."""
        checkpoint = self.checkpoints[name]  # First, as the cache may hold another catalogue's.
        cached = self._derived.setdefault(name, {})
        if read not in cached:
            cached[read] = read(checkpoint)
        return cached[read]

    def _about(self, corpus: str) -> About:
        path = self.root / corpus / ABOUT
        return parse(About, files.read_json(path)) if path.is_file() else About(title=corpus)

    def names(self, kind: str = "generator", corpus: str | None = None) -> list[str]:
        return [
            name
            for name, checkpoint in self.checkpoints.items()
            if checkpoint.manifest.kind == kind
            and corpus in (None, corpus_of(name))
            and not self.about[corpus_of(name)].lesson
        ]

    def lessons(self) -> list[str]:
        """The models that only the page's diagrams use, which `names` leaves out."""
        return [name for name in self.checkpoints if self.about[corpus_of(name)].lesson]

    def corpora(self) -> list[str]:
        return list(dict.fromkeys(map(corpus_of, self.names())))

    def generator(self, name: object) -> TextGenerator:
        """The loaded generator. If its base is missing, this raises and downloads nothing."""
        name = one_of("model", name, self.names())
        if _CPU_GENERATOR not in self._derived.get(name, {}) and (why := self.obstacle(name)):
            raise CatGANError(why)
        return self.derived(name, _CPU_GENERATOR)

    def bases(self, kind: str = "generator") -> dict[str, Base]:
        """The base of each adapter, by the adapter's name."""
        bases = {name: self.derived(name, base_of) for name in self.names(kind)}
        return {name: base for name, base in bases.items() if base}

    def obstacle(self, name: str) -> str | None:
        """Why the model cannot load now, in words for a visitor, or None if it can."""
        base = self.derived(name, base_of)
        return self.preloader.obstacle(base) if base else None

    def preload(self, fetch: bool = True) -> Callable[[], threading.Thread]:
        """Mark the named and shipped adapters as pending. Call the result to start loading them."""
        bases = {
            name: base
            for name, base in self.bases().items()
            if name in self.named or self.root in self.checkpoints[name].folder.parents
        }
        self.preloader.expect(bases, fetch)
        return partial(self.preloader.start, self._warm_up)

    def request(self, name: str) -> str | None:
        """Start loading a pretrained rewriter in the background. Return why it cannot load."""
        return self.preloader.request(name, self.bases("transfer")[name], self._warm_up_rewriter)

    def _warm_up_rewriter(self, name: str) -> None:
        model = self.transfer(name)
        model.transfer("A first try.", *model.categories)

    def _warm_up(self, name: str) -> None:
        """The first pass prepares the processor's kernels, and reads the judge."""
        model = self.generator(name)
        model.next_words(model.categories[0], "A", 1.0, 1)
        model.sample(model.categories[0], 1, 0.5, 0)

    def best_first(self) -> str:
        """The model that the page opens on once every adapter has loaded."""
        return self._best(self.names(corpus=corpus_of(self.names()[0])), self.bases())

    def best_ready(self, names: Sequence[str]) -> str:
        """The model among `names` to open on, given the adapters that have loaded so far."""
        return self._best(names, self.preloader.ready)

    def _best(self, names: Sequence[str], pretrained: Container[str]) -> str:
        """The first model that the owner named or that is pretrained, or else the very first.

        Names are in alphabetical order, which puts CatGAN before its control.
        """
        return next((name for name in names if name in self.named or name in pretrained), names[0])

    def drafts(self, name: str) -> int:
        """The model's own number of drafts, without loading it."""
        return own_drafts(self.checkpoints[name]) or 1

    def defaults(self, name: str) -> Defaults:
        """How the page first samples the model. Only adapters truncate."""
        about = self.about[corpus_of(name)]
        if self.derived(name, base_of):
            return about.pretrained
        return Defaults(temperature=about.temperature, min_p=0, description=about.description)

    def transfer(self, name: object) -> TransferModel:
        return self.derived(one_of("transfer model", name, self.names("transfer")), _CPU_TRANSFER)


# The page's requests are too small to gain from a GPU, and ZeroGPU claims one that is not there.
_CPU_GENERATOR = partial(open_generator, device="cpu")
_CPU_TRANSFER = partial(open_transfer, device="cpu")


def _has_sound_base(checkpoint: Checkpoint) -> bool:
    """False for an adapter whose record of its base is damaged."""
    try:
        base_of(checkpoint)
    except CatGANError as error:
        logger.warning("Skipping a model: %s", error)
        return False
    return True
