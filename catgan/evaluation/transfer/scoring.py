"""Evaluating a transfer model: is the style flipped, the content kept, the text fluent?"""

from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from tqdm import tqdm

from catgan.data.corpus import Split, TransferTest, digest_of, labels, sentences
from catgan.errors import CatGANError
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.results import (
    COPY,
    HUMAN,
    Latent,
    Scores,
    TransferConditions,
    TransferEvaluation,
)
from catgan.metrics.transfer import corpus_bleu, words_kept
from catgan.models.store.judge import Judge
from catgan.models.transfer_model import AutoencoderModel, TransferModel

_MIN_PROBE = 10


def evaluate(
    model: TransferModel,
    test: TransferTest,
    pretrained: bool = False,
    systems: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> TransferEvaluation:
    """Rewrite every sentence towards the other style, just as `catgan transfer` would."""
    styles = {name.casefold(): name for name in model.categories}
    wanted = list(styles)[1:] if "puzzle" in model.manifest.training else styles
    if {name.casefold() for name in test.sources} != set(wanted) or not all(test.sources.values()):
        raise CatGANError(
            f"The data must have sentences of the model's styles ({', '.join(model.categories)}), "
            f"and has: {', '.join(name for name, rows in test.sources.items() if rows)}."
        )
    judge = model.checkpoint.judge
    if judge is None:
        raise CatGANError(f"The model's judge, {model.manifest.judge_file}, is missing.")
    measures = Measures() if pretrained else None
    if measures and set(measures.labels) != set(styles):
        raise CatGANError("The pretrained classifier knows only negative and positive.")
    targets = [model.categories[1 - model.style(styles[name.casefold()])] for name in test.sources]
    rewrites = {}
    for (style, rows), target in zip(test.sources.items(), targets, strict=True):
        records = model.stream(map(" ".join, rows), target)
        rewrites[style] = [
            r["tokens"] for r in tqdm(records, style, len(rows), disable=not progress)
        ]
    others = {}
    if systems:
        outputs = {COPY: test.sources, **test.systems}
        others = {
            name: score(split, test, targets, judge, measures) for name, split in outputs.items()
        }
        if test.references and len(test.sources) > 1:
            without = replace(test, references=[])
            others[HUMAN] = score(test.references[0], without, targets, judge, measures)
    return TransferEvaluation(
        weights=model.checkpoint.weights_digest,
        conditions=TransferConditions(
            corpus=test.name,
            split=test.split,
            sentences=len(sentences(test.sources)),
            sources_digest=digest_of(test.sources),
            references=len(test.references),
            pretrained=pretrained,
        ),
        figures=score(rewrites, test, targets, judge, measures),
        systems=others,
        latent=latent(model, test.sources, seed) if isinstance(model, AutoencoderModel) else None,
    )


def score(
    rewrites: Split,
    test: TransferTest,
    targets: Sequence[str],
    judge: Judge,
    measures: Measures | None,
) -> Scores:
    """`targets` has the target style of each source style, in order."""
    rows, sources = sentences(rewrites), sentences(test.sources)
    wanted = [targets[label].casefold() for label in labels(rewrites)]
    texts = [" ".join(row).lower() for row in rows]

    def accuracy(verdicts: list[str]) -> float:
        return 100 * mean(v.casefold() == w for v, w in zip(verdicts, wanted, strict=True))

    references = list(map(sentences, test.references))
    scores = {
        "accuracy": accuracy(measures.verdicts(texts) if measures else judge.verdicts(rows)),
        "bleu": corpus_bleu(rows, references) if references else None,
        "perplexity": measures.perplexity(texts) if measures else None,
        "judge_accuracy": accuracy(judge.verdicts(rows)),
        "source_bleu": corpus_bleu(rows, [sources]),
        "words_kept": 100 * mean(map(words_kept, sources, rows)),
    }
    return {key: value and round(value, 2) for key, value in scores.items()}


def latent(model: AutoencoderModel, sources: Split, seed: int) -> Latent | None:
    """Fit a probe on half of the sentences, then score and map the other half."""
    if len(sources) < 2 or min(map(len, sources.values())) < _MIN_PROBE:
        return None
    styles = np.array([model.style(name) for name, rows in sources.items() for _ in rows])
    rows = [model.vocabulary.encode(row) for row in sentences(sources)]
    blocks = [slice(start, start + 256) for start in range(0, len(rows), 256)]
    z = np.concatenate([model.content(rows[b], styles[b].tolist()).cpu().numpy() for b in blocks])
    z_fit, z_new, fit, new = train_test_split(
        z, styles, test_size=0.5, stratify=styles, random_state=seed
    )
    probe = LogisticRegression(max_iter=2000).fit(z_fit, fit)
    along = probe.coef_[0] / np.linalg.norm(probe.coef_[0])
    across = PCA(1, random_state=seed).fit_transform(z_new - np.outer(z_new @ along, along))[:, 0]
    points = np.stack([probe.decision_function(z_new), across], 1).astype(float).round(2)
    return Latent(
        probe=round(100 * probe.score(z_new, new), 1),
        points={name: points[new == i][:300].tolist() for i, name in enumerate(model.categories)},
    )
