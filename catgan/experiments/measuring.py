"""A finished run's figures: on an oracle, on real text, or on a puzzle."""

from pathlib import Path
from typing import Any, NamedTuple

from catgan.data.corpus import Corpus, Sentence
from catgan.evaluation import generators
from catgan.evaluation.measure import oracle_terms, samples_of, scores_of
from catgan.evaluation.papers.results import Measured
from catgan.evaluation.pretrained import Measures
from catgan.experiments.grid import Run
from catgan.methods.transfer.cipher_baselines import RULES
from catgan.metrics.diversity import unique
from catgan.metrics.figures import merged
from catgan.metrics.glossary import METRICS
from catgan.metrics.intervals import Estimates
from catgan.metrics.likelihood import nll
from catgan.metrics.recovery import recovery
from catgan.models.generator_model import GeneratorModel
from catgan.models.puzzle_model import PuzzleModel
from catgan.models.text_generator import SamplingOptions
from catgan.storage.checkpoint import Checkpoint

_ORACLE_RESAMPLES = 200


class Scores(NamedTuple):
    system: Estimates
    real_text: Estimates
    conditions: str

    def record(self, run: Run, **provenance: Any) -> Measured:
        return Measured(
            folder=run.folder,
            recipe=run.recipe,
            figures={key: round(figure.value, 6) for key, figure in self.system.items()},
            margins={key: round(figure.margin, 6) for key, figure in self.system.items()},
            real={key: round(figure.value, 6) for key, figure in self.real_text.items()},
            conditions=self.conditions,
            **provenance,
        )


def of_model(run: Run, folder: Path, corpus: Corpus, device: str) -> Measured:
    """Measure the model that `run` left in `folder`."""
    checkpoint = Checkpoint.open(folder)
    model = (PuzzleModel if corpus.puzzle else GeneratorModel)(checkpoint, device)
    if isinstance(model, PuzzleModel):
        _, scrambled = corpus.test.values()
        scores = _on_puzzle(model.solve(scrambled), corpus)
    elif corpus.oracle:
        scores = _on_oracle(model, corpus, run.seed)
    else:
        scores = _on_text(model, corpus, run.seed, Measures() if run.detected else None)
    checks = [entry for entry in checkpoint.log() if entry["event"] == "check"]
    training = checkpoint.manifest.training
    return scores.record(
        run,
        command=checkpoint.manifest.command,
        weights=checkpoint.weights_digest,
        parameters=sum(weight.numel() for weight in model.network.parameters()),
        seconds=sum(phase["seconds"] for phase in training["phases"].values()),
        hardware=training["hardware"],
        curve=[
            {"step": check["step"]}
            | {key: round(v, 4) for key, v in check["figures"].items() if key in scores.system}
            for check in checks
            if check["phase"] == checks[-1]["phase"]
        ],
        problem=training["problem"],
    )


def of_rule(run: Run, corpus: Corpus) -> Measured:
    """Measure a baseline that guesses a cipher's key with no training."""
    key, (_, scrambled) = RULES[run.method](corpus), corpus.test.values()
    scores = _on_puzzle([[key.get(word, word) for word in row] for row in scrambled], corpus)
    return scores.record(
        run, command="", weights="", parameters=0, seconds=0, hardware="", curve=[]
    )


def _on_puzzle(recovered: list[Sentence], corpus: Corpus) -> Scores:
    (answers, _), (plain, _) = corpus.test.values(), corpus.train.values()
    words = len({word for row in plain for word in row})
    conditions = (
        f"{len(plain):,} sentences in each half, made of {words:,} words. "
        f"Corpus BLEU-4 on {len(answers):,} test pairs."
    )
    return Scores(recovery(recovered, answers), {}, conditions)


def _on_oracle(model: GeneratorModel, corpus: Corpus, seed: int) -> Scores:
    """Draw as many samples as a category has training sequences. The oracle is the real text."""
    assert corpus.oracle
    count = len(corpus.train[corpus.categories[0]]) // len(corpus.categories)
    drawn = samples_of(model, count, SamplingOptions(1.0, seed))
    terms = oracle_terms(corpus.oracle, drawn.sentences, drawn.scored) | {
        "nll_gen": list(map(nll, scores_of(model, corpus.test))),
        "nll_div": list(map(nll, drawn.scored)),
        "unique": list(map(unique, drawn.sentences)),
    }
    oracle_on_itself = oracle_terms(corpus.oracle, list(corpus.test.values()))
    return Scores(
        merged(terms, _ORACLE_RESAMPLES, seed),
        merged(oracle_on_itself, _ORACLE_RESAMPLES, seed),
        f"{corpus.oracle.sequences:,} samples at T = 1 against the oracle of seed "
        f"{corpus.oracle.seed}, in nats a token.",
    )


def _on_text(model: GeneratorModel, corpus: Corpus, seed: int, measures: Measures | None) -> Scores:
    evaluation = generators.evaluate(model, corpus, seed=seed, measures=measures)
    evaluation.store(model.checkpoint)
    ours, real = (
        {key: estimate for key in METRICS if (estimate := figures.estimate(key))}
        for figures in (evaluation.sweep[0], evaluation.real)
    )
    samples, references = evaluation.conditions.samples, evaluation.conditions.describe_references()
    return Scores(ours, real, f"{samples:,} samples at T = 1 against {references}.")
