"""A method is named once, and the help, the training and the page follow from that."""

import runpy
import subprocess
import sys

import gradio as gr
import pytest
import typer
from typer.testing import CliRunner

import catgan
import catgan.cli.train
from catgan.errors import Option
from catgan.methods import registry
from catgan.models.catalogue import Catalogue
from catgan.training.jobs import Jobs
from catgan.training.run import choose, with_base
from catgan.ui.scratch import Scratch
from catgan.ui.tabs.runs import Runs
from catgan.ui.tabs.upload import Upload
from catgan.ui.views import training
from catgan.ui.views.colours import model_look
from catgan.ui.views.labels import model_label
from tests import toy

NEW_RIVAL = """
from catgan.methods.base import Method
from catgan.methods.rivals import lstm_mle, seqgan
from catgan.methods.rivals.reinforce import Reinforce
from catgan.models.discriminators.text_cnn import TextCNN


class BestRollout(Reinforce):
    def rewards(self, scores):
        return scores.amax(0)


def plan(task, settings):
    likelihood = lstm_mle.pretraining(task, settings)
    network = TextCNN(settings.discriminator, len(task.vocabulary), 2)
    critic = seqgan.RealOrFake(network, likelihood.generator, task, settings.critic)
    return BestRollout(likelihood, critic, settings.adversarial).plan()


METHOD = Method("lstm", {"compact": seqgan.SeqGANSettings()}, plan)
"""


def train_help():
    """The help is written when its module is imported, so this runs the module afresh."""
    app = typer.Typer(rich_markup_mode=None)
    app.command()(runpy.run_path(catgan.cli.train.__file__)["train"])
    return " ".join(CliRunner().invoke(app, ["--help"]).output.split())


def test_a_new_rival_is_one_module_and_one_entry(run, data, home, tmp_path, monkeypatch):
    (tmp_path / "bestgan.py").write_text(NEW_RIVAL)
    monkeypatch.syspath_prepend(tmp_path)
    entry = registry.Entry(
        "bestgan", "BestGAN", "rival", "bestgan:METHOD", "#123456", "dot", "star", ("compact",)
    )
    monkeypatch.setitem(registry.METHODS, entry.name, entry)

    assert "relgan, bestgan." in train_help()
    with gr.Blocks(analytics_enabled=False):
        train_tab = Runs(Catalogue(), Jobs(), Upload(Scratch(str(tmp_path))))
    assert ("BestGAN", "bestgan") in train_tab.method.choices
    flags = toy.flags(toy.RIVALS["seqgan"] | {"likelihood.min_steps": 25})
    assert "adversarial: 4 steps" in run("train", data, "--method", "bestgan", *flags)
    assert training.curves(catgan.load("toy/bestgan").checkpoint.log())[0].data
    assert model_label("toy/bestgan") == "BestGAN"
    assert model_look("bestgan") == ("#123456", "dot", "star")


@pytest.mark.parametrize("entry", registry.entries().values(), ids=registry.entries())
def test_an_entry_agrees_with_its_module(entry):
    method = entry.load(entry.preset_names[0])
    assert tuple(method.presets) == entry.preset_names
    assert set(entry.preset_names) <= set(registry.PRESETS)
    assert (method.architecture == "relational-memory") == entry.fine_tunes


def test_the_help_has_every_preset():
    assert all(f" {preset}" in train_help() for preset in registry.PRESETS)
    assert "reader (for catgan):" in train_help()


def test_the_help_does_not_wait_for_torch():
    script = "import sys, catgan.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_no_two_generators_that_are_compared_share_a_colour():
    names = [*registry.names_in("catgan", "control", "rival"), "catgan-cnn", "catgan-lm", "mle-lm"]
    assert len({model_look(name).colour for name in names}) == len(names)


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ((None, "compact"), ("catgan", "compact")),
        ((None, "pretrained"), ("mle", "pretrained")),
        (("CatGAN", "Reader"), ("catgan", "reader")),
        (("catgan-lm", "compact"), ("catgan", "pretrained")),
        (("rewrite", "pretrained"), ("rewrite", "compact")),
    ],
)
def test_the_spellings_of_a_method(asked, meant):
    assert choose(*asked) == meant


@pytest.mark.parametrize("asked", [("catgan", "fluent"), ("mle", "reader"), ("mle-lm", "paper")])
def test_a_preset_that_the_method_lacks_is_refused(asked):
    with pytest.raises(catgan.CatGANError, match="Unknown preset"):
        choose(*asked)


def test_advice_carries_its_option():
    with pytest.raises(catgan.CatGANError) as refusal:
        with_base({}, "compact", None, "some/base")
    assert refusal.value.message.options == [Option("preset", "pretrained")]
