"""How `catgan augment` does on small draws of a corpus, judged by the corpus's whole test part.

    python -m tests.pretrained.draws DATA SOURCE DRAWS

SOURCE is where the candidates come from: `real`, `edits`, `writer`, or the name of a model.
"""

import sys
import tempfile
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import torch

import catgan
from catgan.augmenting import command, usefulness
from catgan.augmenting.comparing import macro_f1
from catgan.augmenting.pool import Embedded
from catgan.augmenting.report import BASELINE, WITH_NEW_ROWS
from catgan.data.loading import load_rows
from catgan.data.reading import Reading
from catgan.models.pretrained.base import READER
from catgan.models.pretrained.reader import TextEncoder

POOL, ROWS, OWN_TEST, CANDIDATES = 3000, 300, 200, 600


class RememberingEncoder(TextEncoder):
    def __init__(self):
        super().__init__(READER, torch.device("cpu"))
        self.known = {}

    def meanings(self, texts):
        new = sorted(set(texts) - self.known.keys())
        self.known.update(zip(new, super().meanings(new).numpy(), strict=True))
        return torch.tensor(np.array([self.known[text] for text in texts])).view(-1, self.size // 2)


def draw(pool, rng, seed):
    """The user's rows, and the rest. The largest category has ten times the smallest's rows, or
    with two categories as many and four times as many in turn."""
    names = sorted({label for _, label in pool})
    shares = np.geomspace(1, 10 if len(names) > 2 else (1, 4)[seed % 2], len(names))
    rng.shuffle(names)
    pool, rows = rng.sample(pool, len(pool)), []
    for name, share in zip(names, shares / shares.sum(), strict=True):
        rows += [row for row in pool if row[1] == name][: round(ROWS * share)]
    drawn = set(rows)
    return rows, [row for row in pool if row not in drawn]


def mislabelled(rows, rng):
    """The rows in a new order, a third of them with another label."""
    names = sorted({label for _, label in rows})
    rows = [
        (text, label if index % 3 else rng.choice([name for name in names if name != label]))
        for index, (text, label) in enumerate(rows)
    ]
    return rng.sample(rows, len(rows))


def edited(rows, rng):
    """Each row in a new word order, less a fifth of its words. That adds no knowledge."""

    def edit(words):
        cut = len(words) // 2
        return " ".join([word for word in words[cut:] + words[:cut] if rng.random() > 0.2] or words)

    return [(edit(text.split()), label) for text, label in rows]


def saved(rows, path):
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path, index=False)
    return path


def outcome(rows, result, test, encoder):
    """Each setup's macro-F1 on `test`, with the advice that the command gave without seeing it."""
    real, new, tested = (
        Embedded.of(part, lambda texts: encoder.meanings(texts).numpy())
        for part in (rows, result.rows, test)
    )
    predicted = usefulness.predict(real, new, tested)
    scores = {name: macro_f1(tested.labels, labels) for name, labels in predicted.items()}
    advice = result.usefulness
    followed = advice.recommended or BASELINE
    other_way = (WITH_NEW_ROWS | {old: new for new, old in WITH_NEW_ROWS.items()})[followed]
    return scores | {
        "kept": len(result.rows),
        "recommended": advice.recommended,
        "use_new_rows": advice.use_new_rows,
        "followed": scores[followed],
        "other_way": scores[other_way],
    }


def outcomes(pool, test, source, seeds, encoder):
    """A row for each draw as the command tests it by itself, and one with a test file."""
    command.TextEncoder = lambda *_: encoder
    names = {label for _, label in pool}
    if source not in ("real", "edits", "writer"):
        samples = catgan.load(source).sample(n=2 * CANDIDATES // len(names), seed=0)
        samples = [(sample["text"], sample["category"]) for sample in samples]
    for seed in seeds:
        rng = Random(seed)
        rows, rest = draw(pool, rng, seed)
        own_test, unused = rest[:OWN_TEST], rest[OWN_TEST:][:CANDIDATES]
        with tempfile.TemporaryDirectory() as folder:
            data, file = saved(rows, Path(folder, "rows.csv")), Path(folder, "candidates.csv")
            if source == "writer":
                options = {"top_up": 30} if len(names) > 2 else {"n": 50}
            elif source == "real":
                options = {"candidates": saved(mislabelled(unused, rng), file)}
            elif source == "edits":
                options = {"candidates": saved(edited(rows, rng), file)}
            else:
                options = {"candidates": saved(rng.sample(samples, CANDIDATES), file)}
            tests = {"folds": None, "file": saved(own_test, Path(folder, "test.csv"))}
            for tested_by in ["folds"] if source == "writer" else tests:
                result = catgan.augment(data, test=tests[tested_by], progress=False, **options)
                record = {"seed": seed, "tested_by": tested_by}
                if source == "real":
                    record["right"] = 100 * len(set(result.rows) & set(unused)) / len(result.rows)
                yield record | outcome(rows, result, test, encoder)


if __name__ == "__main__":
    data, source, draws = sys.argv[1:]
    splits, _ = load_rows(data, Reading())
    pool = Random(0).sample(splits["train"], POOL)
    runs = outcomes(pool, splits["test"], source, range(int(draws)), RememberingEncoder())
    print(pd.DataFrame(runs).round(1).to_csv(index=False))
