"""Models against their controls at equal diversity, over several draws of samples.

One draw's BLEU is noisy by nearly as much as the gaps of interest. So each model gets the
temperatures that give the wanted values of distinct-4, and is drawn there several times.
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from catgan.data.corpus import Corpus, digest_of
from catgan.errors import CatGANError, Option, whole_number
from catgan.evaluation.comparison import SAMPLES, Comparison, Levels
from catgan.evaluation.generators import in_model_order, per_category
from catgan.evaluation.measure import Groups, judge_terms, samples_of, warn_of_blanks
from catgan.evaluation.outside.outputs import Outputs
from catgan.evaluation.pretrained import Measures, describe_measures
from catgan.evaluation.references import RESAMPLES, References, sample_of
from catgan.metrics.bleu import bleu
from catgan.metrics.diversity import distinct
from catgan.metrics.figures import blank_terms, lower, merged
from catgan.metrics.intervals import Estimates, Ratio, difference, mean_interval
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import (
    MAX_TEMPERATURE,
    MIN_TEMPERATURE,
    SamplingOptions,
    TextGenerator,
)
from catgan.seeds import MAX_SEED

LEVELS = (0.8, 0.7)
"""The values of distinct-4 at which models are compared."""
RULES = [
    *(Truncation(min_p=value) for value in (0.03, 0.06, 0.12)),
    *(Truncation(top_p=value) for value in (0.7, 0.85)),
    *(Truncation(epsilon=value) for value in (0.003, 0.006, 0.012, 0.024)),
]
"""The truncation rules that `choose_rule` tries."""
_NEAR, _SEARCHES = 0.012, 12
"""The search for a temperature ends this near to its level, or after so many tries."""
logger = logging.getLogger(__name__)


def _distinct4(groups: Groups) -> float:
    terms = distinct(lower(list(chain.from_iterable(groups))))
    return float(terms.above.sum() / max(terms.below.sum(), 1))


@dataclass(frozen=True)
class Sampler:
    """A model and how it is sampled."""

    name: str
    model: TextGenerator
    references: References
    truncation: Truncation = NONE

    def write(self, temperature: float, seed: int) -> Groups:
        sampling = SamplingOptions(temperature, seed, truncation=self.truncation)
        return samples_of(self.model, self.references.count, sampling).sentences

    def temperatures(self, levels: Sequence[float], seed: int) -> list[float]:
        """Search for the temperature that gives each level of distinct-4, on one draw of noise."""
        tried, temperatures = dict[float, float](), [0.8]
        for level in levels:
            found = self._search(level, temperatures[-1], tried, seed)
            if found is None:  # Small steps stall where the curve is flat, so try its far end.
                end = MAX_TEMPERATURE if level > max(tried.values()) else MIN_TEMPERATURE
                found = self._search(level, end, tried, seed)
            if found is None:
                raise CatGANError(f"No temperature gives {self.name} a distinct-4 of {level:g}.")
            temperatures.append(found)
        return temperatures[1:]

    def _search(
        self, level: float, temperature: float, tried: dict[float, float], seed: int
    ) -> float | None:
        """Step from `temperature` towards the level, and note each distinct-4 in `tried`."""
        for _ in range(_SEARCHES):
            if temperature not in tried:
                tried[temperature] = _distinct4(self.write(temperature, seed))
            gap = level - tried[temperature]
            if abs(gap) < min(_NEAR, max(1 - level, 0.005) / 5):
                return temperature
            values, ordered = zip(*sorted((v, t) for t, v in tried.items()), strict=True)
            step = np.copysign(max(1.5 * abs(gap), 0.1 * (level > 0.9)), gap)
            inside = values[0] < level < values[-1]
            guess = np.interp(level, values, ordered) if inside else temperature * (1 + step)
            temperature = round(float(np.clip(guess, MIN_TEMPERATURE, MAX_TEMPERATURE)), 3)
        # Few samples make distinct-4 jump, perhaps right over the level.
        return temperature if inside else None

    def figures(self, temperature: float, seed: int) -> dict[str, float]:
        groups = self.write(temperature, seed)
        estimates = _estimates(groups, self.references, resamples=0)
        values = {key: figure.value for key, figure in estimates.items()}
        return {"distinct4": _distinct4(groups), "temperature": temperature, **values}

    def draws(self, levels: Sequence[float], seeds: Sequence[int]) -> pd.DataFrame:
        """A row of figures for each level and seed.

        Each seed is drawn at two temperatures, and its figures are interpolated to the levels.
        """
        ends = levels if len(levels) > 1 else (levels[0], levels[0] - min(0.05, 1.005 - levels[0]))
        temperatures, rows = self.temperatures(ends, seeds[0]), {}
        for seed in seeds:
            high, low = (pd.Series(self.figures(t, seed)) for t in temperatures)
            span = high["distinct4"] - low["distinct4"]
            for level in levels:
                share = (level - low["distinct4"]) / span if span else 0.5
                rows[level, seed] = (low + share * (high - low)).drop("distinct4")
        return pd.DataFrame(rows).T


def _estimates(groups: Groups, references: References, resamples: int) -> Estimates:
    """The few figures that a comparison shows, which are quicker than `References.result`."""
    pairs = zip(groups, references.held_out.values(), strict=True)
    terms = {
        "bleu4": [Ratio.of(bleu(lower(ours), lower(theirs), 4)[:, 3]) for ours, theirs in pairs],
        "length": [Ratio.of(list(map(len, rows))) for rows in groups],
        **judge_terms(references.judge, groups),
        **blank_terms(groups),
    }
    detected = references.detector.figures(groups)[0] if references.detector else {}
    return merged(terms, resamples, references.seed) | detected


def _references_for(
    models: Mapping[str, TextGenerator],
    corpus: Corpus,
    split: str,
    samples: int,
    seed: int,
    measures: Measures | None,
) -> References:
    """The references for comparing `models`, which must all have been trained on `corpus`."""
    for name, model in models.items():
        if model.manifest.corpus_digest != corpus.digest:
            raise CatGANError(f"{name} was not trained on this text, so it cannot be compared.")
    first = next(iter(models.values()))
    corpus = in_model_order(corpus, first.manifest.learned)
    count = per_category(samples, len(corpus.categories))
    references = References(corpus, split, count, seed, first.checkpoint.judge, measures)
    if references.lacks_test:
        raise CatGANError("The data lacks test text. Use ", Option("split", "valid"), ".")
    return references


def compare(
    models: Mapping[str, TextGenerator | Outputs],
    controls: Mapping[str, TextGenerator | Outputs],
    corpus: Corpus,
    draws: int = 6,
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    truncations: Mapping[str, Truncation] | None = None,
    measures: Measures | None = None,
    progress: bool = False,
) -> Comparison:
    """Every model's figures at each level of distinct-4, and each model's gap to each control.

    All meet the same noise, so a gap's interval is over paired draws. It holds the references and
    the trained weights fixed. `truncations` says how a model is sampled, by its name. One system
    may be `Outputs`, whose own count and distinct-4 the models are then drawn at.
    """
    systems, truncations = {**controls, **models}, truncations or {}
    generators = {
        name: system for name, system in systems.items() if isinstance(system, TextGenerator)
    }
    files = {name: system for name, system in systems.items() if isinstance(system, Outputs)}
    if len(files) > 1 or not generators:
        raise CatGANError(
            "Samples can be compared only at equal diversity, which takes a model to sample. "
            "Give at most one system's outputs, and at least one model."
        )
    draws = whole_number("The number of draws", draws, 2, 100)
    seed = whole_number("The seed", seed, 0, MAX_SEED - draws)
    files = {name: outputs.at_most(samples) for name, outputs in files.items()}
    samples = next((outputs.count for outputs in files.values()), samples)
    references = _references_for(generators, corpus, split, samples, seed, measures)
    levels: Sequence[float] = LEVELS
    figures: dict[str, Levels] = {}
    for name, outputs in files.items():
        points = _nearest_to_levels(outputs, references.corpus.categories)
        levels = list(points)
        figures[name] = {
            level: _estimates(groups, references, RESAMPLES) for level, groups in points.items()
        }
        scored = [row for groups in points.values() for rows in groups for row in rows]
        warn_of_blanks(scored, f"samples of {name}")
    by_draw = {}
    for name, model in tqdm(generators.items(), "models", disable=not progress):
        sampler = Sampler(name, model, references, truncations.get(name, NONE))
        by_draw[name] = sampler.draws(levels, range(seed, seed + draws))
        figures[name] = _means(by_draw[name])

    def gap(model: str, control: str) -> Levels:
        if model in by_draw and control in by_draw:
            return _means(by_draw[model] - by_draw[control])
        return {
            level: {
                key: difference(ours[key], theirs)
                for key, theirs in figures[control][level].items()
                if key in ours
            }
            for level, ours in figures[model].items()
        }

    samples = references.count * len(references.held_out)
    reference_count = sum(map(len, references.held_out.values()))
    conditions: dict[str, Any] = {
        "corpus": corpus.name,
        "split": references.split,
        "references": reference_count,
        "references_digest": digest_of(references.held_out),
        "samples": samples,
        "draws": draws,
        "seed": seed,
    }
    description = (
        f"Means of {draws} draws of {samples:,} samples from each model, against "
        f"{reference_count:,} {references.split} sentences of {corpus.name}."
    )
    if measures:
        conditions["classifier"] = measures.own_classifier
        description += f" {describe_measures(measures.own_classifier)}"
    return Comparison(
        format=SAMPLES,
        conditions=conditions,
        description=description,
        systems={name: figures[name] for name in systems},
        gaps={(model, control): gap(model, control) for model in models for control in controls},
        provenance={
            name: _provenance(generators.get(name), truncations.get(name, NONE)) for name in systems
        },
    )


def choose_rule(
    model: TextGenerator,
    corpus: Corpus,
    samples: int = 2000,
    seed: int = 0,
    against: Outputs | None = None,
) -> Truncation:
    """The rule with the best BLEU-4 at the first level, in one draw and without the test text.

    `against` a system's outputs, the count and the level are theirs, as they are in `compare`.
    """
    level = LEVELS[0]
    if against:
        against = against.at_most(samples)
        samples, level = against.count, max(_nearest_to_levels(against, corpus.categories))
    # BLEU against few references rewards other things than against many, so the validation text
    # is topped up from the training text to the size of the test.
    spare = sample_of(corpus.train, max(map(len, corpus.test.values())), seed)
    valid = {
        name: rows + spare[name][: max(0, len(corpus.test[name]) - len(rows))]
        for name, rows in corpus.valid.items()
    }
    corpus, scores = replace(corpus, valid=valid), {}
    references = _references_for({"The model": model}, corpus, "valid", samples, seed, None)
    for rule in RULES:
        with suppress(CatGANError):  # The rule cuts so much that no temperature is diverse enough.
            draw = Sampler(str(rule), model, references, rule).draws([level], [seed])
            scores[rule] = draw["bleu4"].item()
            logger.info("With %s, BLEU-4 is %.3f.", rule, scores[rule])
    if not scores:
        raise CatGANError(f"Under no truncation rule does the model reach a distinct-4 of {level}.")
    return max(scores, key=scores.__getitem__)


def _nearest_to_levels(outputs: Outputs, categories: Sequence[str]) -> dict[float, Groups]:
    """For each of `LEVELS`, the outputs of the nearest temperature, keyed by their distinct-4."""
    by_temperature = ([split[name] for name in categories] for split in outputs.sentences)
    points = {round(_distinct4(groups), 3): groups for groups in by_temperature}
    nearest = (min(points, key=lambda at: abs(at - level)) for level in LEVELS)
    return {at: points[at] for at in nearest}


def _provenance(model: TextGenerator | None, truncation: Truncation) -> dict[str, Any]:
    """How a model was trained and sampled. `seconds` omits a model that it started from."""
    if model is None:
        return {"weights": None, "command": None, "seconds": None, "truncation": {}}
    return {
        "weights": model.checkpoint.weights_digest,
        "command": model.manifest.command,
        "seconds": sum(phase["seconds"] for phase in model.manifest.training["phases"].values()),
        "truncation": truncation.rules,
    }


def _means(table: pd.DataFrame) -> Levels:
    """Each figure's mean over the draws, at each level."""
    return {
        level: {str(key): mean_interval(list(values)) for key, values in table.xs(level).items()}
        for level in table.index.unique(0)
    }
