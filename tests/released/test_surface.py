"""The commands, settings, models and routes of each release are still there."""

import json
from pathlib import Path

import pytest

from catgan.models.catalogue import find
from catgan.ui import page
from tests.released import surface

RELEASES = {
    path.parent.name: json.loads(path.read_text())
    for path in Path(__file__).parent.glob("*/surface.json")
}


@pytest.fixture(params=RELEASES)
def released(request):
    return RELEASES[request.param]


def test_every_command_keeps_its_arguments_and_flags(released):
    commands = surface.commands()
    for name, then in released["commands"].items():
        assert set(then) <= set(commands[name]), name
        before, now = ([w for w in words if w[0] != "-"] for words in (then, commands[name]))
        assert now[: len(before)] == before, name


def test_every_preset_keeps_its_settings(released):
    presets = surface.presets()
    for name, then in released["presets"].items():
        assert set(then) <= set(presets[name]), name


def test_every_model_keeps_its_name(released):
    for name in released["models"]:
        assert find(name).manifest.corpus == name.split("/")[0]


def test_every_route_keeps_its_arguments(released, home):
    served = page.build()
    try:
        page.start(served, "127.0.0.1")
        routes = surface.routes(served)
    finally:
        served.close()
    for name, then in released["routes"].items():
        assert routes[name][: len(then)] == then, name
