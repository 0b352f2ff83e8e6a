"""How the `compact` presets are fitted to each text, so that its contest is between equals.

On one text every generator has about as many weights, and trains for about as long.
"""

from typing import Any

Sizes = dict[str, Any]


def _in(group: str, **values: Any) -> Sizes:
    return {f"{group}.{name}": value for name, value in values.items()}


def _pretraining(dropout: float, **likelihood: Any) -> Sizes:
    return {"generator.dropout": dropout, **_in("likelihood", **likelihood)}


_RELATIONAL = {
    "mr": _pretraining(0.3, epochs=21, patience=0),
    "amazon": _pretraining(0.1, epochs=8),
    "news": _pretraining(0.1, epochs=6),
    "yelp": _pretraining(0.1, epochs=6, batch=128),
}
_RECURRENT = {
    "mr": _pretraining(0.3, epochs=21, patience=0, checks=10),
    "amazon": _pretraining(0.15, epochs=12, checks=10),
    "news": _pretraining(0.15, epochs=10, checks=10),
    "yelp": _pretraining(0.1, epochs=8, batch=128, checks=10),
}
_EVOLUTION = {
    "mr": _in("evolution", likelihood_weight=0.5),
    "amazon": _in("evolution", iterations=100, tau_stride=17, batch=16, fitness_samples=16),
    "news": _in("evolution", iterations=100, tau_stride=17),
    "yelp": _in("evolution", iterations=500, tau_stride=83, discriminator_warm_up=500, checks=10),
}
_LONG = {"adversarial.batch": 32, **_in("critic", fakes=32, batch=32)}
_POLICY = {
    "mr": {},
    "amazon": _LONG,
    "news": _LONG,
    "yelp": {},
}
_OWN: dict[tuple[str, str], Sizes] = {
    ("leakgan", "news"): {"likelihood.epochs": 8, **_in("critic", fakes=64, batch=64, rounds=1)},
}
SHORT_EVOLUTION = _in(
    "evolution",
    iterations=36,
    tau_stride=6,
    generator_rate=3e-4,
    discriminator_warm_up=120,
    checks=2,
)
"""For the sixteen runs of the ablations and of λ: a third of the steps, each three times as long."""


def on_text(method: str, corpus: str) -> Sizes:
    own = _OWN.get((method, corpus), {})
    if method == "catgan":
        return _RELATIONAL[corpus] | _EVOLUTION[corpus]
    if method == "relgan":
        return _RELATIONAL[corpus] | own
    return _RECURRENT[corpus] | _POLICY[corpus] | own


def on_oracle(method: str, categories: int) -> Sizes:
    return {}
