"""An experiment as a grid: systems over seeds, each starting from a shared pre-training."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from catgan.data.puzzles import Puzzle
from catgan.errors import one_of
from catgan.methods.registry import METHODS
from catgan.methods.transfer.cipher_baselines import RULES
from catgan.settings import flatten, override

Changes = Mapping[str, Any]
_PRETRAINING = {
    "relational-memory": "mle",
    "lstm": "lstm-mle",
    "separate-lstms": "sentigan-mle",
    "manager-worker": "leakgan-mle",
}
"""For each architecture, the method that pre-trains it."""
_ALIGNED = ("aligned", "cross-aligned")
_SHAPE = ("generator.", "autoencoder.")
_PRETRAINING_ONLY = (*_SHAPE, "likelihood.", "reconstruction.")


def _flat(settings: Any) -> dict[str, Any]:
    """The settings' values by dotted name, as they would be read back from JSON."""
    return flatten(json.loads(json.dumps(asdict(settings))))


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Text:
    """Identifies what a run trains on, without holding it."""

    data: str
    """A corpus's name, or an oracle's address."""
    name: str
    digest: str
    puzzle: Puzzle | None = None
    """How that corpus is scrambled, if it is. Each run uses its own seed for that."""

    def scrambled(self, puzzle: Puzzle) -> "Text":
        return Text(self.data, puzzle.name(self.name), puzzle.address(self.digest), puzzle)


@dataclass(frozen=True, eq=False)
class Run:
    """One training. Runs with the same `folder` are the same run."""

    text: Text
    method: str
    preset: str
    changes: Changes
    seed: int
    start: "Run | None" = None
    """The pre-training that it goes on from."""
    detected: bool = False
    """Whether the pretrained detector also measures the run."""
    remeasures: bool = False
    """Whether the run trains nothing, and only measures `start` again with its own seed."""

    @cached_property
    def before(self) -> "Run | None":
        """The run whose figures are reported as this one's "before".

        The seed also draws the detector's references, which moves its figure more than training
        does. So a start that several seeds share is measured with each of them.
        """
        if self.start and self.detected and self.start.seed != self.seed:
            return replace(self.start, seed=self.seed, start=self.start, remeasures=True)
        return self.start

    @cached_property
    def settings(self) -> Any:
        inherited = self.start.changes if self.start else {}
        shape = {name: value for name, value in inherited.items() if name.startswith(_SHAPE)}
        return override(METHODS[self.method].presets[self.preset], {**shape, **self.changes})

    @cached_property
    def recipe(self) -> str:
        """A digest of the text, method, settings and start: all but the seed."""
        start = self.start and self.start.recipe
        settings = _flat(self.settings) if self.trains else None
        return _digest(self.text.digest, self.method, settings, start)

    @property
    def has_model(self) -> bool:
        """A rule of `cipher_baselines.py` has no settings and leaves no model."""
        return self.method not in RULES

    @property
    def trains(self) -> bool:
        return self.has_model and not self.remeasures

    @property
    def folder(self) -> str:
        method = f"{self.method}-detected" if self.detected else self.method
        return f"{self.text.name}-{method}-{self.recipe}-{self.seed}"


@dataclass(frozen=True)
class Arm:
    """One system in one case, such as a length or a cipher's rate: a column of a paper's table."""

    system: str
    data: str
    method: str
    sizes: Changes = field(default_factory=dict)
    """The changes that fit the `compact` preset to this text and to the budget."""
    varied: Changes = field(default_factory=dict)
    """The changes that the experiment is about, which hold under any preset."""
    case: str = ""
    shipped_seeds: int = 1
    one_start: bool = False
    """Every seed starts from seed 0's pre-training, so seeds vary only what comes after it."""
    puzzles: Mapping[str, Puzzle] = field(default_factory=dict)
    """By preset, the puzzle that `data` is scrambled into."""
    own_preset: str = ""
    """A preset to use in place of the campaign's, for all but the pre-training."""
    detected: bool = False

    def run(self, text: Text, preset: str, seed: int, extra: Changes) -> Run:
        """This arm's run for one seed. `extra` settings that the method lacks are ignored."""
        preset = one_of("preset", preset, ("compact", "paper"))
        text = text.scrambled(self.puzzles[preset]) if self.puzzles else text
        if self.method in RULES:
            return Run(text, self.method, preset, {}, seed)
        method = METHODS[self.method].load(self.own_preset or preset)
        base = method.presets[self.own_preset or preset]
        changes = {**(self.sizes if preset == "compact" else {}), **self.varied}
        changes |= {name: value for name, value in extra.items() if name in _flat(base)}
        wanted, pretraining = _flat(override(base, changes)), _PRETRAINING.get(method.architecture)
        if self.method in _ALIGNED and wanted["reconstruction.epochs"]:
            pretraining = "autoencoder"
        if not pretraining:
            return Run(text, self.method, preset, changes, seed)
        usual = _flat(METHODS[pretraining].presets[preset])
        unusual = {name: wanted[name] for name in usual if wanted[name] != usual[name]}
        later = {key: changes[key] for key in changes if not key.startswith(_PRETRAINING_ONLY)}
        start_seed = 0 if self.one_start else seed
        start = Run(text, pretraining, preset, unusual, start_seed, detected=self.detected)
        return Run(text, self.method, self.own_preset or preset, later, seed, start, self.detected)


@dataclass(frozen=True)
class Experiment:
    name: str
    title: str
    arms: list[Arm]


def check_changes(experiments: Iterable[Experiment], changes: Changes) -> dict[str, Any]:
    """Refuse a setting that no method in these experiments has."""
    arms = (arm for experiment in experiments for arm in experiment.arms if arm.method not in RULES)
    presets = (METHODS[arm.method].presets[arm.own_preset or "compact"] for arm in arms)
    known = {name: None for preset in presets for name in _flat(preset)}
    return {one_of("setting", name, known): value for name, value in changes.items()}
