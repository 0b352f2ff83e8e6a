"""The figures and samples logged while a model trains. They use validation text only."""

import math
from collections.abc import Callable

import torch

from catgan.data.batches import Encoded
from catgan.evaluation.measure import Samples, oracle_terms, sample_terms
from catgan.methods.base import Check, Task
from catgan.metrics.figures import overall
from catgan.metrics.likelihood import Scored, nll
from catgan.metrics.transfer import corpus_bleu

_SHOWN = 3


def check_samples(drawn: Samples, valid: list[Scored], task: Task) -> Check:
    """The figures of some samples, and of the likelihood that the model gave validation text."""
    corpus = task.corpus
    terms = sample_terms(drawn, list(corpus.valid.values()), task.judge, corpus.max_length)
    terms |= oracle_terms(corpus.oracle, drawn.sentences, drawn.scored)
    terms["nll_gen"] = [nll(scored) for scored in valid]
    estimates = overall(terms, drawn.sentences, 0, 0)
    figures = {key: estimate.value for key, estimate in estimates.items()}
    shown = zip(corpus.categories, drawn.sentences, strict=True)
    return Check(
        figures={key: value for key, value in figures.items() if not math.isnan(value)},
        samples={category: rows[:_SHOWN] for category, rows in shown},
        loss=figures["nll_gen"],
    )


def check_transfer(
    rewrite: Callable[[Encoded], list[list[int]]], task: Task, samples: int
) -> dict[str, float]:
    """Rewrite the same validation sentences at every check, each into the other style."""
    rng = torch.Generator().manual_seed(task.seed)
    text = task.valid[torch.randperm(len(task.valid), generator=rng)[:samples]]
    sources = [task.vocabulary.decode(row) for row in text.ids.tolist()]
    rewrites = [task.vocabulary.decode(row) for row in rewrite(text)]
    flipped = task.judge.probabilities(rewrites).argmax(1) != text.categories.cpu().numpy()
    figures = {
        "flipped": float(flipped.mean()),
        "source_bleu": corpus_bleu(rewrites, [sources]),
        "length_ratio": sum(map(len, rewrites)) / sum(map(len, sources)),
        "unique": len(set(map(tuple, rewrites))) / len(rewrites),
    }
    if task.corpus.puzzle:
        answers, scrambled = task.corpus.valid.values()
        text = task.valid[len(answers) + torch.arange(min(samples, len(scrambled)))]
        recovered = [task.vocabulary.decode(row) for row in rewrite(text)]
        figures["recovered"] = corpus_bleu(recovered, [answers[:samples]])
    return figures
