"""How long the measures, the rewrites and the loader take, on generated text."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from catgan.benchmark import large_study
from catgan.benchmark.server import percentiles
from catgan.errors import CatGANError
from catgan.metrics.bleu import bleu as sentence_bleu
from catgan.models.catalogue import Catalogue

# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def _timed(*arguments: object) -> tuple[float, int]:
    """A whole command's seconds and peak megabytes."""
    began, command = time.perf_counter(), [sys.executable, "-m", "catgan", *map(str, arguments)]
    try:
        peak = int(subprocess.check_output([sys.executable, "-c", _LAUNCHER, *command]))
    except subprocess.CalledProcessError:
        raise CatGANError(f"catgan {arguments[0]} failed.") from None
    return round(time.perf_counter() - began, 1), peak >> (20 if sys.platform == "darwin" else 10)


def bleu() -> dict[str, float]:
    """BLEU-2 to 5 of 2,000 news sentences against 10,000."""
    rows = [s["tokens"] for s in Catalogue().generator("news/mle").sample(None, 12_000, 1.0, 0)]
    began = time.perf_counter()
    sentence_bleu(rows[:2000], rows[2000:])
    return {"seconds": round(time.perf_counter() - began, 2)}


def transfer() -> dict[str, float]:
    """1,000 sentences with each small model, and single sentences with all of them in turn."""
    catalogue, found = Catalogue(), {}
    lines = [s["text"] for s in catalogue.generator("yelp/mle").sample("negative", 1000, 1.0, 0)]
    small = [n for n in catalogue.names("transfer", "yelp") if n not in catalogue.bases("transfer")]
    models = {name: catalogue.transfer(name) for name in small}
    for name, model in models.items():
        began = time.perf_counter()
        list(model.stream(lines, "positive", "negative"))
        found[f"{name}_1000_s"] = round(time.perf_counter() - began, 1)
    seconds = []
    for line in lines[:100]:
        began = time.perf_counter()
        for model in models.values():
            model.transfer(line, "positive")
        seconds.append(time.perf_counter() - began)
    return found | percentiles(seconds, "all_models")


def report() -> dict[str, float]:
    """The whole command, on 100,000 random ratings by 1,000 raters, and a store of that size."""
    rng, items = np.random.default_rng(0), np.arange(100_000) // 5
    raters = (np.repeat(rng.integers(0, 200, 20_000), 5) * 5) + np.arange(100_000) % 5
    columns = {"rater": raters, "item": items, "model": items % 10, "category": items // 10 % 2}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "ratings.csv")
        pd.DataFrame(columns | {"score": rng.integers(1, 6, len(items))}).to_csv(path, index=False)
        return {"seconds": _timed("study", "report", "--ratings", path)[0]} | large_study.run()


def corpus() -> dict[str, float]:
    """`catgan inspect` on tables of raw ten-word sentences, with Zipf's word frequencies."""
    rng, found = np.random.default_rng(0), dict[str, float]()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "corpus.csv")
        path.write_text("text,label\n")
        for size in range(250_000, 1_500_001, 250_000):
            with path.open("a") as file:
                for index, row in enumerate(rng.zipf(1.3, (250_000, 10)) % 50_000):
                    file.write(f"W{' w'.join(map(str, row.tolist()))}!,{index % 2}\n")
            if size in (250_000, 750_000, 1_500_000):
                found[f"{size}_s"], found[f"{size}_mb"] = _timed("inspect", path)
    return found
