"""Models against their controls at equal diversity, over several draws of samples.

One draw's BLEU is noisy by nearly as much as the gaps of interest. So each model gets the
temperatures that give the wanted values of distinct-4, and is drawn there several times.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from tqdm import tqdm

from catgan.data.corpus import Corpus, digest_of
from catgan.data.text.detokenize import render
from catgan.errors import CatGANError, whole_number
from catgan.evaluation.generators import MAX_SAMPLES, in_model_order
from catgan.evaluation.measure import Groups, judge_terms, samples_of
from catgan.evaluation.outside.outputs import Outputs
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.references import RESAMPLES, References
from catgan.metrics.bleu import bleu
from catgan.metrics.curves import difference
from catgan.metrics.diversity import distinct
from catgan.metrics.figures import lower, merged
from catgan.metrics.intervals import Estimate, Estimates, Ratio, as_json
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.text_generator import MAX_TEMPERATURE, MIN_TEMPERATURE, Sampling, TextGenerator
from catgan.seeds import MAX_SEED

FORMAT, VERSION = "catgan-duel", 1
LEVELS = (0.8, 0.7)
PERPLEXITY_TOKENS = 2000
"""Of each draw: whole sentences, taken evenly from the categories."""
_NEAR, _SEARCHES = 0.012, 12

Perplexity = Callable[[Sequence[str]], float]
Levels = dict[float, Estimates]


def mean_interval(values: Sequence[float]) -> Estimate:
    """Student's 95% interval."""
    mean = float(np.mean(values))
    margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, mean - margin, mean + margin)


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
        how = Sampling(temperature, seed, truncation=self.truncation)
        return samples_of(self.model, self.references.count, how).sentences

    def temperatures(self, levels: Sequence[float], seed: int) -> list[float]:
        """By interpolation between the nearest tries, all on one draw of noise."""
        tried, temperature, found = dict[float, float](), 0.8, []
        for level in levels:
            for _ in range(_SEARCHES):
                if temperature not in tried:
                    tried[temperature] = _distinct4(self.write(temperature, seed))
                gap = level - tried[temperature]
                if abs(gap) < min(_NEAR, max(1 - level, 0.005) / 5):
                    break
                values, places = zip(*sorted((v, t) for t, v in tried.items()), strict=True)
                step = np.copysign(max(1.5 * abs(gap), 0.1 * (level > 0.9)), gap)
                inside = values[0] < level < values[-1]
                guess = np.interp(level, values, places) if inside else temperature * (1 + step)
                temperature = round(float(np.clip(guess, MIN_TEMPERATURE, MAX_TEMPERATURE)), 3)
            else:  # Few samples make distinct-4 jump, perhaps right over the level.
                if not inside:
                    raise CatGANError(
                        f"No temperature gives {self.name} a distinct-4 of {level:g}."
                    )
            found.append(temperature)
        return found

    def figures(
        self, temperature: float, seed: int, perplexity: Perplexity | None
    ) -> dict[str, float]:
        groups = self.write(temperature, seed)
        found = {"distinct4": _distinct4(groups), "temperature": temperature}
        found |= {key: one.value for key, one in _estimates(groups, self.references, 0).items()}
        if perplexity:
            rows = [row for alike in zip(*groups, strict=True) for row in alike]
            some, tokenizer = (
                round(PERPLEXITY_TOKENS / found["length"]),
                self.model.manifest.tokenizer,
            )
            found["perplexity"] = perplexity([render(row, tokenizer) for row in rows[:some]])
        return found

    def draws(
        self, levels: Sequence[float], seeds: Sequence[int], perplexity: Perplexity | None = None
    ) -> pd.DataFrame:
        """Figures by level and seed. Each draw's are moved along its line to the exact levels."""
        ends = levels if len(levels) > 1 else (levels[0], levels[0] - min(0.05, 1.005 - levels[0]))
        temperatures, rows = self.temperatures(ends, seeds[0]), {}
        for seed in seeds:
            high, low = (pd.Series(self.figures(t, seed, perplexity)) for t in temperatures)
            span = high["distinct4"] - low["distinct4"]
            for level in levels:
                share = (level - low["distinct4"]) / span if span else 0.5
                rows[level, seed] = (low + share * (high - low)).drop("distinct4")
        return pd.DataFrame(rows).T


def _estimates(groups: Groups, references: References, resamples: int) -> Estimates:
    pairs = zip(groups, references.held_out.values(), strict=True)
    terms = {
        "bleu4": [Ratio.of(bleu(lower(ours), lower(theirs), 4)[:, 3]) for ours, theirs in pairs],
        "length": [Ratio.of(list(map(len, rows))) for rows in groups],
        **judge_terms(references.judge, groups),
    }
    read = references.detector.figures(groups)[0] if references.detector else {}
    return merged(terms, resamples, references.seed) | read


