"""Finding models by name, and the set of them that the page offers."""

import logging
import threading
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.models.decoding.truncation import Truncation
from catgan.models.generator_model import NETWORKS, GeneratorModel
from catgan.models.generators.pretrained import ARCHITECTURE
from catgan.models.pretrained.base import Base, base_of
from catgan.models.pretrained.preloading import Preloader
from catgan.models.pretrained_model import PretrainedModel
from catgan.models.puzzle_model import PuzzleModel
from catgan.models.rewrite_model import RewriteModel
from catgan.models.rewriters import rewrite_search
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import AutoencoderModel, EditModel, TransferModel
from catgan.settings import Positive, Share, T, parse, settings
from catgan.storage import files
from catgan.storage.checkpoint import (
    DISCRIMINATOR,
    EVALUATION,
    LOG,
    MANIFEST,
    VOCABULARY,
    WEIGHTS,
    Checkpoint,
)

ABOUT = "about.json"
_FORMER_NAMES = (
    ("/catgan-compact", "/catgan-cnn"),
    ("/catgan-compact", "/catgan"),
    ("/catgan", "/fluent"),
)
ARCHITECTURES: dict[str, Callable[[Checkpoint, str], TextGenerator | TransferModel]] = {
    **dict.fromkeys(NETWORKS, GeneratorModel),
    ARCHITECTURE: PretrainedModel,
    "autoencoder": AutoencoderModel,
    "variational-autoencoder": AutoencoderModel,
    "editor": EditModel,
    rewrite_search.ARCHITECTURE: RewriteModel,
}
logger = logging.getLogger(__name__)


@settings
class Defaults:
    """How the page first samples a model, and what it says of it."""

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
    """The temperature that it opens at."""
    opening: str = ""
    """Opening words to suggest."""
    examples: tuple[str, ...] = ()
    """Sentences to suggest in the Transfer tab."""
    order: int = 100
    lesson: bool = False
    """Its models are extra runs that only the page's diagrams use."""
    pretrained: Defaults = Defaults()
    """For its pretrained models, in place of `temperature` and `description`."""
    outdone: tuple[str, ...] = ()
    """The methods that write worse than their control. The page never opens on one."""


def scan(root: Path, pattern: str = "*/*") -> dict[str, Checkpoint]:
    """The models under `root`, by their folders' paths."""
    found = {}
    for path in sorted(root.glob(f"{pattern}/{MANIFEST}")):
        try:
            base_of(checkpoint := Checkpoint.open(path.parent))
            found[path.parent.relative_to(root).as_posix()] = checkpoint
        except CatGANError as error:
            logger.warning("Skipping a model: %s", error)
    return found


def find(model: str | Path) -> Checkpoint:
    """A checkpoint folder, `hf://user/repo`, or a name that `catgan list` prints."""
    if str(model).startswith("hf:"):
        return _download(model)
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return Checkpoint.open(folder)
    catalogue = Catalogue()
    known = catalogue.checkpoints
    if checkpoint := known.get(catalogue.resolve(folder.as_posix())):
        return checkpoint
    raise CatGANError(
        f"{str(model)!r} is neither a known model nor a folder with a {MANIFEST}. "
        f"The known models are: {', '.join(known)}."
    )


def _download(address: str | Path) -> Checkpoint:
    from catgan import hub  # noqa: PLC0415 - slow to import, and seldom needed

    repo = hub.repo_of(address) or hub.check_repo(str(address))
    wanted = [MANIFEST, WEIGHTS, DISCRIMINATOR, EVALUATION, VOCABULARY, LOG, "judge-*.safetensors"]
    with hub.explained(f"download the model {repo}"):
        folder = Path(str(hub.client().snapshot_download(repo, allow_patterns=wanted)))
    if not (folder / MANIFEST).is_file():
        raise CatGANError(f"{repo} is not a CatGAN Explorer model: it has no {MANIFEST}.")
    return replace(Checkpoint.open(folder), repo=repo)


