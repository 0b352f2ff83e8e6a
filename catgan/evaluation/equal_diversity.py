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

from catgan.data.corpus import Corpus, Sentence, digest_of
from catgan.data.text.detokenize import render
from catgan.errors import CatGANError, one_of, whole_number
from catgan.evaluation.generators import MAX_SAMPLES, in_model_order
from catgan.evaluation.measure import samples_of
from catgan.metrics.bleu import bleu
from catgan.metrics.diversity import distinct
from catgan.metrics.figures import lower
from catgan.metrics.intervals import Estimate, harmonic_mean
from catgan.models.store.judge import Judge
from catgan.models.text_generator import MAX_TEMPERATURE, MIN_TEMPERATURE, Sampling, TextGenerator
from catgan.seeds import MAX_SEED

FORMAT, VERSION = "catgan-duel", 1
LEVELS = (0.8, 0.7)
PERPLEXITY_TOKENS = 2000
"""Of each draw: whole sentences, taken evenly from the categories."""
_NEAR, _SEARCHES = 0.012, 12

Perplexity = Callable[[Sequence[str]], float]


def mean_interval(values: Sequence[float]) -> Estimate:
    """Student's 95% interval."""
    mean = float(np.mean(values))
    margin = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, mean - margin, mean + margin)


def _distinct4(groups: Sequence[Sequence[Sentence]]) -> float:
    terms = distinct(lower(list(chain.from_iterable(groups))))
    return float(terms.above.sum() / max(terms.below.sum(), 1))


@dataclass(frozen=True)
class _Compared:
    name: str
    model: TextGenerator
    references: list[list[Sentence]]
    judge: Judge
    count: int

    def write(self, temperature: float, seed: int) -> list[list[Sentence]]:
        return samples_of(self.model, self.count, Sampling(temperature, seed)).sentences

    def temperatures(self, levels: Sequence[float], seed: int) -> list[float]:
        """By interpolation between the nearest tries, all on one draw of noise."""
        tried, temperature, found = dict[float, float](), 0.8, []
        for level in levels:
            for _ in range(_SEARCHES):
                if temperature not in tried:
                    tried[temperature] = _distinct4(self.write(temperature, seed))
                gap = level - tried[temperature]
                if abs(gap) < _NEAR:
                    break
                values, places = zip(*sorted((v, t) for t, v in tried.items()), strict=True)
                inside = values[0] < level < values[-1]
                guess = (
                    np.interp(level, values, places) if inside else temperature * (1 + 1.5 * gap)
                )
                temperature = round(float(np.clip(guess, MIN_TEMPERATURE, MAX_TEMPERATURE)), 3)
            else:
                raise CatGANError(f"No temperature gives {self.name} a distinct-4 of {level}.")
            found.append(temperature)
        return found

    def figures(
        self, temperature: float, seed: int, perplexity: Perplexity | None
    ) -> dict[str, float]:
        groups = self.write(temperature, seed)
        rows = [row for alike in zip(*groups, strict=True) for row in alike]
        pairs = zip(map(lower, groups), self.references, strict=True)
        found = {
            "distinct4": _distinct4(groups),
            "temperature": temperature,
            "bleu4": float(harmonic_mean([bleu(*pair, 4)[:, 3].mean() for pair in pairs])),
            "length": float(np.mean(list(map(len, rows)))),
            "copied": float(np.mean(self.judge.copied(rows))),
        }
        if len(groups) > 1:
            verdicts = self.judge.probabilities(rows).argmax(1).reshape(-1, len(groups))
            found["accuracy"] = float((verdicts == np.arange(len(groups))).mean())
        if perplexity:
            some = rows[: round(PERPLEXITY_TOKENS / found["length"])]
            found["perplexity"] = perplexity(
                [render(r, self.model.manifest.tokenizer) for r in some]
            )
        return found

    def draws(self, seeds: Sequence[int], perplexity: Perplexity | None) -> pd.DataFrame:
        """Figures by level and seed. Each draw's are moved along its line to the exact levels."""
        temperatures, rows = self.temperatures(LEVELS, seeds[0]), {}
        for seed in seeds:
            high, low = (pd.Series(self.figures(t, seed, perplexity)) for t in temperatures)
            for level in LEVELS:
                share = (level - low["distinct4"]) / (high["distinct4"] - low["distinct4"])
                rows[level, seed] = (low + share * (high - low)).drop("distinct4")
        return pd.DataFrame(rows).T


def compare(
    models: Mapping[str, TextGenerator],
    controls: Mapping[str, TextGenerator],
    corpus: Corpus,
    draws: int = 6,
    samples: int = 2000,
    seed: int = 0,
    split: str = "test",
    perplexity: Perplexity | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Every model's figures at each level, and each model's gap to each control, as JSON.

    All meet the same noise, so a gap's interval is over paired draws. It holds the references and
    the trained weights fixed.
    """
    everyone = {**controls, **models}
    for name, model in everyone.items():
        if model.manifest.corpus_digest != corpus.digest:
            raise CatGANError(f"{name} was not trained on this text, so it cannot be compared.")
    first = next(iter(everyone.values()))
    corpus = in_model_order(corpus, first.manifest.learned)
    held_out = corpus.test if one_of("split", split, ("test", "valid")) == "test" else corpus.valid
    if not all(held_out.values()):
        raise CatGANError("The data lacks test text. Use --split valid.")
    k, draws = len(held_out), whole_number("The number of draws", draws, 2, 100)
    count = whole_number("The number of samples", samples, 2 * k, MAX_SAMPLES) // k
    seed = whole_number("The seed", seed, 0, MAX_SEED - draws)
    field = (
        list(map(lower, held_out.values())),
        first.checkpoint.judge or Judge.fit(corpus),
        count,
    )
    tables = {
        name: _Compared(name, model, *field).draws(range(seed, seed + draws), perplexity)
        for name, model in tqdm(everyone.items(), "models", disable=not progress)
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "conditions": {
            "corpus": corpus.name,
            "split": split,
            "references": sum(map(len, held_out.values())),
            "references_digest": digest_of(held_out),
            "samples": count * k,
            "draws": draws,
            "seed": seed,
        },
        "models": {
            name: {
                "weights": everyone[name].checkpoint.weights_digest,
                "command": everyone[name].manifest.command,
                "seconds": _seconds(everyone[name]),
                "levels": _summary(table),
            }
            for name, table in tables.items()
        },
        "gaps": [
            {"model": name, "control": control, "levels": _summary(tables[name] - tables[control])}
            for name in models
            for control in controls
        ],
    }


def _seconds(model: TextGenerator) -> int:
    """Its own run's training time, without that of a model it started from."""
    return sum(phase["seconds"] for phase in model.manifest.training["phases"].values())


def _summary(table: pd.DataFrame) -> dict[str, dict[str, dict[str, float]]]:
    return {
        str(level): {
            str(key): {k: round(v, 4) for k, v in mean_interval(list(values))._asdict().items()}
            for key, values in table.xs(level).items()
        }
        for level in LEVELS
    }
