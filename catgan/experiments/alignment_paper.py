"""The cross-alignment paper's Table 4, decipherment and word order, as grids."""

from dataclasses import replace
from typing import Any

from catgan.data.puzzles import Puzzle
from catgan.experiments.grid import Arm, Experiment

CORPUS = "yelp"
_RATES = {20: 3, 40: 0, 60: 3, 80: 0, 100: 3}
"""For each percentage of words replaced, the number of seeds in the shipped results."""
_SYSTEMS = {
    "No transfer": "copy",
    "Unigram matching": "unigram",
    "Neighbour matching": "neighbours",
    "Autoencoder": "autoencoder",
    "VAE": "vae",
    "Aligned": "aligned",
    "Cross-aligned": "cross-aligned",
    "Parallel pairs": "parallel",
}
_WORDS = 1000

# Shuffling the encoder's words would tell a model what the word-order task is.
_SHARED: dict[str, Any] = {
    "autoencoder.embedding": 128,
    "autoencoder.style": 32,
    "autoencoder.content": 224,
    "autoencoder.dropout": 0,
    "autoencoder.own_words": True,
    "shuffle": 0,
    "hidden_words": 0.02,
    "word_vectors": 0.95,
    "embedding_rate": 0,
    "reconstruction.epochs": 10,
    "reconstruction.rate": 0.006,
    "reconstruction.bfloat16": False,
    "reconstruction.checks": 2,
    "reconstruction.patience": 0,
}
_ALIGNMENT: dict[str, Any] = {"alignment.epochs": 1, "alignment.rate": 6e-4, "alignment.checks": 4}
_BY_METHOD = {"aligned": _ALIGNMENT, "cross-aligned": _ALIGNMENT | {"filters": 32}}
# A network that can copy a sentence exactly hands a shuffled one back as it came.
_FORGETFUL: dict[str, Any] = {
    "autoencoder.dropout": 0.3,
    "hidden_words": 0.3,
    "reconstruction.epochs": 3,
}
_UNSHUFFLING = {
    **dict.fromkeys(("autoencoder", "vae", "aligned", "cross-aligned"), _FORGETFUL),
    # Only the plain half has answers, so half of each batch is unused.
    "parallel": {"reconstruction.epochs": 20, "reconstruction.batch": 256},
}


def _arms(puzzle: Puzzle, corpus: str, case: str, seeds: int) -> list[Arm]:
    shuffled = puzzle.task == "shuffle"
    keyless, tuned = (("unigram", "neighbours"), _UNSHUFFLING) if shuffled else ((), {})
    return [
        Arm(
            system,
            corpus,
            method,
            _SHARED | _BY_METHOD.get(method, {}) | tuned.get(method, {}),
            case=case,
            shipped_seeds=seeds,
            puzzles={"compact": replace(puzzle, words=_WORDS), "paper": puzzle},
        )
        for system, method in _SYSTEMS.items()
        if method not in keyless
    ]


def experiments(corpus: str = CORPUS) -> list[Experiment]:
    ciphers = [
        arm
        for rate, seeds in _RATES.items()
        for arm in _arms(Puzzle(task="cipher", rate=rate), corpus, f"{rate}%", seeds)
    ]
    shuffled = _arms(Puzzle(task="shuffle"), corpus, "word order", 3)
    return [
        Experiment("decipherment", "Decipherment (Shen et al., Table 4)", ciphers),
        Experiment("word-order", "Word order (Shen et al., Table 4)", shuffled),
    ]