def open_model(checkpoint: Checkpoint, device: str = "auto") -> TextGenerator | TransferModel:
    architecture = checkpoint.manifest.architecture
    if architecture not in ARCHITECTURES:
        raise CatGANError(f"This release has no {architecture!r} network. Upgrade CatGAN Explorer.")
    if checkpoint.manifest.solves_puzzle:
        return PuzzleModel(checkpoint, device)
    return ARCHITECTURES[architecture](checkpoint, device)


def open_generator(checkpoint: Checkpoint, device: str = "auto") -> TextGenerator:
    model = open_model(checkpoint, device)
    if not isinstance(model, TextGenerator):
        raise CatGANError("This model rewrites text and cannot sample. Use: catgan transfer")
    return model


def open_transfer(checkpoint: Checkpoint, device: str = "auto") -> TransferModel:
    model = open_model(checkpoint, device)
    if not isinstance(model, TransferModel):
        raise CatGANError("This model writes samples and cannot rewrite. Use: catgan sample")
    return model


def ship(checkpoint: Checkpoint, root: Path) -> Path:
    """Copy a model, without its resume state, to `root/CORPUS/METHOD`. Its judge goes beside it."""
    manifest = checkpoint.manifest
    target = root / manifest.corpus / manifest.name
    if target.resolve() == checkpoint.folder.resolve():
        raise CatGANError(f"The model is already in {target}.")
    checkpoint.copy(target, target.parent)
    return target


