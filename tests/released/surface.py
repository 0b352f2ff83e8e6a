"""The public surface as plain values: commands, settings, models, routes and library names."""

from dataclasses import asdict

import typer.main

import catgan
from catgan.cli import app
from catgan.methods.registry import METHODS
from catgan.models.catalogue import Catalogue
from catgan.settings import flatten
from catgan.ui import page


def commands(command=None, name="catgan"):
    """By command: its arguments in order, and its flags."""
    command = command or typer.main.get_command(app)
    if not hasattr(command, "commands"):
        return {name: [word for p in command.params for word in (*p.opts, *p.secondary_opts)]}
    groups = (commands(inner, f"{name} {key}") for key, inner in command.commands.items())
    return {key: words for group in groups for key, words in group.items()}


def presets():
    """The names of the settings of each method's presets. Those of `rewrite` may change."""
    return {
        f"{name} {preset}": list(flatten(asdict(settings)))
        for name, method in METHODS.items()
        for preset, settings in method.presets.items()
        if name != "rewrite"
    }


def models():
    return list(Catalogue().checkpoints)


def routes():
    """Gradio's named endpoints with their arguments, and our own paths with their methods."""
    served = page.build()
    try:
        page.start(served, "127.0.0.1")
        endpoints = served.blocks.get_api_info()["named_endpoints"]
        ours = [r for r in served.blocks.app.routes if getattr(r, "path", "").startswith("/rate")]
    finally:
        served.close()
    return {
        **{name: [p["parameter_name"] for p in e["parameters"]] for name, e in endpoints.items()},
        **{route.path: sorted(route.methods) for route in ours},
    }


def library():
    return catgan.__all__