def references_for(
    models: Mapping[str, TextGenerator],
    corpus: Corpus,
    split: str,
    samples: int,
    seed: int,
    measures: Measures | None = None,
) -> References:
    for name, model in models.items():
        if model.manifest.corpus_digest != corpus.digest:
            raise CatGANError(f"{name} was not trained on this text, so it cannot be compared.")
    first = next(iter(models.values()))
    corpus, k = in_model_order(corpus, first.manifest.learned), len(corpus.categories)
    count = whole_number("The number of samples", samples, 2 * k, MAX_SAMPLES) // k
    found = References(corpus, split, count, seed, first.checkpoint.judge, measures)
    if found.warnings:
        raise CatGANError("The data lacks test text. Use --split valid.")
    return found


def compare(
    models: Mapping[str, TextGenerator | Outputs],
    controls: Mapping[str, TextGenerator | Outputs],
    corpus: Corpus,
    draws: int = 6,
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    perplexity: Perplexity | None = None,
    progress: bool = False,
    truncations: Mapping[str, Truncation] | None = None,
    measures: Measures | None = None,
) -> dict[str, Any]:
    """Every model's figures at each level, and each model's gap to each control, as JSON.

    All meet the same noise, so a gap's interval is over paired draws. It holds the references and
    the trained weights fixed. `truncations` says how a model is sampled, by its name. One system
    may be `Outputs`, whose own count and distinct-4 the models are then drawn at.
    """
    everyone, rules = {**controls, **models}, truncations or {}
    live = {name: one for name, one in everyone.items() if isinstance(one, TextGenerator)}
    given = {name: one for name, one in everyone.items() if isinstance(one, Outputs)}
    if len(given) > 1 or not live:
        raise CatGANError(
            "Samples can be compared only at equal diversity, which takes a model to sample. "
            "Give at most one system's outputs, and at least one model."
        )
    draws = whole_number("The number of draws", draws, 2, 100)
    seed = whole_number("The seed", seed, 0, MAX_SEED - draws)
    own = [outputs.at_most(samples) for outputs in given.values()]
    references = references_for(
        live, corpus, split, own[0].count if own else samples, seed, measures
    )
    points = _points(own[0], references.corpus.categories) if own else {}
    levels, seeds = list(points) or LEVELS, range(seed, seed + draws)
    tables = {
        name: Sampler(name, model, references, rules.get(name, NONE)).draws(
            levels, seeds, perplexity
        )
        for name, model in tqdm(live.items(), "models", disable=not progress)
    }
    found = {name: _means(table) for name, table in tables.items()}
    for name in given:
        found[name] = {
            at: _estimates(groups, references, RESAMPLES) for at, groups in points.items()
        }

    def gap(name: str, control: str) -> Levels:
        if name in tables and control in tables:
            return _means(tables[name] - tables[control])
        return {
            at: {
                key: difference(ours[key], theirs)
                for key, theirs in found[control][at].items()
                if key in ours
            }
            for at, ours in found[name].items()
        }

    return {
        "format": FORMAT,
        "version": VERSION,
        "conditions": {
            "corpus": corpus.name,
            "split": references.split,
            "references": sum(map(len, references.held_out.values())),
            "references_digest": digest_of(references.held_out),
            "samples": references.count * len(references.held_out),
            "draws": draws,
            "seed": seed,
        },
        "models": {
            name: _making(live.get(name), rules.get(name, NONE)) | {"levels": _plain(found[name])}
            for name in everyone
        },
        "gaps": [
            {"model": name, "control": control, "levels": _plain(gap(name, control))}
            for name in models
            for control in controls
        ],
    }


def _points(outputs: Outputs, categories: Sequence[str]) -> dict[float, Groups]:
    """Of its temperatures, the nearest to each level, by their own distinct-4."""
    every = ([split[name] for name in categories] for split in outputs.by_temperature.values())
    points = {round(_distinct4(groups), 3): groups for groups in every}
    nearest = (min(points, key=lambda at: abs(at - level)) for level in LEVELS)
    return {at: points[at] for at in nearest}


def _making(model: TextGenerator | None, truncation: Truncation) -> dict[str, Any]:
    """`seconds` is its own run's training time, without that of a model it started from."""
    if model is None:
        return {"weights": None, "command": None, "seconds": None, "truncation": {}}
    return {
        "weights": model.checkpoint.weights_digest,
        "command": model.manifest.command,
        "seconds": sum(phase["seconds"] for phase in model.manifest.training["phases"].values()),
        "truncation": truncation.rules,
    }


def _means(table: pd.DataFrame) -> Levels:
    return {
        level: {str(key): mean_interval(list(values)) for key, values in table.xs(level).items()}
        for level in table.index.unique(0)
    }


def _plain(levels: Levels) -> dict[str, dict[str, dict[str, float]]]:
    return {str(level): as_json(figures) for level, figures in levels.items()}
