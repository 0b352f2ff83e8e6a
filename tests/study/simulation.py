"""Studies with a known truth. For the figures in the docs: python -m tests.study.simulation 1000

Rounds are dealt by the product. Raters differ in severity and in their taste for each model, and
items in quality. The truth is what endless raters would make of endless items.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr

from catgan.study import create, pairwise, power, report
from catgan.study.dealing import deal
from catgan.study.design import BOTH, CHECK, FIVE_POINTS, QUESTIONS, A, B, Item, Scale

CUTS = np.array([-1.5, -0.5, 0.5, 1.5])
"""Where an impression passes from one score to the next."""
TIE = 0.4


class Design(NamedTuple):
    rounds: tuple[int, ...]
    """How many each rater does."""
    models: int = 4
    categories: int = 2
    each: int = 25
    severity: float = 0.5
    taste: float = 0.2
    level: float = 0.3
    measure: str = "score"
    """Or `success`, `split` for success where a rater answers one question, or `pairs`."""

    @property
    def spread(self):
        return np.sqrt(self.severity**2 + self.taste**2 + 0.8**2 + 0.6**2)


DESIGNS = {
    "one round": Design((1,)),
    "two rounds": Design((1, 1)),
    "three rounds": Design((1,) * 3),
    "five rounds": Design((1,) * 5),
    "one rater an item": Design((1,) * 10),
    "five raters an item": Design((1,) * 50),
    "five raters who rate everything": Design((10,) * 5, severity=0.8, taste=0.4),
    "three raters who rate everything": Design((10,) * 3, severity=0.8, taste=0.4),
    "one keen rater among nine": Design((10,) + (1,) * 8, severity=0.8),
    "raters who are all alike": Design((1,) * 30, severity=0, taste=0),
    "scores near the top": Design((1,) * 10, level=2.5),
    "forty categories": Design((1,) * 16, models=2, categories=40, each=4, level=-0.3),
    "success, five rounds": Design((1,) * 5, measure="success"),
    "success is rare": Design((1,) * 20, level=-0.8, measure="success"),
    "success, five raters an item": Design((1,) * 50, measure="success"),
    "one question a rater": Design((10,) * 6, measure="split"),
    "A/B, one round": Design((1,), measure="pairs"),
    "A/B, three rounds": Design((1,) * 3, measure="pairs"),
    "A/B, ten rounds": Design((1,) * 10, measure="pairs"),
    "A/B, five raters an item": Design((1,) * 75, measure="pairs"),
}


PLANS = {
    "a small crowd study": Design((1,) * 15, models=2),
    "the default, with a crowd": Design((1,) * 100, models=2, each=100),
    "four systems": Design((1,) * 50),
    "one rater an item": Design((1,) * 10),
    "five people rate everything": Design((10,) * 5, models=2, each=50),
    "three people rate everything": Design((10,) * 3, models=2, each=50),
    "success": Design((1,) * 30, models=2, each=50, level=0.8, measure="success"),
    "A/B": Design((1,) * 15, models=2, each=50, measure="pairs"),
    "A/B, four systems": Design((1,) * 45, measure="pairs"),
}
"""Designs in which every item gets equally many raters, as `study create` plans them."""


def study_of(design):
    items = [
        Item(id="", model=str(m), category=str(c), text=f"Sentence {m} {c} {n}.")
        for m, c, n in np.ndindex(design.models, design.categories, design.each)
    ]
    return create.create("sim", {}, outside=items, pairwise=design.measure == "pairs")


@cache
def dealt(design):
    """Who rates what. It is the same in every trial, since the items' qualities are drawn anew."""
    study = study_of(design)
    counts, rows, rng = Counter(), [], random.Random(0)
    for rater, rounds in enumerate(design.rounds):
        seen = set()
        for _ in range(rounds):
            keys = deal(study, seen, counts, rng)
            seen.update(keys)
            counts.update(keys)
        rows += [{"rater": rater, **vars(study.twins[key][0])} for key in sorted(seen)]
    table = pd.DataFrame([row for row in rows if row["model"] != CHECK])
    return table.drop(columns=[] if study.pairwise else "group").rename(columns={"id": "item"})


def impressions(design, rows, levels, rng, *sides):
    """Of each row's sentence, for each side: its model's column and its text's."""
    rater = rows["rater"].to_numpy()
    severity = rng.normal(0, design.severity, len(design.rounds))[rater]
    taste = rng.normal(0, design.taste, (len(design.rounds), design.models))
    texts, distinct = pd.factorize(np.concatenate([rows[text] for _, text in sides]))
    qualities = rng.normal(0, 0.8, len(distinct))[texts].reshape(len(sides), -1)
    models = (rows[model].to_numpy(int) for model, _ in sides)
    return [
        levels[model] + severity + taste[rater, model] + quality
        for model, quality in zip(models, qualities, strict=True)
    ]


