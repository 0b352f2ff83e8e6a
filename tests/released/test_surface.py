"""The commands, settings, models, routes and library names of each release are still there."""

import json
from pathlib import Path

import pytest

import catgan
from catgan.storage.finding import find
from tests.released import surface

SURFACES = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(Path(__file__).parent.glob("*/surface.json"))
}
# Withdrawn spellings, and what CHANGELOG.md says to type in their place.
RENAMED = {
    "catgan fluent": "fluent compact",
    "yelp/catgan-compact": "yelp/catgan-cnn",
    "amazon/catgan-compact": "amazon/catgan",
    "news/catgan-compact": "news/catgan",
}
# The settings of the adapter's former evolution, which CHANGELOG.md withdraws.
WITHDRAWN = {
    "catgan pretrained": {"evolving_blocks"}
    | {
        f"evolution.{name}"
        for name in (
            *("parents", "tau_start", "tau_target", "tau_stride", "batch", "max_categories"),
            *("one_cycle", "bfloat16", "mismatch_weight", "reader", "reader_blocks", "gradient"),
            *("review_every", "random_survivor"),
        )
    }
}


@pytest.fixture(params=SURFACES)
def released(request):
    return SURFACES[request.param]


def test_every_command_keeps_its_arguments_and_flags(released):
    commands = surface.commands()
    for name, then in released["commands"].items():
        assert set(then) <= set(commands[name]), name
        before, now = ([w for w in words if w[0] != "-"] for words in (then, commands[name]))
        assert now[: len(before)] == before, name


def test_every_preset_keeps_its_settings(released):
    presets = surface.presets()
    for name, then in released["presets"].items():
        assert set(then) - set(presets[RENAMED.get(name, name)]) == WITHDRAWN.get(name, set()), name


def test_every_model_keeps_its_name(released):
    for name in released["models"]:
        corpus = name.split("/")[0].removesuffix("-lesson")
        assert find(RENAMED.get(name, name)).manifest.corpus == corpus


def test_the_library_keeps_its_names(released):
    for name in released["library"]:
        assert name in surface.library()
        assert callable(getattr(catgan, name))


def test_every_route_keeps_its_arguments(home):
    routes = surface.routes()
    for released in SURFACES.values():
        for name, then in released["routes"].items():
            assert routes[name][: len(then)] == then, name
