"""How `catgan augment` filters, tests and recommends, on made-up embeddings."""

import zlib

import numpy as np
import pytest
from sklearn.metrics import f1_score

from catgan.augmenting.comparing import Usefulness, macro_f1, macro_f1_gain
from catgan.augmenting.examples import Candidate, Examples
from catgan.augmenting.filters import LabelCheck, NoveltyFilter
from catgan.augmenting.pool import CandidatePool
from catgan.augmenting.report import SETUPS
from catgan.augmenting.usefulness import measure
from tests.pretrained import noise

REAL = [
    "Set an alarm for six",
    "What is my balance?",
    "I recognise this charge",
    "The card works",
    "The app did n't load today",
]


@pytest.mark.parametrize(
    ("text", "flaw"),
    [
        ("WHAT IS MY BALANCE", "copies or near copies of your rows"),
        ("set an alarm for ten", "copies or near copies of your rows"),
        ("please wake me up at seven", "copies or near copies of test rows"),
        ("wake me at six!", "duplicates or near duplicates"),
        ("ok", "unfinished or too short"),
        ("I do not recognise this charge at all", "negations of your rows"),
        ("The card doesn’t work anymore", "negations of your rows"),
        ("It is not true that the card works", "negations of your rows"),
        ("Never set any alarms for six", "negations of your rows"),
        ("The app loaded today", "negations of your rows"),
        ("My parcel has not come", ""),
    ],
)
def test_only_what_is_new_is_admitted(text, flaw):
    novelty = NoveltyFilter(Examples.of([(text, "a") for text in REAL], 0))
    novelty.forbid(["Wake me up at seven"])
    assert not novelty.screen(Candidate("Wake me at six", "a")).flaw
    assert novelty.screen(Candidate(text, "a")).flaw == flaw


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def test_a_label_must_be_well_ahead_of_any_other():
    check = LabelCheck(np.eye(2, dtype=np.float32)[[0, 1] * 20], np.array(["a", "b"] * 20))
    vectors = unit(np.array([[0, 1], [0.52, 0.48], [1, 0], [1, 0]]))
    judged = check.select([Candidate("", "a")] * 4, vectors, {"a": 1})
    flaws = ["of another category", "of no clear category", "", "more than were asked for"]
    assert [candidate.flaw for candidate in judged] == flaws


@pytest.mark.parametrize("seed", range(3))
def test_wrong_labels_are_dropped_and_a_rare_category_is_not(seed):
    rng, names = np.random.default_rng(seed), np.array(["common", "rare"])

    def vectors(categories):
        return unit(rng.normal(size=(len(categories), 32)) + 2 * np.eye(32)[categories])

    real, truth = np.repeat([0, 1], [200, 20]), np.arange(1200) % 2
    given = np.where(np.arange(1200) % 3, truth, 1 - truth)
    candidates = [Candidate("", label) for label in names[given]]
    check = LabelCheck(vectors(real), names[real])
    judged = check.select(candidates, vectors(truth), dict.fromkeys(names, 1200))
    kept = np.array([not candidate.flaw for candidate in judged])
    assert (given == truth)[kept].mean() > 0.9
    assert kept[(given == truth) & (truth == 1)].mean() > 0.5


def by_first_word(texts):
    """Embeddings that tell the category from `a7` or `b7`, and that differ with the number."""
    vectors = np.zeros((len(texts), 200))
    for vector, text in zip(vectors, texts, strict=True):
        word = text.split()[0]
        vector += np.random.default_rng(zlib.crc32(word.encode())).normal(size=200)
        vector["ab".index(word[0])] = 10
    return unit(vectors)


@pytest.mark.parametrize("separate_test", [False, True])
@pytest.mark.parametrize(("guarded", "gain"), [(True, 0), (False, 50)])
def test_a_paraphrase_never_helps_with_the_row_that_it_repeats(separate_test, guarded, gain):
    rows = [(f"{label}{number}", label) for number in range(40) for label in "ab"]
    real, test_rows = rows[:40], rows[40:] if separate_test else []
    pool = CandidatePool(Examples.of(real, 0), test_rows, by_first_word)
    pool.add([Candidate(f"{text} again", label) for text, label in test_rows or real])
    if guarded:
        pool.guess_sources()
    assert measure(pool, {"a": 99, "b": 99}).gain["augmented"].value == gain


