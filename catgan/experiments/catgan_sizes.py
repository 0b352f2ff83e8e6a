"""How the `compact` presets are fitted to each text, so that the methods are compared fairly.

On one text every generator has about as many weights, and trains for about as long.
"""

from typing import Any

Sizes = dict[str, Any]


def _in(group: str, **values: Any) -> Sizes:
    """The values under their dotted names in this group of settings."""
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
    "mr": {"adversarial.likelihood_weight": 0.25},
    "amazon": _LONG,
    "news": _LONG,
    "yelp": {},
}
_ITERATIONS = {
    "mr": {"sentigan": 360, "csgan": 216},
    "amazon": {"sentigan": 270, "csgan": 180},
    "news": {"seqgan": 168, "rankgan": 168, "leakgan": 180, "relgan": 300},
    "yelp": {"sentigan": 540, "csgan": 420},
}
_EXCEPTIONS: dict[tuple[str, str], Sizes] = {
    ("leakgan", "news"): {"likelihood.epochs": 8, **_in("critic", fakes=64, batch=64)},
    # With as many epochs as the others, a fifth of its samples are training sentences.
    ("csgan", "mr"): {"likelihood.epochs": 12},
}
SHORT_EVOLUTION = _in(
    "evolution",
    iterations=36,
    tau_stride=6,
    generator_rate=3e-4,
    discriminator_warm_up=120,
    checks=2,
)
"""For the ablations and λ: about a third of the iterations, at three times the rate."""
SHORT_READING = _RELATIONAL["yelp"] | _in(
    "evolution",
    iterations=30,
    tau_stride=30,
    fitness_samples=64,
    review_every=0,
)
"""For the ablations with a reader: half the iterations. Smaller batches made the text worse."""


def on_text(method: str, corpus: str) -> Sizes:
    if method == "catgan":
        return _RELATIONAL[corpus] | _EVOLUTION[corpus]
    iterations = {"adversarial.iterations": _ITERATIONS[corpus][method]}
    if method == "relgan":
        return _RELATIONAL[corpus] | iterations | {"adversarial.batch": 32}
    return _RECURRENT[corpus] | _POLICY[corpus] | iterations | _EXCEPTIONS.get((method, corpus), {})


# On an oracle the measure is NLL_oracle alone, so nothing anchors a generator to the text, and
# the discriminator reads soft tokens as in the papers: only then does τ_tar matter.
_SOFT = {
    "likelihood_weight": 0,
    "straight_through": False,
    "neutral_endings": False,
    "discriminator_warm_up": 50,
    "discriminator_steps": 1,
    "checks": 6,
}
_REWARDED = {"critic.rounds": 1, **_in("adversarial", iterations=48, likelihood_weight=0, checks=4)}
_CNN = {"critic.discriminator_warm_up": 150, **_in("discriminator", embedding=32, filters=(32,))}
_RAW = _in("adversarial", rate=0.01, standardised=False)
_LEAKING = {
    "rounds_a_turn": 15,
    "generator.manager_hidden": 16,
    **_in("generator.discriminator", embedding=8, filters=(16,)),
}


def on_oracle(method: str, categories: int) -> Sizes:
    """A generator has the oracle's own width of 32 for each category that it writes."""
    width = 32 if method == "sentigan" else 32 * categories
    sizes = {
        "check_samples": 300,
        **_in("generator", embedding=width, tied_output=False, dropout=0, word_dropout=0),
        **_in("likelihood", epochs=10, batch=128, rate=0.03, checks=2, patience=0),
    }
    if method in ("catgan", "relgan"):
        sizes |= {"generator.head_size": width // 2, "discriminator.filters": 32}
    else:
        sizes |= {"generator.hidden": width, **_REWARDED}
    batches = {"batch": 32 // categories, "fitness_samples": 16 // categories}
    by_method = {
        "catgan": {"discriminator.representation_size": width}
        | _in("evolution", iterations=48, tau_stride=8, generator_rate=0.0015, **batches, **_SOFT),
        "relgan": {"discriminator.representation_size": width // 4}
        | _in("adversarial", iterations=150, batch=32, rate=0.00038, **_SOFT),
        "seqgan": _CNN | _RAW,
        "rankgan": _CNN | _RAW,
        "csgan": _CNN | _RAW | _in("classifier", embedding=32, filters=(32,)),
        "sentigan": _CNN | {"adversarial.rate": 0.002},
        "leakgan": _LEAKING | _in("adversarial", iterations=100, rate=0.0007),
    }
    return sizes | by_method[method]
