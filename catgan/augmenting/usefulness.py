"""Whether the new sentences help a simple classifier, on rows that had no part in them."""

from collections.abc import Mapping, Sequence
from itertools import compress
from random import Random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from catgan.augmenting.comparing import Usefulness
from catgan.augmenting.examples import TEST_FOLD, Labels
from catgan.augmenting.filters import LabelCheck
from catgan.augmenting.pool import MIN_TESTED, CandidatePool, Embedded


def measure(
    pool: CandidatePool,
    wanted: Mapping[str, int],
    seen_by_writer: Sequence[bool] = (),
    progress: bool = False,
) -> Usefulness | None:
    """Train and test each of `SETUPS`. None if there are too few test rows or categories.

    A fold is left out of training, with every candidate that may have been written from one of its
    rows. The other candidates are selected afresh, so that its rows have no part in the choice.
    """
    tests = pool.held_out(seen_by_writer)
    if sum(len(test.texts) for test in tests.values()) < MIN_TESTED or len(wanted) < 2:
        return None
    rows = [(candidate.text, candidate.label) for candidate in pool.candidates]
    candidates = Embedded.of(rows, lambda _: pool.vectors)
    predictions, any_kept = [], False
    quiet = not progress or len(tests) == 1
    for fold, test in tqdm(tests.items(), "Testing", unit=" folds", disable=quiet):
        real = pool.real.take(pool.examples.folds != fold)
        eligible = np.array([fold not in candidate.seen for candidate in pool.candidates])
        offered, check = candidates.take(eligible), LabelCheck(real.vectors, real.labels)
        judged = check.select(list(compress(pool.candidates, eligible)), offered.vectors, wanted)
        new = offered.take(np.array([not candidate.flaw for candidate in judged], bool))
        predictions.append(predict(real, new, test))
        any_kept |= len(new.texts) > 0
    return Usefulness.of(
        np.concatenate([test.labels for test in tests.values()]),
        {name: np.concatenate([part[name] for part in predictions]) for name in predictions[0]},
        cross_validated=TEST_FOLD not in tests,
        has_new_rows=any_kept,
    )


def predict(real: Embedded, new: Embedded, test: Embedded) -> dict[str, Labels]:
    """The labels that each of `SETUPS` gives the test rows."""
    both, rng = Embedded._make(map(np.concatenate, zip(real, new, strict=True))), Random(0)
    by_label = {label: real.texts[real.labels == label].tolist() for label in set(new.labels)}
    swapped = [_word_swapped(rng.choice(by_label[label]), rng) for label in new.labels]
    with_swaps = both._replace(texts=np.array([*real.texts, *swapped], object))
    return {
        "unweighted": _tf_idf(real, test, weighted=False),
        "original": _tf_idf(real, test),
        "word_swaps": _tf_idf(with_swaps, test),
        "augmented": _tf_idf(both, test),
        "embeddings_unweighted": _embeddings(real, test, weighted=False),
        "embeddings": _embeddings(real, test),
        "embeddings_augmented": _embeddings(both, test),
    }


def _regression(weighted: bool) -> LogisticRegression:
    weights = "balanced" if weighted else None
    return LogisticRegression(C=10, class_weight=weights, solver="newton-cg")


def _tf_idf(training: Embedded, test: Embedded, weighted: bool = True) -> Labels:
    """The predictions of a regression on words and word pairs."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    model = make_pipeline(words, _regression(weighted))
    return model.fit(training.texts, training.labels).predict(test.texts)


def _embeddings(training: Embedded, test: Embedded, weighted: bool = True) -> Labels:
    return _regression(weighted).fit(training.vectors, training.labels).predict(test.vectors)


def _word_swapped(text: str, rng: Random) -> str:
    """Swap two words of the text, and drop a tenth of them (after Wei and Zou 2019)."""
    words = text.split()
    first, second = rng.randrange(len(words)), rng.randrange(len(words))
    words[first], words[second] = words[second], words[first]
    return " ".join([word for word in words if rng.random() > 0.1] or words)
