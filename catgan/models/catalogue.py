"""Finding models by name, and the set of them that the page offers."""

import logging
import shutil
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path

from catgan import paths
from catgan.errors import CatGANError, one_of
from catgan.models import files
from catgan.models.checkpoint import EVALUATION, LOG, MANIFEST, VOCABULARY, WEIGHTS, Checkpoint
from catgan.models.generator_model import GeneratorModel
from catgan.models.transfer_model import AutoencoderModel, EditModel, TransferModel
from catgan.settings import Positive, parse, settings

ABOUT = "about.json"
_ARCHITECTURES: dict[str, Callable[[Checkpoint, str], GeneratorModel | TransferModel]] = {
    "relational-memory": GeneratorModel,
    "autoencoder": AutoencoderModel,
    "editor": EditModel,
}
logger = logging.getLogger(__name__)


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


def scan(root: Path | None = None) -> dict[str, Checkpoint]:
    """Every `CORPUS/METHOD` folder under `root`, by default the shipped ones."""
    found = {}
    for path in sorted((root or paths.CHECKPOINTS).glob(f"*/*/{MANIFEST}")):
        try:
            found[f"{path.parent.parent.name}/{path.parent.name}"] = Checkpoint.open(path.parent)
        except CatGANError as error:
            logger.warning("Skipping a model: %s", error)
    return found


def find(model: str | Path) -> Checkpoint:
    """A checkpoint folder, or else the shipped model of that name."""
    folder = Path(model).expanduser()
    if (folder / MANIFEST).is_file():
        return Checkpoint.open(folder)
    shipped = scan()
    if checkpoint := shipped.get(folder.as_posix().lower()):
        return checkpoint
    raise CatGANError(
        f"{str(model)!r} is neither a shipped model nor a folder with a {MANIFEST}. "
        f"The shipped models are: {', '.join(shipped)}."
    )


def open_model(checkpoint: Checkpoint, device: str = "auto") -> GeneratorModel | TransferModel:
    architecture = checkpoint.manifest.architecture
    if architecture not in _ARCHITECTURES:
        raise CatGANError(f"This release has no {architecture!r} network. Upgrade CatGAN Explorer.")
    return _ARCHITECTURES[architecture](checkpoint, device)


def open_generator(checkpoint: Checkpoint, device: str = "auto") -> GeneratorModel:
    model = open_model(checkpoint, device)
    if not isinstance(model, GeneratorModel):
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
    target = root / manifest.corpus / manifest.method
    if target.resolve() == checkpoint.folder.resolve():
        raise CatGANError(f"The model is already in {target}.")
    target.mkdir(parents=True, exist_ok=True)
    for name in (WEIGHTS, VOCABULARY, LOG, EVALUATION, MANIFEST):
        if (checkpoint.folder / name).exists():
            shutil.copyfile(checkpoint.folder / name, target / name)
    if checkpoint.judge_path and not (target.parent / manifest.judge_file).exists():
        shutil.copyfile(checkpoint.judge_path, target.parent / manifest.judge_file)
    return target


class Catalogue:
    """Named models, loaded on first use. A name is never treated as a path."""

    def __init__(self, extra: Iterable[Checkpoint] = (), root: Path | None = None) -> None:
        self.root = root or paths.CHECKPOINTS
        self.checkpoints = scan(self.root)
        leading = [self._add(checkpoint) for checkpoint in extra]
        self.about = {corpus: self._about(corpus) for corpus in map(corpus_of, self.checkpoints)}
        names = sorted(self.checkpoints, key=lambda name: (self.about[corpus_of(name)].order, name))
        self.checkpoints = {name: self.checkpoints[name] for name in [*leading, *names]}
        self._generators: dict[str, GeneratorModel] = {}
        self._transfers: dict[str, TransferModel] = {}

    def _add(self, checkpoint: Checkpoint) -> str:
        """Name a model `CORPUS/METHOD`, numbering whichever part is taken."""
        manifest = checkpoint.manifest
        texts = {}
        for name, other in self.checkpoints.items():
            if other.folder.resolve() == checkpoint.folder.resolve():
                return name
            texts[corpus_of(name)] = other.manifest.corpus_digest
        digest = manifest.corpus_digest
        corpus = next(c for c in _numbered(manifest.corpus) if texts.get(c, digest) == digest)
        name = next(
            n for n in _numbered(f"{corpus}/{manifest.method}") if n not in self.checkpoints
        )
        self.checkpoints[name] = checkpoint
        return name

    def _about(self, corpus: str) -> About:
        path = self.root / corpus / ABOUT
        return parse(About, files.read_json(path)) if path.is_file() else About(title=corpus)

    def names(self, kind: str = "generator", corpus: str | None = None) -> list[str]:
        return [
            name
            for name, checkpoint in self.checkpoints.items()
            if checkpoint.manifest.kind == kind and corpus in (None, corpus_of(name))
        ]

    def corpora(self) -> list[str]:
        return list(dict.fromkeys(map(corpus_of, self.names())))

    def generator(self, name: object) -> GeneratorModel:
        name = one_of("model", name, self.names())
        if name not in self._generators:
            self._generators[name] = open_generator(self.checkpoints[name])
        return self._generators[name]

    def transfer(self, name: object) -> TransferModel:
        name = one_of("transfer model", name, self.names("transfer"))
        if name not in self._transfers:
            self._transfers[name] = open_transfer(self.checkpoints[name])
        return self._transfers[name]


def corpus_of(name: str) -> str:
    return name.split("/", maxsplit=1)[0]


def method_of(name: str) -> str:
    return name.split("/")[1]


def _numbered(name: str) -> Iterable[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))