def test_the_label_check_of_a_fold_has_not_seen_its_rows(monkeypatch):
    examples = Examples.of([(f"{label}{n}", label) for n in range(10) for label in "ab"], 0)
    pool, fitted = CandidatePool(examples, [], by_first_word), []
    pool.add([Candidate("a99 again", "a")])
    monkeypatch.setattr(
        "catgan.augmenting.usefulness.LabelCheck",
        lambda vectors, labels: fitted.append(vectors) or LabelCheck(vectors, labels),
    )
    measure(pool, {"a": 1, "b": 1})
    for vectors, fold in zip(fitted, pool.held_out(()).values(), strict=True):
        assert (vectors @ fold.vectors.T).max() < 0.9


def test_macro_f1_is_scikit_learns_over_the_categories_that_are_tested():
    rng = np.random.default_rng(0)
    truth, predicted = rng.choice(list("abc"), 50), rng.choice(list("abd"), 50)
    expected = f1_score(truth, predicted, labels=list("abc"), average="macro")
    assert macro_f1(truth, predicted) == pytest.approx(100 * expected)


def test_the_interval_of_a_gain_is_as_wide_as_the_gains_spread():
    rng, truth = np.random.default_rng(0), np.repeat(list("abc"), [400, 150, 50])

    def gain():
        actual = rng.choice(truth, 600)
        first, second = (
            np.where(rng.random(600) < right, actual, rng.choice(truth, 600))
            for right in (0.7, 0.5)
        )
        return macro_f1_gain(actual, first, second, cross_validated=False)

    gains = [gain() for _ in range(300)]
    spread = np.std([gain.value for gain in gains])
    assert np.mean([gain.margin for gain in gains]) == pytest.approx(2.326 * spread, rel=0.1)


def compared(truth, correct):
    wrong = np.where(truth == "a", "b", "a")
    predicted = {name: np.where(correct[name], truth, wrong) for name in SETUPS}
    return Usefulness.of(truth, predicted, cross_validated=False)


@pytest.mark.parametrize(
    ("rows", "right", "recommended", "use_new_rows", "said"),
    [
        (200, (140, 160, 162, 180), "embeddings_augmented", True, "gains +20.0"),
        (200, (142, 160, 162, 164), "embeddings_augmented", True, "could be chance"),
        (200, (140, 180, 150, 150), "augmented", True, "Use TF-IDF with"),
        (200, (140, 142, 170, 172), "embeddings", None, "cannot tell whether the new rows"),
        (200, (140, 130, 180, 160), "embeddings", False, "Leave out the new rows"),
        (200, (180, 160, 160, 150), "original", False, "Neither"),
        (200, (140, 120, 142, 120), None, False, "help neither"),
        (30, (16, 18, 18, 18), None, None, "The data cannot tell"),
    ],
)
def test_only_a_clear_lead_is_recommended(rows, right, recommended, use_new_rows, said):
    """Each setup is right on the first so many rows."""
    names = ("original", "augmented", "embeddings", "embeddings_augmented")
    counts = dict.fromkeys(SETUPS, 0) | dict(zip(names, right, strict=True))
    truth = np.array(["a", "b"] * (rows // 2))
    result = compared(truth, {name: np.arange(rows) < count for name, count in counts.items()})
    assert (result.recommended, result.use_new_rows) == (recommended, use_new_rows)
    assert said in result.verdict
    assert result.recall["original"]["b"] == pytest.approx(100 * right[0] / rows)


def test_where_no_candidate_passes_none_is_advised():
    rows = [(f"{label}{number}", label) for number in range(20) for label in "ab"]
    pool = CandidatePool(Examples.of(rows[:20], 0), rows[20:], by_first_word)
    pool.add([Candidate(*row) for row in rows[:20]])
    result = measure(pool, {"a": 9, "b": 9})
    assert (result.recommended, result.use_new_rows) == ("embeddings", False)


@pytest.mark.parametrize("sizes", [(15, 15), (150, 150), (90, 5, 5)])
@pytest.mark.parametrize("accuracy", [0.5, 0.9])
def test_equally_good_classifiers_seldom_earn_any_claim(sizes, accuracy):
    rng, runs, claims = np.random.default_rng(0), 200, 0
    truth = np.repeat(list("abc")[: len(sizes)], sizes)
    for _ in range(runs):
        result = compared(truth, {name: rng.random(len(truth)) < accuracy for name in SETUPS})
        claims += result.recommended not in (None, "original")
    assert claims <= runs / 20


def test_cross_validation_on_pure_noise_earns_no_claim():
    assert set(map(noise.recommended_on_noise, range(2))) <= {None, "original"}
