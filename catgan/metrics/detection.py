"""How easily samples are told from real text, given a reader's features of each sentence."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import auc as area_under
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from catgan.metrics.intervals import Z_95, Estimate, Floats

FOLDS = 5
_RESAMPLES = 200


def detector_scores(real: Floats, fake: Floats, seed: int) -> tuple[Floats, Floats]:
    """Each sentence's logit of being a sample, from a probe that did not learn from it."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000))
    labels = np.repeat([0, 1], [len(real), len(fake)])
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    features = np.concatenate([real, fake])
    scores = cross_val_predict(probe, features, labels, cv=folds, method="decision_function")
    return scores[: len(real)], scores[len(real) :]


def auc(real: Floats, fake: Floats) -> Estimate:
    """The chance that a sample scores above a real sentence, with DeLong's interval widened by √2.

    Every sentence also trained the other folds' probes, which up to doubles the variance.
    """
    value = float(roc_auc_score(np.repeat([0, 1], [len(real), len(fake)]), [*real, *fake]))
    variance = sum(
        (np.sort(others).searchsorted(scores) / len(others)).var(ddof=1) / len(scores)
        for scores, others in ((real, fake), (fake, real))
    )
    return _within_0_and_1(value, (2 * variance) ** 0.5)


def mauve(real: Floats, fake: Floats, seed: int) -> Estimate:
    """Pillutla et al. (2021), with a cluster for every 40 sentences, as the clustering asks.

    The interval comes from drawing both histograms again.
    """
    from mauve.compute_mauve import (  # noqa: PLC0415 - an optional extra
        compute_mauve,
        get_divergence_curve_for_multinomials,
    )

    clusters, rng = max(2, (len(real) + len(fake)) // 40), np.random.default_rng(seed)
    result = compute_mauve(real, fake, num_buckets=clusters, seed=seed % 2**30)

    def resampled_mauve() -> float:
        sides = ((len(real), result.p_hist), (len(fake), result.q_hist))
        p, q = (rng.multinomial(count, shares) / count for count, shares in sides)
        curve = get_divergence_curve_for_multinomials(p, q, np.linspace(1e-6, 1 - 1e-6, 25), 5)
        return float(area_under(*curve[curve[:, 0].argsort()].T))

    return _within_0_and_1(
        float(result.mauve), float(np.std([resampled_mauve() for _ in range(_RESAMPLES)]))
    )


def _within_0_and_1(value: float, error: float) -> Estimate:
    margin = Z_95 * float(error)
    return Estimate(value, max(0.0, value - margin), min(1.0, value + margin))
