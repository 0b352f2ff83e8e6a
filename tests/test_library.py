"""The public surface in Python, as the manual shows it."""

import inspect
import json
import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import pytest
import torch
import typer.main

import catgan
from catgan.cli import app
from catgan.data.reading import Reading
from catgan.evaluation.results import stored
from catgan.models import catalogue, opening
from catgan.models.text_generator import DecodedSentence, TextGenerator
from catgan.storage.finding import find
from catgan.study.create import create
from catgan.ui.tabs import generate, temperature
from tests import toy


def test_the_manuals_example_runs(corpus, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[1] / "docs" / "usage.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    rows = (f"{' '.join(row)},{name}\n" for name, group in corpus.train.items() for row in group)
    monkeypatch.chdir(tmp_path)
    Path("reviews.csv").write_text("review,label\n" + "".join(rows))
    train = catgan.train
    monkeypatch.setattr(
        catgan, "train", lambda *a, **k: train(*a, **k, changes=toy.GENERATOR), False
    )
    exec(example)
    *samples, figures = capsys.readouterr().out.splitlines()
    assert len(example.splitlines()) <= 10
    assert len(samples) == 3
    assert float(figures.split()[-1]) > 0.8


def test_evaluate_gives_the_commands_record(trained, data, run):
    for method in ("mle", "edit"):
        folder = trained(method).folder
        printed = json.loads(run("evaluate", folder, data, "-n", 40, "--no-save", "--json"))
        for text in (data, catgan.load_corpus(data)):
            assert catgan.evaluate(folder, text, samples=40).figures == printed["figures"]


@pytest.mark.parametrize("name", ["train", "evaluate", "augment"])
def test_a_function_takes_every_option_of_its_command(name):
    parameters = inspect.signature(getattr(catgan, name)).parameters
    taken = {*parameters, *(field.name for field in fields(Reading) if "reading" in parameters)}
    other_names = {"from": "start", "set": "changes"}
    for option in typer.main.get_command(app).commands[name].params:
        spellings = {flag.lstrip("-").replace("-", "_") for flag in option.opts}
        if not spellings & {"json", "format"}:  # These only say how to print the result.
            assert {other_names.get(word, word) for word in spellings} & taken, option.opts


def test_the_options_reach_the_work(corpus, tmp_path):
    rows = (f"{name},{' '.join(row)}\n" for name, group in corpus.train.items() for row in group)
    (path := tmp_path / "odd.csv").write_text("mood,said\n" + "".join(rows))
    columns, shown = {"text_column": "said", "label_column": "mood"}, []
    changes = toy.GENERATOR | {"likelihood.min_steps": 30}
    model = catgan.train(
        path, tmp_path / "run", "mle", changes=changes, show=shown.append, **columns
    )
    assert model.categories == catgan.load_corpus(path, **columns).categories == corpus.categories
    assert "said" in shown[0]
    swept = catgan.evaluate(model, path, sweep=True, temperature=2, samples=4, **columns)
    assert (len(swept.sweep), stored(model.checkpoint)) == (18, [])
    kept = catgan.evaluate(model, path, samples=4, save=True, **columns)
    assert stored(model.checkpoint) == [kept]
    with pytest.raises(catgan.CatGANError, match="text_column, label_column to load_corpus"):
        catgan.evaluate(model, corpus, **columns)


@pytest.mark.parametrize("place", ["shipped/toy/mle", "hub/models--me--toy/snapshots/abc"])
def test_evaluate_leaves_shipped_and_cached_models_alone(
    place, trained, data, run, tmp_path, monkeypatch
):
    monkeypatch.setattr("catgan.paths.CHECKPOINTS", tmp_path / "shipped")
    folder = shutil.copytree(trained("mle").folder, tmp_path / place)
    before = sorted(folder.iterdir())
    run("evaluate", folder, data, "-n", 4)
    if place.startswith("hub"):
        assert "Hub's cache" in run("evaluate", folder, data, "-n", 4, "--save", code=1)
    assert sorted(folder.iterdir()) == before


def test_an_unknown_option_is_named(data):
    with pytest.raises(catgan.CatGANError, match="text_colum"):
        catgan.load_corpus(data, text_colum="review")


def test_recorded_commands_remake_a_model_and_its_start(corpus, run, home, monkeypatch):
    monkeypatch.chdir(home.parent)
    toy.write(corpus, Path("data/toy"))
    short = toy.GENERATOR | {"likelihood.min_steps": 30}
    changes = toy.ADVERSARIAL | short | {"discriminator.widths": (1, 2)}
    first = catgan.train("data/toy", "elsewhere/a", changes=changes, seed=3)
    second = catgan.train("data/toy", "elsewhere/b", start=first, changes=changes)
    run(*shlex.split(second.manifest.training["from"]["command"])[1:], "--no-evaluate")
    again = json.loads(run(*shlex.split(second.manifest.command)[1:], "--no-evaluate", "--json"))
    digest = find(again["folder"]).weights_digest
    assert digest == second.checkpoint.weights_digest != first.checkpoint.weights_digest


class Parrot(TextGenerator):
    """It has no network, and says one thing for each category."""

    def line(self, category):
        return ["the", "soup", "was", toy.WORDS[self.categories[category]][0], "."]

    def write(self, categories, n, how):
        yield [
            DecodedSentence(self.line(c), [0.0] * 5, 0.0, 6, [[]] * 5)
            for c in categories
            for _ in range(n)
        ]

    def score(self, text):
        return [
            (torch.full((len(rows),), 12.0), torch.full((len(rows),), 6)) for rows in text.values()
        ]

    def next_logits(self, category, *opening):
        return [self.line(category)[len(opening)]], torch.zeros(1)


def test_evaluation_studies_and_the_page_need_only_the_interface(trained, corpus, monkeypatch):
    checkpoint = trained("mle")
    monkeypatch.setitem(opening.ARCHITECTURES, "relational-memory", lambda c, device: Parrot(c))
    models = catalogue.Catalogue([checkpoint])
    name, parrot = models.name_of(checkpoint.folder), catgan.load(checkpoint.folder)
    figures = catgan.evaluate(parrot, corpus, samples=20).figures
    assert [figures[key] for key in ("unique", "nll_gen", "nll_div", "accuracy")] == [0.1, 2, 0, 1]
    study = create("parrot", {name: parrot}, count=2)
    assert sum(item.text.startswith("The soup was") for item in study.items) >= 4
    assert generate.view(models, name, 2, 1.0, 0, "").count(">soup</span>") == 4
    assert ">soup<" in temperature.bars_view(models, name, 1.0, "positive", "the")
