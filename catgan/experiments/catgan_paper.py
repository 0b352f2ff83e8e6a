"""The CatGAN paper's tables and its figure of training curves, as grids."""

from dataclasses import replace
from typing import Any

from catgan.experiments.catgan_sizes import SHORT_EVOLUTION, SHORT_READING, on_oracle, on_text
from catgan.experiments.grid import Arm, Experiment

_BY_CATEGORY = {"SentiGAN": "sentigan", "CSGAN": "csgan", "CatGAN": "catgan"}
_GENERAL = {
    "SeqGAN": "seqgan",
    "RankGAN": "rankgan",
    "LeakGAN": "leakgan",
    "RelGAN": "relgan",
    "CatGAN": "catgan",
}
_SHIPPED_SEEDS = {20: 3, 40: 1}
"""For each length of an oracle's sequences, the number of seeds in the shipped results."""


def _oracle_arm(system: str, method: str, categories: int, length: int, tau: int = 1) -> Arm:
    """`tau` is the target of the Gumbel-softmax's τ, for the methods that have one."""
    group = {"catgan": "evolution", "relgan": "adversarial"}.get(method)
    varied = {f"{group}.tau_start": 1, f"{group}.tau_target": tau} if group else {}
    data, sizes = f"oracle:{categories},{length}", on_oracle(method, categories)
    return Arm(system, data, method, sizes, varied, f"length {length}", _SHIPPED_SEEDS[length])


def _oracle_table(systems: dict[str, str], categories: int) -> list[Arm]:
    return [
        _oracle_arm(system, method, categories, length)
        for length in _SHIPPED_SEEDS
        for system, method in systems.items()
    ]


def _text_table(systems: dict[str, str], corpus: str) -> list[Arm]:
    return [Arm(name, corpus, method, on_text(method, corpus)) for name, method in systems.items()]


def _variant(system: str, seeds: int, **evolution: Any) -> Arm:
    sizes = on_text("catgan", "amazon") | SHORT_EVOLUTION
    varied = {f"evolution.{name}": value for name, value in evolution.items()}
    return Arm(system, "amazon", "catgan", sizes, varied, shipped_seeds=seeds, one_start=True)


def _variant_with_reader(system: str, **evolution: Any) -> Arm:
    arm = _variant(system, 3, **evolution)
    return replace(arm, data="yelp", sizes=SHORT_READING, own_preset="reader", detected=True)


_LAMBDAS = [_variant(f"λ = {x}", 1, diversity_weight=x) for x in (0, 0.001, 0.01, 0.1, 1)]
_WITHOUT: dict[str, dict[str, bool]] = {
    "CatGAN w/o H": {"temperature_mutation": False, "objective_mutation": False},
    "CatGAN w/o T": {"temperature_mutation": False},
    "CatGAN w/o O": {"objective_mutation": False},
    "CatGAN": {},
}
_ABLATIONS = [_variant(system, 3, **off) for system, off in _WITHOUT.items()]
_TEMPERATURES = [
    replace(_oracle_arm(f"{name}, τ_tar {tau}", method, 1, 20, tau), case="")
    for name, method in (("CatGAN", "catgan"), ("RelGAN", "relgan"))
    for tau in (1, 5)
]
EXPERIMENTS = [
    Experiment("oracle-categories", "Two oracles (Table 1)", _oracle_table(_BY_CATEGORY, 2)),
    Experiment("mr", "Movie reviews, MR (Table 2)", _text_table(_BY_CATEGORY, "mr")),
    Experiment("amazon", "Amazon reviews, AR (Table 3)", _text_table(_BY_CATEGORY, "amazon")),
    Experiment("lambda", "The weight of diversity, λ (Table 4)", _LAMBDAS),
    Experiment("ablations", "Ablations (Table 5)", _ABLATIONS),
    Experiment("oracle-general", "One oracle (Table 6)", _oracle_table(_GENERAL, 1)),
    Experiment("temperature", "CatGAN and RelGAN at two τ (Figure 2)", _TEMPERATURES),
    Experiment("news", "News, EN (Table 7)", _text_table(_GENERAL, "news")),
    Experiment("yelp", "Yelp reviews (not in the paper)", _text_table(_BY_CATEGORY, "yelp")),
]
WITH_READER = Experiment(
    "reader-ablations",
    "Ablations with a pretrained reader (not in the paper)",
    [
        _variant_with_reader("Random survivor", random_survivor=True),
        *(_variant_with_reader(system, **off) for system, off in _WITHOUT.items()),
    ],
)
