"""Evaluating a transfer model: is the style flipped, the content kept, the text fluent?"""

from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from tqdm import tqdm

from catgan.data.corpus import Split, TransferTest, sentences
from catgan.data.text.detokenize import as_input
from catgan.errors import CatGANError
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer
from catgan.evaluation.transfer.results import Latent, TransferEvaluation
from catgan.models.transfer_model import AutoencoderModel, TransferModel
from catgan.storage.judge import Judge

_MIN_PROBE = 10


def evaluate(
    model: TransferModel,
    test: TransferTest,
    pretrained: bool = False,
    systems: bool = False,
    seed: int = 0,
    progress: bool = False,
    judge: Judge | None = None,
) -> TransferEvaluation:
    """Rewrite the test's sentences and score them, with `judge` or else the model's."""
    check_styles(model, test)
    scorer = Scorer(test, judge or model.checkpoint.judge, Measures() if pretrained else None, seed)
    return replace(
        scorer.evaluation(rewritten(model, test, progress), systems),
        weights=model.checkpoint.weights_digest,
        latent=latent(model, test.sources, seed) if isinstance(model, AutoencoderModel) else None,
    )


def check_styles(model: TransferModel, test: TransferTest) -> None:
    """Refuse a test that is not of the model's styles."""
    styles = [name.casefold() for name in model.categories]
    wanted = styles[1:] if "puzzle" in model.manifest.training else styles
    if {name.casefold() for name in test.sources} != set(wanted) or not all(test.sources.values()):
        raise CatGANError(
            f"The data must have sentences of the model's styles ({', '.join(model.categories)}), "
            f"and has: {', '.join(name for name, rows in test.sources.items() if rows)}."
        )


def rewritten(model: TransferModel, test: TransferTest, progress: bool = False) -> Split:
    """Every sentence towards the other style, just as `catgan transfer` would write it."""
    rewrites = {}
    for style, rows in test.sources.items():
        lines = (as_input(row, model.manifest.tokenizer) for row in rows)
        records = model.stream(lines, model.categories[1 - model.style(style)])
        rewrites[style] = [
            r["tokens"] for r in tqdm(records, style, len(rows), disable=not progress)
        ]
    return rewrites


def latent(model: AutoencoderModel, sources: Split, seed: int) -> Latent | None:
    """Fit a probe on half of the sentences, then score and map the other half."""
    if len(sources) < 2 or min(map(len, sources.values())) < _MIN_PROBE:
        return None
    styles = np.array([model.style(name) for name, rows in sources.items() for _ in rows])
    rows = [model.vocabulary.encode(row) for row in sentences(sources)]
    blocks = [slice(start, start + 256) for start in range(0, len(rows), 256)]
    z = np.concatenate([model.content(rows[b], styles[b].tolist()).cpu().numpy() for b in blocks])
    z_train, z_test, train_styles, test_styles = train_test_split(
        z, styles, test_size=0.5, stratify=styles, random_state=seed
    )
    probe = LogisticRegression(max_iter=2000).fit(z_train, train_styles)
    along = probe.coef_[0] / np.linalg.norm(probe.coef_[0])
    across = PCA(1, random_state=seed).fit_transform(z_test - np.outer(z_test @ along, along))[:, 0]
    points = np.stack([probe.decision_function(z_test), across], 1).astype(float).round(2)
    return Latent(
        probe=round(100 * probe.score(z_test, test_styles), 1),
        points={
            name: points[test_styles == i][:300].tolist() for i, name in enumerate(model.categories)
        },
    )
