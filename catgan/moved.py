"""The paths and names that earlier releases had, which all go on working."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Callable
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, TypeVar

T = TypeVar("T")

_MODULES = {
    ("data", "data.text"): "english proper_nouns render→detokenize tokens typed→user_text",
    ("evaluation", "evaluation"): "brief→after_training duel→equal_diversity",
    ("evaluation", "evaluation.papers"): "claims experiment_results→results synthetic "
    "experiment_tables→tables",
    ("evaluation", "evaluation.transfer"): "transfer_comparison→comparison transfers→scoring "
    "transfer_results→results",
    ("experiments", "benchmark"): "commands raters server visitors workloads",
    ("experiments", "methods.catgan"): "plain→reference",
    ("methods", "methods.catgan"): "arena→batches catgan_settings→settings evolution→selection "
    "hierarchy→evolution relativistic→losses relaxation→gumbel",
    ("methods", "methods.common"): "adversarial monitor→checks supervised warm_up",
    ("methods", "methods.rivals"): "critic csgan fluent leakgan lstm_mle rankgan reinforce relgan "
    "rollouts sentigan seqgan",
    ("methods", "methods.transfer"): "aligned autoencoder controlled cross_aligned edit parallel "
    "matching→cipher_baselines vae",
    ("models", "models.decoding"): "openings→prefix_sharing pooling→request_batching sampling "
    "recurrent→beam_search",
    ("models", "models.discriminators"): "discriminator→cnn narrow_filters text_cnn "
    "window_discriminator→window",
    ("models", "models.generators"): "brood→stacked generator→relational_memory lstm output_loss "
    "leak_generator→leakgan writer→base",
    ("models", "models.rewriters"): "autoencoder edit_search editor variational word_vectors",
    ("models", "models.store"): "checkpoint files judge",
    ("study", "study"): "desk→sessions drawing→create wording→report_text",
    ("ui", "ui.tabs"): "compare evolution experiments generate playgrounds rate scores train "
    "temperature transfer",
    ("ui", "ui.views"): "bracket colours curves markup plots run_plots sentences tables "
    "train_views→training transfer_plots",
}
"""By former and present package: its modules, as `former→present` where the name changed too."""

_OF_ANY_GENERATOR = """Explained Sample Shares check_temperature MAX_SAMPLES MAX_TEMPERATURE
MIN_TEMPERATURE MAX_PREFIX_CHARACTERS"""
_NAMES = {
    "evaluation.claims": {"judge": "examine"},
    "evaluation.duel": {"duel": "compare"},
    "evaluation.generators": {
        name: f"evaluation.references:{name}" for name in ("CONVENTION", "EXAMPLES", "RESAMPLES")
    },
    "experiments.plain": {"PlainEvolution": "ReferenceEvolution"},
    "methods.arena": {"Arena": "AdversarialBatches", "new_seed": "methods.common.batches:new_seed"},
    "methods.autoencoder": {"telling_loss": "discriminator_loss"},
    "methods.catgan": {
        "Environment": "methods.catgan.method:Environment",
        "Evolution": "methods.catgan.method:CatGAN",
        "METHOD": "methods:CATGAN",
        "plan": "methods:CATGAN.plan",
    },
    "methods.catgan_settings": {
        "FluentEvolutionSettings": "methods.rivals.fluent:FluentEvolutionSettings",
        "FluentSettings": "methods.rivals.fluent:FluentSettings",
        "PRESETS": "methods:CATGAN.presets",
    },
    "methods.evolution": {
        "Individual": "methods.catgan.population:Individual",
        "Population": "methods.catgan.population:Population",
        "schedule": "methods.catgan.mutation:schedule",
    },
    "methods.fluent": {"WindowEvolution": "Fluent"},
    "methods.hierarchy": {"Hierarchy": "HierarchicalEvolution"},
    "methods.relativistic": {
        "quality": "methods.catgan.fitness:f_temp",
        "rivals": "real_baselines",
    },
    "models.brood": {"Brood": "StackedGenerators"},
    "models.generator": {"Generator": "RelationalGenerator"},
    "models.generator_model": {"WRITERS": "models.generator_model:NETWORKS"}
    | {name: f"models.text_generator:{name}" for name in _OF_ANY_GENERATOR.split()},
    "models.pooling": {"Pool": "RequestBatcher"},
    "models.sampling": {
        name: f"models.decoding.gumbel_softmax:{name}" for name in ("gumbel", "gumbel_max", "relax")
    },
    "models.writer": {
        "LinearWriter": "LinearOutputGenerator",
        "Writer": "GeneratorNetwork",
        "WriterSettings": "NetworkSettings",
    },
    "study.desk": {"Desk": "Sessions"},
}
"""By former module: what each name became there, or `module:name` if it is elsewhere."""

MOVED = {
    f"catgan.{former}.{names[0]}": f"catgan.{present}.{names[-1]}"
    for (former, present), modules in _MODULES.items()
    for names in (module.split("→") for module in modules.split())
}


def former_names(path: str) -> Callable[[str], Any]:
    """A module's `__getattr__`, for the names that it had at `path`."""

    def find(name: str) -> Any:
        if not (now := _NAMES.get(path.removeprefix("catgan."), {}).get(name)):
            raise AttributeError(f"module {path!r} has no attribute {name!r}")
        return pkgutil.resolve_name(f"catgan.{now}" if ":" in now else f"{MOVED[path]}:{now}")

    return find


class Finder(MetaPathFinder, Loader):
    """Answers a former path with the very module that is at the present one."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = present = importlib.import_module(MOVED[module.__name__])
        vars(present)["__getattr__"] = former_names(module.__name__)


def formerly(**renamed: str) -> Callable[[T], T]:
    """Keep the former names of a function's keywords, or of a class's keywords and attributes."""

    def of_function(function: Any) -> Any:
        @functools.wraps(function)
        def either(*values: Any, **keywords: Any) -> Any:
            return function(*values, **{renamed.get(k, k): v for k, v in keywords.items()})

        vars(either)["former_keywords"] = renamed
        return either

    def pair_methods(cls: type) -> None:
        """A subclass may override a method under either name."""
        for pair in (pair for cls_ in cls.__mro__ for pair in vars(cls_).get("_renamed", ())):
            for one, other in (pair, pair[::-1]):
                if callable(vars(cls).get(one)) and other not in vars(cls):
                    setattr(cls, other, vars(cls)[one])

    def of_class(cls: Any) -> Any:
        cls._renamed, cls.__init_subclass__ = tuple(renamed.items()), classmethod(pair_methods)
        pair_methods(cls)
        for former, present in renamed.items():
            if former not in vars(cls):
                setattr(cls, former, _alias(present))
        maker = "__init__" if "__init__" in vars(cls) else "__new__"
        setattr(cls, maker, of_function(getattr(cls, maker)))
        return cls

    return lambda target: of_class(target) if isinstance(target, type) else of_function(target)


def _alias(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, new: setattr(self, name, new))
