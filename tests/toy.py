"""A toy language with two styles, and settings small enough to learn it in a second."""

import itertools
import random

from catgan.data.corpus import Corpus

NOUNS = ["soup", "room", "staff", "cake", "music", "view"]
WORDS = {"negative": ["bad", "awful", "dull"], "positive": ["good", "great", "lovely"]}

GENERATOR = {
    "generator.head_size": 12,
    "generator.embedding": 16,
    "generator.category_embedding": 4,
    "generator.dropout": 0.05,
    "likelihood.epochs": 1,
    "likelihood.min_steps": 200,
    "likelihood.batch": 16,
    "likelihood.rate": 0.02,
    "likelihood.checks": 2,
    "likelihood.bfloat16": False,
    "check_samples": 40,
}
ADVERSARIAL = GENERATOR | {
    "discriminator.representation_size": 16,
    "discriminator.filters": 8,
    "discriminator.widths": "1,2",
    "discriminator.hidden": 8,
    "evolution.iterations": 4,
    "evolution.tau_stride": 1,
    "evolution.batch": 8,
    "evolution.fitness_samples": 8,
    "evolution.discriminator_warm_up": 3,
    "evolution.checks": 2,
    "evolution.bfloat16": False,
}
FLUENT = {name: value for name, value in ADVERSARIAL.items() if "discriminator." not in name}
AUTOENCODER = {
    "autoencoder.embedding": 24,
    "autoencoder.style": 8,
    "autoencoder.content": 40,
    "autoencoder.dropout": 0,
    "hidden_words": 0,
    "shuffle": 0,
    "check_samples": 40,
    "reconstruction.epochs": 1,
    "reconstruction.min_steps": 400,
    "reconstruction.batch": 32,
    "reconstruction.rate": 0.01,
    "reconstruction.checks": 1,
    "reconstruction.bfloat16": False,
}
ALIGNMENT = AUTOENCODER | {
    "alignment.epochs": 1,
    "alignment.min_steps": 300,
    "alignment.batch": 32,
    "alignment.rate": 0.01,
    "alignment.checks": 1,
    "alignment.bfloat16": False,
}
CONTROL = AUTOENCODER | {
    "classifier.embedding": 8,
    "classifier.filters": "8",
    "classification.min_steps": 60,
    "classification.batch": 32,
    "classification.rate": 0.02,
    "classification.bfloat16": False,
    "control.min_steps": 80,
    "control.batch": 32,
    "control.rate": 0.01,
    "control.checks": 1,
    "control.bfloat16": False,
}
EDIT = GENERATOR | {
    "editor.hidden": 16,
    "editor.buckets": 4096,
    "filling.epochs": 1,
    "filling.min_steps": 150,
    "filling.batch": 32,
    "filling.rate": 0.02,
    "filling.checks": 1,
    "filling.bfloat16": False,
}


def sentences(words):
    forms = itertools.product(["the", "our"], NOUNS, ["was", "is"], ["", "very", "so"], words)
    return [[*filter(None, form), "."] for form in forms]


def corpus(words=WORDS, name="toy"):
    train, valid, test = {}, {}, {}
    for category, adjectives in words.items():
        rows = sentences(adjectives)
        random.Random(0).shuffle(rows)
        valid[category], test[category], train[category] = rows[:20], rows[20:40], rows[40:]
    return Corpus(name, train, valid, test)


def blind(corpus):
    """The same sentences under labels that say nothing."""
    mixed = {name: [row for rows in corpus.train.values() for row in rows] for name in corpus.train}
    return Corpus("blind", mixed, mixed, mixed)


def write(corpus, folder):
    for split in ("train", "valid", "test"):
        (folder / split).mkdir(parents=True)
        for category, rows in getattr(corpus, split).items():
            text = "".join(" ".join(row) + "\n" for row in rows)
            (folder / split / f"{category}.txt").write_text(text)
    return folder


def flags(changes):
    return [word for name, value in changes.items() for word in ("--set", f"{name}={value}")]


_LSTM = {name: value for name, value in GENERATOR.items() if name != "generator.head_size"}
_LSTM |= {"generator.hidden": 24, "likelihood.min_steps": 120}
_ADVERSARIAL = {"adversarial.iterations": 4, "adversarial.batch": 8, "adversarial.checks": 2}
_POLICY = _ADVERSARIAL | {"critic.fakes": 8, "critic.batch": 8, "critic.bfloat16": False}
_CNN = {"embedding": 8, "widths": "1,2", "filters": "8"}
_SEQGAN = _LSTM | _POLICY | {f"discriminator.{name}": value for name, value in _CNN.items()}
_SEQGAN |= {"critic.discriminator_warm_up": 3}
RIVALS = {
    "seqgan": _SEQGAN,
    "rankgan": _SEQGAN,
    "sentigan": _SEQGAN,
    "csgan": _SEQGAN
    | {"generator.latent": 3, "classifier.embedding": 8, "classifier.filters": "8"},
    "leakgan": _LSTM
    | _POLICY
    | {f"generator.discriminator.{name}": value for name, value in _CNN.items()}
    | {"generator.manager_hidden": 8, "generator.block": 2, "turns": 2, "rounds_a_turn": 2}
    | {"adversarial.likelihood_every": 3, "critic.discriminator_warm_up": 1},
    "relgan": GENERATOR
    | _ADVERSARIAL
    | {"discriminator.representation_size": 4, "discriminator.filters": 8}
    | {"adversarial.discriminator_warm_up": 3, "adversarial.bfloat16": False},
}
