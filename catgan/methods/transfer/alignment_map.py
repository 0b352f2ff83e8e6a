"""A map of what cross-alignment's discriminators are shown, for the training log."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

SENTENCES, FEWEST = 400, 8
"""The most and the fewest sentences of each style in a map. Half of them train the probes."""
_POINTS = 80

Rows = NDArray[np.float32]


def _probe(first: Rows, second: Rows) -> Any:
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500))
    return probe.fit(np.concatenate([first, second]), np.repeat([0, 1], [len(first), len(second)]))


def alignment_map(real: list[Rows], transferred: list[Rows]) -> dict[str, Any]:
    """Both arguments hold, for each style, a vector for every sentence that is meant to be in it.

    A point is the logit of a probe for the style of real sentences, and then the direction of most
    variance across that. `told_apart` is how often, in %, a probe tells a style's real sentences
    from those transferred to it. It is 50 when they are aligned.
    """
    real_fit, real_new = ([rows[half::2] for rows in real] for half in (0, 1))
    moved_fit, moved_new = ([rows[half::2] for rows in transferred] for half in (0, 1))
    style = _probe(*real_fit)
    scaler, along = style[0], style[1].coef_[0] / (np.linalg.norm(style[1].coef_[0]) + 1e-9)

    def across(rows: Rows) -> Rows:
        scaled = scaler.transform(rows)
        return scaled - np.outer(scaled @ along, along)

    axis = PCA(1, random_state=0).fit(across(np.concatenate(real_fit)))

    def points(rows: Rows) -> list[list[float]]:
        columns = [style.decision_function(rows), axis.transform(across(rows))[:, 0]]
        return np.stack(columns, 1)[:_POINTS].astype(float).round(1).tolist()

    right = []
    for index in (0, 1):
        probe = _probe(real_fit[index], moved_fit[index])
        right += [1 - probe.predict(real_new[index]).mean(), probe.predict(moved_new[index]).mean()]
    crossed = [(style.predict(rows) == index).mean() for index, rows in enumerate(moved_new)]
    return {
        "real": list(map(points, real_new)),
        "transferred": list(map(points, moved_new)),
        "told_apart": round(100 * float(np.mean(right)), 1),
        "crossed": round(100 * float(np.mean(crossed)), 1),
    }