class Catalogue:
    """Named models: `extra`, the shipped ones, and those in the user's model folder.

    They load on first use, on the CPU. A name is never treated as a path.
    """

    def __init__(self, extra: Iterable[Checkpoint] = (), root: Path | None = None) -> None:
        self.root = root or paths.CHECKPOINTS
        self.checkpoints = scan(self.root)
        self.about: dict[str, About] = {}
        self._leading = [_add(self.checkpoints, checkpoint) for checkpoint in extra]
        self._stamps: dict[str, list[int]] = {}
        self._derived: dict[str, dict[object, Any]] = {}
        self._lock, self.preloader = threading.Lock(), Preloader()
        self.refresh()

    def refresh(self) -> None:
        """Take in new models from the user's folder, and forget what was read of changed ones."""
        with self._lock:
            found = {n: c for n, c in self.checkpoints.items() if (c.folder / MANIFEST).exists()}
            for pattern in ("*", "*/*"):
                for checkpoint in scan(paths.user_models(), pattern).values():
                    _add(found, checkpoint)
            found = {name: now for name, old in found.items() if (now := self._current(name, old))}
            self.about |= {corpus: self._about(corpus) for corpus in map(corpus_of, found)}
            names = sorted(found, key=lambda name: (self.about[corpus_of(name)].order, name))
            self.checkpoints = {n: found[n] for n in [*self._leading, *names] if n in found}

    def _current(self, name: str, checkpoint: Checkpoint) -> Checkpoint | None:
        """The model as its files are now, or None if they have been damaged."""
        parts = (checkpoint.folder / part for part in (MANIFEST, WEIGHTS, EVALUATION))
        stamp = [path.stat().st_mtime_ns for path in parts if path.exists()]
        if self._stamps.setdefault(name, stamp) == stamp:
            return checkpoint
        self._derived.pop(name, None)
        self.preloader.problems.pop(name, None)
        try:
            checkpoint = Checkpoint.open(checkpoint.folder)
        except CatGANError as error:
            logger.warning("Skipping a model: %s", error)
            return None
        self._stamps[name] = stamp
        return checkpoint

    def resolve(self, name: object) -> str:
        """The present spelling of a name, which may be in another case or from an older release."""
        typed = str(name)
        spellings = (
            one.replace(former, present)
            for former, present in (("", ""), *_FORMER_NAMES)
            for one in (typed, typed.strip().lower())
        )
        return next((one for one in spellings if one in self.checkpoints), typed)

    def name_of(self, folder: Path) -> str | None:
        return _name_of(self.checkpoints, folder)

    def name_of_weights(self, digest: str, corpus: str) -> str | None:
        """What the model of `corpus` with these weights is called now."""
        own = (n for n, c in self.checkpoints.items() if c.manifest.corpus == corpus)
        return next((name for name in own if self.checkpoints[name].weights_digest == digest), None)

    def derived(self, name: str, read: Callable[[Checkpoint], T]) -> T:
        """`read` of the model's checkpoint, remembered until its files change."""
        known = self._derived.setdefault(name, {})
        if read not in known:
            known[read] = read(self.checkpoints[name])
        return known[read]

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
        """The extra runs that `names` leaves out."""
        return [name for name in self.checkpoints if self.about[corpus_of(name)].lesson]

    def corpora(self) -> list[str]:
        return list(dict.fromkeys(map(corpus_of, self.names())))

    def generator(self, name: object) -> TextGenerator:
        """It never waits for a download."""
        name = one_of("model", self.resolve(name), self.names())
        if _CPU_GENERATOR not in self._derived.get(name, {}) and (why := self.obstacle(name)):
            raise CatGANError(why)
        return self.derived(name, _CPU_GENERATOR)

    def bases(self, kind: str = "generator") -> dict[str, Base]:
        """Of each model that is an adapter."""
        found = {name: self.derived(name, base_of) for name in self.names(kind)}
        return {name: base for name, base in found.items() if base}

    def obstacle(self, name: str) -> str | None:
        """What keeps this model from loading now."""
        base = self.derived(name, base_of)
        return self.preloader.obstacle(base) if base else None

    def preload(self, fetch: bool = True) -> Callable[[], threading.Thread]:
        """Announce that the leading and shipped adapters are coming. The result starts on them."""
        bases = {
            name: base
            for name, base in self.bases().items()
            if name in self._leading or self.root in self.checkpoints[name].folder.parents
        }
        order = sorted(bases, key=self._is_outdone)
        self.preloader.expect({name: bases[name] for name in order}, fetch)
        return partial(self.preloader.start, self._warm_up)

    def request(self, name: str) -> str | None:
        """Start getting a pretrained rewriter ready, on its first use, or say why not."""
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
        """The model that the page opens on, if it is ready."""
        return self._best(self.names(corpus=corpus_of(self.names()[0])), self.bases())

    def best_ready(self, names: Sequence[str]) -> str:
        """The one of `names` to open on now."""
        return self._best(names, self.preloader.ready)

    def _best(self, names: Sequence[str], pretrained: Container[str]) -> str:
        good = {name for name in names if name in pretrained and not self._is_outdone(name)}
        return next((name for name in names if name in self._leading or name in good), names[0])

    def _is_outdone(self, name: str) -> bool:
        return method_of(name) in self.about[corpus_of(name)].outdone

    def defaults(self, name: str, truncated: bool = True) -> Defaults:
        """Unless `truncated`, a pretrained model too keeps every word."""
        about = self.about[corpus_of(name)]
        if truncated and self.derived(name, base_of):
            return about.pretrained
        return Defaults(temperature=about.temperature, min_p=0, description=about.description)

    def transfer(self, name: object) -> TransferModel:
        return self.derived(one_of("transfer model", name, self.names("transfer")), _CPU_TRANSFER)


# The page's requests are too small to gain from a GPU, and ZeroGPU claims one that is not there.
_CPU_GENERATOR = partial(open_generator, device="cpu")
_CPU_TRANSFER = partial(open_transfer, device="cpu")


def _name_of(known: dict[str, Checkpoint], folder: Path) -> str | None:
    return next((n for n, c in known.items() if c.folder.resolve() == folder.resolve()), None)


def _add(known: dict[str, Checkpoint], checkpoint: Checkpoint) -> str:
    """Name a model `CORPUS/METHOD`, numbering whichever part is taken."""
    if name := _name_of(known, checkpoint.folder):
        return name
    manifest, digest = checkpoint.manifest, checkpoint.manifest.corpus_digest
    texts = {corpus_of(name): other.manifest.corpus_digest for name, other in known.items()}
    corpus = next(c for c in _numbered(manifest.corpus) if texts.get(c, digest) == digest)
    name = next(n for n in _numbered(f"{corpus}/{manifest.name}") if n not in known)
    known[name] = checkpoint
    return name


def corpus_of(name: str) -> str:
    return name.split("/", maxsplit=1)[0]


def method_of(name: str) -> str:
    return name.rpartition("/")[2]


def _numbered(name: str) -> Iterable[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))