def trial(design, levels, rng):
    rows = dealt(design)
    if design.measure == "pairs":
        a, b = impressions(
            design, rows, levels, rng, ("model", "text"), ("other_model", "other_text")
        )
        gap = a - b + rng.normal(0, 0.6, len(rows))
        rows = rows.assign(score=np.select([gap > TIE, gap < -TIE], [A, B], BOTH))
        return pairwise.compare(rows, list(map(str, range(design.models))))
    (shared,) = impressions(design, rows, levels, rng, ("model", "text"))
    questions = range(1 if design.measure == "score" else 3)
    rows = pd.concat(
        rows[["rater", "item", "model", "category"]].assign(
            question=question,
            score=1 + np.searchsorted(CUTS, shared + rng.normal(0, 0.6, len(rows))),
        )
        for question in questions
    )
    if design.measure == "score":
        return report._scores(rows, set(), FIVE_POINTS)
    if design.measure == "split":
        rows = rows[rows["rater"] % 3 == rows["question"]]
    successes = report._successes(rows, list(questions), FIVE_POINTS)
    return report._scores(successes, set(), Scale(0, 1))


def truth(design, levels):
    """For each model: its `score`, and in an A/B study its strength."""
    if design.measure == "score":
        return [1 + ndtr((levels[:, None] - CUTS) / design.spread).sum(1), None]
    if design.measure == "pairs":
        gaps, spread = levels[:, None] - levels, np.sqrt(2 * design.taste**2 + 2 * 0.8**2 + 0.6**2)
        wins = (ndtr((gaps - TIE) / spread) + ndtr((gaps + TIE) / spread)) / 2
        np.fill_diagonal(wins, 0)
        strengths = np.zeros(design.models)
        for _ in range(500):  # Zermelo's iteration, which is not the library's.
            odds = np.exp(strengths)
            strengths = np.log(wins.sum(1) / ((wins + wins.T) / (odds[:, None] + odds)).sum(1))
        return wins.sum(1) / (design.models - 1), strengths - strengths.mean()
    raters = design.severity**2 + design.taste**2
    shared, unshared = (0.64, 0.36 + raters) if design.measure == "split" else (0.64 + raters, 0.36)
    points, weights = np.polynomial.hermite_e.hermegauss(40)
    passing = ndtr((levels[:, None] + np.sqrt(shared) * points - CUTS[2]) / np.sqrt(unshared))
    return [passing**3 @ weights / weights.sum(), None]


def simulate(design, trials, gap=0.0):
    """Models are `gap` apart. A figure with no interval claims nothing, and is counted apart."""
    levels = design.level + gap * (np.arange(design.models) - (design.models - 1) / 2)
    (scores, strengths), rng, tally = truth(design, levels), np.random.default_rng(0), Counter()
    for _ in range(trials):
        result = trial(design, levels, rng)
        claims = [(record, scores[int(name)]) for name, record in result["models"].items()]
        claims += [
            (record["strength"], strengths[int(name)])
            for name, record in result["models"].items()
            if "strength" in record
        ]
        given = [(record, true) for record, true in claims if record["low"] is not None]
        tally["intervals"] += len(given)
        tally["covered"] += sum(record["low"] <= true <= record["high"] for record, true in given)
        tally["some clear"] += any(record["clear"] for record in result["differences"])
        tally["a difference missed"] += any(
            not row["low"] <= scores[int(row["first"])] - scores[int(row["second"])] <= row["high"]
            for row in result["differences"]
            if row["low"] is not None
        )
    return tally


def power_at_promised_difference(design, trials):
    """The difference that `study create` promises to detect, and how often a report does so."""
    study = study_of(design)
    items = sum(item.model != CHECK for item in study.items)
    study = replace(study, raters=sum(design.rounds) * study.round_items // items)
    if design.measure == "success":
        study = replace(study, questions=QUESTIONS["transfer"])
    promised = power.detectable_difference(study, len(design.rounds))

    def levels(gap):
        return design.level + gap * np.array([0.5, -0.5, *[0] * (design.models - 2)])

    gap = brentq(lambda gap: np.subtract(*truth(design, levels(gap))[0][:2]) - promised, 0, 4)
    rng = np.random.default_rng(0)
    rows = (row for _ in range(trials) for row in trial(design, levels(gap), rng)["differences"])
    detected = sum(row["clear"] for row in rows if (row["first"], row["second"]) == ("0", "1"))
    return promised, detected / trials


if __name__ == "__main__":
    trials = int(sys.argv[1])
    for name, design in PLANS.items():
        promised, detected = power_at_promised_difference(design, trials)
        print(f"{name}: {promised:.2f} is detected {detected:.0%} of the time", flush=True)
    for name, design in DESIGNS.items():
        for gap in (0, 0.4):
            tally = simulate(design, trials, gap)
            covered = tally.pop("covered") / max(tally["intervals"], 1)
            print(f"{name}, {gap} apart: {covered:.1%} covered; {dict(tally)}", flush=True)
