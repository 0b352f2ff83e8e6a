"""Whatever a program could call in a release, it can still call."""

import importlib
import json
from functools import reduce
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


def accepts(now, then, aliases=None):
    """Whether every call that fitted the parameters `then` fits `now`."""
    aliases, bare = aliases or {}, lambda word: word.strip("*=")
    if now is None or then is None or now == ["..."]:
        return then is None or now is not None
    then = [word.replace(bare(word), aliases.get(bare(word), bare(word))) for word in then]
    in_order = [bare(word) for word in then if not word.startswith("*")]
    required = [bare(word) for word in now if word != "..." and not word.endswith("=")]
    return (
        in_order == [bare(word) for word in now if not word.startswith("*")][: len(in_order)]
        and set(map(bare, then)) <= set(map(bare, now))
        and set(required) <= {bare(word) for word in then if not word.endswith("=")}
    )


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (["a", "b=", "*c="], True),
        (["a=", "b=", "d=", "c="], True),
        (["b=", "a", "*c="], False),
        (["a", "b", "*c="], False),
        (["a", "*b=", "*c="], False),
        (["a", "b="], False),
        (["a", "b=", "*c=", "*d"], False),
        (None, False),
    ],
)
def test_what_counts_as_a_break(now, fits):
    assert accepts(now, ["a", "b=", "*c="]) == fits


def test_every_name_imports_and_takes_its_arguments(released):
    broken = []
    for path, names in released["names"].items():
        module = importlib.import_module(path)
        for name, then in names.items():
            try:
                value = reduce(getattr, name.split("."), module)
            except AttributeError:
                broken.append(f"{path}.{name} is gone")
                continue
            if not accepts(now := surface.parameters(value), then, surface.aliases(value)):
                broken.append(f"{path}.{name} took {then} and takes {now}")
    assert not broken, "\n".join(broken)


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
