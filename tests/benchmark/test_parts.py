"""Every part of the benchmark runs at toy size. No timing is asserted."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest
import torch

from catgan.benchmark import runner
from catgan.benchmark.runner import PARTS, measure
from catgan.benchmark.server import Server
from catgan.models.catalogue import Catalogue
from tests.released.pinned import FOLDER

TINY_STEP = {"evolution.batch": 2, "evolution.fitness_samples": 2}
TINY_NETWORKS = {
    "generator.head_size": 8,
    "discriminator.representations": 2,
    "discriminator.filters": 2,
}
TINY_REWRITES = {"name": "toy/rewrite", "singles": 1, "words": (4, 5)}
TOY = {
    # part: its toy sizes, and some of the figures that it must give
    "machine": ({"repeats": 1}, "float32_gflops"),
    "sampling": ({"sentences": 20}, "per_second early_peak_mb"),
    "epoch": ({"sentences": 40}, "seconds"),
    "compact": ({"sentences": 40, "steps": 1, "changes": TINY_STEP}, "seconds"),
    "fluent": ({"sentences": 40, "steps": 1, "changes": TINY_STEP}, "seconds"),
    "categories": ({"sentences": 80, "steps": 1, "batch": 2}, "two_s twenty_s ratio"),
    "paper": ({"sentences": 20, "changes": TINY_STEP | TINY_NETWORKS}, "plain_seconds ratio"),
    "evaluation": ({"samples": 20, "references": 60}, "seconds"),
    "page": ({"moves": 2}, "start_s move_p95_ms memory_mb"),
    "load": ({"visitors": 2, "moves": 1}, "move_p95_ms checked memory_mb_after_10"),
    "pretrained": ({"name": "toy/mle-lm", "page": 2, "bulk": 4}, "page_ratio bulk_ratio"),
    "rounding": ({"name": "toy/mle-lm", "sentences": 20}, "nll_float32"),
    "watching": (
        {"name": "toy/mle-lm", "visitors": 2, "turns": 1, "singles": 1},
        "ten_visitors_p95_ms",
    ),
    "rewrite": (TINY_REWRITES | {"bulk": 2}, "sentence_p95_ms bulk_per_s"),
    "rewriting": (TINY_REWRITES, "first_use_s rewrite_p95_ms longest_s"),
    "report": ({"items": 40}, "seconds answers restore_s"),
    "bleu": ({"samples": 5, "references": 15}, "seconds"),
    "transfer": ({"sentences": 10}, "yelp/edit_10_s all_models_p95_ms"),
    "corpus": ({"sizes": (200,)}, "200_s 200_mb"),
}
COUNTS = {"load": {"checked": 10, "wrong": 0}, "report": {"answers": 220}}


@pytest.fixture(scope="module")
def toy_home(tmp_path_factory):
    """A data folder with adapters on tiny bases. Empty folders hide the real bases."""
    folder, pinned = tmp_path_factory.mktemp("bench"), FOLDER / "5b227f5"
    for name in ("mle", "mle-lm", "edit", "rewrite"):
        shutil.copytree(pinned / "home/models/toy" / name, folder / "models/toy" / name)
    bases = shutil.copytree(pinned / "bases", folder / "bases")
    for kind in ("generator", "transfer"):
        for base in Catalogue().bases(kind).values():
            (bases / Path(base.name).name).mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CATGAN_HOME", str(folder))
        patch.setenv("CATGAN_BASES", str(bases))
        yield folder


@pytest.fixture(scope="module")
def server(toy_home):
    server = Server(toy_home, ["toy/mle-lm", "toy/edit", "toy/rewrite"])
    yield server
    server.kill()
    server.client.close()


# tests/study/test_crash.py runs `raters`, which starts the page twice.
@pytest.mark.parametrize("name", [name for name in PARTS if name != "raters"])
def test_a_part_gives_its_figures(name, toy_home, request, monkeypatch):
    """The parts share this process and one server, because starting new ones takes seconds."""
    (sizes, keys), part = TOY[name], PARTS[name]
    if name == "report":  # Offline mode would refuse even its own stand-in on loopback.
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    if part.runs == "against the page":
        figures = part.workload(request.getfixturevalue("server"), **sizes)
    elif part.runs == "twice":
        monkeypatch.setattr(
            runner, "in_new_process", lambda work, _, sizes: work(**sizes) | {"peak_mb": 0}
        )
        figures = measure(name, 1, **sizes)
    else:
        figures = part.workload(**sizes)
    assert all(0 < figures[key] < math.inf for key in keys.split()), figures
    assert COUNTS.get(name, {}).items() <= figures.items()
    assert json.loads(json.dumps(figures)) == figures


@pytest.mark.parametrize("hidden", [False, True], ids=["as it is", "without AVX2"])
def test_rounding_compares_the_precisions_that_the_processor_has(toy_home, monkeypatch, hidden):
    if hidden:
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    figures = PARTS["rounding"].workload(**TOY["rounding"][0])
    if torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"):
        assert figures["nll_int8"] != figures["nll_float32"]
        assert figures["nll_int8"] == pytest.approx(figures["nll_float32"], rel=0.05)
    elif hidden:
        assert (figures["nll_int8"], figures["same_samples"]) == (None, None)
    assert figures["nll_float32"] > 0


def test_the_command_goes_on_past_a_missing_figure_and_ignores_the_users_models(
    toy_home, run, monkeypatch
):
    def workload():
        return {"nll_int8": None, "toy_models": len(Catalogue().names(corpus="toy")), "s": 1 / 3}

    monkeypatch.setitem(PARTS, "rounding", runner.Part(workload, "here"))
    line = "rounding: nll_int8 not available on this processor, toy_models 0, s 0.3333\n"
    assert run("bench", "rounding", "rounding") == 2 * line
    assert Catalogue().names(corpus="toy")


def test_the_help_and_the_manual_name_every_part(run):
    manual = (Path(__file__).parents[2] / "docs/benchmark.md").read_text()
    assert set(PARTS) <= set(re.findall(r"\w+", run("bench", "--help")))
    assert set(PARTS) <= set(re.findall(r"`(\w+)`", manual))
