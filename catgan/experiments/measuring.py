"""A finished run's figures: on an oracle, on real text, or on a puzzle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from catgan.data.corpus import Corpus, Sentence
from catgan.evaluation import generators, report, results
from catgan.evaluation.papers import synthetic
from catgan.evaluation.papers.results import Measured
from catgan.evaluation.pretrained import Measures
from catgan.experiments.grid import Run
from catgan.methods.transfer.cipher_baselines import RULES
from catgan.metrics.glossary import METRICS
from catgan.metrics.intervals import Estimates
from catgan.metrics.recovery import recovery
from catgan.models.generator_model import GeneratorModel
from catgan.models.puzzle_model import PuzzleModel
from catgan.storage.checkpoint import Checkpoint

Scores = tuple[Estimates, Estimates, str]
"""The system's figures, real text's, and the conditions."""


def of_model(run: Run, folder: Path, corpus: Corpus, device: str) -> Measured:
    checkpoint = Checkpoint.open(folder)
    model: PuzzleModel | GeneratorModel
    if corpus.puzzle:
        model = PuzzleModel(checkpoint, device)
        scores = _on_puzzle(model.solve, corpus)
    else:
        model = GeneratorModel(checkpoint, device)
        scores = _on_samples(model, corpus, run.seed, Measures() if run.detected else None)
    checks = [entry for entry in checkpoint.log() if entry["event"] == "check"]
    training = checkpoint.manifest.training
    return _measured(
        run,
        scores,
        command=checkpoint.manifest.command,
        weights=checkpoint.weights_digest,
        parameters=sum(weight.numel() for weight in model.network.parameters()),
        seconds=sum(phase["seconds"] for phase in training["phases"].values()),
        hardware=training["hardware"],
        curve=[
            {"step": check["step"]}
            | {k: round(v, 4) for k, v in check["figures"].items() if k in scores[0]}
            for check in checks
            if check["phase"] == checks[-1]["phase"]
        ],
        problem=training["problem"],
    )


def of_rule(run: Run, corpus: Corpus) -> Measured:
    key = RULES[run.method](corpus)
    scores = _on_puzzle(lambda rows: [[key.get(w, w) for w in row] for row in rows], corpus)
    return _measured(
        run, scores, command="", weights="", parameters=0, seconds=0, hardware="", curve=[]
    )


def _measured(run: Run, scores: Scores, **provenance: Any) -> Measured:
    ours, real, conditions = scores
    return Measured(
        folder=run.folder,
        recipe=run.recipe,
        figures={key: round(estimate.value, 6) for key, estimate in ours.items()},
        margins={
            key: round((estimate.high - estimate.low) / 2, 6) for key, estimate in ours.items()
        },
        real={key: round(estimate.value, 6) for key, estimate in real.items()},
        conditions=conditions,
        **provenance,
    )


def _on_puzzle(solve: Callable[[list[Sentence]], list[Sentence]], corpus: Corpus) -> Scores:
    (answers, scrambled), (plain, _) = corpus.test.values(), corpus.train.values()
    words = len({word for row in plain for word in row})
    conditions = (
        f"{len(plain):,} sentences in each half, made of {words:,} words. "
        f"Corpus BLEU-4 on {len(answers):,} test pairs."
    )
    return recovery(solve(scrambled), answers), {}, conditions


def _on_samples(
    model: GeneratorModel, corpus: Corpus, seed: int, measures: Measures | None
) -> Scores:
    if corpus.oracle:
        conditions = (
            f"{corpus.oracle.sequences:,} samples at T = 1 against the oracle of seed "
            f"{corpus.oracle.seed}, in nats a token."
        )
        return *synthetic.benchmark(model, corpus, seed), conditions
    evaluation = generators.evaluate(model, corpus, seed=seed, measures=measures)
    results.store(model.checkpoint, evaluation)
    ours, real = (
        {key: estimate for key in METRICS if (estimate := figures.estimate(key))}
        for figures in (evaluation.sweep[0], evaluation.real)
    )
    return ours, real, report.in_brief(evaluation.conditions)
